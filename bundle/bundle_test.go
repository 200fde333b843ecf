package bundle

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

const method = `domain = "demo"`

// A fixture is a user's home, which holds the workspace "work".
type fixture struct {
	*Workspace
	t    testing.TB
	home string
}

// newFixture writes files, by their paths from the workspace.
func newFixture(t testing.TB, files map[string]string) fixture {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	root := filepath.Join(home, "work")
	require.NoError(t, os.Mkdir(root, 0o755))
	testkit.WriteFiles(t, root, files)
	workspace, err := Open(settings.New("HOME="+home, "USERPROFILE="+home), root)
	require.NoError(t, err)
	return fixture{workspace, t, home}
}

func (f fixture) link(name, target string) {
	if err := os.Symlink(f.abs(target), f.abs(name)); err != nil {
		f.t.Skip(err)
	}
}

func (f fixture) read(dir string) (*Method, error) {
	return f.ReadDir("method_dir", dir, spec.DefaultTreeLimits())
}

func (f fixture) paths(dir string) []string {
	read, err := f.read(dir)
	require.NoError(f.t, err)
	return pathsOf(read.Tree)
}

func pathsOf(tree *spec.Tree) []string {
	paths := []string{}
	for _, file := range tree.Files() {
		paths = append(paths, file.Path)
	}
	return paths
}

// refused asserts the reason of a refusal, and that it has a next step of its own.
func refused(t *testing.T, err error, reason string) spec.Problem {
	t.Helper()
	require.Error(t, err, reason)
	problem := spec.AsProblem(err)
	assert.Equal(t, reason, problem.Params.Text("reason"), problem.Detail)
	assert.NotEqual(t, spec.Problemf(problem.Code, "").NextStep, problem.NextStep)
	return *problem
}

func newKey() string { return "ghp_" + strings.ToLower(rand.Text()) + rand.Text()[:10] }
