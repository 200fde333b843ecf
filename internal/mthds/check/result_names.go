package check

import (
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An unnamedResult is that of a step which runs a sequence. The reference keeps it only
// under the name that the sequence's last step gives it, and passes over the step's own.
type unnamedResult struct {
	step *ir.Step
	// keeper is the pipe that gives it another name.
	keeper *ir.Pipe
	told   bool
}

// unnamedOf returns nil if the reference stores a step's result as the step asks.
func unnamedOf(step *ir.Step) *unnamedResult {
	if step.Result == "" || step.BatchOver != nil {
		return nil
	}
	if keeper := renames(step.Call.Pipe, step.Result, map[*ir.Pipe]bool{}); keeper != nil {
		return &unnamedResult{step: step, keeper: keeper}
	}
	return nil
}

// renames returns the pipe, if any, that keeps a pipe's output from being stored under name.
func renames(pipe *ir.Pipe, name string, seen map[*ir.Pipe]bool) *ir.Pipe {
	if pipe == nil || seen[pipe] {
		return nil
	}
	seen[pipe] = true
	switch body := pipe.Body.(type) {
	case *ir.LLM:
		if body.TwoSteps != nil && pipe.Code != name {
			return pipe
		}
	case *ir.Sequence:
		if len(body.Steps) == 0 {
			return nil
		}
		if last := body.Steps[len(body.Steps)-1]; last.Result != name {
			return pipe
		} else if last.Call != nil && last.BatchOver == nil {
			return renames(last.Call.Pipe, name, seen)
		}
	case *ir.Condition:
		for _, call := range pipe.Calls() {
			if keeper := renames(call.Pipe, name, seen); keeper != nil {
				return keeper
			}
		}
	}
	return nil
}

// warnOfUnnamed tells, once, that a result which is being read would be missing on the reference.
func (p *pass) warnOfUnnamed(result *unnamedResult) {
	if result == nil || result.told {
		return
	}
	result.told = true
	advice := "The hosted runner does not store the output of %[1]s as %[2]q, so a later step cannot read it there: write result = %[2]q in the last step of %[1]s too."
	if _, isLLM := result.keeper.Body.(*ir.LLM); isLLM {
		advice = "With preliminary_text, the hosted runner stores the output of %[1]s as %[1]q, so a later step cannot read %[2]q there: name the result %[1]q."
	}
	p.warnf(spec.MethodWiringInvalid, result.step.Src.Get("result"), advice, result.keeper.Code, result.step.Result)
}
