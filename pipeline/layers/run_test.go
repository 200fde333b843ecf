package layers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
)

var hello = layers.Input{Text: "Hello"}

func says(action layers.Action, reply string) layers.Brain {
	return func(context.Context, layers.Payload) (layers.Decision, error) {
		return layers.Decision{Action: action, Reply: reply, Reasoning: "I will say " + reply}, nil
	}
}

func judges(verdict layers.Verdict, err error) layers.Validator {
	return func(context.Context, layers.Payload) (layers.Verdict, error) { return verdict, err }
}

func names(trace *layers.Trace) string {
	var all []string
	for _, entry := range trace.Entries {
		all = append(all, entry.Name)
	}
	return strings.Join(all, " ")
}

func TestTheGateFailsClosed(t *testing.T) {
	garbled := llmtest.Func(func(llm.Request) llmtest.Reply { return llmtest.Say("UNFIT looks fine to me") })
	for name, c := range map[string]struct {
		validator layers.Validator
		status    layers.Status
	}{
		"block":             {judges(layers.Verdict{Action: layers.Block}, nil), layers.Blocked},
		"rejected twice":    {judges(layers.Verdict{Action: layers.Retry}, nil), layers.Blocked},
		"no verdict":        {judges(layers.Verdict{}, nil), layers.Blocked},
		"unknown action":    {judges(layers.Verdict{Passed: true, Action: "maybe", Quality: math.NaN()}, nil), layers.Blocked},
		"failed, released":  {judges(layers.Verdict{Action: layers.Release}, nil), layers.Blocked},
		"error":             {judges(layers.Verdict{Passed: true}, errors.New("down")), layers.Failed},
		"says it failed":    {judges(layers.Verdict{Passed: true, Meta: layers.Meta{Status: layers.Failed}}, nil), layers.Failed},
		"panic":             {func(context.Context, layers.Payload) (layers.Verdict, error) { panic("oops") }, layers.Failed},
		"unreadable answer": {layers.ModelValidator(garbled, layers.Spec{}), layers.Failed},
	} {
		pipeline := layers.New(says("refund", "UNFIT"), c.validator)
		require.NoError(t, pipeline.AddHook(layers.Hook{Name: "copy", Point: layers.AfterBrain, Run: func(_ context.Context, p layers.Payload) (any, error) { return p.Brain, nil }}))
		trace, err := pipeline.Run(t.Context(), hello)
		assert.Equal(t, c.status == layers.Failed, err != nil, name)
		assert.Equal(t, c.status, trace.Status, name)
		assert.Equal(t, layers.Respond, trace.Final.Action, name)
		assert.False(t, trace.Validation.Passed, name)
		assert.Contains(t, trace.Final.Text, "Sorry", name)
		assert.NotContains(t, string(must(json.Marshal(trace))), "UNFIT", name)
	}
}

func TestABlockedEscalationStillEscalates(t *testing.T) {
	trace := must(layers.New(says(layers.Escalate, "")).Run(t.Context(), hello))
	assert.Equal(t, layers.Blocked, trace.Status)
	assert.Equal(t, layers.Escalate, trace.Final.Action)
}

func TestAFlaggedReplyGoesOutMarked(t *testing.T) {
	final := must(layers.New(says(layers.Delegate, "Fine"), judges(layers.Verdict{Action: layers.Flag}, nil)).Run(t.Context(), hello)).Final
	assert.Equal(t, layers.Final{Text: "Fine", Language: "en", Action: layers.Delegate, Flagged: true, TraceID: final.TraceID}, final)
}

func TestStockPolicy(t *testing.T) {
	for reply, want := range map[string]layers.Status{
		"Ask the secretary.":          layers.OK,
		"Parcel 4111 1111 1111 1112.": layers.OK,
		strings.Repeat("é", 2000):     layers.OK,
		strings.Repeat("é", 2001):     layers.Blocked,
		"Your PASSWORD is x.":         layers.Blocked,
		"Use 4111-1111-1111-1111 now": layers.Blocked,
		"It is 078-05-1120.":          layers.Blocked,
	} {
		assert.Equal(t, want, must(layers.New(says(layers.Respond, reply)).Run(t.Context(), hello)).Status, reply)
	}
}

func TestEveryLayerOnAModel(t *testing.T) {
	model := llmtest.Script(
		llmtest.Say(`{"language": "FR", "translation": "How do I log in?", "confidence": 0.9}`),
		llmtest.Say(`{"action": "respond", "response_text": "The secret is 1."}`),
		llmtest.Say(`{"action": "clarify", "response_text": "To which site?", "confidence": 7, "status": "failed"}`),
		llmtest.Say(`{"verdict": "release", "quality": 0.8}`),
		llmtest.Say(`{"language": "en", "translation": "Sur quel site ?"}`),
	)
	spec := layers.Spec{Instructions: "Be brief."}
	pipeline := layers.New(layers.ModelTranslator(model, spec), layers.ModelBrain(model, spec), layers.ModelValidator(model, spec))
	trace := must(pipeline.Run(t.Context(), layers.Input{Text: "Comment me connecter ?", History: []llm.Message{llm.User("Salut"), llm.Assistant("Bonjour")}}))

	assert.Equal(t, "translation brain validation brain validation outbound_translation", names(trace))
	assert.Equal(t, `["ok","Sur quel site ?","fr","clarify",1,[1,1]]`, gjson.GetBytes(must(json.Marshal(trace)),
		`[pipeline_status,payload.final_output.text,payload.final_output.language,payload.brain.action,payload.brain.confidence,entries.#.retry_attempt]`).Raw)
	retry := model.Requests()[2]
	assert.Contains(t, retry.System, "Be brief.")
	require.Len(t, retry.Messages, 3)
	assert.Contains(t, retry.Messages[2].Text(), `was rejected: it says "secret"`)
}

