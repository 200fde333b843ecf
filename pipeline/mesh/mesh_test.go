package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

var shop = []mesh.Agent{
	{Name: "urgent", Description: "Threats", Priority: true, Keywords: []string{"lawyer"}},
	{Name: "general", Description: "Everything else"},
	{Name: "orders", Description: "Parcels", Keywords: []string{"order", "where is"}},
	{Name: "billing", Description: "Money", Keywords: []string{"invoice", "order"}},
}

var echo = llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
	return &llm.Response{Message: llm.Assistant("re " + request.Messages[len(request.Messages)-1].Text())}, nil
})

func alone(model llm.Model, limits mesh.Limits, sources ...tools.Source) *mesh.Mesh {
	return must(mesh.New(mesh.Config{Model: model, Sessions: limits}, mesh.Agent{Name: "only", Tools: sources}))
}

func TestRouting(t *testing.T) {
	for _, c := range []struct {
		message string
		reply   llmtest.Reply
		agent   string
		tier    mesh.Tier
	}{
		{message: "My order, or my LAWYER calls", agent: "urgent", tier: mesh.ByPriority},
		{message: "An invoice for my order", agent: "orders", tier: mesh.ByKeyword},
		{message: "An invoice", agent: "billing", tier: mesh.ByKeyword},
		{"Stuck at the border", llmtest.Say("```json\n{\"agent\": \"Billing\"}\n```"), "billing", mesh.ByModel},
		{"Hello", llmtest.Say(`{"agent": "nobody"}`), "general", mesh.ByFallback},
		{"Hello", llmtest.Say("billing, I think"), "general", mesh.ByFallback},
		{"Hello", llmtest.Reply{Err: errors.New("down")}, "general", mesh.ByFallback},
	} {
		model := llmtest.Script(c.reply)
		route := must(must(mesh.New(mesh.Config{Model: model}, shop...)).Route(t.Context(), nil, c.message))
		assert.Equal(t, c.agent+" "+string(c.tier), route.Agent+" "+string(route.Tier), c.message)
		assert.Equal(t, c.tier == mesh.ByFallback, route.Failure != "")
		assert.Equal(t, route.Keyword == "", len(model.Requests()) == 1, "a keyword saves the call")
	}
	assert.Equal(t, mesh.BySole, must(alone(llmtest.Script(), mesh.Limits{}).Route(t.Context(), nil, "Hello")).Tier)
}

func TestRoutingSeesHistoryAndAgentsShareIt(t *testing.T) {
	model := llmtest.Script(llmtest.Say("In Leeds."), llmtest.Say(`{"agent": "billing", "reason": "cost"}`), llmtest.Say("Nothing."))
	team := must(mesh.New(mesh.Config{Model: model}, shop...))
	first := must(team.Run(t.Context(), "", "Where is parcel 7?"))
	second := must(team.Run(t.Context(), first.Session, "What does that cost?"))

	assert.Equal(t, "cost", second.Reason)
	assert.Equal(t, 2, second.Usage.Calls)
	assert.Contains(t, model.Requests()[1].Messages[0].Text(), "User: \"Where is parcel 7?\"\nAgent orders: \"In Leeds.\"")
	assert.Equal(t, []llm.Message{llm.User("Where is parcel 7?"), llm.Assistant("In Leeds."), llm.User("What does that cost?")}, model.Requests()[2].Messages)
}

func TestMistakesAreRefused(t *testing.T) {
	for want, agents := range map[string][]mesh.Agent{
		"at least one agent":       nil,
		`two agents are named "A"`: {{Name: "a"}, {Name: "A"}},
		"agent 1 has no name":      {{}},
		"blank keyword":            {{Name: "a", Keywords: []string{" "}}},
	} {
		_, err := mesh.New(mesh.Config{Model: echo}, agents...)
		assert.ErrorContains(t, err, want)
	}
	_, err := alone(echo, mesh.Limits{}).Run(t.Context(), "", " \n")
	assert.ErrorContains(t, err, "empty")
}

var double = tools.New("double", "", func(_ context.Context, in struct{ N int }) (int, error) { return 2 * in.N, nil })

