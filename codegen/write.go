package codegen

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxFileBytes bounds what is read back. A Go file embeds a method's whole tree.
const maxFileBytes = 256 << 20

// Write puts the files in dir, each atomically and the lock last, so that after
// a crash the same call completes the work. It writes nothing if any name is
// taken by a file that was not generated or, unless overwrite is set, was edited since.
func Write(dir *os.Root, code *spec.GeneratedCode, overwrite bool) error {
	var changed []spec.GeneratedFile
	for _, file := range append(slices.Clone(code.Artifacts), spec.GeneratedFile{Path: LockName, Content: code.Lock}) {
		present, err := readFile(dir, file.Path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return inTheWay(file.Path, "cannot be replaced: "+err.Error()).Next("Move it away, or choose another folder.")
		case withLF(present) == file.Content:
			continue
		default:
			if err := replaceable(file.Path, present, overwrite); err != nil {
				return err
			}
		}
		changed = append(changed, file)
	}
	dropped := droppedFiles(dir, code)
	for _, file := range changed {
		if err := confine.Write(dir, filepath.FromSlash(file.Path), strings.NewReader(file.Content), confine.WriteOptions{}); err != nil {
			return writeFailed(file.Path, err)
		}
	}
	for _, name := range dropped {
		if err := dir.Remove(filepath.FromSlash(name)); err != nil {
			return writeFailed(name, err)
		}
	}
	return nil
}

func replaceable(name, content string, overwrite bool) error {
	s, isStamped := readStamp(name, content)
	switch {
	case name == LockName && strings.HasPrefix(content, "# "+LockName), isStamped && (s.intact || overwrite):
		return nil
	case isStamped:
		return inTheWay(name, "was edited after it was generated").
			Next("Move the edits to a file of your own, then generate again with overwrite, which discards them.")
	}
	return inTheWay(name, "exists and was not generated").Next("Move it away, or choose another folder.")
}

// droppedFiles are those that the same target wrote last time, unedited, and writes no longer.
// Another target's files are kept, and show as orphans.
func droppedFiles(dir *os.Root, code *spec.GeneratedCode) []string {
	text, _ := readFile(dir, LockName)
	locked, _ := readLock(text) // with no readable lock, nothing is known to be ours
	for _, file := range code.Artifacts {
		delete(locked, file.Path)
	}
	var dropped []string
	for name := range locked {
		content, _ := readFile(dir, name)
		if s, _ := readStamp(name, content); s.intact && s.projection == projectionOf(code) {
			dropped = append(dropped, name)
		}
	}
	return dropped
}

// readFile reads a regular file, and refuses a link.
func readFile(dir *os.Root, name string) (string, error) {
	name = filepath.FromSlash(name)
	info, err := dir.Lstat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", confine.ErrNotAFile
	}
	data, err := confine.Read(dir, name, maxFileBytes)
	return string(data), err
}

func inTheWay(name, why string) *spec.Problem {
	return spec.Problemf(spec.ClientTargetExists, "%s %s. Nothing was written.", name, why).
		With("path", name).At(spec.Location{Field: "output_dir"})
}

func writeFailed(name string, err error) *spec.Problem {
	return spec.Problemf(spec.ClientWriteFailed, "%s could not be written: %v.", name, err).
		With("path", name).Next("Mend the cause, then repeat the call.")
}
