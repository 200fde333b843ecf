package each

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/spec"
)

// itemsOnServer is how many items a server has at a time.
const itemsOnServer = 8

// An itemGate lets items go to a server, in order, while the run's caps allow.
// A server tells what a run spent only once it has completed, so the most that
// an item has spent is set aside for each that is open, and counted for each that failed.
type itemGate struct {
	runID string
	caps  meter.Caps
	// free is set if items spend nothing.
	free bool

	mu      sync.Mutex
	changed *sync.Cond
	waiting map[int]bool
	// open tells, of each item on the server, whether it waits for a person.
	open  map[int]bool
	ended map[int]bool
	// measured means that an item has completed. untold counts those that ran and failed.
	measured       bool
	untold         int
	spent, dearest meter.Caps
}

func newItemGate(runID string, caps meter.Caps, free bool) *itemGate {
	g := &itemGate{runID: runID, caps: caps, free: free, waiting: map[int]bool{}, open: map[int]bool{}, ended: map[int]bool{}}
	g.changed = sync.NewCond(&g.mu)
	return g
}

// enter waits for an item's turn. It returns the reason if the item must not be sent.
func (g *itemGate) enter(ctx context.Context, item int) (refusal *spec.Problem, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, sent := g.open[item]; sent || g.ended[item] {
		return nil, nil
	}
	defer context.AfterFunc(ctx, func() { g.update(func() {}) })()
	defer g.changed.Broadcast()
	g.waiting[item] = true
	defer delete(g.waiting, item)
	for ; ctx.Err() == nil; g.changed.Wait() {
		if !g.hasPlace() || item != slices.Min(slices.Collect(maps.Keys(g.waiting))) {
			continue
		}
		if refusal = g.overCap(); refusal == nil || len(g.open) == 0 {
			if refusal == nil {
				g.open[item] = false
			}
			return refusal, nil
		}
	}
	return nil, ctx.Err()
}

// hasPlace sends one item ahead to learn what an item spends, and one more for each that fails or asks instead.
func (g *itemGate) hasPlace() bool {
	working := 0
	for _, asks := range g.open {
		if !asks {
			working++
		}
	}
	return len(g.open) < itemsOnServer && (g.free || g.measured || working <= g.untold)
}

func (g *itemGate) overCap() *spec.Problem {
	unknown := g.untold + len(g.open) + 1
	option, limit := "max_calls", float64(g.caps.Calls)
	if g.spent.CostUSD+float64(unknown)*g.dearest.CostUSD > g.caps.CostUSD+1e-9 {
		option, limit = "max_cost_usd", g.caps.CostUSD
	} else if g.spent.Calls+unknown*g.dearest.Calls <= g.caps.Calls {
		return nil
	}
	return spec.Problemf(spec.RunCapReached, "Another item could pass the run's %s of %v, so no more were started. Its work so far is kept.", option, limit).
		With(option, limit).Next("To go on, run it again with reuse_run_id %q and a higher %s.", g.runID, option)
}

func (g *itemGate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.changed.Broadcast()
}

// note takes in where an item stands. An item counts once, however often its end is noted.
func (g *itemGate) note(item int, state *serverItem) {
	g.update(func() {
		if g.ended[item] {
			return
		}
		if g.open[item] = state.Question != nil; state.Result == nil {
			return
		}
		delete(g.open, item)
		g.ended[item] = true
		switch {
		case state.Reused:
		case state.Result.Problem == nil:
			g.spent.Calls += len(state.Usage)
			g.spent.CostUSD += g.measure(state.Usage)
		case state.RunID != "":
			g.untold++
		}
	})
}

// measure learns what an item spends from the calls of one that completed, in this run or an earlier one.
func (g *itemGate) measure(calls []spec.Usage) (cost float64) {
	for _, call := range calls {
		cost += *cmp.Or(call.Cost, new(0.0))
	}
	g.measured = true
	g.dearest = meter.Caps{Calls: max(g.dearest.Calls, len(calls)), CostUSD: max(g.dearest.CostUSD, cost)}
	return cost
}
