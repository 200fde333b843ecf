package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

// inBothGenerations runs a test with a host of each generation of the protocol.
func inBothGenerations(t *testing.T, test func(t *testing.T, options *mcp.ClientSessionOptions)) {
	t.Helper()
	t.Parallel()
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) { test(t, &mcp.ClientSessionOptions{ProtocolVersion: version}) })
	}
}

func newHost(options *mcp.ClientOptions) *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
}

func TestValidateTemplateRunResults(t *testing.T) {
	inBothGenerations(t, func(t *testing.T, options *mcp.ClientSessionOptions) {
		user := newAuthor(t).UseModel(testkit.ScriptedModel(t, testkit.Echo).URL)
		session := testkit.Connect(t, newHost(nil), options, user.Command())
		assert.Equal(t, options.ProtocolVersion, session.InitializeResult().ProtocolVersion)

		verdict := session.OK("mthds_validate", `{"method_dir":"chain"}`)
		assert.True(t, verdict.Get("is_runnable").Bool())
		assert.Equal(t, "local", verdict.Get("runner").Str)
		assert.False(t, verdict.Get("files_sent").Exists())
		assert.Contains(t, verdict.Get("summary").Str, "demo.main(topic: native.Text) -> native.Text")

		template := session.OK("mthds_inputs_template", `{"method_dir":"chain"}`)
		run := session.OK("mthds_run", `{"method_dir":"chain","inputs":%s,"wait_seconds":120}`, template.Get("inputs").Raw)
		assert.Equal(t, "COMPLETED", run.Get("run_status").Str, run.Text)
		assert.Equal(t, "Polish Draft text_value", run.Get("main_stuff.text").Str)
		assert.Contains(t, run.Text, "Polish Draft text_value", "for a host that shows only the text")
		assert.EqualValues(t, 2, run.Get("usage.calls").Int())

		id := run.Get("run_id").Str
		assert.Equal(t, "Polish Draft text_value", session.OK("mthds_run_results", `{"run_id":%q,"path":"text"}`, id).Get("main_stuff").Str)
		assert.Equal(t, "Draft text_value", session.OK("mthds_run_results", `{"run_id":%q,"step":"draft"}`, id).Get("steps.0.calls.0.prompt").Str)
		assert.EqualValues(t, 3, session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.#").Int())
		assert.Equal(t, id, session.OK("mthds_list_runs", `{"state":"completed"}`).Get("runs.0.run_id").Str)
		assert.Equal(t, "COMPLETED", session.OK("mthds_cancel_run", `{"run_id":%q}`, id).Get("run_status").Str)
	})
}

func TestAnInvalidMethodIsAnAnswerWithItsPlace(t *testing.T) {
	session := newAuthor(t).Write(map[string]string{"chain/main.mthds": strings.Replace(chainMethod, `"draft"`, `"drat"`, 1)}).Connect()
	for _, tool := range []string{"mthds_validate", "mthds_inputs_template"} {
		verdict := session.OK(tool, `{"method_dir":"chain"}`)
		assert.Equal(t, "false", verdict.Get("is_valid").Raw)
		assert.EqualValues(t, 9, verdict.Get("errors.0.location.line").Int(), verdict.Text)
		assert.Contains(t, verdict.Get("errors.0.suggestions.0").Str, "draft")
	}
	requireProblem(t, session.Call("mthds_run", `{"method_dir":"chain","inputs":{"topic":"a"}}`), "method.invalid")
}

func TestInlineAndListedFilesRun(t *testing.T) {
	session := newAuthor(t).Connect()
	for _, item := range []string{fmt.Sprintf(`{"content":%q}`, greetMethod), `{"path":"greet/main.mthds"}`} {
		run := session.OK("mthds_run", `{"files":[%s],"pipe_ref":"demo.greet","inputs":{"who":"<Ada> & \\u003c"},"wait_seconds":120}`, item)
		assert.Equal(t, `Hello <Ada> & \u003c`, run.Get("main_stuff.text").Str)
		assert.Contains(t, run.Text, "<Ada> &")
	}
}

func TestADryRunNeedsNoModelAndNoInputs(t *testing.T) {
	session := newAuthor(t).Connect()
	for _, dir := range []string{"chain", "people", "documents"} {
		run := session.OK("mthds_run", `{"method_dir":%q,"dry_run":true}`, dir)
		assert.Equal(t, "COMPLETED", run.Get("run_status").Str, run.Text)
		assert.Contains(t, run.Get("summary").Str, "sample values")
	}
}

func TestCancelThenReuse(t *testing.T) {
	user := newAuthor(t)
	model, asked, release := heldModel(t)
	session := user.UseModel(model.URL).Connect()
	run := session.OK("mthds_run", `{"method_dir":"chain","inputs":{"topic":"a"}}`)
	id := run.Get("run_id").Str
	assert.Contains(t, run.Get("next_step").Str, "mthds_run_status")
	<-asked
	assert.Equal(t, "running", session.OK("mthds_run_results", `{"run_id":%q}`, id).Get("state").Str)
	assert.Equal(t, "false", session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":0.1}`, id).Get("is_terminal").Raw)
	session.OK("mthds_cancel_run", `{"run_id":%q}`, id)
	assert.Equal(t, "CANCELLED", session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id).Get("run_status").Str)
	release()

	first := session.OK("mthds_run", `{"method_dir":"chain","inputs":{"topic":"a"},"wait_seconds":120}`)
	user.Write(map[string]string{"chain/main.mthds": strings.Replace(chainMethod, "Polish $", "Shorten $", 1)})
	again := session.OK("mthds_run", `{"method_dir":"chain","inputs":{"topic":"a"},"wait_seconds":120,"reuse_run_id":%s}`, first.Get("run_id").Raw)
	assert.Equal(t, "Shorten Draft a", again.Get("main_stuff.text").Str)
	assert.Contains(t, again.Get("summary").Str, "after 1 model call, with 1 reused")
}

func TestAHugeOutputStaysBoundedAndCanBeReadWhole(t *testing.T) {
	long := strings.Repeat("\"Zoë\" said <yes>\n", 60_000)
	user := newAuthor(t).Write(map[string]string{"long.txt": long})
	session := user.Connect()
	run := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":{"from_file":"long.txt"}},"wait_seconds":120}`)
	require.True(t, run.Get("truncated").Bool(), run.Get("summary").Str)
	assert.Less(t, len(run.Text)+len(run.Raw), 40_000) // the client's encoding escapes more than the server's
	assert.Less(t, len(run.Text), 16_000)
	assert.Contains(t, run.Get("next_step").Str, run.Get("cuts.0.path").Str)

	next := session.OK("mthds_run_results", `{"run_id":%s,"path":%s}`, run.Get("run_id").Raw, run.Get("cuts.0.path").Raw)
	read := strings.TrimSuffix(run.Get("main_stuff.text").Str, "…") + strings.TrimSuffix(next.Get("main_stuff").Str, "…")
	assert.True(t, strings.HasPrefix("Hello "+long, read))
	assert.Greater(t, len(read), 15_000)
	assert.Len(t, user.Run("runs", run.Get("run_id").Str).Stdout, len("Hello "+long), "a terminal gets all of it")
}

func TestAHostThatAsksIsToldOfProgress(t *testing.T) {
	user := newAuthor(t)
	model, _, release := heldModel(t)
	host := newHost(&mcp.ClientOptions{ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { release() }})
	session := testkit.Connect(t, host, nil, user.UseModel(model.URL).Command())
	params := &mcp.CallToolParams{Name: "mthds_run", Arguments: map[string]any{"method_dir": "chain", "inputs": `{"topic":"a"}`, "wait_seconds": 120}}
	params.SetProgressToken("p")
	result, err := session.CallTool(t.Context(), params)
	require.NoError(t, err)
	assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, "Polish Draft a")
}

