package run

import (
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxOutputCount bounds the count that a start may ask for.
const maxOutputCount = 1000

// readOutput returns the count and the concept that a start asks of entry.
func (p *Program) readOutput(entry *ir.Pipe, options spec.OutputOptions) (n count, dynamic *ir.Concept, err error) {
	refuse := func(field, format string, args ...any) *spec.Problem {
		return spec.Problemf(spec.RequestInvalid, format, args...).With("field", field).At(spec.Location{Field: field})
	}
	switch asked := options.OutputCount; {
	case asked < spec.AnyCount || asked > maxOutputCount:
		return n, nil, refuse("output_multiplicity", "output_multiplicity is at most %d.", maxOutputCount)
	case asked == spec.AnyCount:
		n.Multiplicity = spec.Variable
	case asked > 0:
		exact := ir.Exactly(int(asked), nil)
		n = count{exact.Multiplicity, exact.Count}
	}
	if n != (count{}) {
		if stubborn := cannotGive(entry, n, map[*ir.Pipe]bool{}); stubborn != nil {
			return n, nil, refuse("output_multiplicity", "The output comes from %s, which cannot be asked for another number of values.", stubborn.Code).
				Next("Leave output_multiplicity out. It is for an output that a PipeLLM, a PipeStructure or a PipeImgGen makes.")
		}
	}
	if ref := options.DynamicConcept; ref != "" {
		if dynamic = p.library.Concept(ref); dynamic == nil {
			return n, nil, refuse("dynamic_output_concept_ref", "The method has no concept %.200q.", ref).Next("Name one as domain.Code.")
		}
	}
	return n, dynamic, nil
}

// cannotGive returns a pipe that may make the output of pipe and would not give n values, or nil.
func cannotGive(pipe *ir.Pipe, n count, seen map[*ir.Pipe]bool) *ir.Pipe {
	if pipe == nil || seen[pipe] {
		return nil
	}
	seen[pipe] = true
	switch body := bodyOf(pipe).(type) {
	case *ir.LLM, *ir.Structure, *ir.ImgGen, *ir.Signature:
		return nil
	case *ir.Sequence:
		if last := body.Steps[len(body.Steps)-1]; last.Call != nil && last.BatchOver == nil && countOf(last, n) == n {
			return cannotGive(last.Call.Pipe, n, seen)
		}
	case *ir.Condition:
		for _, target := range pipe.Calls() {
			if stubborn := cannotGive(target.Pipe, n, seen); stubborn != nil {
				return stubborn
			}
		}
		return nil
	}
	if own := pipe.Output; n == (count{own.Multiplicity, own.Count}) || n.Multiplicity == spec.Variable && own.IsList() {
		return nil
	}
	return pipe
}

// outputOf is what a pipe is to give when n values are asked of it. If dynamic is not nil, it takes the place of Dynamic for a model.
func outputOf(pipe *ir.Pipe, n count, dynamic *ir.Concept) ir.Spec {
	output := n.apply(pipe.Output)
	if category, _ := pipe.Models(); dynamic != nil && category == spec.CategoryLLM && output.Concept.Is(ir.Dynamic) {
		output.Concept = dynamic
	}
	return output
}
