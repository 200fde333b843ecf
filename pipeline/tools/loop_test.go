package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

var question = llm.Request{Messages: []llm.Message{llm.User("Go.")}}

type operands struct {
	A int `json:"a"`
	B int `json:"b"`
}

func divider(calls *int) tools.Tool {
	return tools.New("divide", "Divide a by b.", func(_ context.Context, in operands) (int, error) {
		*calls++
		if in.A < 0 {
			return 0, errors.New("a is negative")
		}
		return in.A / in.B, nil
	})
}

func divide(a, b int) llm.ToolCall {
	return llm.ToolCall{Name: "divide", Arguments: fmt.Sprintf(`{"a":%d,"b":%d}`, a, b)}
}

func calling(calls ...llm.ToolCall) llmtest.Reply { return llmtest.Reply{Calls: calls} }

func contents(message llm.Message) (all []string) {
	for _, part := range message.Parts {
		all = append(all, part.ToolResult.Content)
	}
	return all
}

func TestEachRoundFollowsTheMessageThatAskedForIt(t *testing.T) {
	model := llmtest.Script(calling(divide(8, 2), divide(9, 3)), calling(divide(4, 2)), llmtest.Say("2"))
	result, err := tools.Loop{Model: model, Tools: []tools.Tool{divider(new(0))}}.Run(t.Context(), question)
	require.NoError(t, err)
	assert.Equal(t, "2", result.Text())
	assert.Equal(t, []string{"divide", "divide", "divide"}, result.Used)
	assert.Equal(t, 3, result.Usage.Calls)

	sent := model.Requests()[2].Messages
	require.Len(t, sent, 5)
	assert.Equal(t, []string{"4", "3"}, contents(sent[2]))
	assert.Equal(t, []string{"2"}, contents(sent[4]))
	assert.Equal(t, sent[1].ToolCalls()[1].ID, sent[2].Parts[1].ToolResult.ID)
	assert.Equal(t, sent[3].ToolCalls()[0].ID, sent[4].Parts[0].ToolResult.ID)
}

func TestFaultsGoBackToTheModel(t *testing.T) {
	for want, fault := range map[string]struct {
		call llm.ToolCall
		runs int
	}{
		`no tool named "add"; the tools are [divide]`: {llm.ToolCall{Name: "add"}, 0},
		"not valid JSON":                {llm.ToolCall{Name: "divide", Arguments: `{"a":`}, 0},
		`missing properties: ["a" "b"]`: {llm.ToolCall{Name: "divide"}, 0},
		`want "integer"`:                {llm.ToolCall{Name: "divide", Arguments: `{"a":"1","b":1}`}, 0},
		"a is negative":                 {divide(-1, 1), 1},
		"divide by zero":                {divide(1, 0), 1},
	} {
		runs := 0
		result, err := tools.Loop{Model: llmtest.Script(calling(fault.call), llmtest.Say("sorry")), Tools: []tools.Tool{divider(&runs)}}.Run(t.Context(), question)
		require.NoError(t, err)
		answer := result.Messages[2].Parts[0].ToolResult
		assert.True(t, answer.Failed)
		assert.Contains(t, answer.Content, want)
		assert.Equal(t, fault.runs, runs, want)
	}
}

func TestAnUnfinishedLoopIsNeverASuccess(t *testing.T) {
	for want, expect := range map[error]struct {
		reply llmtest.Reply
		runs  int
	}{
		tools.ErrRounds:  {llmtest.Reply{Text: "nearly", Calls: []llm.ToolCall{divide(1, 1)}}, tools.DefaultRounds},
		llm.ErrTruncated: {llmtest.Reply{Calls: []llm.ToolCall{divide(1, 1)}, CutOff: true}, 0},
		llm.ErrEmpty:     {llmtest.Say(" "), 0},
	} {
		runs := 0
		_, err := tools.Loop{Model: llmtest.Func(func(llm.Request) llmtest.Reply { return expect.reply }), Tools: []tools.Tool{divider(&runs)}}.Run(t.Context(), question)
		assert.ErrorIs(t, err, want)
		assert.Equal(t, expect.runs, runs)
	}
}

