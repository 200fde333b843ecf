package fix

import (
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

func setOutput(pipe *ir.Pipe, want ir.Spec, reason string) *repair {
	written := want.In(pipe.Bundle.Domain)
	return newRepair(setString(pipe.Src.Get("output"), written), "Changed the output of %s from %s to %s, %s.", pipe.Code, pipe.Src.Get("output").Text, written, reason)
}

func (r *round) wantsOutput(d *check.Diagnostic) bool {
	return d.Want != nil && isMember(d, "output") && r.mayRetype(d.Pipe)
}

// fixedOutput corrects the output of a pipe whose type decides it.
func (r *round) fixedOutput(d *check.Diagnostic) *repair {
	if !r.wantsOutput(d) {
		return nil
	}
	switch body := d.Pipe.Body.(type) {
	case *ir.Extract:
		return setOutput(d.Pipe, *d.Want, "which is what a PipeExtract gives")
	case *ir.Parallel:
		return r.compositeOutput(d, body)
	}
	return nil
}

// compositeOutput mends a parallel from when its output could name anything, since only its branches' results were used.
func (r *round) compositeOutput(d *check.Diagnostic, parallel *ir.Parallel) *repair {
	pipe, output := d.Pipe, d.Pipe.Output.Concept
	isResult := func(name string) bool {
		return slices.ContainsFunc(parallel.Branches, func(branch *ir.Step) bool { return branch.Result == name })
	}
	if output == nil || pipe.Src.Has("combined_output") {
		return nil
	}
	// A structure that is meant to gather the results has a misspelt name or a missing branch.
	if output.Holds == "" && !pipe.Output.IsList() && (!parallel.AddEachOutput ||
		slices.ContainsFunc(output.FieldNames(), isResult) && (len(d.Suggestions) > 0 || len(r.strays) > 0)) {
		return nil
	}
	composite := ir.Native(ir.Composite)
	mended := setOutput(pipe, ir.One(composite), "which holds each branch's result")
	for _, site := range r.sites[pipe] {
		switch {
		case !is[*ir.Sequence](site.caller) || site.step.Result == "":
		case parallel.AddEachOutput && isResult(site.step.Result):
			name := pipe.Code + "_results"
			mended.edits = append(mended.edits, setString(site.step.Src.Get("result"), name)...)
			mended.detail += " Its step in " + site.caller.Code + " now writes " + name + ", so that it does not hide the branch " + site.step.Result + "."
		case slices.ContainsFunc(readersOf(site.caller, site.step.Result), func(input *ir.Input) bool { return !composite.Fits(input.Concept) }):
			return nil // a later step counts on the output as it is declared
		}
	}
	return mended
}

// controllerOutput makes a sequence or a condition declare what it gives.
func (r *round) controllerOutput(d *check.Diagnostic) *repair {
	if !r.wantsOutput(d) || !is[*ir.Sequence](d.Pipe) && !is[*ir.Condition](d.Pipe) {
		return nil
	}
	pipe, declared, want := d.Pipe, d.Pipe.Output, *d.Want
	switch {
	case want.IsOptional() && !declared.IsOptional() && !r.mayBeAbsent(pipe):
		return nil
	case want.Concept == declared.Concept:
		if blamedElsewhere(d) && !r.endsInOlderList(pipe) {
			return nil
		}
	case blamedElsewhere(d) || r.strayGives(declared.Concept, pipe):
		return nil
	case is[*ir.Sequence](pipe) && givesEarlier(pipe, declared.Concept):
		return nil // the steps may be out of order
	case want.Concept.Is(ir.Anything) && is[*ir.Condition](pipe) && slices.ContainsFunc(pipe.Calls(), func(call *ir.Call) bool {
		return call.Pipe != nil && !call.Pipe.Output.Concept.Fits(declared.Concept)
	}):
		return nil
	}
	return setOutput(pipe, want, "which is what it gives")
}

// endsInOlderList reports whether a sequence ends in a pipe that gave a list before outputs had brackets.
func (r *round) endsInOlderList(sequence *ir.Pipe) bool {
	var last *ir.Pipe
	if calls := sequence.Calls(); len(calls) > 0 {
		last = calls[len(calls)-1].Pipe
	}
	return last != nil && last.Output.IsList() && (r.aged[last.Ref()] || is[*ir.Extract](last))
}

// givesEarlier reports whether a step before the last, or a branch of the last, gives a concept.
func givesEarlier(sequence *ir.Pipe, concept *ir.Concept) bool {
	steps := sequence.Steps()
	earlier, last := steps[:len(steps)-1], steps[len(steps)-1]
	if last.Call != nil && is[*ir.Parallel](last.Call.Pipe) {
		earlier = slices.Concat(earlier, last.Call.Pipe.Steps())
	}
	return slices.ContainsFunc(earlier, func(step *ir.Step) bool { return step.Output().Concept == concept })
}

// mayBeAbsent reports whether a pipe gives nothing by design, and no step would be skipped for that.
func (r *round) mayBeAbsent(pipe *ir.Pipe) bool {
	byDesign := false
	switch body := pipe.Body.(type) {
	case *ir.Condition:
		byDesign = slices.ContainsFunc(body.All(), func(outcome *ir.Outcome) bool {
			return outcome.Action == ir.Continue || outcome.Call != nil && outcome.Call.Pipe != nil && outcome.Call.Pipe.Output.IsOptional()
		})
	case *ir.Sequence:
		last := body.Steps[len(body.Steps)-1]
		byDesign = last.Call != nil && last.Output().IsOptional()
	}
	return byDesign && !r.isAwaited(pipe, map[*ir.Pipe]bool{})
}

// isAwaited reports whether a later step needs a pipe's result, or that of a controller which hands it on.
func (r *round) isAwaited(pipe *ir.Pipe, seen map[*ir.Pipe]bool) bool {
	if seen[pipe] {
		return false
	}
	seen[pipe] = true
	return slices.ContainsFunc(r.sites[pipe], func(s site) bool {
		switch steps := s.caller.Steps(); {
		case is[*ir.Batch](s.caller) || s.step != nil && s.step.BatchOver != nil:
			return false
		case is[*ir.Parallel](s.caller):
			return true
		case s.step == nil || s.step == steps[len(steps)-1]:
			return r.isAwaited(s.caller, seen)
		}
		return s.step.Result != "" && slices.ContainsFunc(readersOf(s.caller, s.step.Result), func(input *ir.Input) bool { return input.Presence != spec.Optional })
	})
}
