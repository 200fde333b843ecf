//go:build peers

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func BenchmarkHook(b *testing.B) {
	user := testkit.NewUser(b)
	after := func(file string, command func(...string) *exec.Cmd) trial {
		event := fmt.Sprintf(`{"cwd":%q,"tool_name":"Edit","tool_input":{"file_path":%q}}`, user.Workspace, filepath.Join(user.Workspace, file))
		return timed(func() {
			cmd := command("hook")
			cmd.Stdin = strings.NewReader(event)
			require.Empty(b, testkit.Run(b, cmd))
		})
	}
	command := func(args ...string) trial { return timed(func() { testkit.Run(b, user.Command(args...)) }) }

	user.Write(map[string]string{"src/app/main.go": "package main\n"})
	user.Setenv("PATH=" + filepath.Dir(testkit.Binary(b)) + string(os.PathListSeparator) + os.Getenv("PATH"))
	launched := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testkit.Root(b, "plugin", "libexec", "launch"), args...)
		cmd.Dir, cmd.Env = user.Workspace, user.Env
		return cmd
	}
	took := medians(101, after("src/app/main.go", user.Command), command("version"), after("src/app/main.go", launched))
	compare("`hook`, an unrelated file; `version`", took[0], took[1], 0.95)
	report("The same through the plugin's launcher", took[2])

	for _, pipes := range []int{20, 200} {
		m := &editedMethod{user: user, pipes: pipes}
		took := medians(101, after("review.mthds", user.Command).after(m.edit), command("validate", ".").after(m.edit))
		compare(fmt.Sprintf("`hook`, %d pipes; `validate`", pipes), took[0], took[1], 0.95)
	}
}
