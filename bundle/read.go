package bundle

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Method is a method as it was read, with the packages that it uses.
type Method struct {
	spec.Method
	// Dir is the absolute path of the tree's root. It is empty if any file was given inline.
	Dir string
	// Sent names each file of the tree, in the tree's order, as the caller would.
	Sent []string
}

// ReadDir reads the method in the folder at dir.
func (w *Workspace) ReadDir(argument, dir string, limits spec.TreeLimits) (*Method, error) {
	folder, err := w.Folder(argument, dir)
	if err != nil {
		return nil, err
	}
	tree, err := w.readGuarded(argument, filepath.ToSlash(dir), folder, limits, true)
	if err != nil {
		return nil, err
	}
	method := &Method{Method: spec.Method{Tree: tree, Folder: folder.Path()}, Dir: folder.Path()}
	for _, file := range tree.Files() {
		method.Sent = append(method.Sent, path.Join(filepath.ToSlash(dir), file.Path))
	}
	if method.Dependencies, err = w.dependencies(argument, folder.Path(), tree, limits); err != nil {
		return nil, err
	}
	return method, nil
}

// ReadDraft is [Workspace.ReadDir] for a save, which keeps unfinished work: a bundle may be empty.
func (w *Workspace) ReadDraft(argument, dir string, limits spec.TreeLimits) (*Method, error) {
	lenient := *w
	lenient.drafts = true
	return lenient.ReadDir(argument, dir, limits)
}

// ReadTree applies the tree rule and the limits alone, to a folder that need
// not hold a method: a checkout, or the target of a pull. Nothing is scanned.
func ReadTree(argument string, dir confine.Dir, limits spec.TreeLimits) (*spec.Tree, error) {
	listed, done, err := list(argument, dir.Path(), dir, limits, false)
	if err != nil {
		return nil, err
	}
	defer done()
	files, err := load(listed, func(int, spec.File) {})
	if err != nil {
		return nil, err
	}
	return spec.NewTree(files...), nil
}

// MethodOf returns the absolute path of the method's folder that a file
// belongs to: the nearest package above it, or else the nearest folder with a
// method at its top. A file outside the workspace belongs to none.
func (w *Workspace) MethodOf(file string) (dir string, found bool) {
	boundary, rel, err := w.Locate("", file)
	if err != nil {
		return "", false
	}
	root, err := boundary.Root()
	if err != nil {
		return "", false
	}
	defer root.Close()
	for isDir := false; rel != "." && !alwaysExcluded(filepath.Base(rel), isDir); isDir = true {
		rel = filepath.Dir(rel)
		entries, _ := readDir(root, rel)
		isPackage := hasFile(entries, manifestName)
		if (!found || isPackage) && holdsMethod(root, filepath.ToSlash(rel), entries) {
			dir, found = filepath.Join(boundary.Path(), rel), true
		}
		if _, isRepository := find(entries, ".git"); isRepository || isPackage {
			break
		}
	}
	return dir, found
}

// Defines reports whether a file says what a method is, as opposed to being one that a method may use.
func (w *Workspace) Defines(file string) bool {
	name := filepath.Base(file)
	return name == manifestName || !hidden(name) && makesMethod(name, func() []byte {
		dir, rel, err := w.Locate("", file)
		if err != nil {
			return nil
		}
		data, _ := dir.ReadFile(rel, maxPeekBytes)
		return data
	})
}

func (w *Workspace) readGuarded(argument, label string, dir confine.Dir, limits spec.TreeLimits, needsMethod bool) (*spec.Tree, error) {
	listed, done, err := list(argument, label, dir, limits, needsMethod)
	if err != nil {
		return nil, err
	}
	defer done()
	return w.guard(listed)
}

// list walks dir, which stays open for reading the files until done is called.
func list(argument, label string, dir confine.Dir, limits spec.TreeLimits, needsMethod bool) (files []pending, done func(), err error) {
	root, err := dir.Root()
	if err != nil {
		return nil, nil, unreadable(argument, label, err)
	}
	done = func() { _ = root.Close() }
	if files, err = (&walk{argument: argument, label: label, root: root, limits: limits}).list(needsMethod); err != nil {
		done()
		return nil, nil, err
	}
	return files, done, nil
}

// A pending file is listed and measured, and not yet read.
type pending struct {
	argument string
	label    string // the file, as the caller would name it
	path     string // in the tree
	size     int64

	// The content is name inside root, or inline if root is nil.
	root   *os.Root
	name   string
	inline []byte
}

func (p pending) read() (spec.File, error) {
	if p.root == nil {
		return spec.NewFile(p.path, p.inline), nil
	}
	data, err := confine.Read(p.root, p.name, p.size)
	if err == nil && int64(len(data)) != p.size || errors.Is(err, confine.ErrTooLarge) || errors.Is(err, fs.ErrNotExist) {
		err = confine.ErrChanged
	}
	if err != nil {
		return spec.File{}, unreadable(p.argument, p.label, err)
	}
	return spec.NewFile(p.path, data), nil
}

// load reads and hashes each file once, on every core if there is enough to do.
// It hands each to inspect while the bytes are still in that core's cache.
func load(listed []pending, inspect func(int, spec.File)) ([]spec.File, error) {
	const costOfOpening, worthAWorker = 8 << 10, 256 << 10 // both as bytes of work
	var work int64
	for _, file := range listed {
		work += costOfOpening + file.size
	}
	files, faults := make([]spec.File, len(listed)), make([]error, len(listed))
	var taken atomic.Int64
	loadOne := func(i int) {
		defer func() {
			// No caller could catch a worker's panic, which would end the server.
			if cause := recover(); cause != nil {
				faults[i] = spec.Problemf(spec.RuntimeUnexpected, "Reading %s failed: %v.", listed[i].label, cause)
			}
		}()
		if files[i], faults[i] = listed[i].read(); faults[i] == nil {
			inspect(i, files[i])
		}
	}
	worker := func() {
		for i := int(taken.Add(1)) - 1; i < len(listed); i = int(taken.Add(1)) - 1 {
			loadOne(i)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(listed), int(work/worthAWorker)) - 1 {
		workers.Go(worker)
	}
	worker()
	workers.Wait()
	return files, Merge(faults...)
}

func blank(data []byte) bool {
	const longestMark = 3
	// Decoding is only worth it when no letter follows the byte order mark.
	return !bytes.ContainsFunc(data[min(len(data), longestMark):], func(r rune) bool { return r > ' ' && r < 0x7f }) &&
		len(bytes.TrimSpace(text(data))) == 0
}