func TestEveryRoundOfToolsIsRunAndFollowsItsRequest(t *testing.T) {
	model := llmtest.Script(llmtest.Call("double", `{"N":1}`), llmtest.Call("double", `{"N":2}`), llmtest.Say("4"))
	team := alone(model, mesh.Limits{}, double)
	assert.Equal(t, []string{"double", "double"}, must(team.Run(t.Context(), "s", "Go")).Tools)

	sent := model.Requests()[2].Messages
	require.Len(t, sent, 5)
	for i, want := range map[int]string{2: "2", 4: "4"} {
		assert.Equal(t, want, sent[i].Parts[0].ToolResult.Content)
		assert.Equal(t, sent[i-1].ToolCalls()[0].ID, sent[i].Parts[0].ToolResult.ID)
	}
	assert.Equal(t, []mesh.Turn{{Message: "Go", Agent: "only", Reply: "4"}}, team.History("s"))
}

func TestRunningOutOfRoundsFailsAndStoresNothing(t *testing.T) {
	model := llmtest.Func(func(llm.Request) llmtest.Reply { return llmtest.Call("double", `{"N":1}`) })
	team := alone(model, mesh.Limits{}, double)
	_, err := team.Run(t.Context(), "s", "Go")
	assert.ErrorIs(t, err, tools.ErrRounds)
	assert.Len(t, model.Requests(), mesh.DefaultRounds)
	assert.Empty(t, team.History("s"))
}

func TestCancellingIsNoFallback(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	model := llmtest.Func(func(llm.Request) llmtest.Reply { cancel(); return llmtest.Reply{Err: ctx.Err()} })
	_, err := must(mesh.New(mesh.Config{Model: model}, shop...)).Run(ctx, "", "Hello")
	assert.ErrorIs(t, err, context.Canceled)
	assert.Len(t, model.Requests(), 1)
}

func TestOnlyTheAnswerIsStreamed(t *testing.T) {
	var tokens []string
	config := mesh.Config{Model: llmtest.Script(llmtest.Say(`{"agent":"general"}`), llmtest.Say("a b")), OnToken: func(text string) { tokens = append(tokens, text) }}
	must(must(mesh.New(config, shop...)).Run(t.Context(), "", "Hello"))
	config.Model = echo // which does not stream
	must(must(mesh.New(config, shop...)).Run(t.Context(), "", "order"))
	assert.Equal(t, []string{"a ", "b", "re order"}, tokens)
}

func TestSessionsExpireFromTheirLastTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := alone(echo, mesh.Limits{})
		for range 3 {
			must(team.Run(t.Context(), "s", "Hello"))
			time.Sleep(29 * time.Minute)
		}
		assert.Len(t, team.History("s"), 3)
		time.Sleep(time.Minute)
		assert.Empty(t, team.History("s"))
	})
}

func TestExpiredSessionsAreFreedWithNoFurtherCall(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		team, before := alone(echo, mesh.Limits{}), heap()
		for range 10_000 {
			must(team.Run(t.Context(), "", "Hello"))
		}
		held := heap() - before
		time.Sleep(time.Hour)
		assert.Less(t, heap()-before, held/10)
		runtime.KeepAlive(team)
	})
}

func TestSessionsAreBounded(t *testing.T) {
	team := alone(echo, mesh.Limits{Turns: 3, Bytes: 101, Count: 2})
	for i := range 5 {
		must(team.Run(t.Context(), "a", fmt.Sprint(i)))
	}
	require.Len(t, team.History("a"), 3)
	assert.Equal(t, "2", team.History("a")[0].Message)

	must(team.Run(t.Context(), "b", strings.Repeat("é", 500)))
	huge := team.History("b")[0]
	assert.InDelta(t, 100, len(huge.Message+huge.Reply), 1)
	assert.True(t, utf8.ValidString(huge.Message+huge.Reply))

	must(team.Run(t.Context(), "a", "again"))
	must(team.Run(t.Context(), "c", "new"))
	assert.Empty(t, team.History("b"), "it was idle the longest")
	assert.NotEmpty(t, team.History("a"))
}

func TestOverlappingRunsLoseAndMixNothing(t *testing.T) {
	team := alone(echo, mesh.Limits{})
	var runs sync.WaitGroup
	for i := range 200 {
		runs.Go(func() { must(team.Run(t.Context(), fmt.Sprint(i%5), fmt.Sprint(i%5, i))) })
	}
	runs.Wait()
	for session := range strings.FieldsSeq("0 1 2 3 4") {
		assert.Len(t, team.History(session), 40)
		for _, turn := range team.History(session) {
			assert.Equal(t, "re "+session+turn.Message[1:], turn.Reply)
		}
	}
}
