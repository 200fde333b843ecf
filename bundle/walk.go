package bundle

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxPeekBytes limits the files that are read to decide what belongs to a tree.
const maxPeekBytes = 16 << 20

const leaveOut = "or list it in the folder's .gitignore"

// A walk lists the files of a folder that belong to its method.
type walk struct {
	argument string
	label    string // the folder, as it was typed
	root     *os.Root
	limits   spec.TreeLimits

	paths  spec.PathSet
	files  []pending
	bytes  int64
	faults []error
}

// list applies the tree rule. It decides on sizes and reads no file of the tree.
func (w *walk) list(needsMethod bool) ([]pending, error) {
	entries, err := w.entries(nil)
	if err != nil {
		return nil, err
	}
	if _, found := find(entries, "pyvenv.cfg"); found {
		return nil, spec.InvalidArgument(w.argument, "virtual_environment", "%s is a Python virtual environment.", w.label).Next("Name the method's own folder.")
	}
	var excludes []gitignore.Pattern
	if hasFile(entries, manifestName) {
		if excludes, err = w.manifestExcludes(); err != nil {
			return nil, err
		}
	}
	if pipelineName(entries) != "" {
		// These hold the data of a folder pipeline's runs.
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
			return strings.EqualFold(entry.Name(), "input") || strings.EqualFold(entry.Name(), "output")
		})
	}
	patterns, entries, err := w.keep(nil, entries, excludes)
	if err != nil {
		return nil, err
	}
	if needsMethod && !holdsMethod(w.root, ".", entries) {
		return nil, w.noMethod(entries)
	}
	if err := w.visit(nil, entries, patterns); err != nil {
		return nil, err
	}
	return w.files, Merge(w.faults...)
}

