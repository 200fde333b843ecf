package hook

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/spec"
)

// argument is what bundle's refusals call the folder.
const argument = "method_dir"

// A report is the errors of the method in dir, whose files they name from there.
type report struct {
	dir    string
	errors []spec.Item
	// refusal says why the folder could not be read as a whole, if only its .mthds files were.
	refusal string
}

// review returns the errors that the model should hear of after an edit.
func (h Hook) review(ctx context.Context, e *edit) report {
	best, err := h.check(ctx, e, e.dir)
	if err != nil && e.defining {
		return h.reviewRefused(ctx, e, spec.AsProblem(err))
	}
	// A subfolder's .mthds files may lean on those above them, and only look broken when read alone.
	for dir := e.dir; len(best.errors) > 0 && len(bundlesIn(dir)) > 0 && !exists(filepath.Join(dir, "METHODS.toml")); {
		var found bool
		if dir, found = e.workspace.MethodOf(dir); !found || len(bundlesIn(dir)) == 0 {
			break
		}
		if whole, err := h.check(ctx, e, dir); err == nil && whole.dir != "" && len(whole.errors) < len(best.errors) {
			best = whole
		}
	}
	if !e.defining {
		best.errors = slices.DeleteFunc(best.errors, func(item spec.Item) bool { return !e.concerns(best.dir, item) })
	}
	return best
}

// check judges the folder at dir. A method that leaves the edited folder out says nothing of it, and is an error.
func (h Hook) check(ctx context.Context, e *edit, dir string) (report, error) {
	limits := spec.DefaultTreeLimits()
	if !e.defining || dir != e.dir {
		// One stray .mthds file must not make each edit of a large project read all of it.
		limits.MaxFiles, limits.MaxTotalBytes = 500, 8<<20
	}
	method, err := e.workspace.ReadDir(argument, dir, limits)
	if err != nil {
		return report{}, err
	}
	if below := treePath(dir, e.dir) + "/"; dir != e.dir &&
		!slices.ContainsFunc(method.Tree.Files(), func(file spec.File) bool { return strings.HasPrefix(file.Path, below) }) {
		return report{}, os.ErrNotExist
	}
	return h.judge(ctx, method), nil
}

// judge reports nothing where the analyzer gives no verdict, as for a pipeline.yaml that is another tool's.
func (h Hook) judge(ctx context.Context, method *bundle.Method) report {
	verdict, err := h.Analyzer.Check(ctx, method.Method)
	if err != nil {
		return report{}
	}
	return report{dir: method.Dir, errors: verdict.Errors}
}

// reviewRefused handles a folder that cannot be read as a method. If the edit
// is the cause, that is the error. If not, the method may be loose files in a project.
func (h Hook) reviewRefused(ctx context.Context, e *edit, refusal *spec.Problem) report {
	faults := refusal.Errors
	if len(faults) == 0 {
		faults = []spec.Item{refusal.Item()}
	}
	own := slices.DeleteFunc(slices.Clone(faults), func(item spec.Item) bool { return !e.holds(e.dir, item) })
	if len(own) > 0 {
		for i := range own {
			own[i].Location = &spec.Location{File: own[i].Location.File, Line: own[i].Location.Line}
		}
		return report{dir: e.dir, errors: own}
	}
	items := bundlesIn(e.dir)
	if !slices.ContainsFunc(items, func(item bundle.Item) bool { return slices.Contains(e.files, *item.Path) }) {
		return report{}
	}
	method, err := e.workspace.ReadFiles(items, spec.DefaultTreeLimits())
	if err != nil {
		return report{}
	}
	loose := h.judge(ctx, method)
	loose.refusal = faults[0].Detail
	return loose
}

// bundlesIn lists the .mthds files at the top of a folder.
func bundlesIn(dir string) (items []bundle.Item) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".mthds" && name[0] != '.' {
			items = append(items, bundle.Item{Path: new(filepath.Join(dir, name))})
		}
	}
	return items
}

// holds reports whether an error of the method in dir is placed in an edited file.
func (e *edit) holds(dir string, item spec.Item) bool {
	return item.Location != nil && slices.ContainsFunc(e.files, func(file string) bool { return treePath(dir, file) == item.Location.File })
}

// concerns reports whether an error is in an edited file or names one.
func (e *edit) concerns(dir string, item spec.Item) bool {
	return e.holds(dir, item) || slices.ContainsFunc(e.files, func(file string) bool { return strings.Contains(item.Detail, filepath.Base(file)) })
}

func treePath(dir, path string) string {
	rel, _ := filepath.Rel(dir, path)
	return norm.NFC.String(filepath.ToSlash(rel))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
