package codegen

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func noteCode(t *testing.T, target Target, field string) *spec.GeneratedCode {
	t.Helper()
	code, err := Generate(Request{Target: target, Description: &spec.Description{Types: []spec.Type{
		{Ref: "demo.Note", Description: "A note", Fields: []spec.Field{{Name: field, Shape: spec.Shape{Kind: spec.ShapeText}}}},
	}}})
	require.NoError(t, err)
	return code
}

func folderWith(t *testing.T, code *spec.GeneratedCode) *os.Root {
	t.Helper()
	dir, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { dir.Close() })
	if code != nil {
		require.NoError(t, Write(dir, code, false))
	}
	return dir
}

func edit(t *testing.T, dir *os.Root, name string, change func(string) string) {
	t.Helper()
	content, err := readFile(dir, name)
	require.NoError(t, err)
	require.NoError(t, dir.WriteFile(name, []byte(change(content)), 0o644))
}

func categories(status Standing) map[string]string {
	byPath := map[string]string{}
	for _, drift := range status.Drifts {
		byPath[drift.Path] = drift.Category
	}
	return byPath
}

func TestAChangedMethodIsADriftUntilWrittenAgain(t *testing.T) {
	before, after := noteCode(t, TypeScriptZod, "title"), noteCode(t, TypeScriptZod, "heading")
	dir := folderWith(t, before)
	assert.True(t, Compare(dir, before).IsCurrent)
	assert.Equal(t, map[string]string{"types.ts": "modified"}, categories(Compare(dir, after)))

	require.NoError(t, Write(dir, after, false))
	assert.True(t, Compare(dir, after).IsCurrent)
}

func TestAnEditedFileIsReplacedOnlyWithOverwrite(t *testing.T) {
	code := noteCode(t, TypeScriptZod, "title")
	dir := folderWith(t, code)
	edit(t, dir, "binder.ts", func(text string) string { return text + "// mine\n" })
	require.NoError(t, dir.Remove("types.ts"))

	require.ErrorIs(t, Write(dir, code, false), spec.ClientTargetExists)
	assert.Equal(t, map[string]string{"binder.ts": "hand-edited", "types.ts": "missing"}, categories(Compare(dir, code)), "nothing was written")

	require.NoError(t, Write(dir, code, true))
	assert.True(t, Compare(dir, code).IsCurrent)
}

func TestAPersonsFileOrLinkIsNeverReplaced(t *testing.T) {
	code := noteCode(t, PythonPydantic, "title")
	for _, name := range []string{"models.py", LockName} {
		dir := folderWith(t, nil)
		require.NoError(t, dir.WriteFile(name, []byte("mine = 1\n"), 0o644))
		assert.ErrorIs(t, Write(dir, code, true), spec.ClientTargetExists, name)
	}
	dir := folderWith(t, nil)
	require.NoError(t, dir.Symlink("elsewhere.py", "models.py"))
	assert.ErrorIs(t, Write(dir, code, true), spec.ClientTargetExists)
}

func TestLineEndsChangedByGitAreNoEdit(t *testing.T) {
	code := noteCode(t, PythonPydantic, "title")
	dir := folderWith(t, code)
	for _, name := range []string{"models.py", LockName} {
		edit(t, dir, name, func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") })
	}
	assert.True(t, Compare(dir, code).IsCurrent)
	assert.NoError(t, Write(dir, noteCode(t, PythonPydantic, "heading"), false))
}

func TestAnotherTargetsFilesAreKeptAsOrphans(t *testing.T) {
	dir := folderWith(t, noteCode(t, TypeScriptZod, "title"))
	code := noteCode(t, PythonPydantic, "title")
	require.NoError(t, Write(dir, code, false))
	assert.Equal(t, Standing{Orphans: []string{"binder.ts", "types.ts"}}, Compare(dir, code))
}

func TestAFileThatTheTargetNoLongerWritesIsRemoved(t *testing.T) {
	code := noteCode(t, TypeScriptZod, "title")
	dir := folderWith(t, code)
	code.Artifacts = code.Artifacts[:1]
	code.Lock = lockText(code)
	require.NoError(t, Write(dir, code, false))
	assert.Equal(t, Standing{IsCurrent: true, Orphans: []string{}}, Compare(dir, code))
}

func TestVerify(t *testing.T) {
	require.NoError(t, Verify(noteCode(t, TypeScriptZod, "title"), TypeScriptZod))
	for name, spoil := range map[string]func(*spec.GeneratedCode){
		"another target": func(c *spec.GeneratedCode) { c.Target = "python-pydantic" },
		"a changed body": func(c *spec.GeneratedCode) { c.Artifacts[0].Content += "x" },
		"a lost file":    func(c *spec.GeneratedCode) { c.Artifacts = c.Artifacts[1:] },
		"a file twice":   func(c *spec.GeneratedCode) { c.Artifacts = append(c.Artifacts, c.Artifacts[0]) },
		"a path that leaves": func(c *spec.GeneratedCode) {
			c.Artifacts[0].Path = "../types.ts"
			c.Lock = lockText(c)
		},
	} {
		code := noteCode(t, TypeScriptZod, "title")
		spoil(code)
		assert.ErrorIs(t, Verify(code, TypeScriptZod), spec.ClientResponseUnreadable, name)
	}
}
