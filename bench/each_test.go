//go:build peers

package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func BenchmarkEach(b *testing.B) {
	const items = 1000
	model, rows := testkit.StandInModel(b, 0), "ticket\n"
	for _, ticket := range gjson.GetBytes(tickets(items), "tickets").Array() {
		rows += ticket.Str + "\n"
	}
	server := dial(b, testkit.NewUser(b).UseModel(model.URL).Write(batchMethod()).Write(method{"tickets.csv": rows}).Command())
	took := medians(5,
		timed(func() {
			run := server.call("mthds_run", `{"method_dir":".","pipe_ref":"answer","each":{"ticket":"tickets.csv"},"wait_seconds":120}`)
			require.EqualValues(b, items, run.Get("succeeded").Int(), run)
		}),
		runTrial(b, model, batchMethod(), tickets(items)),
	)
	compare("`each` over 1,000 rows; a PipeBatch of them", took[0], took[1], 1/1.5)
}

func BenchmarkReplay(b *testing.B) {
	model, files := testkit.StandInModel(b, 0), chainMethod(1)
	var cases strings.Builder
	for i := range 100 {
		fmt.Fprintf(&cases, "[[case]]\nname = 'c%d'\ninputs.text0 = 'Order %[1]d is late.'\nflags = []\n", i)
	}
	user := testkit.NewUser(b).UseModel(model.URL).Write(files).Write(method{"tests/cases.toml": cases.String()})
	require.Zero(b, user.Run("test", "--record").ExitCode)
	reference := testkit.Reference(b, testkit.ReferenceOptions{Model: model})
	took := medians(5,
		timed(func() { require.Contains(b, user.Run("test", "--replay").Stdout, "100 of 100 passed") }),
		timed(func() {
			for i := range 10 {
				post(b, reference, "/v1/execute", apiRequest{Files: files, Inputs: json.RawMessage(fmt.Sprintf(`{"text0":"Order %d is late."}`, i))})
			}
		}),
	)
	compare("`test --replay` of 100 cases; the reference server running 10", took[0], took[1], 1)
}
