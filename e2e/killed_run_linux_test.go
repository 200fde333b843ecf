package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const echoAllMethod = `domain = "demo"
main_pipe = "all"

[pipe.all]
type = "PipeBatch"
description = "Ask about each"
inputs = { items = "Text[]" }
output = "Text[]"
branch_pipe_code = "one"
input_list_name = "items"
input_item_name = "item"

[pipe.one]
type = "PipeLLM"
description = "Ask about one"
inputs = { item = "Text" }
output = "Text"
prompt = "$item"
`

// childrenOf returns the processes that a server has started.
func childrenOf(t *testing.T, session *testkit.Session) (pids []int) {
	t.Helper()
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", session.Cmd.Process.Pid))
	require.NoError(t, err)
	for _, list := range lists {
		data, _ := os.ReadFile(list) // a thread may have ended
		for field := range strings.FieldsSeq(string(data)) {
			pid, err := strconv.Atoi(field)
			require.NoError(t, err)
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestTheNextStatusCallResumesAKilledBatch(t *testing.T) {
	t.Parallel()
	const items, before, window = 200, 100, 16
	var arrived atomic.Int64
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if n := arrived.Add(1); n > before && n <= before+window {
			<-ctx.Done()
		}
		return testkit.Echo(ctx, request)
	})
	texts := make([]string, items)
	for i := range texts {
		texts[i] = fmt.Sprint("item ", i)
	}
	list, err := json.Marshal(texts)
	require.NoError(t, err)
	user := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"main.mthds": echoAllMethod})

	first := user.Connect()
	id := first.OK("mthds_run", `{"method_dir":".","inputs":{"items":%s}}`, list).Get("run_id").Str
	require.Eventually(t, func() bool { return arrived.Load() == before+window }, patience, 5*time.Millisecond)
	workers := childrenOf(t, first)
	require.NotEmpty(t, workers)
	for _, pid := range append(workers, first.Cmd.Process.Pid) {
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	}

	resumed := user.Connect().OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id)
	assert.JSONEq(t, string(list), resumed.Get("main_stuff.items.#.text").Raw, resumed.Text)
	assert.Len(t, model.Requests(), items+window, "only the calls in flight are repeated")
	assert.EqualValues(t, window, resumed.Get("usage.unanswered_calls").Int())
}

func TestAKilledBatchKeepsWhatItsItemsShare(t *testing.T) {
	t.Parallel()
	const items, window = 100, 16
	var arrived atomic.Int64
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if arrived.Add(1) <= window {
			<-ctx.Done()
		}
		return testkit.Echo(ctx, request)
	})
	user, policy := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"main.mthds": policyMethod}), strings.Repeat("Wait. ", 20_000)+"Refund."

	first := user.Connect()
	id := first.OK("mthds_run", `{"method_dir":".","inputs":{"tickets":[%s"T"],"policy":%q}}`, strings.Repeat(`"T",`, items-1), policy).Get("run_id").Str
	require.Eventually(t, func() bool { return arrived.Load() == window }, patience, 5*time.Millisecond)
	for _, pid := range append(childrenOf(t, first), first.Cmd.Process.Pid) {
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	}

	second := user.Connect()
	require.Equal(t, "COMPLETED", second.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id).Get("run_status").Str)
	endings := second.OK("mthds_run_results", `{"run_id":%q,"path":"items[*].text[1996:]"}`, id).Get("main_stuff")
	assert.JSONEq(t, "["+strings.Repeat(`"Refund.",`, items-1)+`"Refund."]`, endings.Raw)
}
