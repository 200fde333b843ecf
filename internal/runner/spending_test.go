package runner

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestCallCapStopsARunThatReuseContinues(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	req := request(30, "a{}", "b{}")
	req.MaxCalls = 40
	req.ReuseRunID = w.start(req)
	assert.Contains(t, w.failure(req.ReuseRunID, spec.RunCapReached).NextStep.Detail, req.ReuseRunID)
	assert.Equal(t, 40, w.calls())

	req.MaxCalls = 20
	assert.Equal(t, numbers(30, "ba%d"), w.output(w.start(req)))
	assert.Equal(t, 60, w.calls())
}

func TestCallCapHoldsAcrossAKill(t *testing.T) {
	g := newGate(10)
	w := newWorld(t, g.reply)
	req := request(30, "a{}", "b{}")
	req.MaxCalls = 40
	id := w.start(req)
	w.awaitCalls(10 + window)
	w.kill()
	g.open()
	w.failure(id, spec.RunCapReached)
	assert.Equal(t, 40, w.calls())
}

func TestRetriedCallCountsOnce(t *testing.T) {
	var attempts atomic.Int32
	w := newWorld(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if attempts.Add(1) == 1 {
			return testkit.ModelReply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After-Ms": {"1"}}}
		}
		return testkit.Echo(ctx, request)
	})
	req := request(1, "{}")
	req.MaxCalls = 1
	assert.Equal(t, []string{"0"}, w.output(w.start(req)))
}

// priced sets the model's price so that each scripted call, of 10 tokens in and 5 out, costs $0.15.
func (w *world) priced() *world {
	testkit.WriteFiles(w.t, w.home, map[string]string{"models.toml": "[prices.test-model]\ninput = 10000\noutput = 10000\n"})
	return w
}

func TestCostCapStopsARunBeforeItIsPassed(t *testing.T) {
	w := newWorld(t, testkit.Echo).priced()
	req := request(50, "{}")
	req.MaxCostUSD = 1
	problem := w.failure(w.start(req), spec.RunCapReached)
	assert.Contains(t, problem.NextStep.Detail, "max_cost_usd")
	assert.Equal(t, 6, w.calls())
	limit := w.model.Requests()[5].Get("[max_tokens,max_completion_tokens].0").Int()
	assert.InDelta(t, 11, limit, 1, "the last reply may be only as long as what is left pays for")

	w.failure(w.start(request(50, "{}")), spec.RunCapReached)
	assert.Equal(t, 6+33, w.calls(), "the default cap is $5")
}

func TestCostCapHoldsAcrossAKill(t *testing.T) {
	g := newGate(3)
	w := newWorld(t, g.reply).priced()
	req := request(50, "{}")
	req.MaxCostUSD = 1
	id := w.start(req)
	w.awaitCalls(4)
	w.kill()
	g.open()
	w.failure(id, spec.RunCapReached)
	assert.LessOrEqual(t, w.calls(), 6)
}

func TestEditedLastPromptMakesOneCall(t *testing.T) {
	w := newWorld(t, testkit.Echo).priced()
	lines := numbers(20, "%d.{}")
	first := w.start(request(1, lines...))
	w.output(first)

	lines[19] = "edited {}"
	req := request(1, lines...)
	req.ReuseRunID = first
	second := w.start(req)
	assert.Contains(t, w.output(second)[0], "edited 18.17.")
	assert.Equal(t, 21, w.calls())
	results, err := w.Results(t.Context(), second, spec.ArtifactUsage)
	require.NoError(t, err)
	require.Len(t, results.Usage, 20)
	for _, usage := range results.Usage[:19] {
		assert.True(t, usage.Reused)
		assert.Zero(t, *usage.Cost)
	}
	assert.InDelta(t, 0.15, *results.Usage[19].Cost, 1e-9)

	req.ReuseRunID = second
	w.output(w.start(req))
	assert.Equal(t, 21, w.calls(), "a reused reply can be reused again")
	req.Model = "another-model"
	w.output(w.start(req))
	assert.Equal(t, 41, w.calls(), "another model is another request")
}

// counting answers each request differently.
func counting() replier {
	var count atomic.Int32
	return func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Text: fmt.Sprint("reply ", count.Add(1))}
	}
}

func TestIdenticalRequestsKeepTheirOwnReplies(t *testing.T) {
	w := newWorld(t, counting())
	first := w.start(request(30, "a poem"))
	poems := w.output(first)

	moved := request(30, "write", "a poem")
	moved.ReuseRunID = first
	assert.Equal(t, poems, w.output(w.start(moved)))
	assert.Equal(t, 30, w.calls())

	more := request(35, "a poem")
	more.ReuseRunID = first
	all := w.output(w.start(more))
	assert.Subset(t, all, poems)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(all))), 35)
	assert.Equal(t, 35, w.calls())
}

func TestReuseFollowsItemsThatMoved(t *testing.T) {
	w := newWorld(t, counting())
	first := w.start(requestOn([]string{"b", "c"}, "{}"))
	before := w.output(first)
	req := requestOn([]string{"a", "b", "c"}, "{}")
	req.ReuseRunID = first
	assert.Equal(t, append([]string{"reply 3"}, before...), w.output(w.start(req)))
}

func TestReplyThatFailedItsStepIsAskedForAgain(t *testing.T) {
	var count atomic.Int32
	w := newWorld(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if count.Add(1) == 2 {
			return testkit.ModelReply{Text: "cut o", FinishReason: "length"}
		}
		return testkit.Echo(ctx, request)
	})
	req := request(1, "a{}", "b{}")
	req.ReuseRunID = w.start(req)
	w.failure(req.ReuseRunID, spec.ModelOutputTruncated)
	assert.Equal(t, []string{"ba0"}, w.output(w.start(req)))
	assert.Equal(t, 3, w.calls())
}

func TestFailedRunPassesOnWhatItDidNotReach(t *testing.T) {
	w := newWorld(t, counting())
	req := request(1, "a{}", "b{}")
	first := w.start(req)
	want := w.output(first)

	broken := request(1, "a{}", "code", "b{}")
	broken.ReuseRunID = first
	req.ReuseRunID = w.start(broken)
	w.failure(req.ReuseRunID, spec.SecurityCodeUntrusted)
	assert.Equal(t, want, w.output(w.start(req)))
	assert.Equal(t, 2, w.calls())
}
