package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// assertRoundTrips runs a pipe that returns its input, for every kind of input: on
// its template in each form, and then on its own output.
func assertRoundTrips(t *testing.T, user *testkit.User) {
	t.Helper()
	concepts := strings.Fields("Text Number YesNo Date Time JSON Html Anything Note Order Text[] Number[2] Date[] JSON[] Order[]")
	method := `domain = "demo"
[concept]
Note = "A note"
[concept.Order]
description = "An order"
[concept.Order.structure]
size = { choices = ["small", "large"], description = "Size", required = true }
due = { type = "date", description = "Due" }
tags = { type = "list", item_type = "text", description = "Tags" }
total = { type = "concept", concept_ref = "native.Number", description = "Total" }
`
	for i, concept := range concepts {
		method += fmt.Sprintf(`[pipe.same_%d]
type = "PipeSequence"
description = "Return the input"
inputs = { given = %q }
output = %[2]q
steps = [{ from = "given", result = "same" }]
`, i, concept)
	}
	session := user.Write(map[string]string{"same/main.mthds": method}).Connect()
	for i, concept := range concepts {
		t.Run(concept, func(t *testing.T) {
			pipe := fmt.Sprintf(`"method_dir":"same","pipe_ref":"demo.same_%d"`, i)
			run := func(inputs string) string {
				result := session.Call("mthds_run", `{%s,%s,"wait_seconds":120}`, pipe, inputs)
				require.Equal(t, "COMPLETED", result.Get("run_status").Str, "%s\n%s", inputs, result.Text)
				return result.Get("main_stuff").Raw
			}
			explicit := session.Call("mthds_inputs_template", `{%s}`, pipe)
			require.True(t, explicit.Get("is_valid").Bool(), explicit.Text)
			output := run(`"inputs":` + explicit.Get("inputs").Raw)
			user.Write(map[string]string{"in.toml": session.Call("mthds_inputs_template", `{%s,"explicit":false,"format":"toml"}`, pipe).Get("inputs_toml").Str})
			assert.JSONEq(t, output, run(`"inputs_path":"in.toml"`))
			if concept != "Anything" { // an object given for it is data, whatever its shape
				assert.JSONEq(t, output, run(`"inputs":{"given":`+output+`}`))
			}
		})
	}
}

func TestTemplatesAndOutputsAreValidInputs(t *testing.T) { assertRoundTrips(t, newAuthor(t)) }
