//go:build peers

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestPeerInspector(t *testing.T) {
	bin := testkit.Npm(t, "@modelcontextprotocol/inspector@2.19.0")
	user := newAuthor(t).Setenv("PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"))
	inspect := func(era string, args ...string) gjson.Result {
		cmd := exec.Command(filepath.Join(bin, "mcp-inspector"), append([]string{"--cli", testkit.Binary(t), "--protocol-era", era}, args...)...)
		cmd.Dir, cmd.Env = user.Workspace, user.Env
		return gjson.Parse(testkit.Run(t, cmd))
	}
	call := func(era, tool string, arguments ...string) gjson.Result {
		return inspect(era, append([]string{"--method", "tools/call", "--tool-name", tool, "--tool-arg"}, arguments...)...).Get("structuredContent")
	}
	for _, era := range []string{"legacy", "modern"} {
		assert.GreaterOrEqual(t, inspect(era, "--method", "tools/list", "--strict").Get("tools.#").Int(), int64(9))
		assert.True(t, call(era, "mthds_validate", "method_dir=people").Get("is_runnable").Bool())
		template := call(era, "mthds_inputs_template", "method_dir=people")
		run := call(era, "mthds_run", "method_dir=people", "inputs="+template.Get("inputs").Raw, "wait_seconds=50")
		results := call(era, "mthds_run_results", "run_id="+run.Get("run_id").Str)
		assert.Contains(t, results.Get("main_stuff.items.0.text").Str, "name_value=0")
	}
}
