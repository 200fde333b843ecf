// Package catalog is the local runner's [spec.Catalog]: one draft for each
// method, changed by compare-and-swap, and its immutable published versions.
// Each change is one transaction of the store.
package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	idPrefix = "mt_local_"
	// publisher stands where a server names the user who published a version.
	publisher = "local"
)

// IsID reports whether id, with or without a version, is one that a local catalog gave.
func IsID(id string) bool { return strings.HasPrefix(id, idPrefix) }

// idPrefix is another on a server, whose ids must not be taken for the caller's own.
func (c *Catalog) idPrefix() string {
	if c.store.IsShared() {
		return "mt_"
	}
	return idPrefix
}

// A Catalog keeps methods in a store. It is safe for concurrent use, by any number of processes.
type Catalog struct {
	store    *store.Store
	validate func(context.Context, spec.Method) (*spec.Verdict, error)
}

var _ spec.Catalog = (*Catalog)(nil)

// New returns the catalog in s. Only a draft that validate finds runnable is published.
func New(s *store.Store, validate func(context.Context, spec.Method) (*spec.Verdict, error)) *Catalog {
	return &Catalog{store: s, validate: validate}
}

// about returns what do reads of a method, which must exist.
func about[T any](ctx context.Context, c *Catalog, methodID string, do func(store.Tx, *spec.SavedMethod) (T, error)) (T, error) {
	return store.Within(ctx, c.store.Read, func(tx store.Tx) (none T, err error) {
		method, err := readMethod(tx, methodID)
		if err != nil {
			return none, err
		}
		return do(tx, method)
	})
}

// CheckMethod fails unless the catalog has the method.
func (c *Catalog) CheckMethod(ctx context.Context, methodID string) error {
	return c.store.Read(ctx, func(tx store.Tx) error {
		_, err := readMethod(tx, methodID)
		return err
	})
}

// GetMethod returns the method with the files of its draft.
func (c *Catalog) GetMethod(ctx context.Context, methodID string) (*spec.SavedMethod, error) {
	return about(ctx, c, methodID, func(tx store.Tx, method *spec.SavedMethod) (_ *spec.SavedMethod, err error) {
		method.Files = []spec.MethodFile{}
		if method.DraftDigest != "" {
			method.Files, err = tx.TreeFiles(method.DraftDigest)
		}
		return method, err
	})
}

// GetVersion returns a published version with its files.
func (c *Catalog) GetVersion(ctx context.Context, methodID string, version int) (*spec.MethodVersion, error) {
	return about(ctx, c, methodID, func(tx store.Tx, method *spec.SavedMethod) (*spec.MethodVersion, error) {
		found, err := readVersion(tx, method, version)
		if err != nil {
			return nil, err
		}
		found.Files, err = tx.TreeFiles(found.TreeDigest)
		return found, err
	})
}

// ReadMethodFile returns the bytes of a file that GetMethod or GetVersion listed.
func (c *Catalog) ReadMethodFile(ctx context.Context, file spec.MethodFile) ([]byte, error) {
	return store.Within(ctx, c.store.Read, func(tx store.Tx) ([]byte, error) {
		data, err := tx.Blob(file.SHA256)
		if errors.Is(err, store.ErrNotFound) || err == nil && int64(len(data)) != file.Size {
			return nil, spec.Problemf(spec.CatalogNotFound, "The catalog no longer has %q as it was listed.", file.Path).
				With("resource", "file").Next("Read the method again.")
		}
		return data, err
	})
}

// Resolve returns the files that id names, and which version they are: the newest
// published one for mt_x, the draft for mt_x@draft, and version 3 for mt_x@3.
func (c *Catalog) Resolve(ctx context.Context, id string) (*spec.Tree, spec.Version, error) {
	bare, version, err := spec.ParseMethodID(id)
	if err != nil {
		return nil, 0, err
	}
	tree, err := about(ctx, c, bare, func(tx store.Tx, method *spec.SavedMethod) (*spec.Tree, error) {
		switch version {
		case spec.Draft:
			return readDraft(tx, method)
		case spec.Latest:
			if method.LatestVersion == 0 {
				return nil, spec.Problemf(spec.CatalogNotPublished, "%s has no published version.", bare).
					With("method_id", bare).Next("Use %s@draft, or publish the method.", bare)
			}
			version = spec.Version(method.LatestVersion)
		}
		published, err := readVersion(tx, method, int(version))
		if err != nil {
			return nil, err
		}
		return tx.Tree(published.TreeDigest)
	})
	return tree, version, err
}

