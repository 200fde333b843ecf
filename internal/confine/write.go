package confine

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteOptions adjust a write. The zero value replaces the file, durably.
type WriteOptions struct {
	// Perm is the file's mode. Zero keeps that of the file replaced, or else leaves it to the umask.
	Perm fs.FileMode
	// Exclusive fails with [fs.ErrExist] where the name is taken.
	Exclusive bool
	// NoSync does not wait for the disk. The write is still atomic against a
	// kill, but a power cut may lose it, so it suits what can be made again.
	NoSync bool
}

// WriteFile is [Write] for a path of the program's own choosing, in a folder that exists.
func WriteFile(path string, data []byte, options WriteOptions) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return Write(root, filepath.Base(path), bytes.NewReader(data), options)
}

// Write is [Write] for the file that name leads to.
func (d Dir) Write(name string, content io.Reader, options WriteOptions) error {
	root, rel, err := d.open(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return Write(root, rel, content, options)
}

// Write puts content at name, creating its parents. Whatever happens, name
// holds its old content or all of the new; on success, that is on the disk.
// A link at name is replaced, not followed.
func Write(root *os.Root, name string, content io.Reader, options WriteOptions) error {
	dir := filepath.Dir(name)
	if dir != "." {
		if err := root.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	if info, err := root.Lstat(name); options.Perm == 0 && err == nil && info.Mode().IsRegular() {
		options.Perm = info.Mode().Perm()
	}
	aside := Aside(name)
	_, err := writeAside(root, aside, content, options)
	if err == nil {
		err = putInPlace(root, aside, name, options.Exclusive)
	}
	if err != nil || options.Exclusive {
		_ = root.Remove(aside)
	}
	if err == nil && !options.NoSync {
		SyncDir(root, dir)
	}
	return err
}

// Aside returns a new name beside name, for what is to be renamed to it.
// Its leading dot keeps what a kill leaves behind out of every method's tree.
func Aside(name string) string {
	return filepath.Join(filepath.Dir(name), ".pipelain-"+rand.Text()[:12]+".tmp")
}

func writeAside(root *os.Root, name string, content io.Reader, options WriteOptions) (size int64, err error) {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(options.Perm, 0o666))
	if err != nil {
		return 0, err
	}
	if options.Perm != 0 {
		_ = file.Chmod(options.Perm) // undoes the umask, where the file system has modes
	}
	if size, err = io.Copy(file, content); err == nil && !options.NoSync {
		err = file.Sync()
	}
	return size, errors.Join(err, file.Close())
}

func putInPlace(root *os.Root, aside, name string, exclusive bool) error {
	if !exclusive {
		return root.Rename(aside, name)
	}
	if err := root.Link(aside, name); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	return renameToFree(root, aside, name) // this file system has no hard links
}

func renameToFree(root *os.Root, aside, name string) error {
	if _, err := root.Lstat(name); err == nil {
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	}
	return root.Rename(aside, name)
}

// SyncDir puts a folder's entries on the disk, on the systems that can.
func SyncDir(root *os.Root, name string) {
	if dir, err := root.Open(name); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
