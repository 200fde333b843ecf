package pipeline_test

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/anthropic"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/gemini"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

var task = prompt.Tasks("Do it.")

type ticket struct {
	ID      int64      `json:"id"`
	Urgency string     `json:"urgency" enum:"low,high"`
	Tags    []string   `json:"tags"`
	Note    string     `json:"note,omitempty"`
	Due     time.Time  `json:"due,omitzero"`
	Host    netip.Addr `json:"host,omitzero"`
}

func (t ticket) Validate() error {
	if t.ID < 0 {
		return errors.New("id may not be negative")
	}
	return nil
}

func counter(calls *int) tools.Tool {
	return tools.New("count", "Count.", func(context.Context, struct{}) (int, error) { *calls++; return *calls, nil })
}

func TestAnAnswerIsCheckedAndSentBack(t *testing.T) {
	const good = "```json\n" + `{"id": 9007199254740993, "urgency": "low", "tags": [], "note": null, "host": "192.0.2.1"}` + "\n```"
	for bad, reason := range map[string]string{
		`{"id": 1, "urgency": "soon", "tags": []}`:               "enum",
		`{"id": 1, "urgency": "low"}`:                            "tags",
		`{"id": null, "urgency": "low", "tags": []}`:             "integer",
		`{"id": 1, "urgency": "low", "tags": [], "more": 1}`:     "more",
		`{"id": 1, "urgency": "low", "tags": [], "due": "soon"}`: "soon",
		`{"id": -1, "urgency": "low", "tags": [], "note": "x"}`:  "may not be negative",
		"I would rather not.":                                    "no JSON",
	} {
		model := llmtest.Script(llmtest.Say(bad), llmtest.Say(good))
		got, err := pipeline.AI[ticket](t.Context(), "Triage", task, pipeline.WithModel(model))
		require.NoError(t, err)
		assert.Equal(t, ticket{ID: 9007199254740993, Urgency: "low", Tags: []string{}, Host: netip.MustParseAddr("192.0.2.1")}, got)
		assert.Contains(t, model.Requests()[1].Messages[2].Text(), reason)

		none, err := pipeline.AI[*ticket](t.Context(), "Triage", task, says(bad, bad, bad, good))
		assert.ErrorIs(t, err, llm.ErrSchemaMismatch)
		assert.Nil(t, none)
	}
}

func TestToolsAndATypedAnswerOnEveryProvider(t *testing.T) {
	script := func(_ context.Context, call providers.Call) providers.Reply {
		if call.ToolResults < 2 {
			return providers.Reply{Calls: []providers.ToolCall{{Name: "ls", Arguments: `{"path":"skills/testdata"}`}}}
		}
		return providers.Reply{Text: `{"id": 7, "urgency": "high", "tags": ["a"]}`}
	}
	for name, provider := range map[string]struct {
		server *providers.Server
		driver llm.Driver
	}{
		"gpt-4o":              {providers.OpenAI(t, script), openai.Driver},
		"deepseek-flash":      {providers.DeepSeek(t, script), openai.Driver},
		"claude-sonnet-5-5":   {providers.Anthropic(t, script), anthropic.Driver},
		"gemini-flash-latest": {providers.Gemini(t, script), gemini.Driver},
	} {
		model := provider.driver.New(llm.Config{Model: name, URL: provider.server.URL, Key: providers.Key})
		got, err := pipeline.AI[ticket](t.Context(), "Triage", task, pipeline.WithModel(model), pipeline.WithTools(tools.Files{Write: true}))
		require.NoError(t, err, name)
		assert.Equal(t, ticket{ID: 7, Urgency: "high", Tags: []string{"a"}}, got, name)
		assert.Contains(t, provider.server.Calls()[2].Prompt, "coding-go/", name)
	}
}

