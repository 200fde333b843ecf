package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func testServeConversation(t *testing.T, operator *testkit.User) {
	operator.Copy("shop", testkit.Root(t, "examples", "conversations", "food-commerce-gulf-dummy")).Write(map[string]string{"race/main.mthds": relayRace})
	assert.Contains(t, operator.Run("serve", "race").Stderr, "is not a conversation")
	s := newTeam(t, operator, "shop")
	_, health := s.send("", "GET /api/health", "")
	assert.Equal(t, "ok", health.Get("status").Str)

	_, asked := s.send(s.key, "POST /api/run", `{"text":"Where is my order?","session_id":"s","modality":"voice"}`)
	assert.Equal(t, `[true,"track_order"]`, asked.Get("[output.action_required,output.tool_name,payload]").Raw, asked.Raw)
	_, told := s.send(s.key, "POST /api/run?debug=true", `{"text":"Where is my order?","session_id":"s","tool_results":[{"tool_name":"track_order","output":"near"}]}`)
	assert.Equal(t, `["Your order is near.","ok",["translation","brain","validation"]]`, told.Get("[output.text,output.pipeline_status,layers.#.layer]").Raw, told.Raw)
	assert.Equal(t, told.Get("output.text").Str, told.Get("payload.final_output.text").Str)
	_, next := s.send(s.key, "POST /api/run", `{"text":"A pizza","session_id":"s"}`)
	assert.EqualValues(t, 1, next.Get("output.earlier_turns").Int(), next.Raw)
	_, own := s.send(s.key, "POST /api/run", `{"text":"A pizza","history":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}]}`)
	assert.EqualValues(t, 1, own.Get("output.earlier_turns").Int(), own.Raw)

	for body, want := range map[string]int{`{}`: http.StatusBadRequest, `{"text":"` + strings.Repeat("a", 4097) + `"}`: http.StatusBadRequest, strings.Repeat(" ", 70_000): http.StatusRequestEntityTooLarge} {
		status, refusal := s.send(s.key, "POST /api/run", body)
		assert.Equal(t, want, status)
		assert.NotEmpty(t, refusal.Get("error").Str)
	}
}

func testServePipeline(t *testing.T, operator *testkit.User) {
	model := testkit.ScriptedModel(t, func(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if strings.Contains(request.Raw, "ship it") {
			return testkit.ModelReply{Text: "Shipped."}
		}
		return testkit.ModelReply{Text: "Nobody answered."}
	})
	files := map[string]string{
		"pipeline.yaml":         "name: review\nsteps:\n  - id: a\n    terminal: true\n    human_input: {prompt: 'Approve?'}\n",
		"a/SKILL.md":            "Do as the person says.",
		"tools/count/tool.json": `{"name":"count","description":"Counts.","parameters":{"type":"object","properties":{}}}`,
		"tools/count/run.py":    "print('{}')\n",
	}
	request := func() spec.StartRequest {
		var tree []spec.File
		for path, text := range files {
			tree = append(tree, spec.NewFile(path, []byte(text)))
		}
		return spec.StartRequest{Method: spec.Method{Tree: spec.NewTree(tree...)}}
	}
	s := newTeam(t, operator.UseModel(model.URL).Write(files), "--lease", "1s")
	require.Zero(t, operator.Run("trust", ".").ExitCode)
	_, err := s.Start(t.Context(), request())
	require.ErrorIs(t, err, spec.SecurityCodeUntrusted, "a person's own trust is not the server's")

	require.Zero(t, operator.Run("serve", "trust", ".").ExitCode)
	runID := s.begin(request())
	question := s.finish(runID).Question
	require.NotNil(t, question)
	assert.Equal(t, "Approve?", question.Text)
	s.Kill()
	s.restart()
	_, err = s.Answer(t.Context(), runID, question.ID, "ship it")
	require.NoError(t, err)
	assert.Contains(t, s.output(runID), "Shipped.")

	files["a/SKILL.md"] = "Do something else."
	_, err = s.Start(t.Context(), request())
	require.ErrorIs(t, err, spec.SecurityCodeUntrusted, "a prompt has changed")
}
