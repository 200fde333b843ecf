package capabilities

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A SavedFile is a file that a download wrote.
type SavedFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// A runFolder is where a run's files are put: whole, and under names that were free.
type runFolder struct {
	// shown is its path as the caller would name it.
	shown   string
	root    *os.Root
	stage   *confine.Stage
	release func()
	taken   map[string]bool
}

// openRunFolder makes and locks the folder at dir or, if that is nil, the run's own below runs/.
func (w *Workshop) openRunFolder(ctx context.Context, dir *string, runID string) (_ *runFolder, err error) {
	f := &runFolder{shown: filepath.ToSlash(valueOf(dir)), taken: map[string]bool{}}
	if dir == nil {
		name := strings.Join(strings.FieldsFunc(runID, func(r rune) bool { return !spec.IsID(string(r)) }), "")
		if f.shown = "runs/" + name; name == "" {
			return nil, spec.InvalidArgument("dir", "required", "The run's id gives no name for a folder.").Next("Give dir.")
		}
	}
	workspace, err := w.workspace(ctx)
	if err != nil {
		return nil, err
	}
	parent, rel, err := workspace.Locate("dir", f.shown)
	if err != nil {
		return nil, err
	}
	if dir == nil {
		err = makeIgnored(parent, filepath.Dir(rel))
	}
	if _, covered := parent.Stat(filepath.Join(filepath.Dir(rel), ".gitignore")); err == nil && (dir != nil || covered != nil) {
		err = makeIgnored(parent, rel)
	}
	if err != nil {
		return nil, bundle.WriteFailed(f.shown, err)
	}
	folder, err := parent.MkdirAll(rel)
	if err != nil {
		return nil, bundle.WriteFailed(f.shown, err)
	}
	if f.release, err = workspace.Lock(ctx, folder); err != nil {
		return nil, err
	}
	if f.root, err = folder.Root(); err == nil {
		if f.stage, err = confine.NewStage(f.root, ".pipelain-download"); err == nil {
			return f, nil
		}
		_ = f.root.Close()
	}
	f.release()
	return nil, bundle.WriteFailed(f.shown, err)
}

// makeIgnored creates a missing folder in one step with the .gitignore that keeps outputs out of commits and of methods.
func makeIgnored(parent confine.Dir, rel string) error {
	root, err := parent.Root()
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(rel); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	aside := confine.Aside(rel)
	defer func() { _ = root.RemoveAll(aside) }()
	if err := confine.Write(root, filepath.Join(aside, ".gitignore"), strings.NewReader("*\n"), confine.WriteOptions{NoSync: true}); err != nil {
		return err
	}
	if err := root.Rename(aside, rel); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // another call has just made it
}

func (f *runFolder) close() {
	f.stage.Close()
	_ = f.root.Close()
	f.release()
}

// write saves data under a free form of name. A file there for which replaces is true gives way; it may be nil.
func (f *runFolder) write(name string, data []byte, replaces func(present []byte) bool) (*SavedFile, error) {
	staged, err := f.stage.Add(bytes.NewReader(data), 0)
	if err == nil {
		err = f.stage.Sync()
	}
	if err != nil {
		return nil, bundle.WriteFailed(path.Join(f.shown, name), err)
	}
	return f.place(staged, name, replaces)
}

// place gives a staged file the first free of name.ext, name-1.ext and so on.
// After an interrupted download, a file that it had already placed is not placed twice.
func (f *runFolder) place(file confine.Staged, name string, replaces func(present []byte) bool) (*SavedFile, error) {
	extension := path.Ext(name)
	for n, free := 1, name; ; n, free = n+1, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), n, extension) {
		if f.taken[free] {
			continue
		}
		err := f.stage.Place(file, free, true)
		if errors.Is(err, fs.ErrExist) {
			if !f.givesWay(free, file, replaces) {
				continue
			}
			err = f.stage.Place(file, free, false)
		}
		if f.taken[free] = true; err != nil {
			return nil, bundle.WriteFailed(path.Join(f.shown, free), err)
		}
		return &SavedFile{path.Join(f.shown, free), file.Size}, nil
	}
}

func (f *runFolder) givesWay(name string, to confine.Staged, replaces func([]byte) bool) bool {
	info, err := f.root.Lstat(name)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return false
	case replaces != nil:
		present, err := confine.Read(f.root, name, maxPageBytes)
		return err == nil && replaces(present)
	case !f.stage.Interrupted || info.Size() != to.Size:
		return false
	}
	present := f.hash(name)
	return present != nil && bytes.Equal(present, f.hash(to.Path))
}

func (f *runFolder) hash(name string) []byte {
	file, err := f.root.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return nil
	}
	return sum.Sum(nil)
}
