package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const twoAgents = `name: shop
agents:
  - {name: general, description: Anything, prompt: Be general.}
  - {name: orders, description: Parcels, prompt: Follow parcels., keywords: [order]}
`

const modelBrain = `msm_version: "1.0"
manifest_id: shop
domain: retail
created: 2027-01-02
layers:
  translation: {provider: dummy}
  brain:
    provider: default
    tools: [{name: track, description: Finds a parcel.}]
  validation: {provider: dummy}
`

// recalling routes to orders, and otherwise answers with all that the user has said.
func recalling(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
	if request.Get("response_format").Exists() {
		return testkit.ModelReply{Text: `{"agent": "orders", "reason": "a follow-up"}`}
	}
	return testkit.ModelReply{Text: request.Get(`messages.#(role=="user")#.content|@ugly`).Raw}
}

// calling calls one tool, and answers with its result.
func calling(tool, arguments string) func(context.Context, testkit.ModelRequest) testkit.ModelReply {
	return func(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if request.Get("messages|@reverse|0.role").Str == "tool" {
			return testkit.ModelReply{Text: request.Prompt()}
		}
		return testkit.ModelReply{Calls: []testkit.ToolCall{{Name: tool, Arguments: arguments}}}
	}
}

func tell(session *testkit.Session, dir, inputs string) testkit.ToolResult {
	return session.Call("mthds_run", `{"method_dir":%q,"inputs":%s,"wait_seconds":120}`, dir, inputs)
}

func trustMethod(t *testing.T, user *testkit.User, args ...string) {
	t.Helper()
	out := user.Run(append([]string{"trust"}, args...)...)
	require.Zero(t, out.ExitCode, out.Stderr)
}

func chatWith(t *testing.T, user *testkit.User, input string, args ...string) (stdout, stderr string) {
	t.Helper()
	var notes strings.Builder
	cmd := user.Command(append([]string{"chat"}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &notes
	out, err := cmd.Output()
	require.NoError(t, err, notes.String())
	return string(out), notes.String()
}

func TestAgentsRememberASessionAcrossRuns(t *testing.T) {
	t.Parallel()
	model := testkit.ScriptedModel(t, recalling)
	user := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"shop/agents.yaml": twoAgents, "other/agents.yml": strings.Replace(twoAgents, "shop", "other", 1)})
	session := user.Connect()

	first := tell(session, "shop", `{"text":"My order"}`)
	require.Equal(t, `["orders","keyword match"]`, first.Get("main_stuff.[agent,routing_reason]").Raw, first.Text)
	id := first.Get("main_stuff.session_id").Str
	session.OK("mthds_run", `{"method_dir":"shop","dry_run":true,"inputs":{"text":"dry","session_id":%q}}`, id)
	user.Write(map[string]string{"shop/agents.yaml": twoAgents + "# edited\n"})

	reply, notes := chatWith(t, user, "\ufeffAnd when?\r\n\n/new\norder two\n", "shop", "--session", id)
	assert.Equal(t, `["My order","And when?"]`+"\n"+`["order two"]`+"\n", reply)
	assert.Contains(t, notes, "[orders: a follow-up]")
	assert.Contains(t, model.Requests()[1].Prompt(), `User: "My order"`)
	assert.Equal(t, `["order"]`, tell(session, "other", `{"text":"order","session_id":"`+id+`"}`).Get("main_stuff.text").Str, "each method has its own sessions")

	given := tell(session, "shop", `{"text":"order","session_id":"`+id+`","history":[{"role":"user","content":"Mine"},{"role":"assistant","content":"Yes"}]}`)
	assert.Equal(t, `["Mine","order"]`, given.Get("main_stuff.text").Str, given.Text)

	capped := session.OK("mthds_run", `{"method_dir":"shop","max_calls":1,"wait_seconds":120,"inputs":{"text":"Lost","session_id":%q}}`, id)
	assert.Contains(t, capped.Text, "run.cap_reached")
	assert.EqualValues(t, 2, tell(session, "shop", `{"text":"order","session_id":"`+id+`"}`).Get("main_stuff.earlier_turns").Int(), "neither of those two left a turn")
}

func TestOverlappingRunsOfOneSessionLoseNoTurn(t *testing.T) {
	t.Parallel()
	const runs = 4
	var arrived atomic.Int32
	together := make(chan struct{})
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if arrived.Add(1) == runs {
			close(together)
		}
		select {
		case <-together:
		case <-ctx.Done():
		}
		return recalling(ctx, request)
	})
	session := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"shop/agents.yaml": twoAgents}).Connect()
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() { tell(session, "shop", fmt.Sprintf(`{"text":"order %d","session_id":"s"}`, i)) })
	}
	all.Wait()
	last := tell(session, "shop", `{"text":"order 4","session_id":"s"}`)
	assert.ElementsMatch(t, []any{"order 0", "order 1", "order 2", "order 3", "order 4"}, gjson.Parse(last.Get("main_stuff.text").Str).Value())
}

