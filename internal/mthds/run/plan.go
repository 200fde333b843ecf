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
	known := knownFields{}
	if _, isFunc := entry.Body.(*ir.Func); !isFunc { // which builds its inputs with their own classes
		for _, input := range entry.Inputs {
			if err := known.check(input.Concept); err != nil {
				return cannotRun(entry, err)
			}
		}
	}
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
			if err := known.check(u.pipe.Output.Concept); err != nil {
				return cannotRun(u.pipe, err)
			}
			addSteps(body.Branches, count{})
		case *ir.Batch:
			uses = append(uses, use{pipe: body.Branch.Pipe})
		case *ir.Condition:
			for _, target := range u.pipe.Calls() {
				uses = append(uses, use{target.Pipe, u.count})
			}
		default:
			output := outputOf(u.pipe, u.count, dynamic)
			if _, isFunc := body.(*ir.Func); !isFunc {
				if err := known.check(output.Concept); err != nil {
					return cannotRun(u.pipe, err)
				}
			}
			if err := operatorOf(u.pipe).prepare(ctx, host, output); err != nil {
				return cannotRun(u.pipe, err)
			}
		}
	}
	return nil
}

func cannotRun(pipe *ir.Pipe, cause error) error {
	problem := *spec.AsProblem(cause)
	problem.Detail = fmt.Sprintf("The pipe %s cannot run. %s", pipe.Code, problem.Detail)
	problem.Params = maps.Clone(problem.Params)
	return problem.With("pipe", pipe.Code).At(pipe.Location())
}

// knownFields holds the concepts that have passed its check.
type knownFields map[*ir.Concept]bool

// check refuses a concept whose fields, at any depth, are hidden in code. No model could be told them,
// and a value of it would lack their defaults and pass without their checks.
func (k knownFields) check(concept *ir.Concept) error {
	if concept == nil || k[concept] {
		return nil
	} else if concept.Open && concept.Holds == "" && concept.Class == "" {
		return spec.Problemf(spec.RuntimeUnsupported, "The fields of %s are in a package that no step calls, so they are unknown.", concept.Code).
			Next("Declare them in a [concept.%s.structure] table.", concept.Code)
	} else if concept.Open && concept.Class != "" {
		return spec.Problemf(spec.RuntimeUnsupported, "The fields of %s are in the Python class %s, and cannot be known without running it.", concept.Code, concept.Class).
			Next("Declare them in a [concept.%s.structure] table, or run the method on the hosted runner.", concept.Code)
	}
	k[concept] = true
	for _, field := range concept.Fields {
		if err := k.check(field.Type.Element().Concept); err != nil {
			return err
		}
	}
	return nil
}
