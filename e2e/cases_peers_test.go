//go:build peers

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// A knownInvoice is read from the cases by another TOML library, and from the outputs, to count without the scorer.
type knownInvoice struct {
	Supplier   string
	Issued     toml.LocalDate
	Tax, Total float64
}

func TestPeerScoresOnARealModelEqualACountMadeApart(t *testing.T) {
	user := testkit.NewUser(t).UseModel(testkit.RealModel(t).URL).Copy("invoice", testkit.Root(t, "examples", "invoice"))
	each := gjson.Parse(user.Run("run", "invoice", "--each", "document=invoice/invoices/{birch,ember,torn}.pdf", "--format", "jsonl", "--dir", "out", "--json").Stdout)
	require.Equal(t, `[2,["invoice/invoices/torn.pdf"]]`, each.Get("[succeeded,failed.#.item]").Raw, each.Raw)

	var file struct {
		Case []struct {
			Name   string
			Expect knownInvoice
		}
	}
	require.NoError(t, toml.Unmarshal([]byte(textAt(t, user, "invoice/tests/cases.toml")), &file))
	known := map[string]knownInvoice{}
	for _, c := range file.Case {
		known["invoice/invoices/"+c.Name+".pdf"] = c.Expect
	}
	right := map[string]int64{}
	for line := range strings.Lines(textAt(t, user, "out/results.jsonl")) {
		var row struct {
			Source string
			Output *knownInvoice
		}
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		if got, want := row.Output, known[row.Source]; got != nil {
			for field, same := range map[string]bool{"supplier": got.Supplier == want.Supplier, "issued": got.Issued == want.Issued, "tax": got.Tax == want.Tax, "total": got.Total == want.Total} {
				if same {
					right[field]++
				}
			}
		}
	}

	scores := user.Connect().OK("mthds_test", `{"method_dir":"invoice","cases":["birch","ember","torn"],"reuse_run_id":%s}`, each.Get("run_id").Raw)
	t.Log(scores.Text)
	assert.Zero(t, scores.Get("usage.calls").Int())
	assert.Positive(t, right["total"])
	for _, field := range []string{"supplier", "issued", "tax", "total"} {
		assert.Equal(t, right[field], scores.Get(`fields.#(field=="`+field+`").passed`).Int(), field)
	}
}

// copyInvoice answers with what an invoice's text says, but for its date, of which it knows only that of acme.pdf.
func copyInvoice(_ context.Context, request testkit.ModelRequest) testkit.ModelReply {
	find := func(pattern string) [][]string {
		return regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(strings.ReplaceAll(request.Prompt(), ",", ""), -1)
	}
	var lines []string
	for _, m := range find(`^(\S.*?)  +(\d+) +([\d.]+) +([\d.]+)$`) {
		lines = append(lines, fmt.Sprintf(`{"description":%q,"quantity":%s,"unit_price":%s,"amount":%s}`, m[1], m[2], m[3], m[4]))
	}
	if strings.HasPrefix(request.Prompt(), "Copy the rows") {
		return testkit.ModelReply{Text: `{"lines":[` + strings.Join(lines, ",") + `]}`}
	}
	return testkit.ModelReply{Text: fmt.Sprintf(`{"supplier":%q,"issued":"2026-01-09","tax":%s,"total":%s}`,
		find(`^<pages>\n(?:Corner Cafe\nInvoice from )?(.*)`)[0][1], find(`^Tax +(\S+)`)[0][1], find(`^Total due +(\S+)`)[0][1])}
}

func TestPeerTheInvoiceExampleHasItsKnownValuesAndFaults(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t).UseModel(testkit.ScriptedModel(t, copyInvoice).URL).Copy("invoice", testkit.Root(t, "examples", "invoice"))
	result := gjson.Parse(user.Run("test", "invoice", "--json").Stdout)
	assert.Equal(t, `[2,13]`, result.Get("[passed,total]").Raw, result.Raw)
	for _, field := range result.Get("fields").Array() {
		if name := field.Get("field").Str; name != "issued" && name != "(flags)" {
			assert.Equal(t, field.Get("total").Int(), field.Get("passed").Int(), name)
		}
	}
	assert.Equal(t, `["grove","juniper"]`, result.Get(`flags.#(check=="lines add up")#.case`).Raw)
	assert.Equal(t, "["+strings.Repeat(`,"issued"`, 11)[1:]+"]", result.Get(`flags.#(check=="grounded")#.path`).Raw)
}
