package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const policyMethod = `domain = "demo"
main_pipe = "main"

[pipe.main]
type = "PipeBatch"
description = "Answer every ticket"
inputs = { tickets = "Text[]", policy = "Text" }
output = "Text[]"
branch_pipe_code = "answer"
input_list_name = "tickets"
input_item_name = "ticket"

[pipe.answer]
type = "PipeLLM"
description = "Answer one ticket"
inputs = { ticket = "Text", policy = "Text" }
output = "Text"
prompt = "{{ ticket.text }}: {{ policy.text[-2000:] }}"
`

func TestEveryStepOfALargeBatchCanBeRead(t *testing.T) {
	t.Parallel()
	const items = 40
	tickets, policy := make([]string, items), strings.Repeat("Wait. ", 20_000)
	for i := range tickets {
		tickets[i] = fmt.Sprintf(`"T%d"`, i)
	}
	prompt := func(i int) string { return fmt.Sprintf("T%d: %s", i, policy[len(policy)-2000:]) }
	session := testkit.NewUser(t).UseModel(testkit.ScriptedModel(t, testkit.Echo).URL).Write(map[string]string{"main.mthds": policyMethod}).Connect()
	id := session.OK("mthds_run", `{"method_dir":".","inputs":{"tickets":[%s],"policy":%q},"wait_seconds":120}`, strings.Join(tickets, ","), policy).Get("run_id").Str
	read := func(path string) testkit.ToolResult {
		return session.OK("mthds_run_results", `{"run_id":%q,"step":"answer","path":%q}`, id, path)
	}

	seen := 0
	for path := "$"; path != ""; {
		page := read(path)
		for _, step := range page.Get("steps").Array() {
			if step.IsObject() {
				require.Equal(t, prompt(seen), step.Get("calls.0.prompt").Str)
				seen++
			}
		}
		path = page.Get("cuts.0.path").Str
	}
	assert.Equal(t, items, seen)
	for _, path := range []string{"[39]", "[-1]", "39", "[30:][9]"} {
		assert.Equal(t, prompt(39), read(path).Get("steps.calls.0.prompt").Str, path)
	}
	assert.Equal(t, "T39", read("[*].calls[0].prompt[:3]").Get("steps.39").Str)
	assert.Empty(t, session.OK("mthds_list_files", `{}`).Get("files").Array())
}
