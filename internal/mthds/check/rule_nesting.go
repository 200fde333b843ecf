package check

import (
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxDepth is how deeply pipes may nest in a run.
const maxDepth = 20

// nestingIsBounded refuses nesting that a run would refuse.
func (p *pass) nestingIsBounded(pipe *ir.Pipe) {
	f := p.factsOf(pipe)
	batched := map[*ir.Call]int{}
	for _, step := range pipe.Steps() {
		if step.BatchOver != nil {
			batched[step.Call] = 1
		}
	}
	f.depth++
	tooDeep := false
	for _, call := range pipe.Calls() {
		if call.Pipe == nil || p.factsOf(call.Pipe).state != visited {
			continue
		}
		callee := p.factsOf(call.Pipe)
		f.depth = max(f.depth, callee.depth+1+batched[call])
		if !tooDeep && f.depth > maxDepth && callee.depth <= maxDepth {
			p.errorf(spec.PipeStackOverflow, call.Src, "Pipes nest more than %d deep from here: move some steps up into one sequence.", maxDepth).with("limit", maxDepth)
		}
		tooDeep = f.depth > maxDepth
	}
	if tooDeep { // passing every name up a long chain would take quadratic time
		f.writes, f.writesUnknown = nil, true
	}
}

// doesNotRecurse refuses recursion even behind a condition, as does the reference, whose dry run takes every outcome.
func (p *pass) doesNotRecurse(pipe *ir.Pipe) {
	for _, call := range pipe.Calls() {
		if call.Pipe != nil && p.factsOf(call.Pipe).state == visiting {
			p.factsOf(pipe).recursion = p.errorf(spec.PipeStackOverflow, call.Src,
				"%s leads back to %s, and pipes cannot recurse: write the rounds out as steps, or use a batch.", call.Ref, pipe.Code).with("limit", maxDepth)
		}
	}
}
