package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestNoTrackedFileIsBuiltOrLarge(t *testing.T) {
	t.Parallel()
	root := testkit.Root(t)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("this is not a git checkout")
	}
	tracked := func(flags ...string) []string {
		names := testkit.Run(t, exec.Command("git", append([]string{"-C", root, "ls-files", "-z", "--cached"}, flags...)...))
		return strings.FieldsFunc(names, func(r rune) bool { return r == 0 })
	}
	assert.Empty(t, tracked("--ignored", "--exclude-from=.gitignore"), ".gitignore names these as build products")

	names := tracked()
	require.Contains(t, names, "go.mod")
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			continue // deleted, or a link to a folder
		}
		assert.LessOrEqual(t, len(data), 1<<20, "%s is over 1 MiB", name)
		// ELF, Mach-O, Windows, an archive of objects and WebAssembly.
		for _, magic := range []string{"\x7fELF", "\xcf\xfa\xed\xfe", "MZ\x90", "!<arch>", "\x00asm"} {
			assert.False(t, strings.HasPrefix(string(data), magic), "%s is compiled", name)
		}
		assert.NotEqual(t, ".pyc", filepath.Ext(name), "%s is compiled", name)
	}
}
