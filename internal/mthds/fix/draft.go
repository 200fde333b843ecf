package fix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A draft is the method as repaired so far.
type draft struct {
	tree *spec.Tree
	// oldPaths maps a renamed file's path to the one that it was given with.
	oldPaths map[string]string
	// history holds each round's edits to a file, in the order of their offsets.
	history map[string][][]edit
	applied []spec.Item
}

func newDraft(tree *spec.Tree) *draft {
	return &draft{tree: tree, oldPaths: map[string]string{}, history: map[string][][]edit{}}
}

func (d *draft) rename(paths []string) {
	files := slices.Clone(d.tree.Files())
	for i, file := range files {
		if slices.Contains(paths, file.Path) {
			files[i].Path = currentPath(file.Path)
			d.oldPaths[files[i].Path] = file.Path
			d.applied = append(d.applied, spec.Item{
				Code:     spec.MethodPackageInvalid,
				Detail:   fmt.Sprintf("Renamed the file to %s.", files[i].Path),
				Location: &spec.Location{File: file.Path, Line: 1, Column: 1},
			})
		}
	}
	d.tree = spec.NewTree(files...)
}

func currentPath(retired string) string {
	return strings.TrimSuffix(retired, check.RetiredExtension) + check.Extension
}

// apply makes those of the repairs that keep clear of each other, and reports
// whether there were any. The next round finds the others again.
func (d *draft) apply(repairs []*repair) bool {
	// Repairs that are sound apart can clash, as two that add the same key do.
	return d.try(repairs) || slices.ContainsFunc(repairs, func(one *repair) bool { return d.try([]*repair{one}) })
}

// try is apply, but makes no repair if the result would not be TOML.
func (d *draft) try(repairs []*repair) bool {
	byFile := map[string][]edit{}
	var made []spec.Item
	for _, repair := range repairs {
		if slices.ContainsFunc(repair.edits, func(e edit) bool { return slices.ContainsFunc(byFile[e.file.Path], e.touches) }) {
			continue
		}
		for _, e := range repair.edits {
			byFile[e.file.Path] = append(byFile[e.file.Path], e)
		}
		made = append(made, d.record(repair))
	}
	files, changed := slices.Clone(d.tree.Files()), false
	for i, file := range files {
		edits := byFile[file.Path]
		if edits == nil {
			continue
		}
		slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.Start, b.Start) })
		text := splice(edits)
		data, faithful := textfile.Reencode(file.Data, text)
		if _, mistakes := syntax.Parse(file.Path, text); !faithful || len(mistakes) > 0 {
			return false
		}
		files[i] = spec.NewFile(file.Path, data)
		changed = changed || files[i].SHA256 != file.SHA256
	}
	if !changed {
		return false
	}
	for path, edits := range byFile {
		d.history[path] = append(d.history[path], edits)
	}
	d.tree, d.applied = spec.NewTree(files...), append(d.applied, made...)
	return true
}

// record places a repair at what it changes or, if it only adds, at its error, in the file as it was given.
func (d *draft) record(repair *repair) spec.Item {
	at := repair.cause.Pos
	if first := repair.edits[0]; first.End > first.Start {
		at = syntax.Pos{File: first.file, Offset: first.subject}
	}
	path := at.File.Path
	for _, edits := range slices.Backward(d.history[path]) {
		at = syntax.Pos{File: edits[0].file, Offset: unsplice(edits, at.Offset)}
	}
	location := &spec.Location{File: cmp.Or(d.oldPaths[path], path)}
	location.Line, location.Column = at.LineColumn()
	return spec.Item{Code: repair.cause.Code, Detail: repair.detail, Location: location}
}

func (d *draft) result() *spec.Repair {
	repair := &spec.Repair{Tree: d.tree, Renamed: map[string]string{}, Applied: d.applied}
	for path, old := range maps.All(d.oldPaths) {
		repair.Renamed[old] = path
	}
	slices.SortStableFunc(repair.Applied, func(a, b spec.Item) int {
		return cmp.Or(strings.Compare(a.Location.File, b.Location.File), cmp.Compare(a.Location.Line, b.Location.Line), cmp.Compare(a.Location.Column, b.Location.Column))
	})
	return repair
}

// splice returns a file's text with its sorted edits made. Only deletions may overlap.
func splice(edits []edit) string {
	var out strings.Builder
	text, done := edits[0].file.Text, 0
	for _, e := range edits {
		out.WriteString(text[done:max(done, e.Start)])
		out.WriteString(e.text)
		done = max(done, e.End)
	}
	return out.String() + text[done:]
}

// unsplice maps an offset into what splice returns back to the text before.
func unsplice(edits []edit, offset int) int {
	done := 0
	for _, e := range edits {
		kept := max(e.Start-done, 0)
		if offset < kept+len(e.text) {
			return done + min(offset, kept)
		}
		offset, done = offset-kept-len(e.text), max(done, e.End)
	}
	return done + offset
}
