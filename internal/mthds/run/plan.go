package run

import (
	"context"
	"fmt"
	"maps"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// prepare has each operator that entry can reach check that it can work.
func prepare(ctx context.Context, host kind.Host, entry *ir.Pipe, asked count, dynamic *ir.Concept) error {
	type use struct {
		pipe  *ir.Pipe
		count count
	}
	uses, seen := []use{{entry, asked}}, map[use]bool{}
	for len(uses) > 0 {
		u := uses[0]
		if uses = uses[1:]; seen[u] {
			continue
		}
		seen[u] = true
		for _, target := range u.pipe.Calls() {
			if target.Pipe == nil {
				return spec.Problemf(spec.MethodNotRunnable, "The pipe %s calls %q, which names no package that could be loaded.", u.pipe.Code, target.Ref).
					With("pipe", u.pipe.Code).At(u.pipe.LocationAt(target.Src.Pos())).Next("Write the package's whole address before the arrow.")
			}
		}
		addSteps := func(steps []*ir.Step, n count) {
			for i, step := range steps {
				if step.Call != nil {
					uses = append(uses, use{step.Call.Pipe, countOf(step, n.passedTo(steps, i))})
				}
			}
		}
		switch body := bodyOf(u.pipe).(type) {
		case *ir.Sequence:
			addSteps(body.Steps, u.count)
		case *ir.Parallel:
			addSteps(body.Branches, count{})
		case *ir.Batch:
			uses = append(uses, use{pipe: body.Branch.Pipe})
		case *ir.Condition:
			for _, target := range u.pipe.Calls() {
				uses = append(uses, use{target.Pipe, u.count})
			}
		default:
			if err := operatorOf(u.pipe).prepare(ctx, host, outputOf(u.pipe, u.count, dynamic)); err != nil {
				problem := *spec.AsProblem(err)
				problem.Detail = fmt.Sprintf("The pipe %s cannot run. %s", u.pipe.Code, problem.Detail)
				problem.Params = maps.Clone(problem.Params)
				return problem.With("pipe", u.pipe.Code).At(u.pipe.Location())
			}
		}
	}
	return nil
}