func (w *walk) visit(dir []string, entries []fs.DirEntry, patterns []gitignore.Pattern) error {
	for _, entry := range entries {
		at := append(slices.Clip(dir), entry.Name())
		var err error
		if entry.IsDir() {
			err = w.enter(at, patterns)
		} else {
			err = w.add(path.Join(at...), entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) enter(dir []string, patterns []gitignore.Pattern) error {
	entries, err := w.entries(dir)
	if err != nil {
		return err
	}
	_, isRepository := find(entries, ".git")
	_, isEnvironment := find(entries, "pyvenv.cfg")
	if isRepository || isEnvironment || hasFile(entries, manifestName) {
		return nil
	}
	if patterns, entries, err = w.keep(dir, entries, patterns); err != nil {
		return err
	}
	return w.visit(dir, entries, patterns)
}

// keep drops the entries of dir that are excluded, and returns the patterns in force below it.
func (w *walk) keep(dir []string, entries []fs.DirEntry, patterns []gitignore.Pattern) ([]gitignore.Pattern, []fs.DirEntry, error) {
	if hasFile(entries, ".gitignore") {
		name := path.Join(path.Join(dir...), ".gitignore")
		data, err := confine.Read(w.root, name, maxPeekBytes)
		if err != nil {
			return nil, nil, w.unreadable(name, err)
		}
		lines, err := textfile.Decode(data)
		if err != nil {
			return nil, nil, refuseFile(w.argument, "gitignore_not_utf8", name, "%s cannot be applied: %v.", name, err).Next("Save it as UTF-8.")
		}
		patterns = withIgnoreLines(patterns, strings.Split(lines, "\n"), len(dir))
	}
	matcher := gitignore.NewMatcher(patterns)
	at := append(slices.Clip(dir), "")
	return patterns, slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		at[len(dir)] = entry.Name()
		return alwaysExcluded(entry.Name(), entry.IsDir()) || matcher.Match(at, entry.IsDir()) ||
			len(dir) == 0 && entry.Name() == FlowchartName && entry.Type().IsRegular() && IsFlowchart(peek(w.root, FlowchartName))
	}), nil
}

// add lists one file. A fault in that file is noted; a limit on the whole tree ends the walk.
func (w *walk) add(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if errors.Is(err, fs.ErrNotExist) {
		err = confine.ErrChanged
	}
	if err != nil {
		return w.unreadable(name, err)
	}
	file := pending{argument: w.argument, label: path.Join(w.label, name), path: norm.NFC.String(name), root: w.root, name: name, size: info.Size()}
	if fault := w.check(file, info.Mode()); fault != nil {
		w.faults = append(w.faults, fault)
	} else {
		w.files = append(w.files, file)
		w.bytes += file.size
	}
	return treeRefusal(w.argument, w.limits.CheckTotal(len(w.files)+len(w.faults), w.bytes))
}

func (w *walk) check(file pending, mode fs.FileMode) error {
	switch {
	case mode&fs.ModeSymlink != 0:
		return refuseFile(w.argument, "symbolic_link", file.path, "%s is a symbolic link.", file.label).Next("Replace it with a copy, %s.", leaveOut)
	case !mode.IsRegular():
		return refuseFile(w.argument, "special_file", file.path, "%s is not an ordinary file.", file.label).Next("Move it, %s.", leaveOut)
	}
	err := w.paths.Add(file.path)
	if err == nil {
		err = w.limits.CheckFile(file.path, file.size)
	}
	return treeRefusal(w.argument, err)
}

func (w *walk) manifestExcludes() ([]gitignore.Pattern, error) {
	data, err := confine.Read(w.root, manifestName, maxPeekBytes)
	if err != nil {
		return nil, w.unreadable(manifestName, err)
	}
	if !bytes.Contains(text(data), []byte("exclude")) {
		return nil, nil
	}
	// To go on without the list would send the files that it is there to keep back.
	manifest, err := parseManifest(data)
	if err != nil {
		detail, line := manifestFault(data, err)
		return nil, spec.Problemf(spec.MethodPackageInvalid, "%s cannot be read, so its exclude list cannot be applied: %s.", manifestName, detail).
			At(spec.Location{Field: w.argument, File: manifestName, Line: line}).
			Next("Correct %s, where exclude is a list of strings.", manifestName)
	}
	return withIgnoreLines(nil, manifest.Package.Exclude, 0), nil
}

func (w *walk) noMethod(entries []fs.DirEntry) error {
	problem := spec.InvalidArgument(w.argument, "no_method_file",
		"%s has no method at its top: no .mthds file, pipeline.yaml, agents.yaml or conversation manifest that is not ignored.", w.label)
	var nearby []string
	for _, entry := range entries[:min(len(entries), 200)] {
		if entry.IsDir() && len(nearby) < 5 && isMethodFolder(w.root, entry.Name()) {
			nearby = append(nearby, path.Join(w.label, entry.Name()))
		}
	}
	if len(nearby) > 0 {
		return problem.Next("Name a folder that has one, such as %s.", strings.Join(nearby, ", "))
	}
	return problem.Next("Name the folder that holds the method, or write a .mthds file in this one.")
}

func (w *walk) entries(dir []string) ([]fs.DirEntry, error) {
	name := path.Join(".", path.Join(dir...))
	entries, err := readDir(w.root, name)
	if err != nil {
		return nil, w.unreadable(name, err)
	}
	return entries, nil
}

func (w *walk) unreadable(name string, err error) error {
	return unreadable(w.argument, path.Join(w.label, name), err)
}

// readDir lists a folder by name. Unlike fs.ReadDir, it takes names that are not UTF-8.
func readDir(root *os.Root, name string) ([]fs.DirEntry, error) {
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would wait for a writer
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func find(entries []fs.DirEntry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) })
}

func hasFile(entries []fs.DirEntry, name string) bool {
	i, found := find(entries, name)
	return found && entries[i].Type().IsRegular()
}

func isMethodFolder(root *os.Root, dir string) bool {
	entries, _ := readDir(root, dir)
	return holdsMethod(root, dir, entries)
}

func holdsMethod(root *os.Root, dir string, entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() && !hidden(entry.Name()) &&
			makesMethod(entry.Name(), func() []byte { return peek(root, path.Join(dir, entry.Name())) })
	})
}

// peek returns a file's content, or nothing if it cannot be had.
func peek(root *os.Root, name string) []byte {
	data, _ := confine.Read(root, name, maxPeekBytes)
	return data
}

// text returns data as UTF-8, or as it is if it is no text; the checker will place that fault.
func text(data []byte) []byte {
	if decoded, err := textfile.Decode(data); err == nil {
		return []byte(decoded)
	}
	return data
}
