package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Organization is the id of a catalog's one organization.
const Organization = "team"

// A CopyRequest says how a method is to be copied.
type CopyRequest struct {
	// Name is nil to keep the original's.
	Name *string `json:"name"`
	// ExpectedUpdatedAt is empty, or the token of the draft to copy.
	ExpectedUpdatedAt string `json:"expected_draft_updated_at"`
	// IdempotencyKey makes a repeated request return the first one's copy.
	IdempotencyKey string `json:"-"`
}

// A Copy records that a method was copied, as the run API shows it.
type Copy struct {
	ID           string `json:"copy_method_id"`
	Organization string `json:"destination_org_id"`
	CopiedBy     string `json:"copied_by_user_id"`
	CopiedAt     string `json:"copied_at"`
}

// CopyMethod saves a new method with another's draft, form and examples, and returns it with the number of its examples.
func (c *Catalog) CopyMethod(ctx context.Context, methodID string, req CopyRequest) (method *spec.SavedMethod, examples int, err error) {
	if req.Name != nil {
		if err := checkName(*req.Name); err != nil {
			return nil, 0, err
		}
	}
	method, err = store.Within(ctx, c.store.Write, func(tx store.Tx) (*spec.SavedMethod, error) {
		original, err := lockMethod(tx, methodID)
		if err != nil {
			return nil, err
		}
		id, err := c.copyOnce(tx, original, req, store.CallerOf(ctx).Name)
		if err != nil {
			return nil, err
		}
		if err := tx.QueryRow(`SELECT count(*) FROM method_examples WHERE method_id = $1`, id).Scan(&examples); err != nil {
			return nil, err
		}
		return readMethod(tx, id)
	})
	return method, examples, err
}

// copyOnce returns the id of the copy, which it makes unless the request's key has made one.
func (c *Catalog) copyOnce(tx store.Tx, original *spec.SavedMethod, req CopyRequest, caller string) (id string, err error) {
	var first string
	fingerprint := fmt.Sprintf("%q", []string{original.ID, *cmp.Or(req.Name, new("")), req.ExpectedUpdatedAt})
	switch err := tx.QueryRow(`SELECT id, fingerprint FROM method_copies WHERE idempotency_key = $1`, req.IdempotencyKey).Scan(&id, &first); {
	case err == nil && first != fingerprint:
		return "", spec.Problemf(spec.RequestIdempotencyConflict, "This idempotency key made the copy %s, with another request.", id).Next("Use a new key for a new request.")
	case !errors.Is(err, sql.ErrNoRows):
		return id, err
	case req.ExpectedUpdatedAt != "" && req.ExpectedUpdatedAt != original.UpdatedAt:
		return "", conflict(original, "expected_draft_updated_at")
	}
	d := draft{description: original.Description, form: original.InputData}
	if original.DraftDigest != "" {
		if d.tree, err = tx.Tree(original.DraftDigest); err != nil {
			return "", err
		}
	}
	copied, err := c.create(tx, *cmp.Or(req.Name, &original.Name), d, caller)
	if err != nil {
		return "", err
	}
	origin, _ := json.Marshal(spec.MethodOrigin{Organization: Organization, ID: original.ID, DraftDigest: original.DraftDigest}) // it has only texts
	if _, err := tx.Exec(`UPDATE methods SET copied_from = $1 WHERE id = $2`, string(origin), copied.ID); err != nil {
		return "", err
	}
	if _, err := tx.Exec(`INSERT INTO method_copies (method_id, created, id, created_by, idempotency_key, fingerprint) VALUES ($1, $2, $3, $4, $5, $6)`,
		original.ID, time.Now().UnixMicro(), copied.ID, caller, sql.NullString{String: req.IdempotencyKey, Valid: req.IdempotencyKey != ""}, fingerprint); err != nil {
		return "", err
	}
	return copied.ID, copyExamples(tx, original.ID, copied.ID, caller)
}

func copyExamples(tx store.Tx, from, to, caller string) error {
	for paging := (spec.Paging{}); ; {
		page, err := listExamples(tx, from, paging)
		if err != nil {
			return err
		}
		for _, example := range page.Items {
			example.MethodID, example.LatestRun, example.CreatedBy = to, nil, caller
			if err := example.add(tx); err != nil {
				return err
			}
		}
		if page.NextCursor == nil {
			return nil
		}
		paging.Cursor = *page.NextCursor
	}
}

// ListCopies returns a page of the copies that were made of a method, oldest first.
func (c *Catalog) ListCopies(ctx context.Context, methodID string, paging spec.Paging) (*spec.Page[Copy], error) {
	return about(ctx, c, methodID, func(tx store.Tx, _ *spec.SavedMethod) (*spec.Page[Copy], error) {
		return store.ListPage(tx, `SELECT created, id, created_by FROM method_copies`, oldestFirst(methodID), paging, func(row store.Row, at *store.Position) (Copy, error) {
			var by string
			err := row.Scan(&at.Created, &at.ID, &by)
			return Copy{at.ID, Organization, by, store.Timestamp(time.UnixMicro(at.Created))}, err
		})
	})
}
