package value

import (
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Bind follows a binding's path from root, which path[0] names; bound is what
// [ir.Bind] says that it gives. The result is nil if a field on the way is empty.
func Bind(root *Content, path ir.Path, bound ir.Spec) (*Content, error) {
	if len(path) == 1 {
		return root, nil
	}
	reached, list := flatten(nil, root), bound.IsList() || root.list
	for i, segment := range path[1:] {
		var next []template.Value
		for _, v := range reached {
			inner, found := member(v, segment)
			if !found {
				return nil, spec.Problemf(spec.PipeBindingFailed, "The path %s cannot be followed: %s is %s, which has no field %q.",
					path, path[:i+1], describe(v), segment).With("path", path.String())
			}
			_, isList := elements(inner)
			next, list = flatten(next, inner), list || isList
		}
		reached = next
	}
	items := make([]*Content, len(reached))
	for i, v := range reached {
		items[i], _ = standAlone(v) // flatten has taken out the lists and the nulls
	}
	switch {
	case list && bound.Concept == nil:
		return ListOf(ir.Native(ir.Anything), items), nil
	case list:
		return ListOf(bound.Concept, items), nil
	case len(items) == 0:
		return nil, nil
	}
	return items[0], nil
}

// flatten appends v or, at any depth, its items, leaving out nulls.
func flatten(out []template.Value, v template.Value) []template.Value {
	if items, ok := elements(v); ok {
		for _, item := range items {
			out = flatten(out, item)
		}
	} else if !isNone(v) {
		out = append(out, v)
	}
	return out
}

// Combine gives the output of a PipeParallel from the result of each branch, nil where it is absent.
func Combine(pipe *ir.Pipe, results []*Content) (*Content, error) {
	concept := pipe.Output.Concept
	var f fitter
	fields := &template.Dict{}
	for i, branch := range pipe.Body.(*ir.Parallel).Branches {
		result := results[i]
		if result == nil {
			continue
		}
		field := concept.Field(branch.Result)
		if field == nil || !isTyped(field.Type) {
			fields.Set(branch.Result, result)
			continue
		}
		if result.list != (field.Type.Kind == spec.ShapeList) {
			return nil, placed(wrongMultiplicity(concept, field, result), branch.Src.Pos())
		}
		if want := field.Type.Element().Concept; want != nil && !isKindOf(result.Concept, want) {
			f.refuse((*place)(nil).field(field.Name), want.Code, result)
		}
		fields.Set(branch.Result, result)
	}
	var combined *Content
	if len(f.misfits) == 0 {
		combined = f.content(concept, fields, nil)
	}
	if len(f.misfits) == 0 {
		return combined, nil
	}
	names := make([]string, len(f.misfits))
	for i, m := range f.misfits {
		names[i] = m.at.String()
	}
	return nil, placed(spec.Problemf(spec.PipeOutputInvalid, "The results of the branches do not fit %s: %s.", concept.Code, f.reasons()).
		With("output_concept", concept.Ref()).With("fields", names).
		Next(`Give each field type = "concept" and the concept that its branch outputs, or output Composite.`), pipe.Src.Get("output").Pos())
}

func isTyped(typ ir.Type) bool { return typ.Kind != spec.ShapeAny && !typ.Concept.Is(ir.Anything) }

func isKindOf(concept, want *ir.Concept) bool {
	return concept.DescendsFrom(want) || want.Open && !want.Is(ir.Dynamic) || want.IsNative() && concept.Holds == want.Holds
}

func wrongMultiplicity(concept *ir.Concept, field *ir.Field, result *Content) *spec.Problem {
	takes, declared, produced := "a list", "list", "single"
	if result.list {
		takes, declared, produced = "one value", produced, declared
	}
	return spec.Problemf(spec.PipeOutputMultiplicity, "The field %s of %s takes %s, but its branch gives %s.", field.Name, concept.Code, takes, describe(result)).
		With("output", field.Name).With("declared", declared).With("produced", produced).
		Next("Make the field and the branch's output both lists, or neither.")
}

// Select renders a condition's expression, and returns it with the outcome that it selects.
func Select(condition *ir.Condition, scope Scope) (string, *ir.Outcome, error) {
	key, err := Render(condition.Expression, scope, ir.Style{})
	if err != nil {
		return "", nil, err
	}
	if key == "" || key == "None" {
		return "", nil, placed(spec.Problemf(spec.PipeConditionUnmatched, "The condition's expression gives %q, which selects no outcome.", key).
			Next(`Check the names in it, and give an empty value an outcome of its own, as in x.kind or "other".`), condition.Expression.Pos(0))
	}
	for _, outcome := range condition.Outcomes {
		if outcome.Value == key {
			return key, outcome, nil
		}
	}
	return key, condition.Default, nil
}
