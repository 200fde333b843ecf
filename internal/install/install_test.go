package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

const program = `C:\Zoë's "tools" & more\pipelain-mcp.exe`

var cursor, claude, codex = Hosts()[0], Hosts()[1], Hosts()[2]

// assertOnlyAdds holds that after is before with text put in, and with the same kind of line end.
func assertOnlyAdds(t *testing.T, before, after string) {
	t.Helper()
	rest := strings.ReplaceAll(before, "/old/pipelain-mcp", "")
	for i := range len(after) {
		rest = strings.TrimPrefix(rest, after[i:i+1])
	}
	assert.Empty(t, rest, after)
	if strings.Contains(before, "\r\n") {
		assert.Equal(t, strings.Count(after, "\n"), strings.Count(after, "\r\n"))
	}
}

// register registers twice, in both kinds of line end, and hands each result to check.
func register(t *testing.T, host Host, clean string, check func(after string)) {
	t.Helper()
	for _, before := range []string{clean, strings.ReplaceAll(clean, "\n", "\r\n")} {
		after, err := host.register(before, program)
		require.NoError(t, err, before)
		assertOnlyAdds(t, before, after)
		check(after)
		again, err := host.register(after, program)
		require.NoError(t, err)
		assert.Equal(t, after, again)
	}
}

func TestJSONKeepsAllElse(t *testing.T) {
	for _, before := range []string{
		"", "\n", "// nothing yet", "{}", "\n {\n}\n", `{"z":1e400,"a":12345678901234567890}`, `{"mcpServers":{}}`,
		`{"projects":{"/p":{"mcpServers":{}}},"mcpServers":{"b":{"command":"b"}}}`,
		`{"mcpServers":{"a":{}},"mcpServers":{"b":{}}}`,
		"{\n\t\"mcpServers\": {\n\t\t\"b\": {\"url\": \"http://x/*y*/\"} // one, two\n\t}\n}\n",
		"{\n  \"mcpServers\": {\n    \"b\": {}, /* } */\n  },\n}\n",
		"{ // é\n  \"mcpServers\": { // none\n  }\n}",
		`{"mcpServers":{"pipelain":{"env":{"A":"b"},"command":"/old/pipelain-mcp","args":["--allow-dir","x"]}}}`,
	} {
		register(t, cursor, before, func(after string) {
			plain := string(pretty.Spec([]byte(after)))
			require.True(t, gjson.Valid(plain), after)
			assert.True(t, !gjson.Valid(before) || gjson.Valid(after), after)
			assert.Equal(t, program, member(gjson.Parse(plain), serversKey).Get("pipelain.command").Str, after)
		})
	}
}

func TestJSONIsIndentedLikeItsNeighbours(t *testing.T) {
	after, err := cursor.register("{\n\t\"mcpServers\": {\n\t\t\"b\": {} // mine\n\t}\n}\n", "/p")
	require.NoError(t, err)
	//nolint:testifylint // the layout is the point
	assert.Equal(t, `{
	"mcpServers": {
		"b": {}, // mine
		"pipelain": {
			"type": "stdio",
			"command": "/p",
			"args": [
				"--workspace",
				"${workspaceFolder}"
			]
		}
	}
}
`, after)
}

func TestTOMLKeepsAllElse(t *testing.T) {
	for _, before := range []string{
		"", "# nothing yet", "model = 'x' # mine\n\n[mcp_servers.b]\ncommand = 'b'\n[tui]\na = '''\n[mcp_servers.pipelain]\n'''\n",
		"[mcp_servers]\nb = { command = 'b' }", "mcp_servers.b.command = 'b'\n", "mcp_servers = {}\n", "mcp_servers = { b = { command = 'b' } }\n",
		"[mcp_servers.\"pipelain\"]\ncommand = \"/old/pipelain-mcp\" # mine\n[mcp_servers.pipelain.env]\nA = 'b'\n",
		"[mcp_servers.pipelain]\ncommand = \"/old/pipelain-mcp\"\nenv_vars = [ # mine\n  'MINE', 'NO_PROXY',\n]\n",
		"[mcp_servers]\npipelain.command = \"/old/pipelain-mcp\"", "[mcp_servers]\npipelain = { command = \"/old/pipelain-mcp\" }\n",
		"mcp_servers = { pipelain.command = \"/old/pipelain-mcp\" }\n",
	} {
		register(t, codex, before, func(after string) {
			var config struct {
				Servers map[string]struct {
					Command   string
					Variables []string `toml:"env_vars"`
				} `toml:"mcp_servers"`
			}
			require.NoError(t, toml.Unmarshal([]byte(after), &config), after)
			entry := config.Servers[ServerName]
			assert.Equal(t, program, entry.Command)
			assert.ElementsMatch(t, Variables(), slices.DeleteFunc(entry.Variables, func(name string) bool { return name == "MINE" }))
		})
	}
}

