// Package confine reads and writes files without leaving a folder, and writes them atomically.
package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// The reasons for a refusal. They arrive inside an [*fs.PathError].
var (
	ErrOutside  = errors.New("outside the allowed folder")
	ErrNotAFile = errors.New("not a regular file")
	ErrNotADir  = errors.New("not a folder")
	ErrTooLarge = errors.New("file too large")
	ErrChanged  = errors.New("changed while it was read")
)

// A Dir is a folder that access stays inside. Its methods take a name that is
// absolute or relative to it, and follow the links that stay inside. Access
// goes through [os.Root], so a link swapped in after the check cannot lead out.
// A Dir holds nothing open.
type Dir struct {
	path   string
	volume string // as the folder was spelt, which on Windows may differ from path's
}

// Open returns the existing folder at path.
func Open(path string) (Dir, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return Dir{}, err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return Dir{}, err
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return Dir{}, err
	}
	if !info.IsDir() {
		return Dir{}, &fs.PathError{Op: "open", Path: path, Err: ErrNotADir}
	}
	return Dir{path: resolved, volume: filepath.VolumeName(absolute)}, nil
}

// Path returns the folder's absolute path, with links resolved.
func (d Dir) Path() string { return d.path }

// Root opens the folder, for work on names that [Dir.Rel] returned.
func (d Dir) Root() (*os.Root, error) { return os.OpenRoot(d.path) }

// Rel returns where name really is, relative to the folder, or [ErrOutside]. It need not exist.
func (d Dir) Rel(name string) (string, error) {
	outside := &fs.PathError{Op: "resolve", Path: name, Err: ErrOutside}
	absolute := filepath.Clean(name)
	if !filepath.IsAbs(name) {
		absolute = filepath.Join(d.path, name)
	}
	// Merely looking at a Windows network path sends the user's credentials there.
	if volume := filepath.VolumeName(absolute); len(volume) > len("C:") &&
		!strings.EqualFold(volume, d.volume) && !strings.EqualFold(volume, filepath.VolumeName(d.path)) {
		return "", outside
	}
	resolved, err := Resolve(absolute)
	if err != nil {
		return "", err
	}
	if rel, ok := Below(d.path, resolved); ok {
		return rel, nil
	}
	// A file system that ignores case has other spellings of the same folder.
	self, err := os.Stat(d.path)
	if err != nil {
		return "", err
	}
	for parent := resolved; parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil && os.SameFile(self, info) {
			return filepath.Rel(parent, resolved)
		}
	}
	return "", outside
}

// Sub returns the existing folder at name.
func (d Dir) Sub(name string) (Dir, error) {
	root, rel, err := d.open(name)
	if err != nil {
		return Dir{}, err
	}
	defer root.Close()
	info, err := root.Stat(rel)
	if err != nil {
		return Dir{}, err
	}
	if !info.IsDir() {
		return Dir{}, &fs.PathError{Op: "open", Path: name, Err: ErrNotADir}
	}
	return Dir{path: filepath.Join(d.path, rel), volume: d.volume}, nil
}

// MkdirAll creates the folder at name, with its parents, and returns it.
func (d Dir) MkdirAll(name string) (Dir, error) {
	root, rel, err := d.open(name)
	if err != nil {
		return Dir{}, err
	}
	defer root.Close()
	if err := root.MkdirAll(rel, 0o777); err != nil {
		return Dir{}, err
	}
	return Dir{path: filepath.Join(d.path, rel), volume: d.volume}, nil
}

// Stat describes what name leads to.
func (d Dir) Stat(name string) (fs.FileInfo, error) {
	root, rel, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(rel)
}

func (d Dir) open(name string) (*os.Root, string, error) {
	rel, err := d.Rel(name)
	if err != nil {
		return nil, "", err
	}
	root, err := d.Root()
	return root, rel, err
}

// Below returns path relative to dir, if it is dir or below it. It judges by spelling alone.
func Below(dir, path string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Resolve follows the links in as much of an absolute path as exists.
func Resolve(path string) (string, error) {
	missing := ""
	for {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil {
			return filepath.Join(resolved, missing), nil
		}
		parent := filepath.Dir(path)
		if parent == path || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return "", err
		}
		path, missing = parent, filepath.Join(filepath.Base(path), missing)
	}
}
