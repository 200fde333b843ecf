//go:build peers && linux

package plugin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// hostCommands installs the real hosts, and returns the folder of their commands.
func hostCommands(t *testing.T) string {
	t.Helper()
	return testkit.Npm(t, "@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4")
}

// offline runs a test's body in a network that has only loopback, by starting the
// test again in there. Where that is not allowed, a dead proxy is the only fence.
func offline(t *testing.T, body func()) {
	t.Helper()
	const inside = "TEST_IS_OFFLINE"
	if os.Getenv(inside) != "" {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		require.NoError(t, err)
		defer unix.Close(socket)
		loopback, err := unix.NewIfreq("lo")
		require.NoError(t, err)
		loopback.SetUint16(unix.IFF_UP)
		require.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
		body()
		return
	}
	hostCommands(t)
	testkit.Binary(t)
	for _, flags := range []string{"-n", "-rn"} {
		if exec.Command("unshare", flags, "true").Run() == nil {
			cmd := exec.Command("unshare", flags, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
			cmd.Env = append(os.Environ(), inside+"=1")
			t.Log(testkit.Run(t, cmd))
			return
		}
	}
	t.Log("a network namespace is not allowed here")
	body()
}

// A step is one call by the scripted model: of a tool of ours, or else of the host's own for an edit.
type step struct {
	tool, arguments string
	// An edit writes a new file at path, or if old is set replaces that line.
	path, old, text string
}

// A script is a model that takes its steps in turn, and keeps the last request, which holds all that it was sent.
type script struct {
	mu    sync.Mutex
	steps []step
	taken int
	last  gjson.Result
}

// serve answers requests to path with the events that reply makes of the next step, which is nil at the end.
func (s *script) serve(t *testing.T, path string, reply func(id string, next *step) []string) (origin string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.Method != http.MethodPost || r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		var next *step
		if s.last = gjson.ParseBytes(body); s.taken < len(s.steps) {
			next = &s.steps[s.taken]
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range reply(callID(s.taken), next) {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type").Str, event)
		}
		s.taken++
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func callID(step int) string { return fmt.Sprintf("call_step%d", step) }

// sent returns the text that the model was sent: before its first step, and then after each.
func (s *script) sent(t *testing.T) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts := make([]string, len(s.steps)+1)
	at := 0
	var collect func(value gjson.Result)
	collect = func(value gjson.Result) {
		switch {
		case at < len(s.steps) && cmp.Or(value.Get("call_id").Str, value.Get("id").Str) == callID(at) && value.IsObject():
			at++ // the model's own call
		case value.Type == gjson.String:
			texts[at] += value.Str + "\n"
		case value.Type == gjson.JSON:
			for _, member := range value.ForEach {
				collect(member)
			}
		}
	}
	collect(s.last.Get("[instructions,system,tools,messages,input]"))
	require.Equal(t, len(s.steps), at, "the host stopped early: %s", texts[at])
	return texts
}

// An agent is a user with the real hosts, whose processes get only the user's own few variables.
type agent struct {
	*testkit.User
	t *testing.T
}

func newAgent(t *testing.T) agent {
	user := testkit.NewUser(t).Setenv("PATH="+hostCommands(t)+":/usr/bin:/bin", "NO_PROXY=127.0.0.1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	user.Workspace = filepath.Join(user.Workspace, "my project")
	require.NoError(t, os.Mkdir(user.Workspace, 0o755))
	return agent{user, t}
}

func (a agent) command(dir string, words ...string) *exec.Cmd {
	cmd := exec.Command("env", slices.Concat([]string{"-i"}, a.Env, []string{"timeout", "300"}, words)...)
	cmd.Dir, cmd.Env = dir, []string{}
	return cmd
}

func (a agent) exec(dir string, words ...string) string {
	a.t.Helper()
	return testkit.Run(a.t, a.command(dir, words...))
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// claude has Claude Code take the steps, with the server that it knows by the given name.
func (a agent) claude(server string, steps ...step) []string {
	a.t.Helper()
	model := &script{steps: steps}
	origin := model.serve(a.t, "/v1/messages", func(id string, next *step) []string {
		block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
		if next != nil {
			name, input, path := "mcp__"+server+"__"+next.tool, next.arguments, quoted(filepath.Join(a.Workspace, next.path))
			if next.old != "" {
				name, input = "Edit", fmt.Sprintf(`{"file_path":%s,"old_string":%s,"new_string":%s}`, path, quoted(next.old), quoted(next.text))
			} else if next.path != "" {
				name, input = "Write", fmt.Sprintf(`{"file_path":%s,"content":%s}`, path, quoted(next.text))
			}
			block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, name)
			delta, stop = `{"type":"input_json_delta","partial_json":`+quoted(input)+`}`, "tool_use"
		}
		return []string{
			`{"type":"message_start","message":{"id":"m_` + id + `","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
			`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
			`{"type":"message_stop"}`,
		}
	})
	a.Setenv("ANTHROPIC_BASE_URL="+origin, "ANTHROPIC_API_KEY=dummy")
	a.exec(a.Workspace, "claude", "-p", "go", "--allowedTools", "mcp__"+server+",Write,Edit")
	return model.sent(a.t)
}

// codex has Codex take the steps in code mode. It starts in the home folder, and -C names the project.
func (a agent) codex(steps ...step) []string {
	a.t.Helper()
	model, options := a.codexModel(steps...)
	a.exec(a.Home, slices.Concat([]string{"codex", "exec"}, options,
		[]string{"-C", a.Workspace, "--skip-git-repo-check", "-s", "workspace-write", "--dangerously-bypass-hook-trust", "go"})...)
	return model.sent(a.t)
}

// codexModel starts a scripted model, and returns the options that make Codex use it.
func (a agent) codexModel(steps ...step) (model *script, options []string) {
	model = &script{steps: steps}
	origin := model.serve(a.t, "/v1/responses", func(id string, next *step) []string {
		item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`
		if next != nil {
			call := "mcp__pipelain__" + next.tool + "(" + next.arguments + ")"
			if next.path != "" {
				header := "*** Add File: " + next.path
				if next.old != "" {
					header = "*** Update File: " + next.path + "\n@@\n-" + next.old
				}
				added := strings.ReplaceAll("\n"+strings.TrimSuffix(next.text, "\n"), "\n", "\n+")
				call = "apply_patch(" + quoted("*** Begin Patch\n"+header+added+"\n*** End Patch") + ")"
			}
			code := "// @exec: {\"yield_time_ms\": 200000}\ntext(await tools." + call + ")"
			item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":"exec","input":%s}`, id, quoted(code))
		}
		return []string{
			`{"type":"response.created","response":{"id":"r1"}}`,
			`{"type":"response.output_item.done","item":` + item + `}`,
			`{"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}}`,
		}
	})
	a.Setenv("SCRIPTED_KEY=dummy")
	return model, []string{"-c", "model_provider=scripted",
		"-c", fmt.Sprintf(`model_providers.scripted={name="scripted",base_url=%q,wire_api="responses",env_key="SCRIPTED_KEY"}`, origin+"/v1")}
}
