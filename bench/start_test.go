//go:build peers

package bench

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func BenchmarkStart(b *testing.B) {
	user := testkit.NewUser(b)
	node := filepath.Join(testkit.Npm(b, "@modelcontextprotocol/server-filesystem"), "mcp-server-filesystem")

	toToolList := func(command func() *exec.Cmd, memory *mebibytes) trial {
		return func() time.Duration {
			cmd := command()
			start := time.Now()
			server := dial(b, cmd)
			defer server.close()
			tools := server.request("tools/list", "{}")
			took := time.Since(start)
			require.NotEmpty(b, tools.Get("tools").Array())
			*memory = peakMemory(b, cmd.Process.Pid)
			return took
		}
	}
	var ourMemory, nodeMemory mebibytes
	took := medians(21,
		toToolList(func() *exec.Cmd { return user.Command() }, &ourMemory),
		toToolList(func() *exec.Cmd { return exec.Command(node, user.Workspace) }, &nodeMemory),
	)
	compare("Process start to tool list; a Node MCP server", took[0], took[1], 10)
	compare("Memory by then; the same", ourMemory, nodeMemory, 2)
}
