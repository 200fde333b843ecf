package score

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit/growth"
	"github.com/pipelain/pipelain-mcp/spec"
)

// shifted returns a case that expects n lines, and an output that has the first of them last.
func shifted(n int) (cases, output string) {
	cases = oneCase + "expect.lines = [" + growth.Repeat(n, "{ sku = 's%[1]d', amount = %[1]d },") + "]\n"
	return cases, `{"lines":[` + growth.Repeat(n-1, `{"amount":%[2]d.0,"sku":"s%[2]d"},`) + `{"amount":0,"sku":"s0"}]}`
}

func TestPairingALongListCostsInProportion(t *testing.T) {
	growth.Linear(t, 100, func(n int) func() {
		cases, output := shifted(n)
		return func() {
			assert.Len(t, scored(t, cases+"compare.unordered = true", strings.Replace(output, `"s7"`, `"wrong"`, 1)).Failures, 1)
		}
	})
}

func TestAListTooUnlikeToPairFailsAndNamesTheLimit(t *testing.T) {
	cases, output := shifted(3000)
	assert.Equal(t, 1, scored(t, cases+"compare.unordered = true", output).Passed)
	report := scored(t, cases+"compare.unordered = true", strings.ReplaceAll(output, `"s`, `"other`))
	assert.Zero(t, report.Passed)
	assert.Contains(t, string(report.Failures[0].Got), "the limit is 4000000 pairs")
}

func TestBlamingManyFailuresCostsInProportion(t *testing.T) {
	growth.Linear(t, 100, func(n int) func() {
		cases, output := shifted(n)
		report := scored(t, cases, output)
		return func() {
			report.Blame([]spec.Step{{Invocation: spec.Invocation{Path: "d.read/item_1"}, Output: json.RawMessage(output)}})
			assert.Equal(t, "d.read/item_1", report.Failures[2*n-1].Step)
		}
	})
}
