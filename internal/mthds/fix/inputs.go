package fix

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// readersOf returns the inputs of that name among the pipes that a controller calls.
func readersOf(controller *ir.Pipe, name string) (inputs []*ir.Input) {
	for _, call := range controller.Calls() {
		if call.Pipe != nil && call.Pipe.Input(name) != nil {
			inputs = append(inputs, call.Pipe.Input(name))
		}
	}
	return inputs
}

// inputAt returns the input of its pipe that an error is about, or nil.
func inputAt(d *check.Diagnostic) *ir.Input {
	if d.Pipe != nil {
		if input := d.Pipe.Input(d.Node.Key); input != nil && input.Src == d.Node && input.Concept != nil {
			return input
		}
	}
	return nil
}

func setInput(pipe *ir.Pipe, input *ir.Input, written, reason string) *repair {
	node := specNode(input.Src)
	return newRepair(setString(node, written), "Changed the input %s of %s from %s to %s, %s.", input.Name, pipe.Code, node.Text, written, reason)
}

// listInput adds brackets to an input that is given a list. Older releases had no way to write them.
func (r *round) listInput(d *check.Diagnostic) *repair {
	if d.Pipe == nil || d.Pipe.Arrangement() == "" {
		return nil
	}
	own := inputAt(d)
	if own != nil && !own.IsList() && d.Want != nil && d.Want.IsList() && own.Concept.Fits(d.Want.Concept) {
		return r.widen(d.Pipe, own, "since it is used as a list")
	}
	if d.Code != spec.MethodInputConceptMismatch {
		return nil
	}
	given := r.givenList(d, own)
	for _, call := range d.Pipe.Calls() {
		if given == nil || call.Pipe == nil || own == nil && call.Src != d.Node {
			continue
		}
		if input := call.Pipe.Input(d.Params.Text("input")); input != nil && !input.IsList() && input.Concept != nil && given.Fits(input.Concept) {
			if mended := r.widen(call.Pipe, input, "since it is given a list"); mended != nil {
				return mended
			}
		}
	}
	return nil
}

// givenList returns the concept of the list that a mismatched name holds, or nil if it holds no list.
func (r *round) givenList(d *check.Diagnostic, own *ir.Input) *ir.Concept {
	if own != nil {
		if own.IsList() {
			return own.Concept
		}
		return nil
	}
	var expected []string
	if json.Unmarshal(d.Params["expected"], &expected) != nil || len(expected) != 1 || !strings.HasSuffix(expected[0], "]") {
		return nil
	}
	ref, _ := splitSpec(expected[0])
	if concept := r.Library.ConceptIn(d.Pipe.Bundle.Domain, ref); concept != nil {
		return concept
	}
	return r.Library.Concept(ref)
}

func (r *round) widen(pipe *ir.Pipe, input *ir.Input, reason string) *repair {
	if !r.takesList(pipe, input, map[*ir.Pipe]bool{}) {
		return nil
	}
	ref, _ := splitSpec(specNode(input.Src).Text)
	mended := setInput(pipe, input, ref+"[]", reason)
	if batch, ok := pipe.Body.(*ir.Batch); ok && batch.ListName == input.Name && !pipe.Output.IsList() && pipe.Output.Concept != nil {
		output := setOutput(pipe, ir.Many(pipe.Output.Concept), "which is what a batch gives")
		mended.edits, mended.detail = append(mended.edits, output.edits...), mended.detail+" "+output.detail
	}
	return mended
}

// takesList reports whether a single input could be a list with nothing else changed but more brackets.
func (r *round) takesList(pipe *ir.Pipe, input *ir.Input, seen map[*ir.Pipe]bool) bool {
	if input.IsList() || seen[pipe] {
		return true
	}
	seen[pipe] = true
	name := input.Name
	// A read of a field shows that one item is meant, and the caller lacks a batch.
	readsField := slices.ContainsFunc(reads(pipe, name), func(read template.Read) bool { return len(read.Path) > 0 && read.Path[0].Field != "" })
	if readsField || input.Presence != spec.Plain || !r.mayRetype(pipe) || slices.ContainsFunc(r.sites[pipe], func(s site) bool { return s.givesOne(name) }) {
		return false
	}
	switch body := pipe.Body.(type) {
	case *ir.LLM, *ir.Func:
		return true
	case *ir.Compose:
		for member := range body.Members {
			if len(member.From) > 1 && member.From[0] == name {
				return false
			}
		}
		return true
	}
	return pipe.Arrangement() != "" && !slices.ContainsFunc(pipe.Calls(), func(call *ir.Call) bool {
		return call.Pipe != nil && call.Pipe.Input(name) != nil && !r.takesList(call.Pipe, call.Pipe.Input(name), seen)
	})
}

// givesOne reports whether a name is sure to hold a single value at a call.
func (s site) givesOne(name string) (one bool) {
	if batch, ok := s.caller.Body.(*ir.Batch); ok {
		return batch.ItemName == name
	}
	if s.step != nil && s.step.BatchAs == name {
		return true
	}
	for _, step := range s.caller.Steps() {
		if step == s.step || !is[*ir.Sequence](s.caller) {
			break
		}
		if step.Result == name {
			one = !step.Output().IsList()
		}
	}
	return one
}

// controllerInputType gives a controller's input the type that the pipes it calls declare.
func (r *round) controllerInputType(d *check.Diagnostic) *repair {
	pipe, input := d.Pipe, inputAt(d)
	if input == nil || d.Want == nil || d.Code != spec.MethodInputConceptMismatch || input.IsList() != d.Want.IsList() || !r.mayRetype(pipe) {
		return nil
	}
	want := *d.Want
	want.Presence = input.Presence
	agreed := !slices.ContainsFunc(readersOf(pipe, input.Name), func(reader *ir.Input) bool { return reader.Concept != want.Concept || !reader.SameCount(want) })
	// A parallel or a condition is refused even a refinement, which is the same value by another name.
	akin := !is[*ir.Sequence](pipe) && (input.Concept.FitsStrictly(want.Concept) || input.Concept.DescendsFrom(want.Concept))
	if !akin && (!agreed || blamedElsewhere(d) || r.sites[pipe] != nil) {
		return nil
	}
	return setInput(pipe, input, want.In(pipe.Bundle.Domain), "as the pipes that it calls take it")
}

// missingInput declares what a controller's pipes need, unless it looks as if a step was meant to make it.
func (r *round) missingInput(d *check.Diagnostic) *repair {
	pipe := d.Pipe
	if len(d.Needed) == 0 || !r.mayRetype(pipe) {
		return nil
	}
	for _, needed := range d.Needed {
		if r.strayGives(needed.Concept, pipe) && len(pipe.Inputs) > 0 || r.holdingsOf(pipe).hasLooseEnd(needed, d.Suggestions) {
			return nil
		}
	}
	needed := d.Needed[0] // the next round finds the others
	if needed.Presence == spec.Force {
		needed.Presence = spec.Plain
	}
	written := strconv.Quote(needed.In(pipe.Bundle.Domain))
	edits := add(pipe.Src, "description", "inputs", "{ "+needed.Name+" = "+written+" }")
	if inputs := pipe.Src.Get("inputs"); inputs != nil {
		edits = add(inputs, "", needed.Name, written)
	}
	return newRepair(edits, "Added the input %s = %s to %s, since a pipe that it calls needs it.", needed.Name, written, pipe.Code)
}
