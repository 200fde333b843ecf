package capabilities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/spec"
)

// finishSave learns whether a save that was cut short reached the catalog and, if it did, links
// the folder as that save would have. It reports whether the save made a new method.
func (w *Workshop) finishSave(ctx context.Context, folder *bundle.Checkout) (created bool, err error) {
	intent := folder.Unfinished()
	if intent == nil {
		return false, nil
	}
	runner, err := w.Router.Choose(ctx, spec.Subject{LinkHost: intent.Host})
	if errors.Is(err, spec.ClientArgumentInvalid) {
		return false, nil // that catalog is no longer the user's
	} else if err != nil {
		return false, err
	}
	id := intent.MethodID
	if id == "" {
		if id, err = findCreated(ctx, runner, intent); id == "" {
			return false, err
		}
	}
	method, err := runner.GetMethod(ctx, id)
	if errors.Is(err, spec.CatalogNotFound) {
		return false, nil
	} else if err != nil || !maps.Equal(bundle.Listed(method.Files), intent.Files) {
		return false, err
	}
	_ = folder.Commit(linkTo(runner, method), intent.Files) // the caller commits again, and reports that
	return intent.MethodID == "", nil
}

// findCreated looks for the method that a save meant to create, among those that are newer than the save.
func findCreated(ctx context.Context, catalog spec.Catalog, intent *bundle.Intent) (string, error) {
	const maxPages = 20
	query, digest := spec.MethodQuery{Paging: spec.Paging{Limit: 50}}, intent.Files.Digest()
	for range maxPages {
		page, err := catalog.ListMethods(ctx, query)
		if err != nil {
			return "", err
		}
		for _, row := range page.Items {
			if row.CreatedAt <= intent.After {
				return "", nil
			}
			if row.Name == intent.Name && (row.DraftDigest == digest || row.DraftDigest == "") {
				return row.ID, nil
			}
		}
		if query.Cursor = valueOf(page.NextCursor); query.Cursor == "" {
			break
		}
	}
	return "", nil
}

// baseOf returns what a linked folder held when it last synced, or nil if neither the user's home nor the catalog knows.
func baseOf(ctx context.Context, catalog spec.Catalog, folder *bundle.Checkout, method *spec.SavedMethod) bundle.Hashes {
	switch base, link := folder.Base(), folder.Link; {
	case base != nil || link == nil:
		return base
	case link.Version > 0:
		if version, err := catalog.GetVersion(ctx, link.MethodID, link.Version); err == nil {
			return bundle.Listed(version.Files)
		}
	case link.Token == method.UpdatedAt:
		return bundle.Listed(method.Files)
	}
	return nil
}

// withChanges adds to a conflict which files changed on each side or, with no base, which differ.
func withChanges(problem *spec.Problem, base, here, there bundle.Hashes) *spec.Problem {
	add := func(param, label string, files []string) {
		listed, _ := fitting(files, 550)
		problem.With(param, listed).Detail += fmt.Sprintf(" %s: %s.", label, nameFiles(files))
	}
	if base == nil {
		add("differing", "Files that differ", here.Diff(there))
		return problem
	}
	add("changed_locally", "Changed in the folder", base.Diff(here))
	add("changed_in_catalog", "Changed in the catalog", base.Diff(there))
	return problem
}

func nameFiles(files []string) string {
	named, omitted := fitting(files, 400)
	switch {
	case len(files) == 0:
		return "nothing"
	case omitted > 0:
		return fmt.Sprintf("%s and %d more", strings.Join(named, ", "), omitted)
	}
	return strings.Join(named, ", ")
}

// linkRefusal explains a link that a save or a publish cannot use, and passes any other error on.
func linkRefusal(err error) error {
	fault, ok := errors.AsType[*bundle.LinkError](err)
	switch {
	case !ok:
		return err
	case fault.Reason == "legacy_link":
		return spec.InvalidArgument("method_dir", fault.Reason, "Nothing was done: %v.", fault).Next("%s", fault.Remedy)
	}
	return spec.Problemf(spec.ClientFileUnreadable, "Nothing was done: %v.", fault).
		With("path", bundle.LinkPath).With("reason", "unreadable").At(spec.Location{Field: "method_dir"}).Next("%s", fault.Remedy)
}

// linkOf returns the link of a folder that must have one, and its catalog.
func (w *Workshop) linkOf(ctx context.Context, dir string) (*bundle.Link, spec.Runner, error) {
	workspace, err := w.workspace(ctx)
	if err != nil {
		return nil, nil, err
	}
	folder, err := workspace.Folder("method_dir", dir)
	if err != nil {
		return nil, nil, err
	}
	link, err := bundle.ReadLink(folder)
	if err != nil {
		return nil, nil, linkRefusal(err)
	}
	if link == nil {
		return nil, nil, spec.InvalidArgument("method_dir", "unlinked", "%s is not linked to a saved method.", dir).
			Next("Save it with mthds_save_method, or name a saved method by its id.")
	}
	runner, err := w.choose(ctx, spec.Subject{LinkHost: link.Host})
	return link, runner, err
}