func TestAFileThatCannotBeUnderstoodIsLeftAlone(t *testing.T) {
	for _, c := range []struct {
		host       Host
		text, want string
	}{
		{claude, "{\n\"a\": 1\n\"b\": 2}", "line 3 is not valid JSON"},
		{claude, `{"a": `, "line 1 is not valid JSON"},
		{claude, `[]`, "not a JSON object"},
		{claude, `{"mcpServers": []}`, "not an object"},
		{claude, "{\"a\": \"caf\xe9\"}", "not UTF-8"},
		{claude, `{"mcpServers": {"pipelain": {"command": "npx"}}}`, "not this program"},
		{codex, "a = 1\na = 2", "line 2 is not valid TOML"},
		{codex, "[[mcp_servers]]", "not a table"},
		{codex, "[mcp_servers.pipelain]\nurl = 'x'", "not this program"},
	} {
		dir := t.TempDir()
		testkit.WriteFiles(t, dir, map[string]string{c.host.file: c.text})
		_, _, err := c.host.Install(settings.New(c.host.dirVariable+"="+dir), program)
		require.ErrorContains(t, err, c.want)
		assert.NotEmpty(t, spec.AsProblem(err).NextStep.Detail)
		kept, _ := os.ReadFile(filepath.Join(dir, c.host.file))
		assert.Equal(t, c.text, string(kept))
	}
}

func TestALinkedFileStaysLinkedWithItsMode(t *testing.T) {
	user := testkit.NewUser(t)
	env := settings.New(user.Env...)
	link, target := filepath.Join(user.Home, ".claude.json"), filepath.Join(user.Workspace, "dotfile")
	require.NoError(t, os.Symlink(target, link))
	_, _, err := claude.Install(env, program)
	require.ErrorContains(t, err, "which does not exist")

	require.NoError(t, os.WriteFile(target, []byte("\ufeff{\"a\": 1}"), 0o440))
	_, _, err = claude.Install(env, program)
	require.ErrorContains(t, err, "read-only")

	require.NoError(t, os.Chmod(target, 0o640))
	_, changed, err := claude.Install(env, program)
	require.NoError(t, err)
	assert.True(t, changed)
	written, _ := os.ReadFile(target)
	assert.Equal(t, `["a","mcpServers"]`, gjson.GetBytes(written, "@keys").Raw)
	info, _ := os.Stat(target)
	assert.EqualValues(t, 0o640, info.Mode())
	_, err = os.Readlink(link)
	assert.NoError(t, err)
}

func TestTheCommandWritesThePathThatItWasStartedBy(t *testing.T) {
	user := testkit.NewUser(t)
	link := filepath.Join(user.Workspace, "pipelain-mcp")
	require.NoError(t, os.Symlink(testkit.Binary(t), link))
	for host, file := range map[string]string{"cursor": ".cursor/mcp.json", "claude": ".claude.json", "codex": ".codex/config.toml"} {
		for _, changed := range []bool{true, false} {
			cmd := user.Command("install", host, "--json")
			cmd.Path, cmd.Args[0] = link, "./pipelain-mcp"
			assert.Equal(t, changed, gjson.Get(testkit.Run(t, cmd), "changed").Bool())
		}
		written, _ := os.ReadFile(filepath.Join(user.Home, file))
		assert.Contains(t, string(written), quote(link))
		info, _ := os.Stat(filepath.Join(user.Home, file))
		assert.EqualValues(t, 0o600, info.Mode())
	}
	assert.Equal(t, 2, user.Run("install", "emacs").ExitCode)
}
