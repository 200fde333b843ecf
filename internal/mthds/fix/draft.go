package fix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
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
	// history holds what each round did to a file.
	history map[string][]splicing
	applied []spec.Item
}

func newDraft(tree *spec.Tree) *draft {
	return &draft{tree: tree, oldPaths: map[string]string{}, history: map[string][]splicing{}}
}

func (d *draft) rename(paths []string) {
	files := slices.Clone(d.tree.Files())
	slices.Sort(paths)
	for i, file := range files {
		if _, retired := slices.BinarySearch(paths, file.Path); retired {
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
	taken := map[*syntax.File][]bool{}
	// An edit takes the offsets from its start to its end, both included, so that two which touch clash.
	offsetsOf := func(e edit) []bool {
		if taken[e.file] == nil {
			taken[e.file] = make([]bool, len(e.file.Text)+1)
		}
		return taken[e.file][e.Start : e.End+1]
	}
	var made []spec.Item
	for _, repair := range repairs {
		if slices.ContainsFunc(repair.edits, func(e edit) bool { return slices.Contains(offsetsOf(e), true) }) {
			continue
		}
		for _, e := range repair.edits {
			for offsets, i := offsetsOf(e), 0; i < len(offsets); i++ {
				offsets[i] = true
			}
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
		d.history[path] = append(d.history[path], splicingOf(edits))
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
	for _, round := range slices.Backward(d.history[path]) {
		at = round.undo(at.Offset)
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

// A splicing is how [splice] moved the text of a file.
type splicing struct {
	file  *syntax.File
	parts []part
}

// A part is text that was kept, and what an edit put after it. It starts at before in the old text and at after in the new.
type part struct{ before, after, kept int }

func splicingOf(edits []edit) splicing {
	s := splicing{file: edits[0].file}
	var next part
	for _, e := range edits {
		next.kept = max(e.Start-next.before, 0)
		s.parts = append(s.parts, next)
		next = part{before: max(next.before, e.End), after: next.after + next.kept + len(e.text), kept: len(s.file.Text)}
	}
	s.parts = append(s.parts, next)
	return s
}

// undo maps an offset into the new text back to the text before.
func (s splicing) undo(offset int) syntax.Pos {
	in := s.parts[sort.Search(len(s.parts), func(i int) bool { return s.parts[i].after > offset })-1]
	return syntax.Pos{File: s.file, Offset: in.before + min(offset-in.after, in.kept)}
}