func TestFallback(t *testing.T) {
	count := llmtest.Call("count", "{}")
	for cause, replies := range map[error][]llmtest.Reply{
		llm.ErrUnavailable: {count, {Err: llm.Errorf(llm.ErrUnavailable, "down")}},
		llm.ErrTruncated:   {count, {Text: "half", CutOff: true}},
		llm.ErrEmpty:       {count, {}},
		tools.ErrRounds:    {count, llmtest.Call("unknown", "{}")},
	} {
		for strategy, kept := range map[pipeline.Strategy]bool{pipeline.Continue: true, pipeline.Restart: false} {
			calls, backup := 0, llmtest.Script(count, llmtest.Say("done"))
			got, err := pipeline.AI[string](t.Context(), "Work", task, pipeline.WithModel(llmtest.Script(replies...)),
				pipeline.WithRounds(2), pipeline.WithTools(counter(&calls)), pipeline.WithFallback(strategy, backup))
			require.NoError(t, err)
			assert.Equal(t, "done", got)
			assert.Equal(t, kept, len(backup.Requests()[0].Messages) >= 3, cause)
		}
		_, err := pipeline.AI[string](t.Context(), "Work", task, pipeline.WithModel(llmtest.Script(replies...)), pipeline.WithRounds(2),
			pipeline.WithFallback(pipeline.Restart, llmtest.Script(llmtest.Reply{Err: llm.Errorf(llm.ErrQuota, "no credit")})))
		assert.ErrorIs(t, err, cause)
		assert.ErrorIs(t, err, llm.ErrQuota)
	}
}

func TestContinuingAtAnotherProvider(t *testing.T) {
	failsAfter := func(results int) providers.Script {
		return func(_ context.Context, call providers.Call) providers.Reply {
			if call.ToolResults < results {
				return providers.Reply{Calls: []providers.ToolCall{{Name: "count", Arguments: "{}"}}}
			}
			return providers.Reply{Status: http.StatusServiceUnavailable, Text: "down"}
		}
	}
	config := func(model string, server *providers.Server) llm.Config {
		return llm.Config{Model: model, URL: server.URL, Key: providers.Key}
	}
	calls := 0
	got, err := pipeline.AI[string](t.Context(), "Count", task, pipeline.WithTools(counter(&calls)),
		pipeline.WithModel(openai.New(config("gpt-4o", providers.OpenAI(t, failsAfter(1))))),
		pipeline.WithFallback(pipeline.Continue,
			gemini.New(config("gemini-flash-latest", providers.Gemini(t, failsAfter(2)))),
			anthropic.New(config("claude-sonnet-5-5", providers.Anthropic(t, nil)))))
	require.NoError(t, err)
	assert.Equal(t, "2", got)
	assert.Equal(t, 2, calls)
}

func TestDebugCallsNoModel(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.WriteFiles(t, ".", map[string]string{".env": "PIPELAIN_FLAGS_DEBUG=true"})
	model := llmtest.Script()
	got, err := pipeline.Step(t.Context(), "Run", func(ctx context.Context) ([]ticket, error) {
		return pipeline.Each(ctx, "All", 0, []string{"one", "two"}, func(ctx context.Context, text string) (ticket, error) {
			return pipeline.AI[ticket](ctx, "../Tri/age", prompt.Join(prompt.Rules("Be fair"), prompt.Tasks(text)))
		}).Values()
	}, pipeline.WithModel(model), pipeline.WithTools(counter(new(0))))
	require.NoError(t, err)
	assert.Equal(t, "low", got[1].Urgency)
	assert.Empty(t, model.Requests())

	saved, _ := filepath.Glob(".pipelain/*/Tri-age*.md")
	require.Len(t, saved, 2)
	text, err := os.ReadFile(saved[0])
	require.NoError(t, err)
	assert.Regexp(t, `(?s)Be fair.*# User\n\n(one|two).*# Tool count.*"enum":\["low","high"\]`, string(text))
}

func TestMistakesInAStepAreErrors(t *testing.T) {
	_, err := pipeline.AI[string](t.Context(), "Ask", task)
	assert.EqualError(t, err, "Ask: there is no model: pass pipeline.WithModel")
	_, err = pipeline.AI[chan int](t.Context(), "Ask", task, says("x"))
	assert.ErrorContains(t, err, "no schema")
	_, err = pipeline.AI[string](t.Context(), "Ask", task, says("x"), pipeline.WithTools(tools.Files{}, tools.Files{}))
	assert.ErrorContains(t, err, "two tools are named read")
}
