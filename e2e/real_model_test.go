//go:build peers

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const bookingMethod = `domain = "demo"
main_pipe = "read"

[concept.Booking]
description = "A hotel booking"

[concept.Booking.structure]
city = { type = "text", description = "The city", required = true }
nights = { type = "integer", description = "The number of nights", required = true }

[pipe.read]
type = "PipeLLM"
description = "Read a booking"
inputs = { message = "Text" }
output = "Booking"
model = { model = "@default-small", temperature = 0 }
prompt = "Read the booking in this message: $message"
`

func TestPeerARealModelExtractsFromOneTextAndFromABatch(t *testing.T) {
	session := testkit.NewUser(t).UseModel(testkit.RealModel(t).URL).
		Write(map[string]string{"booking/main.mthds": bookingMethod}).Copy("triage", testkit.Root(t, "examples", "triage")).Connect()

	booking := session.OK("mthds_run", `{"method_dir":"booking","inputs":{"message":"Please book me a room in Lisbon for 4 nights."},"wait_seconds":240}`)
	assert.JSONEq(t, `{"city":"Lisbon","nights":4}`, booking.Get("main_stuff").Raw, booking.Text)

	sorted := session.OK("mthds_run", `{"method_dir":"triage","inputs_path":"triage/inputs.toml","wait_seconds":240}`)
	require.Equal(t, "COMPLETED", sorted.Get("run_status").Str, sorted.Text)
	assert.JSONEq(t, `["billing","delivery","login"]`, sorted.Get("main_stuff.items.#.topic").Raw, sorted.Text)
	assert.JSONEq(t, `[4411,2087,9350]`, sorted.Get("main_stuff.items.#.order").Raw, sorted.Text)
	assert.JSONEq(t, `["kettle","bicycle","lamp"]`, strings.ToLower(sorted.Get("main_stuff.items.#.product").Raw), sorted.Text)
}