func TestStop(t *testing.T) {
	runs := 0
	finish := tools.New("finish", "", func(context.Context, struct{}) (string, error) { return "bye", tools.Stop })
	result, err := tools.Loop{Model: llmtest.Script(calling(llm.ToolCall{Name: "finish"}, divide(1, 1))), Tools: []tools.Tool{finish, divider(&runs)}}.Run(t.Context(), question)
	require.NoError(t, err)
	assert.True(t, result.Stopped)
	assert.Zero(t, runs)
	assert.Equal(t, []string{"bye", "not run: the work ended first"}, contents(result.Messages[2]))
}

func TestHandleAnswersInAnyOrder(t *testing.T) {
	ask, err := tools.Raw("ask", "", json.RawMessage(`{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","required":["q"]}`), nil)
	require.NoError(t, err)
	model := llmtest.Script(calling(llm.ToolCall{Name: "ask", Arguments: `{"q":1}`}, llm.ToolCall{Name: "ask"}, divide(6, 2), divide(4, 2)), llmtest.Say("ok"))
	result, err := tools.Loop{Model: model, Tools: []tools.Tool{ask, divider(new(0))}, Handle: func(calls []*tools.Call) error {
		require.Len(t, calls, 3, "one does not fit the schema")
		err := calls[2].Run()
		calls[0].Answer("after "+calls[2].Result().Content, nil)
		return err
	}}.Run(t.Context(), question)
	require.NoError(t, err)
	got := contents(result.Messages[2])
	assert.Equal(t, []string{"after 2", "3", "2"}, []string{got[0], got[2], got[3]})
}

// A journal is a flow that answers from its records, and dies after so many new steps.
type journal struct {
	flow.Flow
	records map[string]json.RawMessage
	life    int
}

func (j *journal) Step(name string, do func(context.Context) (json.RawMessage, error)) (record json.RawMessage, err error) {
	if record, ok := j.records[name]; ok {
		return record, nil
	}
	if j.life--; j.life < 0 {
		return nil, errors.New("killed")
	}
	j.records[name], err = do(context.Background())
	return j.records[name], err
}

func TestRecoveryRepeatsNoCall(t *testing.T) {
	runs := 0
	model := llmtest.Script(calling(divide(8, 2), divide(-1, 1)), calling(divide(4, 2)), llmtest.Reply{Err: llm.Errorf(llm.ErrQuota, "no credit")})
	loop := tools.Loop{Name: "step", Model: model, Tools: []tools.Tool{divider(&runs)}}
	records := map[string]json.RawMessage{}
	for range 5 {
		_, err := loop.RunIn(&journal{records: records, life: 1}, question)
		require.ErrorIs(t, err, tools.ErrInterrupted)
	}
	fresh, err := loop.RunIn(&journal{records: records, life: 1}, question)
	assert.ErrorIs(t, err, llm.ErrQuota)
	replayed, err := loop.RunIn(&journal{records: records}, question)
	assert.ErrorIs(t, err, llm.ErrQuota)
	assert.NotErrorIs(t, err, tools.ErrInterrupted)
	assert.Equal(t, fresh, replayed)
	assert.Equal(t, 3, runs)
	assert.Len(t, model.Requests(), 3)
}

func TestBadToolsAreRefused(t *testing.T) {
	assert.Panics(t, func() { tools.New("a", "", func(context.Context, string) (string, error) { return "", nil }) })
	for _, schema := range []string{`{"type":"string"}`, `{`, `{"$ref":"other.json"}`} {
		_, err := tools.Raw("a", "", json.RawMessage(schema), nil)
		assert.ErrorContains(t, err, "the schema of tool a", schema)
	}
	spaced := divider(nil)
	spaced.Name = "a b"
	for want, list := range map[string][]tools.Tool{"two tools": {divider(nil), divider(nil)}, "needs a name": {spaced}, "was not made": {{Name: "a"}}} {
		_, err := tools.Loop{Model: llmtest.Script(), Tools: list}.Run(t.Context(), question)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPatternThatGoCannotMatchIsLeftToTheTool(t *testing.T) {
	tool, err := tools.Raw("mail", "", json.RawMessage(`{"type":"object","properties":{"to":{"type":"string","pattern":"^(?!-).+@"},"pattern":{"pattern":"^a"}}}`), nil)
	require.NoError(t, err)
	assert.Contains(t, string(tool.Definition().Parameters), "(?!-)")
	for arguments, fits := range map[string]bool{`{"to":"a@b","pattern":"a"}`: true, `{"to":1}`: false, `{"pattern":"b"}`: false} {
		_, err := tool.Check(arguments)
		assert.Equal(t, fits, err == nil, arguments)
	}
}
