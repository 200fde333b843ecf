package trust_test

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestCommandOpensEachGuardAndClosesIt(t *testing.T) {
	user := testkit.NewUser(t).Write(map[string]string{"m/a.mthds": `domain = "demo"`, "m/f.py": "pass", "m/notes.md": "plx_sk_" + rand.Text()})
	env := settings.New(user.Env...)
	store := trust.In(env)
	workspace, err := bundle.Open(env, user.Workspace)
	require.NoError(t, err)
	run := func(exitCode int, args ...string) string {
		t.Helper()
		output := user.Run(append([]string{"trust"}, args...)...)
		require.Equal(t, exitCode, output.ExitCode, output.Stderr)
		return output.Stdout + output.Stderr
	}

	assert.Contains(t, run(1, "m"), "trust --file m/notes.md")
	run(1, "--file", "m/notes.md", "--host", "localhost")
	assert.Contains(t, run(0), "Nothing is trusted")

	run(0, "--file", "m/notes.md", "--host", "LocalHost:8080")
	assert.Contains(t, run(0, "m"), "covers f.py")
	method, err := workspace.ReadDir("method_dir", "m", spec.DefaultTreeLimits())
	require.NoError(t, err)
	assert.True(t, store.Code(method.Method))
	assert.True(t, store.Host("localhost:8080"))

	user.Write(map[string]string{"m/f.py": "changed"})
	run(0, "--remove", "m", "--file", "m/notes.md", "--host", "localhost:8080")
	assert.JSONEq(t, `{"grants": []}`, run(0, "--json"))
}
