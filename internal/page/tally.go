package page

import (
	"fmt"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A tally adds up what model calls consumed.
type tally struct {
	calls, tokens, priced int
	cost                  float64
}

func tallyOf(steps []spec.Step) *tally {
	t := &tally{}
	for _, step := range steps {
		t.add(step.Calls)
	}
	return t
}

func (t *tally) add(calls []spec.Call) {
	for _, call := range calls {
		t.calls++
		t.tokens += call.Usage.Tokens["input"] + call.Usage.Tokens["output"]
		if call.Usage.Cost != nil {
			t.priced, t.cost = t.priced+1, t.cost+*call.Usage.Cost
		}
	}
}

// describe gives the time from the first step's start to the last one's end, and what was spent.
func (t *tally) describe(steps []spec.Step) string {
	var from, to time.Time
	for _, step := range steps {
		start, end, started := spanOf(step)
		if started && (from.IsZero() || start.Before(from)) {
			from = start
		}
		if end.After(to) {
			to = end
		}
	}
	return t.over(to.Sub(from))
}

// between is describe for a whole run.
func (t *tally) between(from, to string) string {
	if to == "" {
		return t.over(0)
	}
	return t.over(parseTime(to).Sub(parseTime(from)))
}

func (t *tally) over(took time.Duration) string {
	parts := []string{showDuration(took)}
	if t.calls > 1 {
		parts = append(parts, plural.Count(t.calls, "call"))
	}
	if t.calls > 0 {
		parts = append(parts, plural.Count(t.tokens, "token"))
	}
	// A call with no known price makes the sum a lower bound; with no price at all, none is shown.
	switch cost := fmt.Sprintf("$%.4f", t.cost); {
	case t.priced > 0 && t.priced < t.calls:
		parts = append(parts, "≥ "+cost)
	case t.priced > 0:
		parts = append(parts, cost)
	}
	return strings.Join(parts, " · ")
}

// spanOf returns when a step began and ended. One that has not ended has no length.
func spanOf(step spec.Step) (start, end time.Time, started bool) {
	if step.StartedAt == nil {
		return start, end, false
	}
	start = parseTime(*step.StartedAt)
	if step.EndedAt == nil {
		return start, start, true
	}
	return start, parseTime(*step.EndedAt), true
}

func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339Nano, text) // an unreadable time only shows as no length
	return parsed
}

func showDuration(took time.Duration) string {
	switch {
	case took < time.Second:
		return fmt.Sprintf("%d ms", max(took.Milliseconds(), 0))
	case took < time.Minute:
		return fmt.Sprintf("%.1f s", took.Seconds())
	}
	return took.Round(time.Second).String()
}
