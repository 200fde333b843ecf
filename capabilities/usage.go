package capabilities

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Spending adds up model calls. A nil cost or count of tokens is unknown, which is not zero.
type Spending struct {
	CostUSD *float64 `json:"cost_usd"`
	// CostPartial marks a cost that leaves out calls of unknown price.
	CostPartial bool `json:"cost_partial,omitempty"`
	Tokens      *int `json:"tokens"`
	// Calls were made by this run; ReusedCalls were answered from an earlier one, for nothing.
	Calls       int `json:"calls"`
	ReusedCalls int `json:"reused_calls,omitempty"`
	// UnansweredCalls are those of Calls that an interruption cut off. CostUSD
	// leaves them out, and UnansweredCostUSD estimates what the provider may charge for them.
	UnansweredCalls   int     `json:"unanswered_calls,omitempty"`
	UnansweredCostUSD float64 `json:"unanswered_cost_usd,omitempty"`
}

// UsageTotal is what a run spent.
type UsageTotal struct {
	// State is records, no_inference or unavailable.
	State string `json:"state"`
	Spending
	AssemblyError *string `json:"assembly_error"`
}

// PipeUsage is what one pipe spent.
type PipeUsage struct {
	PipeCode string `json:"pipe_code"`
	Spending
}

func spendingOf(records []spec.Usage) Spending {
	var s Spending
	unpriced := false
	for _, record := range records {
		if record.Reused {
			s.ReusedCalls++
			continue
		}
		s.Calls++
		if record.Unanswered {
			s.UnansweredCalls++
			s.UnansweredCostUSD += record.EstimatedCost
		}
		if record.Cost == nil {
			unpriced = true
		} else {
			s.CostUSD = new(valueOf(s.CostUSD) + *record.Cost)
		}
		for _, category := range []string{"input", "output"} {
			if tokens, ok := record.Tokens[category]; ok {
				s.Tokens = new(valueOf(s.Tokens) + tokens)
			}
		}
	}
	if s.Calls == 0 {
		s.CostUSD, s.Tokens = new(0.0), new(0)
	}
	s.CostPartial = unpriced && s.CostUSD != nil
	return s
}

func usageTotal(results *spec.Results) *UsageTotal {
	total := &UsageTotal{State: "records", Spending: spendingOf(results.Usage)}
	if results.Usage == nil {
		total = &UsageTotal{State: "unavailable"}
	} else if len(results.Usage) == 0 {
		total.State = "no_inference"
	}
	if strings.TrimSpace(results.UsageError) != "" {
		total.AssemblyError = new(clip.Ellipsis(results.UsageError, 300))
	}
	return total
}

// usageByPipe puts the dearest pipe first, and those of unknown price last.
func usageByPipe(records []spec.Usage) []PipeUsage {
	byPipe := map[string][]spec.Usage{}
	for _, record := range records {
		byPipe[record.PipeCode] = append(byPipe[record.PipeCode], record)
	}
	var pipes []PipeUsage
	for code, records := range byPipe {
		pipes = append(pipes, PipeUsage{code, spendingOf(records)})
	}
	cost := func(p PipeUsage) float64 { return *cmp.Or(p.CostUSD, new(-1.0)) }
	slices.SortFunc(pipes, func(a, b PipeUsage) int {
		return cmp.Or(cmp.Compare(cost(b), cost(a)), b.Calls-a.Calls, strings.Compare(a.PipeCode, b.PipeCode))
	})
	return pipes
}

// clause continues a sentence about the run: " after 3 model calls ($0.0120)".
func (u *UsageTotal) clause() string {
	if u.State != "records" {
		return ""
	}
	text := " after " + plural.Count(u.Calls, "model call")
	switch {
	case u.CostPartial && u.UnansweredCostUSD > 0:
		text += fmt.Sprintf(" (at least $%.4f, and about $%.4f more if the %d that an interruption cut off are charged)", *u.CostUSD, u.UnansweredCostUSD, u.UnansweredCalls)
	case u.CostPartial:
		text += fmt.Sprintf(" (at least $%.4f)", *u.CostUSD)
	case u.CostUSD != nil && u.Calls > 0:
		text += fmt.Sprintf(" ($%.4f)", *u.CostUSD)
	}
	if u.ReusedCalls > 0 {
		text += fmt.Sprintf(", with %d reused", u.ReusedCalls)
	}
	return text
}
