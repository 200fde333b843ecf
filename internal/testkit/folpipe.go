package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Folpipe has the real folpipe start a pipeline in the workspace, on the chat-completions
// server at origin. It returns a maker of folpipe's commands, which reach loopback only.
func (u *User) Folpipe(name, origin string) func(args ...string) *exec.Cmd {
	u.t.Helper()
	program := filepath.Join(Pip(u.t, "folpipe==0.1.12"), "folpipe")
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = u.Workspace, []string{
			"HOME=" + u.Home, "PATH=" + os.Getenv("PATH"), "LITELLM_LOCAL_MODEL_COST_MAP=True",
			"HTTP_PROXY=http://127.0.0.1:9", "HTTPS_PROXY=http://127.0.0.1:9", "NO_PROXY=127.0.0.1",
		}
		return cmd
	}
	Run(u.t, command("new", name))
	yaml, err := os.ReadFile(filepath.Join(u.Workspace, name, "pipeline.yaml"))
	require.NoError(u.t, err)
	// folpipe calls tools only on a model whose name it knows.
	moved := strings.Replace(string(yaml), "provider: deepseek\n  name: deepseek-chat", "provider: openai\n  name: gpt-4o\n  base_url: "+origin+"/v1", 1)
	require.NotEqual(u.t, string(yaml), moved)
	u.Write(map[string]string{name + "/pipeline.yaml": moved, name + "/.env": "DEEPSEEK_API_KEY=not-a-key\n"})
	return command
}

// Wheels puts requirements, and all that they need, in a folder from which pip can install with no network.
func Wheels(t testing.TB, dir string, requirements ...string) {
	t.Helper()
	Run(t, exec.Command(filepath.Join(Pip(t, "pip"), "python"), append([]string{"-m", "pip", "download", "--quiet", "--dest", dir}, requirements...)...))
}
