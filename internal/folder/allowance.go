package folder

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

var (
	errOutOfTime  = errors.New("out of time")
	errOutOfMoney = errors.New("out of money")
)

// A tab is what work has used, or may use.
type tab struct {
	Time         time.Duration `json:"time"`
	Cost         float64       `json:"cost,omitempty"`
	Calls        int           `json:"calls,omitempty"`
	InputTokens  int           `json:"input_tokens,omitempty"`
	OutputTokens int           `json:"output_tokens,omitempty"`
	// Unpriced means that Cost leaves out a call whose price is unknown.
	Unpriced bool `json:"unpriced,omitempty"`
}

func (t *tab) add(more tab) {
	*t = tab{
		t.Time + more.Time, t.Cost + more.Cost, t.Calls + more.Calls,
		t.InputTokens + more.InputTokens, t.OutputTokens + more.OutputTokens, t.Unpriced || more.Unpriced,
	}
}

// An allowance is a flow whose steps stop at a limit of time and cost. Each step
// records what it used, so recovery counts the same, and the time during which
// a run waits for a person or has no process does not count.
type allowance struct {
	flow.Flow
	limit, used tab
	// spending is that of the step under way.
	spending tab
	// live is set once recovery has passed the last recorded step.
	live bool
}

type allowanceRecord struct {
	Result json.RawMessage `json:"result,omitempty"`
	Used   tab             `json:"used"`
	Late   bool            `json:"late,omitempty"`
}

func (a *allowance) left() tab {
	return tab{Time: a.limit.Time - a.used.Time, Cost: a.limit.Cost - a.used.Cost}
}

// Step implements [flow.Flow].
func (a *allowance) Step(name string, do func(context.Context) (json.RawMessage, error)) (json.RawMessage, error) {
	if a.left().Time <= 0 {
		return nil, errOutOfTime
	}
	record, err := flow.Do(a.Flow, name, func(ctx context.Context) (allowanceRecord, error) {
		a.live, a.spending = true, tab{}
		limited, cancel := context.WithTimeout(ctx, a.left().Time)
		defer cancel()
		began := time.Now()
		result, err := do(limited)
		if a.spending.Time = time.Since(began); err != nil && ctx.Err() == nil && limited.Err() != nil {
			return allowanceRecord{Used: a.spending, Late: true}, nil
		}
		return allowanceRecord{Result: result, Used: a.spending}, err
	})
	if a.used.add(record.Used); record.Late {
		return nil, errOutOfTime
	}
	return record.Result, err
}

// charged returns a model whose calls are put on the tab of the step that makes them.
func (a *allowance) charged(model llm.Model) llm.Model {
	return llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
		response, err := model.Generate(ctx, request)
		usage := llm.Spent(response, err)
		spent := tab{Calls: usage.Calls, InputTokens: usage.InputTokens, OutputTokens: usage.OutputTokens, Unpriced: usage.Calls > 0 && usage.CostUSD == nil}
		if usage.CostUSD != nil {
			spent.Cost = *usage.CostUSD
		}
		a.spending.add(spent)
		return response, err
	})
}
