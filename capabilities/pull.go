package capabilities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Pulled says what a pull did to its folder.
type Pulled struct {
	OutputDir string    `json:"output_dir,omitempty"`
	LinkFile  *LinkFile `json:"link_file,omitempty"`
	// Kept were edited in the folder only, and still are.
	Kept []string `json:"kept,omitempty"`
	// Replaced were edited on both sides, and Removed are gone from the method. ReplacedDir holds both as they were.
	Replaced    []string `json:"replaced,omitempty"`
	Removed     []string `json:"removed,omitempty"`
	ReplacedDir string   `json:"replaced_dir,omitempty"`
	// Unmanaged are in the folder and not in the method.
	Unmanaged          []string `json:"unmanaged,omitempty"`
	UnmanagedTruncated bool     `json:"unmanaged_truncated,omitempty"`
}

// placeOf returns where a file of the folder is, as the caller would name it, or "" if there is no such file or folder.
func (p Pulled) placeOf(file string) string {
	if p.OutputDir == "" || file == "" {
		return ""
	}
	return path.Join(filepath.ToSlash(p.OutputDir), file)
}

func (w *Workshop) pull(ctx context.Context, runner spec.Runner, req GetRequest, res *MethodCopy) error {
	workspace, err := w.workspace(ctx)
	if err != nil {
		return err
	}
	parent, rel, err := workspace.Destination("output_dir", *req.OutputDir)
	if err != nil {
		return err
	}
	dir, err := parent.Sub(rel)
	if err != nil {
		// A mistaken id must leave no folder behind.
		if _, err := listOwn(ctx, runner, req.MethodID); err != nil {
			return err
		}
		if dir, err = parent.MkdirAll(rel); err != nil {
			return bundle.WriteFailed(*req.OutputDir, err)
		}
	}
	folder, err := workspace.Checkout(ctx, dir)
	if fault, ok := errors.AsType[*bundle.LinkError](err); ok && fault.Reason == "legacy_link" {
		return spec.InvalidArgument("output_dir", fault.Reason, "Nothing was pulled: %v.", fault).Next("%s", fault.Remedy)
	} else if ok {
		return pullRefusal(*req.OutputDir, "%v", fault).Next("%s", fault.Remedy)
	} else if err != nil {
		return err
	}
	defer folder.Close()
	if _, err := w.finishSave(ctx, folder); err != nil {
		return err
	}
	// It is listed under the lock, since a save that held it may have moved the draft.
	saved, err := listOwn(ctx, runner, req.MethodID)
	if err != nil {
		return err
	}
	if link := folder.Link; link != nil && (link.MethodID != saved.method.ID || !inCatalog(link, runner)) {
		return pullRefusal(*req.OutputDir, "it is linked to %s at %.200q", link.MethodID, link.Host).Next("Give another output_dir.")
	}
	sides := bundle.Sides{Wanted: bundle.Listed(saved.files), Draft: bundle.Listed(saved.method.Files), Base: baseOf(ctx, runner, folder, saved.method)}
	plan := folder.PlanPull(sides)
	if err := checkPull(plan, sides, folder.Link, saved.method, req); err != nil {
		return err
	}
	needed := slices.Sorted(slices.Values(slices.Concat(plan.Write, plan.Conflicts)))
	tree, err := savedTree(ctx, runner, slices.DeleteFunc(slices.Clone(saved.files), func(file spec.MethodFile) bool {
		_, found := slices.BinarySearch(needed, file.Path)
		return !found
	}))
	if err != nil {
		return err
	}
	link := linkTo(runner, saved.method)
	if !maps.Equal(sides.Wanted, sides.Draft) {
		link.Version = int(saved.version)
	}
	aside, err := folder.Apply(plan, tree, link)
	res.OutputDir = *req.OutputDir
	if res.ReplacedDir = res.placeOf(aside); err != nil {
		return err
	}
	res.LinkFile = &LinkFile{Path: res.placeOf(bundle.LinkPath), Written: true}
	w.describeCopy(runner, saved, res)
	w.describePull(plan, link, res)
	return nil
}

func checkPull(plan *bundle.Pull, sides bundle.Sides, link *bundle.Link, method *spec.SavedMethod, req GetRequest) error {
	dir, edited := *req.OutputDir, slices.Concat(plan.Conflicts, plan.Keep)
	switch {
	case link == nil && (len(plan.Local) > 0 || plan.Unlisted):
		return pullRefusal(dir, "it holds files and is not linked to %s", method.ID).Next("Give a new or empty folder as output_dir.")
	case len(plan.Blocked) > 0:
		return pullRefusal(dir, "a link, a folder or an unreadable file is in the place of %s", nameFiles(plan.Blocked)).Next("Move it away, then pull again.")
	case len(edited) > 0 && link.Token == method.UpdatedAt && !link.Partial:
		return withChanges(pullRefusal(dir, "the draft has not changed, and %s holds edits that are not saved", nameFiles(edited)), sides.Base, plan.Local, sides.Wanted).
			Next("Save them with mthds_save_method, or pull into another output_dir. To drop an edit, delete its file and pull again.")
	case len(plan.Conflicts) > 0 && !req.Overwrite:
		conflicts, _ := fitting(plan.Conflicts, 550)
		return withChanges(pullRefusal(dir, "it would replace edits to %s", nameFiles(plan.Conflicts)), sides.Base, plan.Local, sides.Wanted).
			With("conflicts", conflicts).Next("Pull with overwrite, which keeps your side of those files in a folder that it names; merge that back by hand, then save.")
	}
	return nil
}

func pullRefusal(dir, why string, args ...any) *spec.Problem {
	return spec.Problemf(spec.ClientTargetExists, "Nothing was pulled into %s: %s.", dir, fmt.Sprintf(why, args...)).
		With("path", dir).At(spec.Location{Field: "output_dir"})
}

func (w *Workshop) describePull(plan *bundle.Pull, link bundle.Link, res *MethodCopy) {
	res.Summary = fmt.Sprintf("Pulled %s into %s: %s written.", res.title(), res.OutputDir, plural.Count(len(plan.Write)+len(plan.Conflicts), "file"))
	tell := func(label string, files []string) []string {
		if len(files) > 0 {
			res.Summary += fmt.Sprintf(" %s: %s.", label, nameFiles(files))
		}
		listed, _ := fitting(files, w.Bounds.share(16))
		return listed
	}
	res.Kept = tell("Your edits are kept in", plan.Keep)
	res.Replaced = tell("Replaced, with your side in "+res.ReplacedDir, plan.Conflicts)
	res.Removed = tell("No longer in the method, so moved to "+res.ReplacedDir, plan.Remove)
	res.Unmanaged = tell("Only in the folder", plan.Unmanaged)
	res.UnmanagedTruncated = plan.Unlisted || len(res.Unmanaged) < len(plan.Unmanaged)
	switch {
	case link.Version > 0:
		res.NextStep = fmt.Sprintf("To restore this version as the draft, call mthds_save_method with expected_updated_at %s.", link.Token)
	case len(plan.Conflicts) > 0:
		res.NextStep = "Merge your side back from replaced_dir, then save with mthds_save_method."
	default:
		res.NextStep = "Edit it, then save with mthds_save_method and method_dir alone."
	}
}
