package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const olderMethod = `domain = "old" # from 2025
main_pipe = "greet"
[pipe.greet]
type = "PipeLLM"
definition = "Greet"
inputs = { name = "Text" }
output = "Text"
prompt_template = "Greet @name warmly"
`

func upToDate(method string) string {
	return strings.NewReplacer("definition", "description", "prompt_template", "prompt", "@name", "$name").Replace(method)
}

func TestFixShowsThenWritesThenRests(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t).Write(map[string]string{"old/main.plx": olderMethod})
	session, dir := user.Connect(), filepath.Join(user.Workspace, "old")
	assert.Contains(t, session.OK("mthds_validate", `{"method_dir":"old","graph_page":false}`).Get("next_step").Str, "mthds_fix")

	shown := session.OK("mthds_fix", `{"method_dir":"old","dry_run":true}`)
	assert.True(t, shown.Get("is_valid").Bool())
	assert.Contains(t, shown.Text, "rename from main.plx\nrename to main.mthds\n")
	assert.Contains(t, shown.Get("diff").Str, "+prompt = \"Greet $name warmly\"\n")
	assert.Empty(t, shown.Get("files_written").Array())
	assert.NoFileExists(t, filepath.Join(dir, "main.mthds"))

	made := session.OK("mthds_fix", `{"method_dir":"old"}`)
	assert.Equal(t, shown.Get("diff").Str, made.Get("diff").Str)
	assert.Equal(t, `["main.mthds"]`, made.Get("files_written").Raw)
	assert.NoFileExists(t, filepath.Join(dir, "main.plx"))
	text, err := os.ReadFile(filepath.Join(dir, "main.mthds"))
	require.NoError(t, err)
	assert.Equal(t, upToDate(olderMethod), string(text))

	assert.Equal(t, "The method is valid, so nothing was changed.", session.OK("mthds_fix", `{"method_dir":"old"}`).Get("summary").Str)
	inline := session.OK("mthds_fix", `{"files":[{"content":%q}]}`, olderMethod)
	assert.Contains(t, inline.Get("summary").Str, "Nothing was written")
	assert.NotEmpty(t, inline.Get("diff").Str)
	requireProblem(t, session.Call("mthds_fix", `{"method_dir":".."}`), "client.argument_invalid")

	user.Write(map[string]string{"old/main.mthds": strings.Replace(olderMethod, "warmly", strings.Repeat("@name ", 2000), 1)})
	long := session.OK("mthds_fix", `{"method_dir":"old"}`)
	assert.Positive(t, long.Get("diff_lines_omitted").Int())
	assert.Less(t, len(long.Text), capabilities.HostBounds().Bytes)
}

func TestFixInATerminalSaysWhatIsLeft(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t).Write(map[string]string{"main.mthds": olderMethod + `model = "no-such-model"`})
	assert.Contains(t, user.Run("validate").Stdout, "`pipelain-mcp fix`")
	out := user.Run("fix", "main.mthds")
	assert.Equal(t, 1, out.ExitCode)
	assert.True(t, strings.HasPrefix(out.Stdout, "diff --git a/main.mthds b/main.mthds\n"), out.Stdout)
	assert.Contains(t, out.Stderr, "main.mthds:5:1: Renamed the key definition to description.")
	assert.Contains(t, out.Stderr, "main.mthds:9:9: error: ")
	assert.NotContains(t, user.Run("validate").Stdout, "pipelain-mcp fix")
}
