package capabilities

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/plural"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// FixRequest holds the arguments of mthds_fix.
type FixRequest struct {
	MethodDir *string    `json:"method_dir,omitempty" doc:"The method's folder in the workspace. Give this or files."`
	Files     []FileItem `json:"files,omitempty" doc:"The method as loose files. With any content, nothing is written."`
	DryRun    bool       `json:"dry_run,omitempty" doc:"Only show the diff."`
}

// A Fixing is the result of mthds_fix. Its verdict and findings are those of the repaired method.
type Fixing struct {
	Outcome
	IsValid bool `json:"is_valid"`
	// Applied places each repair in the files as they were.
	Applied        []spec.Item `json:"applied"`
	AppliedOmitted int         `json:"applied_omitted,omitempty"`
	// FilesWritten is empty after a dry run.
	FilesWritten        []string `json:"files_written"`
	FilesWrittenOmitted int      `json:"files_written_omitted,omitempty"`
	Diff                string   `json:"diff,omitempty"`
	DiffLinesOmitted    int      `json:"diff_lines_omitted,omitempty"`
	Findings
	// Method is the repaired method, for a caller that quotes its source.
	Method *bundle.Method `json:"-"`
}

// VerbatimMember implements [Verbatim].
func (*Fixing) VerbatimMember() string { return "diff" }

// Fix makes the repairs that need no judgment, and reports what is left.
func (w *Workshop) Fix(ctx context.Context, req FixRequest, res *Fixing) error {
	w.runner = spec.Local
	selector := Selector{MethodDir: req.MethodDir, Files: req.Files}
	if selector.local() == "" {
		return spec.InvalidArgument("method_dir", "missing", "No method is named.").Next("Give method_dir, the method's folder, or else files.")
	}
	method, err := w.readMethod(ctx, selector)
	if err != nil {
		return err
	}
	repair, err := w.Analyzer.Fix(ctx, method.Method)
	if err != nil {
		return err
	}
	changes := changesOf(method.Tree, repair)
	method.Tree = repair.Tree
	verdict, err := w.Analyzer.Check(ctx, method.Method)
	if err != nil {
		return err
	}
	if len(changes) > 0 && !req.DryRun && method.Dir != "" {
		if err := w.writeChanges(ctx, selector.local(), method.Dir, changes, res); err != nil {
			return err
		}
	}
	res.Method, res.IsValid = method, verdict.IsValid
	res.Applied, res.AppliedOmitted = w.trimItems(repair.Applied, w.Bounds.share(4))
	res.Diff, res.DiffLinesOmitted = firstLines(diffOf(changes), w.Bounds.share(2))
	if verdict.IsValid {
		res.Warnings, res.WarningsOmitted = w.trimItems(verdict.Warnings, w.Bounds.share(4))
	} else {
		res.Errors, res.ErrorsOmitted = w.trimItems(verdict.Errors, w.Bounds.share(4))
	}
	res.sumUp(len(repair.Applied), len(changes), len(verdict.Errors))
	return nil
}

func (w *Workshop) writeChanges(ctx context.Context, argument, dir string, changes []bundle.Change, res *Fixing) error {
	workspace, err := w.workspace(ctx)
	if err != nil {
		return err
	}
	made, err := workspace.Rewrite(ctx, argument, dir, changes)
	var paths []string
	for _, change := range changes[:made] {
		paths = append(paths, change.New.Path)
	}
	res.FilesWritten, res.FilesWrittenOmitted = fitting(paths, w.Bounds.share(8))
	return err
}

func (f *Fixing) sumUp(repairs, files, errors int) {
	const judge = "Correct the errors that are left, as each one advises, then call mthds_validate."
	made := plural.Count(repairs, "repair") + " in " + plural.Count(files, "file")
	switch written := len(f.FilesWritten) > 0; {
	case repairs == 0 && f.IsValid:
		f.Summary = "The method is valid, so nothing was changed."
	case repairs == 0:
		f.Summary, f.NextStep = fmt.Sprintf("No repair is safe without judgment, so nothing was changed: %s left.", plural.Count(errors, "error")), judge
	case written && f.IsValid:
		f.Summary, f.NextStep = "Made "+made+". The method is now valid.", "Read the diff, then try the method with mthds_run and dry_run."
	case written:
		f.Summary, f.NextStep = fmt.Sprintf("Made %s, with %s left.", made, plural.Count(errors, "error")), judge
	case f.IsValid:
		f.Summary = "Nothing was written. " + made + " would make the method valid."
	default:
		f.Summary = fmt.Sprintf("Nothing was written. %s would leave %s.", made, plural.Count(errors, "error"))
	}
	switch {
	case repairs == 0 || len(f.FilesWritten) > 0:
	case f.Method.Dir == "":
		f.NextStep = "Apply the diff to your text, or write the method to a folder and give method_dir."
	default:
		f.NextStep = "To make these changes, call mthds_fix without dry_run."
	}
}

func changesOf(before *spec.Tree, repair *spec.Repair) (changes []bundle.Change) {
	for _, old := range before.Files() {
		now, _ := repair.Tree.File(cmp.Or(repair.Renamed[old.Path], old.Path))
		if now.Path != old.Path || now.SHA256 != old.SHA256 {
			changes = append(changes, bundle.Change{Old: old, New: now})
		}
	}
	return changes
}

// diffOf writes changes as git does, with paths from the method's folder.
func diffOf(changes []bundle.Change) string {
	var diff strings.Builder
	for _, change := range changes {
		from, to := change.Old.Path, change.New.Path
		fmt.Fprintf(&diff, "diff --git a/%s b/%s\n", from, to)
		if change.Renames() {
			fmt.Fprintf(&diff, "rename from %s\nrename to %s\n", from, to)
		}
		// Only a file that is text is ever edited.
		before, _ := textfile.Decode(change.Old.Data)
		after, _ := textfile.Decode(change.New.Data)
		diff.WriteString(udiff.Unified("a/"+from, "b/"+to, before, after))
	}
	return diff.String()
}

// firstLines returns the lines of text that fit in room as JSON, and how many are left out.
func firstLines(text string, room int) (kept string, omitted int) {
	end := 0
	for line := range strings.Lines(text) {
		if room -= len(marshal(line)) - len(`""`); room < 0 {
			break
		}
		end += len(line)
	}
	return text[:end], strings.Count(text[end:], "\n")
}
