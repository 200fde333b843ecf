package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/testkit/growth"
	"github.com/pipelain/pipelain-mcp/spec"
)

// chain returns a method of one sequence, whose pipes each read the result before theirs.
func chain(pipes int) spec.Method {
	var steps, rest strings.Builder
	for i := 1; i < pipes; i++ {
		fmt.Fprintf(&steps, "  { pipe = \"step_%d\", result = \"note_%[1]d\" },\n", i)
		fmt.Fprintf(&rest, `
[pipe.step_%d]
type = "PipeLLM"
description = "Improve the note"
inputs = { note_%d = "Note" }
output = "Note"
model = "$writing-factual"
prompt = """
Improve the note titled $note_%[2]d.title, keeping its facts:

@note_%[2]d
"""
`, i, i-1)
	}
	bundle := `domain = "chain"
main_pipe = "main"
[concept.Note]
description = "A note"
structure = { title = "Its title", body = "Its text" }
[pipe.main]
type = "PipeSequence"
description = "Improve a note many times"
inputs = { note_0 = "Note" }
output = "Note"
steps = [
` + steps.String() + "]\n" + rest.String()
	return spec.Method{Tree: spec.NewTree(spec.NewFile("chain.mthds", []byte(bundle)))}
}

func TestWorkGrowsLinearly(t *testing.T) {
	allocations := func(pipes int) float64 {
		method := chain(pipes)
		return testing.AllocsPerRun(1, func() { require.Empty(t, printed(check.Load(method, check.Options{}))) })
	}
	assert.Less(t, allocations(2000), 11*allocations(200))
}

func TestTangledMethodsAreCheckedQuickly(t *testing.T) {
	// Each pipe calls the one before twice, and each concept holds the one before twice: 2^500 paths.
	var bundle strings.Builder
	bundle.WriteString("domain = \"d\"\nconcept.C0 = \"x\"\npipe.p0 = { type = \"PipeLLM\", description = \"x\", output = \"Text\" }\n")
	for i := 1; i <= 500; i++ {
		fmt.Fprintf(&bundle, `pipe.p%d = { type = "PipeSequence", description = "x", output = "Text", steps = [{ pipe = "p%d", result = "r%[1]d" }, { pipe = "p%[2]d" }] }
concept.C%[1]d.description = "x"
concept.C%[1]d.structure.a = { type = "concept", concept_ref = "C%[2]d", description = "x" }
concept.C%[1]d.structure.b = { type = "concept", concept_ref = "C%[2]d", description = "x" }
`, i, i-1)
	}
	bundle.WriteString(`pipe.show = { type = "PipeLLM", description = "x", inputs = { c = "C500" }, output = "Text", prompt = "$c {{ c | with_images }}" }` + "\n")
	bundle.WriteString(`pipe.print = { type = "PipeLLM", description = "x", inputs = { c = "C500" }, output = "Text", prompt = "$c" }`)
	result := check.Load(spec.Method{Tree: spec.NewTree(spec.NewFile("a.mthds", []byte(bundle.String())))}, check.Options{})
	require.NotEmpty(t, result.Errors)
	assert.Equal(t, spec.PipeStackOverflow, result.Errors[0].Code)
	assert.Equal(t, "p20", result.Errors[0].Location.Pipe)
}

func BenchmarkLoad(b *testing.B) {
	for _, pipes := range []int{3, 20, 200, 2000} {
		b.Run(fmt.Sprint(pipes), func(b *testing.B) {
			method := chain(pipes)
			b.ReportAllocs()
			for b.Loop() {
				check.Load(method, check.Options{})
			}
		})
	}
}

func TestManyFindingsCostInProportion(t *testing.T) {
	const llm = `{ type = "PipeLLM", description = "x", `
	for name, bundle := range map[string]func(n int) string{
		"unknown fields": func(n int) string {
			return "concept.Wide.description = 'x'\n" + growth.Repeat(n, "concept.Wide.structure.field_%[1]d = 'x'\n") +
				"pipe.p = " + llm + `inputs = { w = "Wide" }, output = "Text", prompt = "` + growth.Repeat(n, `$w.other_%[1]d \n`) + `" }`
		},
		"unknown concepts": func(n int) string {
			return growth.Repeat(n, "concept.C%[1]d = 'x'\npipe.p%[1]d = "+llm+"output = 'Other%[1]d', prompt = 'x' }\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			growth.Linear(t, 500, func(n int) func() {
				method := spec.Method{Tree: spec.NewTree(spec.NewFile("a.mthds", []byte("domain = 'd'\n"+bundle(n))))}
				return func() { assert.Len(t, check.Load(method, check.Options{}).Errors, n) }
			})
		})
	}
}
