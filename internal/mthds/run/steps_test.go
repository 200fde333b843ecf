package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestPipesThatMultiplyEachOtherAreStopped(t *testing.T) {
	run.LimitSteps(t, 1000)
	pipes, callee := []string{pipe("p0", "PipeCompose", "", "Text", `template = "a"`)}, "p0"
	for _, code := range append(strings.Fields("a b c d e f g h i j k l m n o"), "main") {
		pipes = append(pipes, pipe(code, "PipeSequence", "", "Text", "steps = ["+strings.Repeat(fmt.Sprintf(`{ pipe = %q, result = "r" },`, callee), 9)+"]"))
		callee = code
	}
	assert.Contains(t, new(host).fail(t, method(t, pipes...), `{}`, spec.InputTooLarge).Detail, "would take more than 1000 steps")
}

func TestStepsThatCannotBeForeseenAreCounted(t *testing.T) {
	run.LimitSteps(t, 10)
	library := method(t,
		pipe("main", "PipeSequence", "", "Text[]", `steps = [{ pipe = "list", result = "all" }, { pipe = "say", batch_over = "all", batch_as = "a", result = "r" }]`),
		pipe("list", "PipeLLM", "", "Text[]", `prompt = "List"`),
		pipe("say", "PipeCompose", `a = "Text"`, "Text", `template = "$a"`))
	for items, want := range map[int]string{10: "has taken 10 steps", 11: "would take more than 10 steps"} {
		h := replying(`{"items":[` + strings.Repeat(`"a",`, items-1) + `"b"]}`)
		assert.Contains(t, h.fail(t, library, `{}`, spec.InputTooLarge).Detail, want)
	}
}
