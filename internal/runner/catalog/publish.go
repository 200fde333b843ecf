package catalog

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Publish makes the draft the next version, provided that it is still the one
// that the token names, differs from the newest version, and can run.
func (c *Catalog) Publish(ctx context.Context, methodID, expectedUpdatedAt string) (*spec.Publication, error) {
	var method *spec.SavedMethod
	var tree *spec.Tree
	publication, err := store.Within(ctx, c.store.Read, func(tx store.Tx) (publication *spec.Publication, err error) {
		if method, err = readMethod(tx, methodID); err != nil {
			return nil, err
		}
		if publication, err = settled(method, expectedUpdatedAt); publication == nil && err == nil {
			tree, err = readDraft(tx, method)
		}
		return publication, err
	})
	if publication != nil || err != nil {
		return publication, err
	}

	// No transaction is open while the draft is checked, so the token is compared again after it.
	verdict, err := c.validate(ctx, spec.Method{Tree: tree})
	if err != nil {
		return nil, err
	}
	if !verdict.IsValid || !verdict.IsRunnable {
		return refusal(method, verdict), nil
	}
	return store.Within(ctx, c.store.Write, func(tx store.Tx) (*spec.Publication, error) {
		method, err := lockMethod(tx, methodID)
		if err != nil {
			return nil, err
		}
		if publication, err := settled(method, expectedUpdatedAt); publication != nil || err != nil {
			return publication, err
		}
		return addVersion(tx, method, tree, cmp.Or(store.CallerOf(ctx).Name, publisher))
	})
}

// settled ends a publish whose token is stale or whose draft is published already.
func settled(method *spec.SavedMethod, token string) (*spec.Publication, error) {
	if token != method.UpdatedAt {
		return nil, conflict(method, "expected_draft_updated_at")
	}
	if latest := method.LatestPublished; latest != nil && latest.TreeDigest == method.DraftDigest {
		return &spec.Publication{Outcome: spec.Unchanged, Method: *method, Version: latest}, nil
	}
	return nil, nil
}

func refusal(method *spec.SavedMethod, verdict *spec.Verdict) *spec.Publication {
	refused := &spec.Publication{Outcome: spec.Refused, Method: *method, Validation: verdict,
		Reason: "invalid", Message: "The draft has mistakes, so it was not published."}
	if verdict.IsValid {
		refused.Reason = "not_runnable"
		refused.Message = "The draft was not published, because these pipes are not written yet: " + strings.Join(verdict.PendingSignatures, ", ") + "."
	}
	return refused
}

func addVersion(tx store.Tx, method *spec.SavedMethod, tree *spec.Tree, by string) (*spec.Publication, error) {
	version := &spec.MethodVersion{Version: method.LatestVersion + 1, PublishedAt: timeAfter(method.UpdatedAt), PublishedBy: by}
	var err error
	if version.TreeDigest, err = tx.HoldTree(fmt.Sprintf("%s@%d", method.ID, version.Version), tree); err != nil {
		return nil, err
	}
	if _, err := tx.Exec(`INSERT INTO method_versions (method_id, version, tree_digest, published_at, published_by) VALUES ($1, $2, $3, $4, $5)`,
		method.ID, version.Version, version.TreeDigest, version.PublishedAt, by); err != nil {
		return nil, err
	}
	if _, err := tx.Exec(`UPDATE methods SET latest_version = $1 WHERE id = $2`, version.Version, method.ID); err != nil {
		return nil, err
	}
	method.LatestVersion, method.LatestPublished = version.Version, version
	return &spec.Publication{Outcome: spec.Published, Method: *method, Version: version}, nil
}