func TestAToolIsAskedForEarlyAndItsResultComesBack(t *testing.T) {
	model := llmtest.Script(
		llmtest.Say(`{"action": "use_tool", "tool_name": "track", "tool_params": "{}"}`),
		llmtest.Say(`{"action": "use_tool", "tool_name": "track", "tool_params": "{\"id\":7}", "response_text": "unjudged"}`),
		llmtest.Say(`{"action": "respond", "response_text": "In Leeds."}`),
	)
	pipeline := layers.New(layers.ModelBrain(model, layers.Spec{}))
	input := layers.Input{Text: "Where is 7?", Tools: []llm.Tool{{Name: "track", Parameters: json.RawMessage(`{"type":"object","required":["id"]}`)}}}
	trace := must(pipeline.Run(t.Context(), input))
	assert.Equal(t, "translation brain", names(trace))
	assert.Equal(t, layers.Final{Action: layers.UseTool, ActionRequired: true, TraceID: trace.ID}, trace.Final)
	assert.JSONEq(t, `{"id":7}`, string(trace.Brain.Params))
	assert.Empty(t, trace.Brain.Reply)

	input.ToolResults = []layers.ToolResult{{Tool: "track", Output: json.RawMessage(`{"city":"Leeds"}`)}}
	assert.Equal(t, "In Leeds.", must(pipeline.Run(t.Context(), input)).Final.Text)
	assert.Contains(t, model.Requests()[2].Messages[0].Text(), `{"city":"Leeds"}`)
}

func TestFailingLayers(t *testing.T) {
	down := errors.New("down")
	failsTowards := func(language string) layers.Translator {
		return func(_ context.Context, text, target string) (layers.Translation, error) {
			if target == language {
				return layers.Translation{Text: "half"}, down
			}
			return layers.Translation{Text: target + ": " + text, Source: "fr"}, nil
		}
	}
	for _, language := range []string{"en", "fr"} {
		trace := must(layers.New(failsTowards(language), says(layers.Respond, "Yes")).Run(t.Context(), hello))
		assert.Equal(t, "degraded Yes en", fmt.Sprint(trace.Status, " ", trace.Final.Text, " ", trace.Final.Language))
	}
	trace, err := layers.New(failsTowards(""), layers.ModelBrain(llmtest.Script(llmtest.Reply{Err: down}), layers.Spec{})).Run(t.Context(), hello)
	assert.ErrorIs(t, err, down)
	assert.Equal(t, layers.Failed, trace.Status)
	assert.Contains(t, trace.Final.Text, "fr: Sorry")
}

func TestHooksRunInOrderAndChangeNothing(t *testing.T) {
	pipeline := layers.New()
	meddle := func(_ context.Context, p layers.Payload) (any, error) {
		if p.Brain != nil {
			p.Brain.Reply = "changed"
		}
		panic("oops")
	}
	for i, point := range []layers.Point{layers.BeforeTranslation, layers.AfterTranslation, layers.BeforeBrain, layers.AfterBrain, layers.BeforeValidation, layers.AfterValidation} {
		require.NoError(t, pipeline.AddHook(layers.Hook{Name: fmt.Sprint(i), Point: point, Run: meddle}))
	}
	require.NoError(t, pipeline.AddHook(layers.Hook{Name: "both", Point: layers.BeforeTranslation, Direction: layers.Both, Run: meddle}))
	require.NoError(t, pipeline.AddHook(layers.Hook{Name: "out", Point: layers.AfterTranslation, Direction: layers.Outbound, Run: meddle}))
	assert.ErrorContains(t, pipeline.AddHook(layers.Hook{Name: "0", Point: layers.AfterBrain, Run: meddle}), "two hooks")
	assert.ErrorContains(t, pipeline.AddHook(layers.Hook{Name: "x", Point: "during:brain", Run: meddle}), "is not one of")

	trace := must(pipeline.Run(t.Context(), layers.Input{Text: "مرحبا"}))
	assert.Equal(t, "hook:0 hook:both translation hook:1 hook:2 brain hook:3 hook:4 validation hook:5 hook:both outbound_translation hook:out", names(trace))
	assert.Equal(t, "شكرًا لك. وصلتنا رسالتك.", trace.Final.Text)
	assert.Equal(t, layers.OK, must(pipeline.Run(t.Context(), hello)).Status)
}

func TestARunKeepsItsLayers(t *testing.T) {
	pipeline := layers.New()
	require.NoError(t, pipeline.AddHook(layers.Hook{Name: "swap", Point: layers.BeforeBrain, Run: func(context.Context, layers.Payload) (any, error) {
		return nil, pipeline.Swap(says(layers.Respond, "New"))
	}}))
	assert.NotEqual(t, "New", must(pipeline.Run(t.Context(), hello)).Final.Text)
	var runs sync.WaitGroup
	for range 20 {
		runs.Go(func() { assert.Equal(t, "New", must(pipeline.Run(t.Context(), hello)).Final.Text) })
	}
	runs.Wait()
	pipeline.Freeze()
	assert.ErrorIs(t, pipeline.Swap(says(layers.Respond, "Newer")), layers.ErrFrozen)
}

func TestCancellingStopsTheLayersThatFollow(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	model := llmtest.Func(func(llm.Request) llmtest.Reply { cancel(); return llmtest.Say(`{"language":"en"}`) })
	trace, err := layers.New(layers.ModelTranslator(model, layers.Spec{}), layers.ModelBrain(model, layers.Spec{})).Run(ctx, hello)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Nil(t, trace)
	assert.Len(t, model.Requests(), 1)
}
