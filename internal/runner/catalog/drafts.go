package catalog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxTextLength bounds a name and a stored description, in code points.
const maxTextLength = 2000

// timeAfter returns the time, or the next tick after last if the clock has not
// passed it, so that a token never repeats when the clock is coarse or set back.
func timeAfter(last string) string {
	now := store.Timestamp(time.Now())
	if previous, err := time.Parse(time.RFC3339, last); err == nil && now <= last {
		return store.Timestamp(previous.Add(time.Microsecond))
	}
	return now
}

// CreateMethod saves a new, unpublished method. It does not validate it.
func (c *Catalog) CreateMethod(ctx context.Context, name string, tree *spec.Tree) (*spec.SavedMethod, error) {
	return c.CreateWithForm(ctx, name, tree, nil)
}

// CreateWithForm is [Catalog.CreateMethod] with the method's InputData.
func (c *Catalog) CreateWithForm(ctx context.Context, name string, tree *spec.Tree, form json.RawMessage) (*spec.SavedMethod, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	draft, err := newDraft(tree, form)
	if err != nil {
		return nil, err
	}
	return store.Within(ctx, c.store.Write, func(tx store.Tx) (*spec.SavedMethod, error) {
		return c.create(tx, name, draft, store.CallerOf(ctx).Name)
	})
}

func (c *Catalog) create(tx store.Tx, name string, d draft, by string) (*spec.SavedMethod, error) {
	var newest int64
	if err := tx.QueryRow(`SELECT COALESCE(MAX(created), 0) FROM methods`).Scan(&newest); err != nil {
		return nil, err
	}
	id, created := c.idPrefix()+strings.ToLower(rand.Text()[:16]), max(time.Now().UnixMicro(), newest+1)
	if _, err := tx.Exec(`INSERT INTO methods (id, name, search, created, updated_at, created_by) VALUES ($1, $2, '', $3, '', $4)`, id, name, created, by); err != nil {
		return nil, err
	}
	return d.write(tx, id, name, store.Timestamp(time.UnixMicro(created)))
}

// WriteDraft replaces the draft, provided that expectedUpdatedAt is empty or still its token.
func (c *Catalog) WriteDraft(ctx context.Context, methodID string, tree *spec.Tree, expectedUpdatedAt string) (*spec.SavedMethod, error) {
	return c.WriteDraftWithForm(ctx, methodID, tree, nil, expectedUpdatedAt)
}

// WriteDraftWithForm is [Catalog.WriteDraft] with the method's InputData, which nil keeps and null clears.
func (c *Catalog) WriteDraftWithForm(ctx context.Context, methodID string, tree *spec.Tree, form json.RawMessage, expectedUpdatedAt string) (*spec.SavedMethod, error) {
	replacement, err := newDraft(tree, form)
	if err != nil {
		return nil, err
	}
	return c.changeDraft(ctx, methodID, expectedUpdatedAt, func(store.Tx, *spec.SavedMethod) (draft, error) { return replacement, nil })
}

// AddToDraft puts a file into the draft as it then stands, in place of any at its path.
func (c *Catalog) AddToDraft(ctx context.Context, methodID string, file spec.File, expectedUpdatedAt string) (*spec.SavedMethod, error) {
	return c.changeDraft(ctx, methodID, expectedUpdatedAt, func(tx store.Tx, method *spec.SavedMethod) (draft, error) {
		var others []spec.File
		if method.DraftDigest != "" {
			tree, err := tx.Tree(method.DraftDigest)
			if err != nil {
				return draft{}, err
			}
			others = slices.DeleteFunc(slices.Clone(tree.Files()), func(other spec.File) bool { return other.Path == file.Path })
		}
		return newDraft(spec.NewTree(append(others, file)...), nil)
	})
}

func (c *Catalog) changeDraft(ctx context.Context, methodID, token string, next func(store.Tx, *spec.SavedMethod) (draft, error)) (*spec.SavedMethod, error) {
	return store.Within(ctx, c.store.Write, func(tx store.Tx) (*spec.SavedMethod, error) {
		method, err := lockMethod(tx, methodID)
		if err != nil {
			return nil, err
		}
		if token != "" && token != method.UpdatedAt {
			return nil, conflict(method, "expected_updated_at")
		}
		draft, err := next(tx, method)
		if err != nil {
			return nil, err
		}
		return draft.write(tx, methodID, method.Name, timeAfter(method.UpdatedAt))
	})
}

