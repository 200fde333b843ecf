package crate

import (
	"cmp"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
)

func (c *crate) pipe(pipe *ir.Pipe) object {
	body := pipe.Body
	if llm, ok := body.(*ir.LLM); ok && llm.TwoSteps != nil {
		body = llm.TwoSteps
	}
	var out object
	if body.Type() != "" {
		out = append(out, member{"type", body.Type()})
	}
	out = append(out, member{"description", pipe.Description})
	if len(pipe.Inputs) > 0 {
		out = append(out, member{"inputs", c.inputs(pipe)})
	}
	out = append(out, member{"output", c.slot(pipe.Output)})
	if body != pipe.Body {
		var steps []object
		for _, step := range body.(*ir.Sequence).Steps {
			steps = append(steps, object{{"pipe", step.Call.Pipe.Ref()}, {"result", step.Result}})
		}
		return append(out, member{"steps", steps})
	}
	return append(out, settings(pipe)...)
}

func (c *crate) slot(of ir.Spec) string {
	c.use(of.Concept)
	return of.String()
}

func (c *crate) inputs(pipe *ir.Pipe) (inputs object) {
	for _, input := range pipe.Inputs {
		if len(input.Hints) == 0 {
			inputs = append(inputs, member{input.Name, c.slot(input.Spec)})
		} else {
			inputs = append(inputs, member{input.Name, object{{"concept", c.slot(input.Spec)}, {"hints", input.Hints}}})
		}
	}
	return inputs
}

// settings are what a pipe's table has beside its signature, as written but for the refs of pipes.
func settings(pipe *ir.Pipe) (out object) {
	omitted := []string{"type", "description", "inputs", "output"}
	if pipe.Origin != nil { // it shares the table with the other half
		if _, structures := pipe.Body.(*ir.Structure); !structures {
			omitted = append(omitted, "structuring_method", "model_to_structure")
		} else if model := pipe.Src.Get("model_to_structure"); model != nil {
			return object{{"model", model.JSON()}}
		} else {
			return nil
		}
	}
	refs := map[*syntax.Node]string{}
	for _, call := range pipe.Calls() {
		if call.Pipe != nil {
			refs[cmp.Or(call.Src.Get("pipe"), call.Src)] = call.Pipe.Ref()
		}
	}
	for _, node := range pipe.Src.Members() {
		if compose, ok := pipe.Body.(*ir.Compose); ok && node.Key == "construct" {
			out = append(out, member{"construct_blueprint", blueprint(compose.Construct)})
		} else if !slices.Contains(omitted, node.Key) {
			out = append(out, member{node.Key, qualified(node, refs)})
		}
	}
	return out
}

// qualified returns a node's value with refs in place of the nodes that they stand for.
func qualified(node *syntax.Node, refs map[*syntax.Node]string) any {
	if ref, ok := refs[node]; ok {
		return ref
	}
	switch node.Kind {
	case syntax.Table:
		members := object{}
		for _, item := range node.Items {
			members = append(members, member{item.Key, qualified(item, refs)})
		}
		return members
	case syntax.Array:
		items := []any{}
		for _, item := range node.Items {
			items = append(items, qualified(item, refs))
		}
		return items
	default:
		return node.JSON()
	}
}

func blueprint(construct []*ir.Member) object {
	fields := object{}
	for _, m := range construct {
		var how object
		switch {
		case m.Literal != nil:
			how = object{{"method", "fixed"}, {"fixed_value", m.Literal.JSON()}}
		case m.Template != nil:
			how = object{{"method", "template"}, {"template", m.Src.Get("template").Str()}}
		case m.From != nil:
			if how = (object{{"method", "from_var"}, {"from_path", m.From.String()}}); m.KeyedBy != "" {
				how = append(how, member{"list_to_dict_keyed_by", m.KeyedBy})
			}
		default:
			how = object{{"method", "nested"}, {"nested", blueprint(m.Nested)}}
		}
		fields = append(fields, member{m.Name, how})
	}
	return object{{"fields", fields}}
}
