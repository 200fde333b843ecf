package confine

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A Stage is a folder in which many files are written aside, to be put on the
// disk together and then moved into place. One process at a time may use its name.
type Stage struct {
	// Interrupted reports that an earlier stage of this name was never closed.
	Interrupted bool

	root *os.Root
	name string
	dir  *os.Root

	named atomic.Int64
	mu    sync.Mutex
	files []string
}

// A Staged file or folder is whole, and waits on its stage.
type Staged struct {
	// Path is relative to the root that the stage was made in.
	Path string
	Size int64

	isFolder bool
}

// NewStage makes an empty stage at name, which should be dot-named.
func NewStage(root *os.Root, name string) (*Stage, error) {
	stage := &Stage{root: root, name: name}
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrNotADir}
	} else if err == nil {
		stage.Interrupted = true
	}
	if err := root.MkdirAll(name, 0o777); err != nil {
		return nil, err
	}
	var err error
	if stage.dir, err = root.OpenRoot(name); err != nil {
		return nil, err
	}
	left, err := fs.ReadDir(stage.dir.FS(), ".")
	for _, entry := range left {
		err = errors.Join(err, stage.dir.RemoveAll(entry.Name()))
	}
	if err != nil {
		return nil, errors.Join(err, stage.dir.Close())
	}
	return stage, nil
}

// Add writes a file aside. A zero perm is left to the umask. It is safe for concurrent use.
func (s *Stage) Add(content io.Reader, perm fs.FileMode) (Staged, error) {
	name := s.newName()
	size, err := s.write(s.dir, ".", name, content, perm)
	return Staged{Path: filepath.Join(s.name, name), Size: size}, err
}

func (s *Stage) newName() string { return strconv.FormatInt(s.named.Add(1), 10) }

// write makes a file in the stage's folder dir, which is open as in.
func (s *Stage) write(in *os.Root, dir, name string, content io.Reader, perm fs.FileMode) (size int64, err error) {
	if size, err = writeAside(in, name, content, WriteOptions{Perm: perm, NoSync: true}); err != nil {
		_ = in.Remove(name)
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = append(s.files, filepath.Join(dir, name))
	return size, nil
}

// NewFolder names a folder for [Stage.AddIn] to fill. Placing it whole costs one move, however many files it holds.
func (s *Stage) NewFolder() Staged {
	return Staged{Path: filepath.Join(s.name, s.newName()), isFolder: true}
}

// AddIn writes files, by their names, into dir below a staged folder. It is safe for concurrent use.
func (s *Stage) AddIn(folder Staged, dir string, files map[string][]byte) error {
	dir = filepath.Join(filepath.Base(folder.Path), dir)
	if err := s.dir.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	in, err := s.dir.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer in.Close()
	for name, data := range files {
		if _, err := s.write(in, dir, name, bytes.NewReader(data), 0); err != nil {
			return err
		}
	}
	return nil
}

// Sync puts the staged files on the disk, so that a power cut cannot leave a name without its content.
func (s *Stage) Sync() error {
	const few = 16 // fewer than this cost less than whatever else the file system has to write
	if len(s.files) >= few && syncFileSystem(s.dir) {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(few)
	for _, name := range s.files {
		group.Go(func() error {
			file, err := s.dir.OpenFile(name, os.O_WRONLY, 0)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
				return nil // it was not written, or is read-only
			} else if err != nil {
				return err
			}
			return errors.Join(file.Sync(), file.Close())
		})
	}
	return group.Wait()
}

// Place moves a staged file to name, whose folder exists. If exclusive, and always for
// a folder, it fails with [fs.ErrExist] where the name is taken.
func (s *Stage) Place(file Staged, name string, exclusive bool) error {
	if !file.isFolder {
		return putInPlace(s.root, file.Path, name, exclusive)
	}
	return renameToFree(s.root, file.Path, name)
}

// Close removes the stage, with whatever was not placed.
func (s *Stage) Close() {
	_ = s.dir.Close()
	_ = s.root.RemoveAll(s.name)
}
