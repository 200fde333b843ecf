// Package testkit gives tests and benchmarks the real parts that they run
// against: the built binary, an MCP client, a scripted model and the peers.
package testkit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns a path below the project's root.
func Root(t testing.TB, elem ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for !exists(filepath.Join(dir, "go.mod")) {
		require.NotEqual(t, dir, filepath.Dir(dir), "the working directory is outside the project")
		dir = filepath.Dir(dir)
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Shared returns a path below ../shared, which holds other people's files.
// Where it is absent the test is skipped, except in CI.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := Root(t, append([]string{"..", "shared"}, elem...)...)
	if !exists(path) {
		require.Empty(t, os.Getenv("CI"), "%s is missing", path)
		t.Skipf("%s is missing", path)
	}
	return path
}

// WriteFiles writes files, keyed by slash-separated path, below dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
