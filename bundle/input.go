package bundle

import (
	"cmp"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An Input is a file that was read for a run.
type Input struct {
	// Path is absolute, with links resolved.
	Path string
	Data []byte
}

// ReadInput reads and scans one file of at most limit bytes, named by a path or a file: URI.
// A relative path starts at baseDir, or at the root if that is empty. A dot-named file, or one
// in a dot-named folder, is never an input.
func (w *Workspace) ReadInput(argument, baseDir, path string, limit int64) (*Input, error) {
	path = cmp.Or(filePath(path, runtime.GOOS), path)
	if expanded, err := w.env.ExpandHome(path); err == nil && baseDir != "" && !filepath.IsAbs(expanded) {
		path = filepath.Join(baseDir, path)
	}
	dir, rel, err := w.Locate(argument, path)
	if outside, ok := Outside(err); ok {
		// There is no use in asking the person about a file that would be refused anyway.
		rel, _ = filepath.Rel(w.Root(), outside)
	}
	if hidden(filepath.Base(path)) || slices.ContainsFunc(strings.Split(filepath.ToSlash(rel), "/"), hidden) {
		return nil, spec.InvalidArgument(argument, "excluded_name", "%s is dot-named, or in a dot-named folder, and such files are never inputs.", path).
			Next("If the user wants it sent, they can copy it to an ordinary name.")
	}
	if err != nil {
		return nil, err
	}
	data, err := dir.ReadFile(rel, limit)
	if errors.Is(err, confine.ErrTooLarge) {
		return nil, spec.InvalidArgument(argument, "file_too_large", "%s is larger than the %d bytes allowed.", path, limit).Next("Use a smaller file, or split it.")
	} else if err != nil {
		return nil, w.refusal(argument, path, err)
	}
	if err := w.scan(argument, suspect{label: path, path: rel, onDisk: true}, data); err != nil {
		return nil, err
	}
	return &Input{Path: filepath.Join(dir.Path(), rel), Data: data}, nil
}

// SizeOf returns the size of a file in the workspace, or 0 if there is none to read.
func (w *Workspace) SizeOf(path string) int64 {
	if dir, rel, err := w.Locate("", path); err == nil {
		if info, err := dir.Stat(rel); err == nil {
			return info.Size()
		}
	}
	return 0
}

// Hash returns the SHA-256, in hex, by which the file at path would be trusted.
func (w *Workspace) Hash(argument, path string) (string, error) {
	const largest = 1 << 30
	dir, rel, err := w.Locate(argument, path)
	if err != nil {
		return "", err
	}
	data, err := dir.ReadFile(rel, largest)
	if err != nil {
		return "", w.refusal(argument, path, err)
	}
	return spec.NewFile(rel, data).SHA256, nil
}
