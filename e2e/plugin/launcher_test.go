//go:build unix

package plugin

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// A launcher is a copy of the plugin's, for a user whose PATH holds only uname.
type launcher struct {
	*testkit.User
	dir string
	t   *testing.T
}

func newLauncher(t *testing.T) launcher {
	for _, dir := range []string{"/usr/local/bin", "/opt/homebrew/bin"} {
		if _, err := os.Stat(dir + "/pipelain-mcp"); err == nil {
			t.Skipf("the launcher would find the program in %s", dir)
		}
	}
	user := testkit.NewUser(t).Copy("my plugin", testkit.Root(t, "plugin", "libexec"))
	uname, err := exec.LookPath("uname")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(uname, filepath.Join(user.Home, "uname")))
	user.Setenv("PATH=.::"+user.Home+":"+user.Home+"/on path", "GOBIN="+user.Home+"/gobin", "GOPATH="+user.Home+"/gopath:/nowhere")
	return launcher{user, filepath.Join(user.Workspace, "my plugin"), t}
}

func (l launcher) put(path, script string) {
	require.NoError(l.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(l.t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755))
}

func (l launcher) run(args ...string) testkit.Output {
	var stdout, stderr strings.Builder
	cmd := exec.Command(filepath.Join(l.dir, "launch"), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = l.Workspace, l.Env, &stdout, &stderr
	_ = cmd.Run()
	return testkit.Output{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

func TestTheLauncherTakesTheNearestProgram(t *testing.T) {
	l := newLauncher(t)
	l.put(filepath.Join(l.dir, "pipelain-mcp-plan9-mips"), "")
	var farthestFirst []string
	for _, dir := range []string{"bin", ".local/bin", "go/bin", "gopath/bin", "gobin", "on path"} {
		farthestFirst = append(farthestFirst, filepath.Join(l.Home, dir, "pipelain-mcp"))
	}
	for _, path := range append(farthestFirst, filepath.Join(l.dir, "pipelain-mcp-"+runtime.GOOS+"-"+runtime.GOARCH)) {
		l.put(path, `printf '%s|' "$0" "$@"; exit 2`)
		assert.Equal(t, testkit.Output{Stdout: path + "|--workspace|a b|", ExitCode: 2}, l.run("--workspace", "a b"))
	}
	assert.Zero(t, l.run("hook").ExitCode, "a crash must not object to the edit")
	assert.Equal(t, testkit.Output{}, l.run("--notice"))
}

func TestAMissingProgramGetsTheInstallCommand(t *testing.T) {
	const command = "go install ./cmd/pipelain-mcp"
	l := newLauncher(t)
	l.put(filepath.Join(l.Workspace, "pipelain-mcp"), "echo the project chose this")
	for args, code := range map[string]int{"": 127, "hook": 0} {
		out := l.run(strings.Fields(args)...)
		assert.Equal(t, code, out.ExitCode)
		assert.Empty(t, out.Stdout)
		assert.Contains(t, out.Stderr, command)
	}
	notice := l.run("--notice").Stdout
	require.True(t, gjson.Valid(notice), notice)
	assert.Contains(t, gjson.Get(notice, "systemMessage").Str, command)
}
