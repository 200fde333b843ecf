package run_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

func TestWhatItemsShareIsStoredOnce(t *testing.T) {
	const items = 50
	library := method(t,
		pipe("main", "PipeBatch", `tickets = "Text[]", policy = "Text"`, "Text[]",
			`branch_pipe_code = "answer"`, `input_list_name = "tickets"`, `input_item_name = "ticket"`),
		pipe("answer", "PipeLLM", `ticket = "Text", policy = "Text"`, "Text", `prompt = "{{ ticket.text }}: {{ policy.text[-7:] }}"`))
	inputs := func(policy string) string {
		return fmt.Sprintf(`{"tickets":[%s"last"],"policy":%q}`, strings.Repeat(`"late",`, items-1), policy)
	}

	h := &host{}
	result := h.run(t, library, inputs(strings.Repeat("Wait. ", 20_000)+"Refund."))
	assert.Equal(t, "last: Refund.", gjson.GetBytes(result.MainStuff, "items.49.text").Str)
	assert.Len(t, h.files, 1)
	require.Len(t, h.tasks, 1+items)
	for _, task := range h.tasks[1:] {
		assert.Less(t, len(task), 1000)
	}

	t.Run("an item runs in another process", func(t *testing.T) {
		other := run.New(library)
		outcome, err := flow.Memory{}.Run(t.Context(), func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
			return other.Run(f, h, task)
		}, h.tasks[1])
		require.NoError(t, err)
		assert.False(t, outcome.Failed)
		assert.Contains(t, string(outcome.Value), ": Refund.")
	})

	t.Run("a small input needs no file", func(t *testing.T) {
		h := &host{}
		h.run(t, library, inputs("Refund."))
		assert.Empty(t, h.files)
	})
}
