//go:build peers

package e2e

import (
	"encoding/json"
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
	each := gjson.Parse(user.Run("run", "invoice", "--each", "document=invoice/invoices/{birch,ember,juniper,torn}.pdf", "--format", "jsonl", "--dir", "out", "--json").Stdout)
	require.Equal(t, `[3,["invoice/invoices/torn.pdf"]]`, each.Get("[succeeded,failed.#.item]").Raw, each.Raw)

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

	scores := user.Connect().OK("mthds_test", `{"method_dir":"invoice","cases":["birch","ember","juniper","torn"],"reuse_run_id":%s}`, each.Get("run_id").Raw)
	t.Log(scores.Text)
	assert.Zero(t, scores.Get("usage.calls").Int())
	assert.Positive(t, right["total"])
	for _, field := range []string{"supplier", "issued", "tax", "total"} {
		assert.Equal(t, right[field], scores.Get(`fields.#(field=="`+field+`").passed`).Int(), field)
	}
}
