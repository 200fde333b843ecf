package bundle

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

const filesArgument = "files"

// An Item is one entry of a files list: Content, perhaps named by URI, or else the file at Path.
type Item struct {
	Content, URI, Path *string
}

// A fileList is a files list on its way to being a tree.
type fileList struct {
	*Workspace
	limits spec.TreeLimits
	roots  map[confine.Dir]*os.Root
	paths  spec.PathSet

	onDisk []pending
	inline []pending
}

// ReadFiles reads the method that a files list gives.
func (w *Workspace) ReadFiles(items []Item, limits spec.TreeLimits) (*Method, error) {
	if !slices.ContainsFunc(items, func(item Item) bool { return item.Content != nil || item.Path == nil || isBundleOrBlank(*item.Path) }) {
		return nil, spec.InvalidArgument(filesArgument, "no_method_file", "The list has no .mthds file.").Next("Add the method's .mthds files, or give method_dir.")
	}
	if len(items) > limits.MaxFiles {
		return nil, treeRefusal(filesArgument, limits.CheckTotal(len(items), 0))
	}
	l := &fileList{Workspace: w, limits: limits, roots: map[confine.Dir]*os.Root{}}
	defer l.close()
	var faults []error
	for i, item := range items {
		faults = append(faults, l.add(fmt.Sprintf("%s[%d]", filesArgument, i), item))
	}
	if err := Merge(faults...); err != nil {
		return nil, err
	}
	top := l.top()
	if err := l.place(top); err != nil {
		return nil, err
	}
	listed := slices.Concat(l.onDisk, l.inline)
	if err := l.measure(listed); err != nil {
		return nil, err
	}
	tree, err := w.guard(listed)
	if err != nil {
		return nil, err
	}

	method := &Method{Method: spec.Method{Tree: tree}}
	if len(l.inline) == 0 {
		method.Dir = w.resolve(top)
	}
	slices.SortFunc(listed, func(a, b pending) int { return strings.Compare(a.path, b.path) })
	for _, file := range listed {
		method.Sent = append(method.Sent, file.label)
	}
	if method.Dependencies, err = w.dependencies(filesArgument, w.resolve(top), tree, limits); err != nil {
		return nil, err
	}
	return method, nil
}

// isBundleOrBlank lets a blank path through to the check that names it.
func isBundleOrBlank(path string) bool { return isBundle(path) || strings.TrimSpace(path) == "" }

func (l *fileList) add(argument string, item Item) error {
	empty := func(key string) error {
		return spec.InvalidArgument(argument+"."+key, "empty", "%s.%s is blank.", argument, key).Next("Give each item a path, or a content with an optional uri.")
	}
	switch {
	case item.Content == nil && (item.Path == nil || strings.TrimSpace(*item.Path) == ""):
		return empty("path")
	case item.Content == nil:
		return l.addPath(argument+".path", *item.Path)
	case strings.TrimSpace(*item.Content) == "":
		return empty("content")
	case item.URI != nil && strings.TrimSpace(*item.URI) == "":
		return empty("uri")
	}
	file := pending{argument: argument + ".content", inline: []byte(*item.Content), size: int64(len(*item.Content))}
	if item.URI != nil {
		file.path = norm.NFC.String((*item.URI)[strings.LastIndexAny(*item.URI, `/\`)+1:])
	}
	l.inline = append(l.inline, file)
	return nil
}

// addPath leaves the file's absolute path, as typed, where its tree path will be.
func (l *fileList) addPath(argument, typed string) error {
	if !slices.Contains(listExtensions, extension(typed)) {
		return spec.InvalidArgument(argument, "wrong_extension", "%s is not one of %s.", typed, strings.Join(listExtensions, ", ")).
			Next("Leave it out, or give the whole folder as method_dir.")
	}
	dir, rel, err := l.Locate(argument, typed)
	if err != nil {
		return err
	}
	// A link must not lend its extension to a file of another kind.
	if extension(rel) != extension(typed) {
		return spec.InvalidArgument(argument, "wrong_extension", "%s is a link to a file of another kind.", typed).Next("Name the file itself.")
	}
	if l.roots[dir] == nil {
		root, err := dir.Root()
		if err != nil {
			return l.refusal(argument, typed, err)
		}
		l.roots[dir] = root
	}
	info, err := l.roots[dir].Stat(rel)
	if err == nil && !info.Mode().IsRegular() {
		err = confine.ErrNotAFile
	}
	if err != nil {
		return l.refusal(argument, typed, err)
	}
	l.onDisk = append(l.onDisk, pending{argument: argument, label: typed, path: l.respell(l.abs(typed)), root: l.roots[dir], name: rel, size: info.Size()})
	return nil
}

// respell starts an absolute path from the root's real path if it reaches the root through a link.
func (l *fileList) respell(absolute string) string {
	for parent := absolute; !within(l.Root(), absolute) && parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if l.resolve(parent) == l.Root() {
			return filepath.Join(l.Root(), absolute[len(parent):])
		}
	}
	return absolute
}

// top returns the tree's root: the deepest folder common to the files, with the workspace's root if any is inline.
func (l *fileList) top() string {
	top := l.Root()
	if len(l.inline) == 0 {
		top = filepath.Dir(l.onDisk[0].path)
	}
	for _, file := range l.onDisk {
		for !within(top, file.path) && top != filepath.Dir(top) {
			top = filepath.Dir(top)
		}
	}
	return top
}

// place gives each file its tree path.
func (l *fileList) place(top string) error {
	seen := map[string]bool{}
	l.onDisk = slices.DeleteFunc(l.onDisk, func(file pending) bool {
		repeated := seen[file.path]
		seen[file.path] = true
		return repeated
	})
	var faults []error
	for i := range l.onDisk {
		file := &l.onDisk[i]
		rel, _ := filepath.Rel(top, file.path) // empty, and so invalid, on another drive
		file.path = norm.NFC.String(filepath.ToSlash(rel))
		if excludedPath(file.path) {
			faults = append(faults, refuseFile(file.argument, "excluded_name", file.path, "%s has a name that a method never includes.", file.label).
				Next("Leave it out, or rename it: dot-named files and folders, __pycache__ and node_modules are excluded."))
		} else {
			faults = append(faults, treeRefusal(file.argument, l.paths.Add(file.path)))
		}
	}
	next := 1
	for i := range l.inline {
		file := &l.inline[i]
		for ; !isBundle(file.path) || hidden(file.path) || l.paths.Add(file.path) != nil; next++ {
			if file.path = "bundle.mthds"; next > 1 {
				file.path = fmt.Sprintf("bundle-%d.mthds", next)
			}
		}
		file.label = file.path
	}
	return Merge(faults...)
}

func excludedPath(treePath string) bool {
	names := strings.Split(treePath, "/")
	for i, name := range names {
		if alwaysExcluded(name, i < len(names)-1) {
			return true
		}
	}
	return false
}

func (l *fileList) measure(listed []pending) error {
	var faults []error
	var total int64
	for _, file := range listed {
		if err := l.limits.CheckFile(file.path, file.size); err != nil {
			faults = append(faults, treeRefusal(file.argument, err))
		} else {
			total += file.size
		}
	}
	return Merge(append(faults, treeRefusal(filesArgument, l.limits.CheckTotal(len(listed), total)))...)
}

func (l *fileList) close() {
	for _, root := range l.roots {
		_ = root.Close()
	}
}
