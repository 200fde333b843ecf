package bundle

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestChoose(t *testing.T) {
	f := newFixture(t, map[string]string{"a/x": "", "my b/x": "", "own-plugin/.claude-plugin/plugin.json": "", "../.codex/plugins/cache/p/x": ""})
	a, b, plugin := f.abs("a"), f.abs("my b"), f.abs("../.codex/plugins/cache/p")
	uri := func(path string) string { return "file://" + filepath.ToSlash(path) }
	for name, c := range map[string]struct {
		hints     Hints
		variables []string
		want      string
	}{
		"the argument first":     {Hints{Argument: a, Roots: []string{uri(b)}}, []string{settings.Workspace + "=" + b}, a},
		"then the variable":      {Hints{SandboxURI: uri(b)}, []string{settings.Workspace + "=~/work/a"}, a},
		"a relative argument":    {Hints{Argument: "a", WorkingDir: f.Root()}, nil, a},
		"home, when asked for":   {Hints{Argument: f.home}, nil, f.home},
		"started in the plugin":  {Hints{SandboxURI: uri(f.Root()) + "/my%20b", WorkingDir: plugin}, nil, b},
		"roots after a variable": {Hints{Argument: "${workspaceFolder}", Roots: []string{"https://a.test", uri(b)}, WorkingDir: f.home}, nil, b},
		"the project's folder":   {Hints{WorkingDir: b}, []string{"CLAUDE_PROJECT_DIR=" + a}, a},
		"work on another plugin": {Hints{WorkingDir: f.abs("own-plugin")}, nil, f.abs("own-plugin")},
	} {
		workspace, err := Choose(f.env.With(c.variables...), c.hints)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, workspace.Root(), name)
	}

	for words, hints := range map[string]Hints{
		f.home + ", from the working directory, is the home folder": {WorkingDir: f.home},
		"from the host's roots, is the home folder":                 {Roots: []string{uri(f.home)}},
		"from --workspace, is the home folder":                      {Argument: ".", WorkingDir: f.home},
		"holds the home folder":                                     {WorkingDir: filepath.Dir(f.home)},
		"is the whole disk":                                         {WorkingDir: filepath.VolumeName(a) + string(filepath.Separator)},
		plugin + ", from the working directory, is the plugin's":    {WorkingDir: plugin},
		b + ", from the working directory, is the plugin's":         {WorkingDir: b},
		"${workspaceFolder}, from --workspace":                      {Argument: "${workspaceFolder}", WorkingDir: f.home},
		"cannot be opened":                                          {Argument: f.abs("typo"), WorkingDir: a},
	} {
		_, err := Choose(f.env.With("CLAUDE_PLUGIN_ROOT="+b), hints)
		require.ErrorIs(t, err, spec.ClientNotConfigured, words)
		assert.ErrorContains(t, err, words)
		assert.Contains(t, spec.AsProblem(err).NextStep.Detail, "--workspace")
	}

	workspace, err := Choose(f.env, Hints{Roots: []string{uri(a), uri(b), uri(f.home)}, AllowDirs: []string{f.abs("own-plugin")}})
	require.NoError(t, err)
	for path, inside := range map[string]bool{"../my b/x": true, "../own-plugin/new": true, "../other": false} {
		_, _, err := workspace.Locate("path", path)
		assert.Equal(t, inside, err == nil, path)
	}
}

func TestFileURIs(t *testing.T) {
	for uri, want := range map[string][2]string{
		"file:///c%3A/my%20work": {"/c:/my work", `C:\my work`},
		"file://localhost/g:/m":  {"/g:/m", `G:\m`},
		"file://server/share/m":  {"", `\\server\share\m`},
		"file:///C:/c# 100%":     {"/C:/c# 100%", `C:\c# 100%`},
		"https://example.com/m":  {},
	} {
		assert.Equal(t, want, [2]string{filePath(uri, "linux"), filePath(uri, "windows")})
	}
}

func TestAYesOpensOnlyThatPath(t *testing.T) {
	f := newFixture(t, map[string]string{"../docs/cv.txt": "cv", "../docs/tax.txt": "tax", "../docs/cv.txt2": ""})
	f.link("cv.txt", "../docs/cv.txt")
	_, err := f.ReadInput("inputs", "", "cv.txt", 100)
	refused(t, err, "outside_workspace")
	path, outside := Outside(Merge(spec.InvalidArgument("a", "empty", "Empty."), err))
	require.True(t, outside)
	assert.Equal(t, filepath.Join(f.home, "docs", "cv.txt"), path)

	allowed := f.Allow(path, "../new/out")
	input, err := allowed.ReadInput("inputs", "", "~/docs/cv.txt", 100)
	require.NoError(t, err)
	assert.Equal(t, &Input{Path: path, Data: []byte("cv")}, input)
	_, _, err = allowed.Locate("dir", "../new/out/a.json")
	assert.NoError(t, err)
	for _, other := range []string{"../docs/tax.txt", "../docs/cv.txt2", "../docs", "../new"} {
		_, _, err = allowed.Locate("inputs", other)
		refused(t, err, "outside_workspace")
	}
	_, err = f.ReadInput("inputs", "", "cv.txt", 100)
	refused(t, err, "outside_workspace")
}

func TestNoToolWritesAmongTheSettingsOfGitOrAHost(t *testing.T) {
	f := newFixture(t, map[string]string{".git/config": ""})
	for _, path := range []string{".git/refs/x", "lib/.GIT", "a/../.claude/skills/x", ".claude/worktrees/w/.cursor", ".codex"} {
		_, _, err := f.Destination("dir", path)
		require.ErrorContains(t, err, "no tool writes there", path)
	}
	for _, path := range []string{"", ".mthds/methods/x", ".claude/worktrees/w/out", ".github"} {
		_, _, err := f.Destination("dir", path)
		require.NoError(t, err, path)
	}
}

func TestInputs(t *testing.T) {
	f := newFixture(t, map[string]string{
		"m/doc.any": "text", ".env": "A=1", ".git/config": "x", "key.txt": newKey(), "big.txt": string(make([]byte, 101)), "../.aws/config": "x", "../.cache/scans/a.pdf": "x",
	})
	f.link("env.txt", ".env")
	input, err := f.ReadInput("inputs", f.abs("m"), "doc.any", 100)
	require.NoError(t, err)
	assert.Equal(t, "text", string(input.Data))
	_, err = f.Allow("../.cache/scans").ReadInput("inputs", "", "../.cache/scans/a.pdf", 100)
	assert.NoError(t, err)

	for path, reason := range map[string]string{
		".env": "excluded_name", ".git/config": "excluded_name", "env.txt": "excluded_name", "~/.aws/config": "excluded_name",
		"key.txt": "secret_suspected", "big.txt": "file_too_large", "m": "not_a_file", "none.txt": "not_found", "key.txt/x": "not_found",
	} {
		_, err := f.ReadInput("inputs", "", path, 100)
		refused(t, err, reason)
	}
	refused(t, f.Scan("inputs", "inputs", []byte(`{"a": "`+newKey()+`"}`)), "secret_suspected")
}
