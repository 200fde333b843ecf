package meter

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestTheSumsThatProcessesShareAreThoseOfTheLedger(t *testing.T) {
	const mostCalls = 60
	shared := store.NewShared(t.TempDir(), "", journal.Migrations()...)
	defer shared.Close()
	db, err := shared.Work(t.Context())
	require.NoError(t, err)
	ledger, price := journal.New(db, "r"), llm.Price{Input: 3, Output: 15}
	route := routeAt(price)
	var processes sync.WaitGroup
	for seed := range uint64(3) {
		m, err := New(Config{Journal: journal.New(db, "r"), Caps: Caps{Calls: mostCalls, CostUSD: 100}, Shared: true})
		require.NoError(t, err)
		random := rand.New(rand.NewPCG(seed, 0))
		model := m.AroundModel(route.Targets[0], llm.ModelFunc(func(context.Context, llm.Request) (*llm.Response, error) {
			if random.IntN(4) == 0 {
				return nil, &llm.Error{Kind: llm.ErrRejected}
			}
			return &llm.Response{Stop: llm.StopEnd, Usage: price.Charge(llm.Usage{Calls: 1, InputTokens: 2, OutputTokens: 1 + random.IntN(900)})}, nil
		}))
		processes.Go(func() {
			for err := error(nil); err == nil || spec.AsProblem(err).Code != spec.RunCapReached; {
				_, err = m.Generate(t.Context(), kind.Site{}, route, model, llm.Request{Messages: []llm.Message{llm.User("a prompt")}})
			}
		})
	}
	processes.Wait()

	entries, err := ledger.Entries()
	require.NoError(t, err)
	var want journal.Spending
	for _, entry := range entries {
		if entry.State != journal.Declined {
			want.Calls, want.Charge = want.Calls+1, want.Charge+entry.Charge
		}
	}
	assert.Greater(t, len(entries), want.Calls, "some were declined")
	assert.Equal(t, mostCalls, want.Calls)
	require.NoError(t, ledger.AddCallWithin(func(spent journal.Spending) *journal.Call {
		assert.Equal(t, want.Calls, spent.Calls)
		assert.InDelta(t, want.Charge, spent.Charge, 1e-9)
		assert.Zero(t, spent.UnderWay)
		return nil
	}))
}
