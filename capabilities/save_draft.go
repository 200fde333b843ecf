package capabilities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A draftWrite sends a folder's files to a catalog. It notes its intent first, so that
// the next call can learn how it ended if this one does not.
type draftWrite struct {
	runner spec.Runner
	folder *bundle.Checkout
	tree   *spec.Tree
	files  bundle.Hashes
	// repeated is set if this call found that an interrupted save had arrived.
	repeated bool
}

func (d draftWrite) create(ctx context.Context, name string) (*spec.SavedMethod, error) {
	var intent *bundle.Intent
	// Without knowing what the catalog held before, a twin could be taken for this method.
	before, err := d.runner.ListMethods(ctx, spec.MethodQuery{Paging: spec.Paging{Limit: 5}})
	if err == nil && (len(before.Items) > 0 || before.NextCursor == nil) {
		intent = &bundle.Intent{Host: d.runner.Identity().Host, Files: d.files, Name: name}
		if len(before.Items) > 0 {
			intent.After = before.Items[0].CreatedAt
		}
	}
	saved, err := d.send(ctx, intent, func() (*spec.SavedMethod, error) { return d.runner.CreateMethod(ctx, name, d.tree) })
	if intent != nil && errors.Is(err, spec.ClientOutcomeUnknown) {
		return nil, spec.AsProblem(err).Next("Repeat the save: it first looks for the method in the catalog, and does not create it twice.")
	}
	return saved, err
}

func (d draftWrite) send(ctx context.Context, intent *bundle.Intent, write func() (*spec.SavedMethod, error)) (*spec.SavedMethod, error) {
	if err := d.folder.Intend(intent); err != nil {
		return nil, err
	}
	saved, err := write()
	if err != nil && ctx.Err() == nil {
		if problem := spec.AsProblem(err); problem.Retry == spec.RetryNo && problem.Domain != spec.DomainRuntime {
			_ = d.folder.Intend(nil) // it was refused; a note that stays costs one look at the catalog
		}
	}
	return saved, err
}

// update replaces the draft that has the token expected or, with none, a draft whose files the folder has seen.
func (d draftWrite) update(ctx context.Context, id, expected string) (*spec.SavedMethod, error) {
	const attempts = 3
	intent := &bundle.Intent{Host: d.runner.Identity().Host, Files: d.files, MethodID: id}
	token := cmp.Or(expected, valueOf(d.folder.Link).Token)
	for attempt := 1; ; attempt++ {
		if token != "" {
			saved, err := d.send(ctx, intent, func() (*spec.SavedMethod, error) { return d.runner.WriteDraft(ctx, id, d.tree, token) })
			if !errors.Is(err, spec.CatalogUpdateConflict) {
				return saved, err
			}
		}
		current, err := d.runner.GetMethod(ctx, id)
		if err != nil {
			return nil, err
		}
		if current.UpdatedAt == "" {
			return nil, foreignMethod(id)
		}
		theirs, base := bundle.Listed(current.Files), baseOf(ctx, d.runner, d.folder, current)
		if (expected == "" || d.repeated) && maps.Equal(theirs, d.files) {
			return current, nil
		}
		if expected != "" || attempt == attempts || !maps.Equal(theirs, base) && len(theirs) > 0 {
			return nil, withChanges(d.conflict(current, token), base, d.files, theirs)
		}
		token = current.UpdatedAt
	}
}

func (d draftWrite) conflict(current *spec.SavedMethod, token string) *spec.Problem {
	pull := "Pull it into this folder with mthds_get_method, which keeps your edits, then save."
	if d.folder.Link == nil {
		pull = "Pull it into an empty folder with mthds_get_method, and make your changes there."
	}
	problem := spec.Problemf(spec.CatalogUpdateConflict, "%s has a draft that this folder has not seen, so nothing was saved.", current.ID).
		With("method_id", current.ID).With("updated_at", current.UpdatedAt).At(spec.Location{Field: "expected_updated_at"}).
		Next("%s Only if the user wants that draft discarded, save with expected_updated_at %s.", pull, current.UpdatedAt)
	problem.Status = 409
	problem.Message = fmt.Sprintf("The draft's updated_at is %s, and this save expected %s.", current.UpdatedAt, cmp.Or(token, "none"))
	return problem
}

func foreignMethod(id string) error {
	return spec.InvalidArgument("method_id", "not_a_catalog_id", "%s is another organization's public method, so its files are not open to you.", id).
		Next("It can still be run by its id.")
}
