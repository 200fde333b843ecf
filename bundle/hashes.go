package bundle

import (
	"slices"

	"github.com/pipelain/pipelain-mcp/spec"
)

// Hashes stand for a tree: the SHA-256 of each file, by path.
type Hashes map[string]string

// HashesOf returns the hashes of a tree.
func HashesOf(tree *spec.Tree) Hashes {
	hashes := make(Hashes, len(tree.Files()))
	for _, file := range tree.Files() {
		hashes[file.Path] = file.SHA256
	}
	return hashes
}

// Listed returns the hashes of a draft or version.
func Listed(files []spec.MethodFile) Hashes {
	hashes := make(Hashes, len(files))
	for _, file := range files {
		hashes[file.Path] = file.SHA256
	}
	return hashes
}

// Digest is that of the tree.
func (h Hashes) Digest() string {
	files := make([]spec.File, 0, len(h))
	for path, sum := range h {
		files = append(files, spec.File{Path: path, SHA256: sum})
	}
	return spec.NewTree(files...).Digest()
}

// Diff returns, in order, the paths that were added, changed or removed between h and other.
func (h Hashes) Diff(other Hashes) []string {
	paths := []string{}
	for path, sum := range h {
		if other[path] != sum {
			paths = append(paths, path)
		}
	}
	for path := range other {
		if h[path] == "" {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