// methodColumns are what scanMethod reads, from methodTables.
const (
	methodColumns = `m.id, m.name, m.description, m.created, m.updated_at, COALESCE(m.draft_digest, ''),
		m.latest_version, COALESCE(v.tree_digest, ''), COALESCE(v.published_at, ''), COALESCE(v.published_by, '')`
	methodTables = ` FROM methods m LEFT JOIN method_versions v ON v.method_id = m.id AND v.version = m.latest_version`
)

func scanMethod(row store.Row, at *store.Position, more ...any) (*spec.SavedMethod, error) {
	var method spec.SavedMethod
	var latest spec.MethodVersion
	err := row.Scan(append([]any{
		&at.ID, &method.Name, &method.Description, &at.Created, &method.UpdatedAt, &method.DraftDigest,
		&latest.Version, &latest.TreeDigest, &latest.PublishedAt, &latest.PublishedBy,
	}, more...)...)
	method.ID, method.CreatedAt = at.ID, store.Timestamp(time.UnixMicro(at.Created))
	if latest.Version > 0 {
		method.LatestVersion, method.LatestPublished = latest.Version, &latest
	}
	return &method, err
}

func readMethod(tx store.Tx, id string) (*spec.SavedMethod, error) {
	var creator string
	var origin, form []byte
	row := tx.QueryRow(`SELECT `+methodColumns+`, m.created_by, m.copied_from, m.input_data`+methodTables+` WHERE m.id = $1`, id)
	method, err := scanMethod(row, new(store.Position), &creator, &origin, &form)
	if method.CreatedBy, method.InputData = creator, form; origin != nil {
		err = json.Unmarshal(origin, &method.CopiedFrom)
	}
	if !errors.Is(err, sql.ErrNoRows) {
		return method, err
	}
	problem := spec.Problemf(spec.CatalogNotFound, "The local catalog has no method %.200q.", id).With("resource", "method").With("method_id", id)
	if tx.IsShared {
		problem.Detail = fmt.Sprintf("The server's catalog has no method %.200q.", id)
		return nil, problem.Next("Check the id against the list of methods.")
	} else if !IsID(id) {
		return nil, problem.Next("Check the id with mthds_list_methods. For a method in the hosted catalog, run `pipelain-mcp login` first.")
	}
	return nil, problem.Next("Check the id with mthds_list_methods; a local id works only where it was made.")
}

func readVersion(tx store.Tx, method *spec.SavedMethod, number int) (*spec.MethodVersion, error) {
	if number < 1 || number > method.LatestVersion {
		return nil, spec.Problemf(spec.CatalogNotFound, "%s has no version %d; it has %d published.", method.ID, number, method.LatestVersion).
			With("resource", "version").With("method_id", method.ID).Next("Name a published version, or use %s@draft.", method.ID)
	}
	version := &spec.MethodVersion{Version: number}
	err := tx.QueryRow(`SELECT tree_digest, published_at, published_by FROM method_versions WHERE method_id = $1 AND version = $2`, method.ID, number).
		Scan(&version.TreeDigest, &version.PublishedAt, &version.PublishedBy)
	return version, err
}

func readDraft(tx store.Tx, method *spec.SavedMethod) (*spec.Tree, error) {
	if method.DraftDigest == "" {
		return nil, spec.Problemf(spec.MethodPackageInvalid, "The draft of %s has no files.", method.ID).
			With("reason", "empty_tree").Next("Save a method's folder to it first.")
	}
	return tx.Tree(method.DraftDigest)
}
