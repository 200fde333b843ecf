//go:build peers

package bench

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// callsAtOnce is the local runner's default window.
const callsAtOnce = 16

// runTrial times mthds_run from the call to the output, as a new user.
func runTrial(b *testing.B, model *testkit.Server, files method, inputs json.RawMessage) trial {
	user := testkit.NewUser(b).UseModel(model.URL).Write(files).Write(method{"inputs.json": string(inputs)})
	server := dial(b, user.Command())
	return timed(func() {
		run := server.call("mthds_run", `{"method_dir":".","inputs_path":"inputs.json","wait_seconds":120,"max_calls":20000}`)
		require.Equal(b, "COMPLETED", run.Get("run_status").String(), run)
	})
}

func BenchmarkRun(b *testing.B) {
	model := testkit.StandInModel(b, 0)
	reference := testkit.Reference(b, testkit.ReferenceOptions{Model: model})
	text := json.RawMessage(`{"text0":"The parcel arrived late."}`)
	for _, run := range []struct {
		what   string
		files  method
		inputs json.RawMessage
		rounds int
		goal   float64
	}{
		{"one step", chainMethod(1), text, 21, 2},
		{"a 20-step chain", chainMethod(20), text, 11, 5},
		{"a 200-item batch", batchMethod(), tickets(200), 5, 5},
	} {
		took := medians(run.rounds,
			runTrial(b, model, run.files, run.inputs),
			timed(func() { post(b, reference, "/v1/execute", apiRequest{Files: run.files, Inputs: run.inputs}) }),
		)
		compare(fmt.Sprintf("`mthds_run`, %s; the reference server", run.what), took[0], took[1], run.goal)
	}
}

func BenchmarkBatch(b *testing.B) {
	const delay, items = 100 * time.Millisecond, 200
	ideal := (items + callsAtOnce - 1) / callsAtOnce * delay
	took := median(5, runTrial(b, testkit.StandInModel(b, delay), batchMethod(), tickets(items)))
	compare("200 items with 100 ms replies; the ideal", took, ideal, 1/1.15)

	instant := testkit.StandInModel(b, 0)
	for _, size := range []struct{ items, rounds int }{{200, 5}, {2000, 3}, {10_000, 1}} {
		took := median(size.rounds, runTrial(b, instant, batchMethod(), tickets(size.items)))
		report(fmt.Sprintf("Time per item in a batch of %d", size.items), took/time.Duration(size.items))
	}
}
