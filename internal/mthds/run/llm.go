package run

import (
	"cmp"
	"context"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

type llmOperator struct{ *ir.LLM }

func isProse(output ir.Spec) bool {
	return !output.IsList() && output.Concept.FitsStrictly(ir.Native(ir.Text))
}

func (o llmOperator) model(output ir.Spec) *ir.Model {
	if isProse(output) {
		return o.Model
	}
	return cmp.Or(o.ModelToStructure, o.Model)
}

func (o llmOperator) prepare(_ context.Context, host kind.Host, output ir.Spec) error {
	return needModel(host, spec.CategoryLLM, o.model(output))
}

func (llmOperator) leastCalls(ir.Spec) int { return 1 }

func (o llmOperator) run(c *call) (_ *value.Content, err error) {
	output := c.output()
	q := chat{model: o.model(output)}
	env := value.Env(c.scope(), o.Style)
	value.SetCount(env, output)
	if o.DomainPrompt != nil {
		q.system, err = value.RenderEnv(o.DomainPrompt, env)
	}
	env = q.files.Env(c.scope(), o.Style)
	value.SetCount(env, output)
	if o.SystemPrompt != nil && o.DomainPrompt == nil {
		q.system, err = value.RenderEnv(o.SystemPrompt, env)
	}
	if o.Prompt != nil && err == nil {
		q.prompt, err = value.RenderEnv(o.Prompt, env)
	}
	switch {
	case err != nil:
		return nil, err
	case isProse(output):
		return c.askText(q, output.Concept)
	}
	return c.askFor(q, output)
}
