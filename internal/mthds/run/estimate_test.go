package run_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/internal/testkit/growth"
)

func TestEstimatingManyConditionsCostsInProportion(t *testing.T) {
	growth.Linear(t, 100, func(n int) func() {
		library := method(t,
			pipe("main", "PipeSequence", `text = "Text"`, "Text", "steps = ["+growth.Repeat(n, `{ pipe = "choose", result = "r%[1]d" },`)+"]"),
			pipe("choose", "PipeCondition", `text = "Text"`, "Text", `expression = "text"`, `outcomes = { a = "ask" }`, `default_outcome = "ask"`),
			pipe("ask", "PipeLLM", `text = "Text"`, "Text", `prompt = "Say $text"`))
		return func() {
			plan, err := run.New(library).Plan(t.Context(), replying(), "", []byte(`{"text":"a"}`))
			require.NoError(t, err)
			assert.Equal(t, n, plan.MinCalls)
		}
	})
}
