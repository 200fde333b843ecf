package confine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ReadFile reads the regular file at name, unless its size is above limit.
func (d Dir) ReadFile(name string, limit int64) ([]byte, error) {
	root, rel, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return Read(root, rel, limit)
}

// Read is [Dir.ReadFile] for a folder that is already open.
func Read(root *os.Root, name string, limit int64) ([]byte, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	refuse := func(reason error) ([]byte, error) { return nil, &fs.PathError{Op: "read", Path: name, Err: reason} }
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return refuse(ErrNotAFile)
	case info.Size() > limit:
		return refuse(fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit))
	}
	// Asking for one more byte shows whether the file has grown.
	data := make([]byte, info.Size()+1)
	n, err := io.ReadAtLeast(file, data, max(int(info.Size()), 1))
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	if int64(n) != info.Size() {
		return refuse(ErrChanged)
	}
	return data[:n:n], nil
}
