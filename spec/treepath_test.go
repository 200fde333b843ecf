package spec

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func treeFault(err error) string {
	if fault, ok := errors.AsType[*TreeError](err); ok {
		return fault.Reason
	}
	return ""
}

func TestTreePaths(t *testing.T) {
	for _, path := range []string{"a", "a b/café.md", strings.Repeat("x", 255)} {
		assert.NoError(t, CheckTreePath(path))
	}
	for _, path := range []string{"", "/a", "a/", "a//b", "./a", "a/../b", `a\b`, "c:a", "a\n", "\xff", "cafe\u0301", strings.Repeat("é", 128), strings.Repeat("a/", 512) + "a"} {
		assert.Equal(t, "invalid_tree_path", treeFault(CheckTreePath(path)), path)
	}
}

func TestPathsCollide(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"a.md", "A.MD"}: "path_collision", {"straße", "STRASSE"}: "path_collision", {"a", "A/b/c"}: "path_collision", {"a/b/c", "a/B"}: "path_collision",
		{"é", "é"}: "normalization_collision", {"a/b", "a/c"}: "", {"a", "ab/c"}: "",
	} {
		var paths PathSet
		assert.NoError(t, paths.Add(pair[0]))
		assert.Equal(t, want, treeFault(paths.Add(pair[1])), pair)
	}
}

func TestTreeLimits(t *testing.T) {
	tree := NewTree(NewFile("a", make([]byte, 3)), NewFile("b", make([]byte, 2)))
	for want, limits := range map[string]TreeLimits{"": {2, 3, 5, 0}, "too_many_files": {1, 3, 5, 0}, "file_too_large": {2, 2, 5, 0}, "tree_too_large": {2, 3, 4, 0}} {
		assert.Equal(t, want, treeFault(tree.Check(limits)))
	}
}
