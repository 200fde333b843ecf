//go:build peers

package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

	took := medians(3, timed(func() { testkit.Run(b, ours()) }), timed(func() { testkit.Run(b, theirs()) }))
	compare("A three-step folder pipeline; folpipe", took[0], took[1], 30)

	memory := func(cmd *exec.Cmd) footprint {
		seen := make(chan footprint, 1)
		require.NoError(b, cmd.Start())
		atLastCall.Store(new(func() { seen <- footprintOf(cmd.Process.Pid) }))
		require.NoError(b, cmd.Wait())
		return <-seen
	}
	our, their := memory(ours()), memory(theirs())
	compare("Its resident memory, with the run's own process; folpipe", our.private+our.mapped, their.private+their.mapped, 4)
	compare("The same without the program's mapped files; folpipe", our.private, their.private, 0)
}

// A footprint is the memory of a process and its children, which only Linux tells.
// They run the same program, so the pages of its files are counted once.
type footprint struct{ private, mapped mebibytes }

func footprintOf(pid int) (f footprint) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		status, _ := os.ReadFile(path)
		number := func(name string) (n int) {
			_, rest, _ := strings.Cut(string(status), "\n"+name+":")
			_, _ = fmt.Sscan(rest, &n)
			return n
		}
		if number("Pid") == pid || number("PPid") == pid {
			f.private, f.mapped = f.private+mebibytes(number("RssAnon"))/1024, max(f.mapped, mebibytes(number("RssFile"))/1024)
		}
	}
	return f
}
