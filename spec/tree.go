package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// A Tree is an immutable snapshot of a method's files.
type Tree struct {
	files []File
}

// A File is one file of a [Tree].
type File struct {
	// Path is relative to the tree's root, slash-separated and in Unicode NFC.
	Path string
	Data []byte
	// SHA256 is the lowercase hex hash of Data.
	SHA256 string
}

// NewFile hashes data as the file at path.
func NewFile(path string, data []byte) File {
	sum := sha256.Sum256(data)
	return File{Path: path, Data: data, SHA256: hex.EncodeToString(sum[:])}
}

// NewTree returns the tree of files, whose paths must be distinct.
func NewTree(files ...File) *Tree {
	sorted := slices.Clone(files)
	slices.SortFunc(sorted, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return &Tree{files: sorted}
}

// Files returns the files in path order. The caller must not change them.
func (t *Tree) Files() []File { return t.files }

// File returns the file at path.
func (t *Tree) File(path string) (File, bool) {
	i, found := slices.BinarySearchFunc(t.files, path, func(f File, p string) int { return strings.Compare(f.Path, p) })
	if !found {
		return File{}, false
	}
	return t.files[i], true
}

// Digest identifies the tree by its paths and contents, as the run API does.
func (t *Tree) Digest() string {
	hash := sha256.New()
	for _, file := range t.files {
		_, _ = fmt.Fprintf(hash, "%s  %s\n", file.SHA256, file.Path)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

// TreeLimits bound the size of a tree.
type TreeLimits struct {
	MaxFiles       int   `json:"max_files,omitempty"`
	MaxFileBytes   int64 `json:"max_file_bytes,omitempty"`
	MaxTotalBytes  int64 `json:"max_total_bytes,omitempty"`
	MaxInlineBytes int64 `json:"max_inline_bytes,omitempty"`
}

// DefaultTreeLimits hold where a runner announces none.
func DefaultTreeLimits() TreeLimits {
	return TreeLimits{MaxFiles: 10_000, MaxFileBytes: 32 << 20, MaxTotalBytes: 64 << 20, MaxInlineBytes: 256 << 10}
}