func TestModelsAreListedAndChecked(t *testing.T) {
	session := newAuthor(t).UseModel("http://127.0.0.1:9").Connect()
	deck := session.OK("mthds_models", `{}`)
	assert.JSONEq(t, `["llm","extract","img_gen","search","judgment"]`, deck.Get("deck.#.category").Raw)
	known := session.OK("mthds_models", `{"reference":%s}`, deck.Get("deck.0.presets.0").Raw)
	assert.Equal(t, "resolved", known.Get("resolution").Str)
	assert.Equal(t, "not_found", session.OK("mthds_models", `{"reference":"$no-such-preset"}`).Get("resolution").Str)
	requireProblem(t, session.Call("mthds_models", `{"category":"doc_gen"}`), "client.argument_invalid/not_listed")
}

func TestLocalRunsCanStillBeFoundAndReadWithAKey(t *testing.T) {
	user := newAuthor(t)
	id := user.Connect().OK("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"},"wait_seconds":120}`).Get("run_id").Str
	session := user.Setenv(fakeapi.New(t, fakeapi.Options{}).Env()...).Connect()
	list := session.OK("mthds_list_runs", `{}`)
	assert.Equal(t, id, list.Get("runs.0.run_id").Str)
	assert.Equal(t, "local", list.Get("runner").Str)
	assert.Contains(t, list.Get("summary").Str, "hosted runs are listed by method_id")

	hosted := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":{"from_run":%q,"path":"text"}},"wait_seconds":120}`, id)
	assert.Equal(t, "hosted", hosted.Get("runner").Str)
	assert.Equal(t, "COMPLETED", hosted.Get("run_status").Str)
}
