package testkit

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	build    sync.Mutex
	builtExe string
)

// Binary brings bin/pipelain-mcp up to date, once a process, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	build.Lock()
	defer build.Unlock()
	if builtExe == "" {
		defer lock(t, "binary")()
		exe := Root(t, "bin", "pipelain-mcp")
		if runtime.GOOS == "windows" {
			exe += ".exe"
		}
		cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", exe, "./cmd/pipelain-mcp")
		cmd.Dir, cmd.Env = Root(t), append(os.Environ(), "CGO_ENABLED=0")
		Run(t, cmd)
		builtExe = exe
	}
	return builtExe
}

// A User is someone with an empty home folder and a project, whose processes
// inherit no variable but PATH.
type User struct {
	Home      string
	Workspace string
	Env       []string
	t         testing.TB
}

// NewUser returns a user with no keys and no model.
func NewUser(t testing.TB) *User {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	user := &User{Home: filepath.Join(dir, "home"), Workspace: filepath.Join(dir, "project"), t: t}
	require.NoError(t, os.Mkdir(user.Home, 0o755))
	require.NoError(t, os.Mkdir(user.Workspace, 0o755))
	// The dead proxy keeps a default address from ever being dialled; loopback is never proxied.
	user.Env = []string{"HOME=" + user.Home, "PATH=" + os.Getenv("PATH"), "HTTPS_PROXY=http://127.0.0.1:9"}
	return user
}

// Setenv adds variables, each given as NAME=value.
func (u *User) Setenv(variables ...string) *User {
	u.Env = append(u.Env, variables...)
	return u
}

// UseModel makes the chat-completions server at origin the user's default model.
func (u *User) UseModel(origin string) *User {
	return u.Setenv("PIPELAIN_PROVIDER=openai", "PIPELAIN_MODEL=test-model", "PIPELAIN_API_URL="+origin+"/v1")
}

// Write writes files into the workspace.
func (u *User) Write(files map[string]string) *User {
	u.t.Helper()
	WriteFiles(u.t, u.Workspace, files)
	return u
}

// Copy copies the folder from into the workspace, under name.
func (u *User) Copy(name, from string) *User {
	u.t.Helper()
	require.NoError(u.t, os.CopyFS(filepath.Join(u.Workspace, name), os.DirFS(from)))
	return u
}

// Command is the binary with args, in the user's workspace and environment.
func (u *User) Command(args ...string) *exec.Cmd {
	u.t.Helper()
	cmd := exec.Command(Binary(u.t), args...)
	cmd.Dir, cmd.Env = u.Workspace, u.Env
	return cmd
}

// Output is what a command left behind.
type Output struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs the binary to its end.
func (u *User) Run(args ...string) Output {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd := u.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(u.t, err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}
