package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCodegenWritesChecksAndKeepsEdits(t *testing.T) {
	user := newAuthor(t)
	generate := []string{"codegen", "people", "--target", "ts-zod", "--output-dir", "src/gen"}
	check := slices.Concat(generate, []string{"--check"})
	assert.Equal(t, 1, user.Run(check...).ExitCode)
	assert.NoDirExists(t, filepath.Join(user.Workspace, "src"), "a check writes nothing")
	require.Equal(t, 0, user.Run(generate...).ExitCode)
	assert.Equal(t, 0, user.Run(check...).ExitCode)

	user.Write(map[string]string{"people/more.mthds": "domain = \"demo\"\n[concept]\nNote = \"A note\"\n"})
	stale := user.Run(check...)
	assert.Equal(t, 1, stale.ExitCode)
	assert.Contains(t, stale.Stdout, "types.ts: modified")

	types, err := os.ReadFile(filepath.Join(user.Workspace, "src", "gen", "types.ts"))
	require.NoError(t, err)
	user.Write(map[string]string{"src/gen/types.ts": string(types) + "// mine\n"})
	session := user.Connect()
	const arguments = `{"method_dir":"people","target":"ts-zod","output_dir":%q,"overwrite":%t}`
	requireProblem(t, session.Call("mthds_codegen", arguments, "src/gen", false), "client.target_exists")
	requireProblem(t, session.Call("mthds_codegen", arguments, "../out", false), "client.argument_invalid/outside_workspace")
	written := session.OK("mthds_codegen", arguments, "src/gen", true)
	assert.True(t, written.Get("is_current").Bool(), written.Text)
	assert.JSONEq(t, `["src/gen/types.ts","src/gen/binder.ts"]`, written.Get("artifacts.#.written_to").Raw)
}

func TestCodegenReturnsCodeOrAnInvalidMethodsErrors(t *testing.T) {
	session := newAuthor(t).Connect()
	inline := session.OK("mthds_codegen", `{"method_dir":"people","target":"python-pydantic"}`)
	assert.Contains(t, inline.Get("artifacts.0.content").Str, "class Person(BaseModel):")
	assert.Contains(t, inline.Get("lock.content").Str, `path = "models.py"`)

	invalid := session.OK("mthds_codegen", `{"files":[{"content":"domain = 3"}],"target":"go"}`)
	assert.False(t, invalid.Get("is_valid").Bool())
	assert.Equal(t, int64(1), invalid.Get("errors.0.location.line").Int())
}
