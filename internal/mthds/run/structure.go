package run

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

type structureOperator struct{ *ir.Structure }

func (o structureOperator) prepare(_ context.Context, host kind.Host, _ ir.Spec) error {
	return needModel(host, spec.CategoryLLM, o.Model)
}

func (structureOperator) leastCalls(ir.Spec) int { return 1 }

func (o structureOperator) run(c *call) (*value.Content, error) {
	text := c.vars[c.pipe.Inputs[0].Name]
	if text == nil {
		return nil, emptyPrompt()
	}
	return c.askFor(chat{model: o.Model, prompt: structuringPrompt(text)}, c.output())
}

func structuringPrompt(text *value.Content) string {
	return "Put what this text says into the form described after it. Use only what is in the text.\n\n<text>\n" + text.String() + "\n</text>"
}
