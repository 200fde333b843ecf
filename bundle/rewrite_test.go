package bundle_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestRewriteChangesEveryFileOrNone(t *testing.T) {
	changes := []bundle.Change{
		{Old: spec.NewFile("a.mthds", []byte("old")), New: spec.NewFile("a.mthds", []byte("new"))},
		{Old: spec.NewFile("sub/b.plx", []byte("old")), New: spec.NewFile("sub/b.mthds", []byte("new"))},
	}
	for name, c := range map[string]struct {
		meanwhile func(retired string) error
		want      error
	}{
		"untouched": {func(string) error { return nil }, nil},
		"edited":    {func(path string) error { return os.WriteFile(path, []byte("odd"), 0o644) }, spec.ClientWorkspaceBusy},
		"removed":   {os.Remove, spec.ClientWorkspaceBusy},
		"read-only": {func(path string) error { return os.Chmod(path, 0o444) }, spec.ClientWriteFailed},
		"in the way": {func(path string) error {
			return os.WriteFile(filepath.Join(filepath.Dir(path), "b.mthds"), nil, 0o644)
		}, spec.ClientTargetExists},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testkit.WriteFiles(t, dir, map[string]string{"a.mthds": "old", "sub/b.plx": "old"})
			workspace, err := bundle.Open(settings.New(settings.Home+"="+t.TempDir()), dir)
			require.NoError(t, err)
			require.NoError(t, c.meanwhile(filepath.Join(dir, "sub", "b.plx")))

			made, err := workspace.Rewrite(t.Context(), "method_dir", dir, changes)
			require.ErrorIs(t, err, c.want)
			first, _ := os.ReadFile(filepath.Join(dir, "a.mthds"))
			if c.want != nil {
				assert.Zero(t, made)
				assert.Equal(t, "old", string(first))
				return
			}
			assert.Equal(t, "new", string(first))
			assert.FileExists(t, filepath.Join(dir, "sub", "b.mthds"))
			assert.NoFileExists(t, filepath.Join(dir, "sub", "b.plx"))
		})
	}
}
