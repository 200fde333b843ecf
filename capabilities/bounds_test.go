package capabilities

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

func TestATrimmedProblemSaysWhatItLost(t *testing.T) {
	long := strings.Repeat("a", 3000)
	problem := spec.Problemf(spec.MethodInvalid, "Invalid.").With("…", long)
	for i := range 24 {
		problem = problem.With(fmt.Sprint("p", i), long)
	}
	problem.Errors = slices.Repeat([]spec.Item{{Code: spec.MethodInvalid, Detail: "Wrong."}}, 30)
	problem.Errors[0] = spec.Item{Detail: long, Suggestions: slices.Repeat([]string{"b"}, 23), SuggestedFix: marshal(long)}

	for _, bounds := range []Bounds{HostBounds(), StructureBounds()} {
		w := Workshop{Bounds: bounds}
		trimmed := gjson.ParseBytes(marshal(w.trimProblem(problem)))
		assert.Equal(t, `[20,10,20,3,true,5]`,
			trimmed.Get("[errors.#,errors_omitted,errors.0.suggestions.#,errors.0.suggestions_omitted,errors.0.suggested_fix_omitted,params.…]").Raw)
		assert.Len(t, []rune(trimmed.Get("errors.0.detail").Str), 500)
		assert.LessOrEqual(t, len([]rune(trimmed.Get("params.p0").Str)), 500)

		wordy := &spec.Problem{Detail: long, Message: long, NextStep: spec.NextStep{Detail: long}, Errors: slices.Repeat(problem.Errors[:1], 30)}
		assert.Less(t, len(ProblemText(w.trimProblem(wordy))), 8000)
	}
}