// RenameMethod changes the method's name, and leaves its token as it is.
func (c *Catalog) RenameMethod(ctx context.Context, methodID, name string) (*spec.SavedMethod, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	return store.Within(ctx, c.store.Write, func(tx store.Tx) (*spec.SavedMethod, error) {
		method, err := lockMethod(tx, methodID)
		if err != nil {
			return nil, err
		}
		method.Name = name
		_, err = tx.Exec(`UPDATE methods SET name = $1, search = $2 WHERE id = $3`, name, searchText(name, method.Description), methodID)
		return method, err
	})
}

// lockMethod reads a method that no one else can change until tx ends. The update
// takes the row's lock on a database that has several writers at a time.
func lockMethod(tx store.Tx, id string) (*spec.SavedMethod, error) {
	if _, err := tx.Exec(`UPDATE methods SET name = name WHERE id = $1`, id); err != nil {
		return nil, err
	}
	return readMethod(tx, id)
}

func conflict(method *spec.SavedMethod, field string) *spec.Problem {
	return spec.Problemf(spec.CatalogUpdateConflict, "The draft of %s has changed since it was read, so nothing was written.", method.ID).
		With("method_id", method.ID).With("updated_at", method.UpdatedAt).At(spec.Location{Field: field}).
		Next("Get the method to see what changed, then try again with its updated_at.")
}

func invalid(field, format string, args ...any) error {
	return spec.Problemf(spec.RequestInvalid, format, args...).With("field", field).At(spec.Location{Field: field})
}

func isName(name string, longest int) bool {
	return strings.TrimSpace(name) != "" && utf8.RuneCountInString(name) <= longest && utf8.ValidString(name) && !strings.ContainsRune(name, 0)
}

func checkName(name string) error {
	if !isName(name, maxTextLength) {
		return invalid("name", "A method's name is text of 1 to %d characters.", maxTextLength)
	}
	return nil
}

// CheckTree refuses a tree whose paths or size break the rules, as the run API does.
func CheckTree(tree *spec.Tree) error {
	if fault, ok := errors.AsType[*spec.TreeError](tree.Check(spec.DefaultTreeLimits())); ok {
		return spec.Problemf(spec.MethodPackageInvalid, "%s", fault.Detail).With("reason", fault.Reason).At(spec.Location{File: fault.Path})
	}
	return nil
}

// A draft is a tree that is ready to be written. Its tree is nil if it has no files.
type draft struct {
	tree        *spec.Tree
	description *string
	// form is the method's InputData, which nil keeps and null clears.
	form json.RawMessage
}

func newDraft(tree *spec.Tree, form json.RawMessage) (draft, error) {
	if form != nil && string(form) != "null" {
		if err := checkInputs("input_data", form); err != nil {
			return draft{}, err
		}
	}
	if tree == nil || len(tree.Files()) == 0 {
		return draft{form: form}, nil
	}
	if err := CheckTree(tree); err != nil {
		return draft{}, err
	}
	return draft{tree, describe(tree), form}, nil
}

func (d draft) write(tx store.Tx, id, name, token string) (*spec.SavedMethod, error) {
	if d.form != nil {
		if _, err := tx.Exec(`UPDATE methods SET input_data = NULLIF($1, 'null') WHERE id = $2`, string(d.form), id); err != nil {
			return nil, err
		} else if err := tx.PinFiles(id, id, d.form); err != nil {
			return nil, err
		}
	}
	holder := id + "@draft"
	if err := tx.ReleaseTrees(holder); err != nil {
		return nil, err
	}
	var digest *string
	if d.tree != nil {
		held, err := tx.HoldTree(holder, d.tree)
		if err != nil {
			return nil, err
		}
		digest = &held
	}
	_, err := tx.Exec(`UPDATE methods SET draft_digest = $1, description = $2, search = $3, updated_at = $4 WHERE id = $5`,
		digest, d.description, searchText(name, d.description), token, id)
	if err != nil {
		return nil, err
	}
	return readMethod(tx, id)
}

// describe returns the description of the first .mthds file that has one, or nil.
func describe(tree *spec.Tree) *string {
	for _, file := range tree.Files() {
		if !strings.EqualFold(path.Ext(file.Path), ".mthds") {
			continue
		}
		text, err := textfile.Decode(file.Data)
		if err != nil {
			continue
		}
		document, _ := syntax.Parse(file.Path, text) // a draft may have mistakes
		// PostgreSQL's text cannot hold NUL.
		description := strings.ReplaceAll(document.Root.Get("description").Str(), "\x00", "")
		if strings.TrimSpace(description) != "" {
			return new(fmt.Sprintf("%.*s", maxTextLength, description))
		}
	}
	return nil
}
