package fix_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/fix"
	"github.com/pipelain/pipelain-mcp/internal/testkit/growth"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestJudgingManyMissingInputsCostsInProportion(t *testing.T) {
	growth.Linear(t, 100, func(n int) func() {
		bundle := "domain = 'd'\n[pipe.main]\ntype = 'PipeSequence'\ndescription = 'x'\noutput = 'Text'\nsteps = [" +
			growth.Repeat(n, "{ pipe = 'p%[1]d', result = 'r%[1]d' },") + "]\n" +
			growth.Repeat(n, "[pipe.p%[1]d]\ntype = 'PipeLLM'\ndescription = 'x'\ninputs = { i%[1]d = 'Number' }\noutput = 'Text'\nprompt = 'Say $i%[1]d'\n")
		result := load(spec.NewTree(spec.NewFile("a.mthds", []byte(bundle))))
		return func() { assert.True(t, fix.Applies(result, check.Options{})) }
	})
}
