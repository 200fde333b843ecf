package meter

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The lengths of reply, in tokens, that the budget reckons with.
const (
	// usualReplyTokens is the least that a reply is allowed while others are under way.
	usualReplyTokens = 4096
	// usualLimit is the most that it is allowed at first, and a limit that nearly every model takes.
	usualLimit = 16384
	// mostReplyTokens is the longest reply that any model gives.
	mostReplyTokens = 128_000
)

// Caps bound what a run may spend. Reused replies count towards neither.
type Caps struct {
	Calls   int     `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
	// DefaultCost says that nobody chose CostUSD. The most that a long input can cost is many times
	// what it does, so a call that would be refused for it goes alone, if its usual cost fits.
	DefaultCost bool `json:"default_cost,omitempty"`
}

// A budget admits calls while the caps allow. A call's cost is known only once
// it has ended, so until then the most that it can cost is set aside. Where that
// would crowd out other calls, its reply is limited to what is set aside.
type budget struct {
	runID string
	caps  Caps

	mu       sync.Mutex
	calls    int
	spent    float64
	setAside float64
	underWay int
	// inLedger counts the calls under way in all the processes that share the run.
	inLedger int
	// settled is closed and replaced whenever a call ends.
	settled chan struct{}
	habits  map[string]habits
}

// habits are what a model's calls in this run have shown. Lengths are in tokens.
type habits struct {
	shortestReply, longestReply int
	// overhead is the most by which an input was larger than was allowed for it, and aboveUsual than is usual.
	overhead, aboveUsual int
	// dearest is the highest cost, in dollars. It stands in for a price where a server tells its own charges.
	dearest float64
	// ceiling is a limit that the model refused as above its own.
	ceiling int
}

// A grant admits one call.
type grant struct {
	model       string
	inputTokens int
	usualTokens int
	estimate    float64
	// lowered, if positive, is the limit that the reply must be given to stay within the cap.
	lowered int
	// last means that the reply has been allowed all that is left.
	last bool
}

// admit waits while calls under way might yet leave room, and fails when there is none.
func (b *budget) admit(ctx context.Context, target deck.Target, n need) (grant, error) {
	for {
		b.mu.Lock()
		granted, wait, err := b.tryAdmit(target, n)
		settled := b.settled
		b.mu.Unlock()
		if !wait {
			return granted, err
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return grant{}, ctx.Err()
		}
	}
}

func (b *budget) tryAdmit(target deck.Target, n need) (g grant, wait bool, err error) {
	if b.calls >= b.caps.Calls {
		return g, false, b.reached("max_calls", b.caps.Calls, "%d model calls")
	}
	seen := b.habits[target.String()]
	left := b.caps.CostUSD - b.spent - b.setAside + 1e-9 // sums of prices are not exact
	g = b.quote(target, n, n.inputTokens(target)+seen.overhead, left)
	if b.caps.DefaultCost && b.open() == 0 && (g.last || g.estimate > left) {
		g = b.quote(target, n, n.usualTokens(target)+seen.aboveUsual, left)
	}
	if g.estimate > left {
		if b.open() > 0 {
			return g, true, nil
		}
		problem := b.costReached()
		problem.Detail += fmt.Sprintf(" It had spent $%.4g, and its next call could cost $%.4g.", b.spent, g.estimate)
		return g, false, problem
	}
	b.calls++
	b.underWay++
	b.setAside += g.estimate
	return g, false, nil
}

// quote returns the grant for a call with an input of so many tokens. Its estimate may be more than is left.
func (b *budget) quote(target deck.Target, n need, inputTokens int, left float64) grant {
	g := grant{model: target.String(), inputTokens: n.inputTokens(target), usualTokens: n.usualTokens(target)}
	seen := b.habits[g.model]
	if g.estimate = seen.dearest; target.Price == nil {
		return g
	}
	asking, perToken := highestPrices(target.Price, inputTokens)
	tokens := max(cmp.Or(n.maxTokens, usualReplyTokens), seen.longestReply)
	if n.lowerable && perToken > 0 {
		affordable := int(max(0, min((left-asking)/perToken, math.MaxInt32)))
		whole := cmp.Or(n.maxTokens, seen.ceiling, mostReplyTokens)
		if tokens = b.allowance(n, seen, whole, affordable); tokens > affordable && b.open() == 0 {
			tokens, g.last = max(affordable, 1, min(tokens, seen.shortestReply)), true
		}
		if tokens < whole {
			g.lowered = tokens
		}
	}
	g.estimate = asking + float64(tokens)*perToken
	return g
}

// highestPrices returns the most that a call with such an input costs before it replies, and then for each token.
func highestPrices(price *llm.Price, inputTokens int) (asking, perToken float64) {
	inputTokens = max(1, inputTokens) // a count of none has no cost
	cost := func(outputTokens int) float64 {
		return *price.Charge(llm.Usage{Calls: 1, InputTokens: inputTokens, CacheWriteTokens: inputTokens, OutputTokens: outputTokens}).CostUSD
	}
	const many = 1 << 20
	return cost(0), (cost(many) - cost(0)) / many
}

// allowance is the length of reply to set aside for: the whole of what the request
// allows where there is room, and else a share that leaves some for a window of calls.
func (b *budget) allowance(n need, seen habits, whole, affordable int) int {
	share := affordable / max(1, llm.DefaultWindow-b.open())
	alone := b.open() == 0 && (seen.longestReply == 0 || whole <= affordable/2)
	if n.maxTokens > 0 || alone || whole <= share {
		return whole
	}
	return min(whole, max(usualReplyTokens, 2*seen.longestReply, min(share, usualLimit)))
}

// noteCeiling records that a model refused a grant's limit, so its own is lower.
func (b *budget) noteCeiling(g grant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen := b.habits[g.model]
	seen.ceiling = min(cmp.Or(seen.ceiling, g.lowered), g.lowered)
	b.habits[g.model] = seen
}

// settle ends a granted call, and returns what it counts for towards the cap.
func (b *budget) settle(g grant, used llm.Usage) (charge float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case used.Calls == 0:
		b.calls--
	case used.CostUSD != nil:
		charge = *used.CostUSD
	default:
		charge = g.estimate
	}
	seen := b.habits[g.model]
	seen.overhead, seen.dearest = max(seen.overhead, used.InputTokens-g.inputTokens), max(seen.dearest, charge)
	seen.aboveUsual = max(seen.aboveUsual, used.InputTokens-g.usualTokens)
	if used.OutputTokens > 0 {
		seen.shortestReply = min(cmp.Or(seen.shortestReply, used.OutputTokens), used.OutputTokens)
		seen.longestReply = max(seen.longestReply, used.OutputTokens)
	}
	b.habits[g.model] = seen
	b.spent += charge
	b.setAside -= g.estimate
	b.underWay--
	close(b.settled)
	b.settled = make(chan struct{})
	return charge
}

func (b *budget) costReached() *spec.Problem {
	return b.reached("max_cost_usd", b.caps.CostUSD, "$%v")
}

func (b *budget) reached(option string, limit any, format string) *spec.Problem {
	return spec.Problemf(spec.RunCapReached, "The run stopped before passing its cap of "+format+". Its work so far is kept.", limit).
		With(option, limit).
		Next("To go on, run it again with reuse_run_id %q and a higher %s.", b.runID, option)
}

// open counts the calls that may yet leave room.
func (b *budget) open() int { return max(b.underWay, b.inLedger) }