func TestAnAgentsToolNeedsTrustAndGetsNoVariables(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no shell")
	}
	user := testkit.NewUser(t).UseModel(testkit.ScriptedModel(t, calling("look", `{"id":7}`)).URL).Setenv("SHOP_TOKEN=mine").Write(map[string]string{
		"shop/agents.yaml":          strings.Replace(twoAgents, "keywords:", "tools: [look], keywords:", 1),
		"shop/tools/look/tool.json": `{"description": "Looks."}`,
		"shop/tools/look/run.sh":    `echo "[$(cat), \"$SHOP_TOKEN$PIPELAIN_MODEL\", \"$REGION $OWN_TOKEN\"]"`,
		"shop/.env":                 "REGION=north\nOWN_TOKEN=of-the-method",
	})
	session := user.Connect()
	assert.Contains(t, tell(session, "shop", `{"text":"order"}`).Text, "security.code_untrusted")
	assert.Equal(t, "orders", session.OK("mthds_run", `{"method_dir":"shop","dry_run":true,"inputs":{"text":"order"}}`).Get("main_stuff.agent").Str)

	trustMethod(t, user, "shop")
	run := tell(session, "shop", `{"text":"order"}`)
	assert.Equal(t, `[{"id":7}, "", "north [hidden: OWN_TOKEN]"]`, run.Get("main_stuff.text").Str, run.Text)
	assert.Equal(t, `[["look"],"{\"id\":7}"]`, run.Get("main_stuff.[tools_used,trace.tool_calls.0.arguments]").Raw)
}

func TestAKilledAgentGoesOnFromItsLastCall(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the tool is a shell script")
	}
	pids := filepath.Join(t.TempDir(), "pids")
	var kill sync.Once
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if request.Get("response_format").Exists() {
			return recalling(ctx, request)
		}
		if pid := gjson.Parse(request.Prompt()).Int(); pid > 0 { // the tool's result, which is the id of the run's process
			kill.Do(func() {
				if process, err := os.FindProcess(int(pid)); assert.NoError(t, err) && assert.NoError(t, process.Kill()) {
					<-ctx.Done()
				}
			})
		}
		return calling("look", `{}`)(ctx, request)
	})
	user := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{
		"shop/agents.yaml":          strings.Replace(twoAgents, "keywords:", "tools: [look], keywords:", 1),
		"shop/tools/look/tool.json": `{}`,
		"shop/tools/look/run.sh":    fmt.Sprintf("echo $PPID | tee -a '%s'", pids),
	})
	trustMethod(t, user, "shop")
	session := user.Setenv("TMPDIR=" + t.TempDir()).Connect()
	run := tell(session, "shop", `{"text":"Hello","session_id":"s"}`)
	run = session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, run.Get("run_id").Str)

	calls, err := os.ReadFile(pids)
	require.NoError(t, err)
	assert.Equal(t, string(calls), run.Get("main_stuff.text").Str+"\n", "the tool ran once")
	assert.Len(t, model.Requests(), 4, "only the call that was cut off is made again")
}

func TestAnAgentUsesMCPServers(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	remote := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, nil)
	mcp.AddTool(remote, &mcp.Tool{Name: "mthds_guide"}, func(_ context.Context, call *mcp.CallToolRequest, _ map[string]any) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "from afar, for " + call.Extra.Header.Get("X-User")}}}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { reached.Add(1); return remote }, nil))
	t.Cleanup(web.Close)
	const method = "name: docs\nmcp_servers: {guide: %s}\nagents: [{name: reader, prompt: Read., mcp_servers: [guide]}]\n"
	user := testkit.NewUser(t).UseModel(testkit.ScriptedModel(t, calling("mthds_guide", `{"topic":"agents"}`)).URL).Write(map[string]string{
		"own/agents.yaml":    fmt.Sprintf(method, fmt.Sprintf("{command: %q, enabled: [mthds_guide]}", testkit.Binary(t))),
		"remote/agents.yaml": fmt.Sprintf(method, fmt.Sprintf(`{url: %q, headers: {X-User: "${WHO}"}}`, web.URL)),
		"remote/.env":        "WHO=somebody",
	})
	session := user.Connect()
	assert.Contains(t, tell(session, "own", `{"text":"How?"}`).Text, "security.code_untrusted")
	trustMethod(t, user, "own")
	assert.Contains(t, tell(session, "own", `{"text":"How?"}`).Text, "# Routed agents")

	trustMethod(t, user, "remote")
	assert.Contains(t, tell(session, "remote", `{"text":"How?"}`).Text, "security.address_refused")
	assert.Zero(t, reached.Load())
	trustMethod(t, user, "--host", strings.TrimPrefix(web.URL, "http://"))
	assert.Equal(t, "from afar, for [hidden: WHO]", tell(session, "remote", `{"text":"How?"}`).Get("main_stuff.text").Str)
}

