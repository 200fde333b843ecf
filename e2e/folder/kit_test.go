package folder

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

type (
	files = map[string]string
	reply = testkit.ModelReply
)

const oneStep = "steps:\n  - id: a\n"

// A turn is a request to the model, as a script looks at it.
type turn struct {
	testkit.ModelRequest
	ctx context.Context
}

func (t turn) system() string { return t.Get("messages.0.content").String() }
func (t turn) cue() string    { return t.Get("messages.1.content").String() }

// round counts the model's earlier replies in the conversation.
func (t turn) round() int { return len(t.Get(`messages.#(role=="assistant")#`).Array()) }

// results are those of the conversation's tool calls, in order.
func (t turn) results() (results []string) {
	for _, content := range t.Get(`messages.#(role=="tool")#.content`).Array() {
		results = append(results, content.String())
	}
	return results
}

func say(text string) reply { return reply{Text: text} }

// call is a reply that calls tools, each given as its name and its arguments.
func call(pairs ...string) (r reply) {
	for i := 0; i < len(pairs); i += 2 {
		r.Calls = append(r.Calls, testkit.ToolCall{Name: pairs[i], Arguments: pairs[i+1]})
	}
	return r
}

// inOrder gives each conversation the same replies, and then "done".
func inOrder(replies ...reply) func(turn) reply {
	return func(t turn) reply {
		if t.round() < len(replies) {
			return replies[t.round()]
		}
		return say("done")
	}
}

// A bench is a user whose project is a pipeline, and whose default model is scripted.
type bench struct {
	*testkit.User
	t     *testing.T
	model *testkit.Model
}

func scripted(t *testing.T, script func(turn) reply) *testkit.Model {
	return testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) reply { return script(turn{request, ctx}) })
}

func newBench(t *testing.T, pipeline files, script func(turn) reply) *bench {
	t.Parallel()
	b := &bench{t: t, model: scripted(t, script)}
	b.User = testkit.NewUser(t).UseModel(b.model.URL)
	if pipeline != nil {
		b.Write(files{"pipeline.yaml": oneStep, "a/SKILL.md": "Step A."}).Write(pipeline)
	}
	return b
}

func (b *bench) ok(args ...string) testkit.Output {
	b.t.Helper()
	output := b.Run(args...)
	require.Zero(b.t, output.ExitCode, output.Stdout+output.Stderr)
	return output
}

func (b *bench) fails(want string, args ...string) {
	b.t.Helper()
	output := b.Run(args...)
	assert.Equal(b.t, 1, output.ExitCode)
	assert.Contains(b.t, output.Stdout+output.Stderr, want)
}

func (b *bench) path(name string) string { return filepath.Join(b.Workspace, name) }

func (b *bench) read(name string) string {
	b.t.Helper()
	data, err := os.ReadFile(b.path(name))
	require.NoError(b.t, err)
	return string(data)
}

func (b *bench) state(path string) gjson.Result { return gjson.Get(b.read("output/state.json"), path) }

// kill ends the run's process, whose id one of its tools has written in a file.
func (b *bench) kill(file string) {
	b.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(b.read(file)))
	require.NoError(b.t, err)
	process, err := os.FindProcess(pid)
	require.NoError(b.t, err)
	require.NoError(b.t, process.Kill())
}

// last is the latest request to the model.
func (b *bench) last() turn {
	b.t.Helper()
	requests := b.model.Requests()
	require.NotEmpty(b.t, requests)
	return turn{ModelRequest: requests[len(requests)-1]}
}

// nowhere asserts that a secret is in no file of the home folder or of output/, and in no request.
func (b *bench) nowhere(secret string) {
	b.t.Helper()
	for _, dir := range []string{b.Home, b.path("output")} {
		require.NoError(b.t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
				b.t.Errorf("%s holds the secret", path)
			}
			return nil
		}))
	}
	for _, request := range b.model.Requests() {
		assert.NotContains(b.t, request.Raw, secret)
	}
}

func needsShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no shell")
	}
}

// tool returns the files of a drop-in tool that is a shell script.
func tool(dir, name, script string) files {
	return files{dir + "/" + name + "/tool.json": `{"name":"` + name + `","description":"` + dir + `"}`, dir + "/" + name + "/run.sh": script}
}
