//go:build peers

package bench

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// BenchmarkFolder runs folpipe's own three-step starter from a terminal, with each program.
func BenchmarkFolder(b *testing.B) {
	var atLastCall atomic.Pointer[func()]
	model := testkit.ScriptedModel(b, func(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
		answered := request.Get("messages|@reverse|0.role").Str == "tool"
		if look := atLastCall.Load(); look != nil && answered && strings.Contains(request.Raw, "output/step-03-output/`") {
			(*look)()
		}
		if request.Get("tools").Exists() && !answered {
			return testkit.ModelReply{Calls: []testkit.ToolCall{
				{Name: "write_file", Arguments: `{"path":"result.md","content":"done"}`}, {Name: "write_state", Arguments: `{"key":"handoff","value":"done"}`},
			}}
		}
		return testkit.ModelReply{Text: `{"next":"step-03-output"}`}
	})
	user := testkit.NewUser(b).UseModel(model.URL)
	folpipe := user.Folpipe("theirs", model.URL)
	user.Copy("ours", filepath.Join(user.Workspace, "theirs"))
	ours, theirs := func() *exec.Cmd { return user.Command("run", "ours") }, func() *exec.Cmd { return folpipe("run", "theirs") }

	took := medians(5, timed(func() { testkit.Run(b, ours()) }), timed(func() { testkit.Run(b, theirs()) }))
	compare("A three-step folder pipeline; folpipe", took[0], took[1], 30)

	memory := func(cmd *exec.Cmd) mebibytes {
		peak := make(chan mebibytes, 1)
		require.NoError(b, cmd.Start())
		atLastCall.Store(new(func() { peak <- familyMemory(b, cmd.Process.Pid) }))
		require.NoError(b, cmd.Wait())
		return <-peak
	}
	compare("Its memory, with the run's own process; folpipe", memory(ours()), memory(theirs()), 4)
}

// familyMemory adds up the peaks of a process and of its children.
func familyMemory(b *testing.B, pid int) mebibytes {
	total := peakMemory(b, pid)
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(pid)+"\n") {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			total += peakMemory(b, child)
		}
	}
	return total
}