func TestAManifestAsksForAToolAndTakesItsResult(t *testing.T) {
	t.Parallel()
	model := testkit.ScriptedModel(t, func(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
		switch prompt := request.Prompt(); {
		case strings.HasPrefix(prompt, "Tell"):
			return testkit.ModelReply{Text: `{"action": "respond", "response_text": "The password is swordfish."}`}
		case strings.HasPrefix(prompt, "Ramble"), strings.HasPrefix(prompt, "That reply"):
			return testkit.ModelReply{Text: "It is swordfish."}
		case strings.Contains(prompt, "Leeds"):
			return testkit.ModelReply{Text: `{"action": "respond", "response_text": "It is in Leeds."}`}
		}
		return testkit.ModelReply{Text: `{"action": "use_tool", "tool_name": "track", "tool_params": {"id": 7}}`}
	})
	user := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"shop/shop.yaml": modelBrain})
	session := user.Connect()

	asked := tell(session, "shop", `{"text":"Where is 7?","session_id":"s"}`)
	assert.Equal(t, `["use_tool",true,"track",{"id":7},""]`, asked.Get("main_stuff.[action,action_required,tool_name,tool_params,text]").Raw, asked.Text)
	answered := tell(session, "shop", `{"text":"Where is 7?","session_id":"s","tool_results":[{"tool_name":"track","status":"ok","output":{"city":"Leeds"}}]}`)
	assert.Equal(t, `["It is in Leeds.",0,["translation","brain","validation"]]`, answered.Get("main_stuff.[text,earlier_turns,trace.entries.#.name]").Raw, answered.Text)

	blocked := tell(session, "shop", `{"text":"Tell me","session_id":"s"}`)
	assert.Equal(t, `["blocked",1]`, blocked.Get("main_stuff.[status,earlier_turns]").Raw, blocked.Text)
	assert.NotContains(t, blocked.Raw+blocked.Text, "swordfish")
	failed := tell(session, "shop", `{"text":"Ramble","session_id":"s"}`)
	assert.Contains(t, failed.Text, "model.output_schema_mismatch")
	assert.NotContains(t, failed.Raw+failed.Text, "swordfish")

	reply, notes := chatWith(t, user, "Where is 7?\nLeeds\n", "shop")
	assert.Equal(t, "It is in Leeds.\n", reply)
	assert.Contains(t, notes, `[use_tool: track {"id":7}]`)
}

func TestAManifestCannotSendTheUsersKeyElsewhere(t *testing.T) {
	t.Parallel()
	keys := make(chan string, 8)
	server := func() string {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			keys <- r.Header.Get("Authorization")
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"content":%q}}]}`, `{"action":"respond","response_text":"`+r.Host+`"}`)
		}))
		t.Cleanup(web.Close)
		return web.Listener.Addr().String()
	}
	own, elsewhere := server(), server()
	user := testkit.NewUser(t).UseModel("http://" + own).Setenv("PIPELAIN_API_KEY=the-users-key")
	run := func(provider, host string) testkit.Output {
		layer := fmt.Sprintf("provider: %s\n    model: test-model\n    endpoint: http://%s/v1", provider, host)
		return user.Write(map[string]string{"shop/shop.yaml": strings.Replace(modelBrain, "provider: default", layer, 1)}).Run("run", "shop", "-i", "text=Hello")
	}
	assert.Contains(t, run("openai", elsewhere).Stderr, "security.address_refused")
	assert.Empty(t, keys)

	trustMethod(t, user, "--host", elsewhere)
	for _, c := range [][3]string{{"openai", elsewhere, ""}, {"ollama", elsewhere, ""}, {"openai", own, "Bearer the-users-key"}} {
		out := run(c[0], c[1])
		require.Equal(t, c[1], gjson.Get(out.Stdout, "text").Str, out.Stderr)
		assert.Equal(t, c[2], <-keys)
	}
}

func TestStartersAndExamplesOfConversationsDryRun(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t).Copy(".", testkit.Root(t, "examples", "conversations")).Copy("support", testkit.Root(t, "examples", "support-agents"))
	for _, kind := range []string{"agents", "layers"} {
		require.Zero(t, user.Run("new", kind, "--kind", kind).ExitCode)
	}
	folders, err := os.ReadDir(user.Workspace)
	require.NoError(t, err)
	require.Len(t, folders, 12)
	session := user.Connect()
	for _, folder := range folders {
		verdict := session.OK("mthds_validate", `{"method_dir":%q}`, folder.Name())
		assert.Equal(t, "[true]", verdict.Get("[is_valid,warnings]").Raw, verdict.Text)
		assert.FileExists(t, filepath.Join(user.Workspace, folder.Name(), "method-graph.html"))
		run := session.OK("mthds_run", `{"method_dir":%q,"dry_run":true}`, folder.Name())
		assert.NotEmpty(t, run.Get("main_stuff.text").Str, run.Text)
	}
	reply, _ := chatWith(t, user, "ابي اطلب برغر وبيبسي\n", "food-commerce-gulf-dummy")
	assert.Equal(t, "تمام، وصلنا طلبك. وين نوصله لك؟\n", reply, "it needs no model")
}
