package run

import (
	"context"
	"fmt"
	"maps"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A use is a pipe, with the number of outputs that it is asked for.
type use struct {
	pipe  *ir.Pipe
	count count
}

// prepare has each operator that entry can reach check that it can work.
func prepare(ctx context.Context, host kind.Host, entry *ir.Pipe, asked count, dynamic *ir.Concept) error {
	known := knownFields{}
	if _, isFunc := entry.Body.(*ir.Func); !isFunc { // which builds its inputs with their own classes
		for _, input := range entry.Inputs {
			if err := known.check(input.Concept); err != nil {
				return cannotRun(entry, err)
			}
		}
	}
	seen := map[use]bool{}
	for uses := []use{{entry, asked}}; len(uses) > 0; uses = uses[1:] {
		u := uses[0]
		if seen[u] {
			continue
		}
		seen[u] = true
		if err := checkCalls(u.pipe); err != nil {
			return err
		}
		if err := u.prepare(ctx, host, known, dynamic); err != nil {
			return cannotRun(u.pipe, err)
		}
		uses = append(uses, u.next()...)
	}
	return nil
}

func checkCalls(pipe *ir.Pipe) error {
	for _, target := range pipe.Calls() {
		if target.Pipe == nil {
			return spec.Problemf(spec.MethodNotRunnable, "The pipe %s calls %q, which names no package that could be loaded.", pipe.Code, target.Ref).
				With("pipe", pipe.Code).At(pipe.LocationAt(target.Src.Pos())).Next("Write the package's whole address before the arrow.")
		}
	}
	return nil
}

// prepare checks what the pipe does itself, apart from the pipes that it calls.
func (u use) prepare(ctx context.Context, host kind.Host, known knownFields, dynamic *ir.Concept) error {
	switch bodyOf(u.pipe).(type) {
	case *ir.Sequence, *ir.Batch, *ir.Condition:
		return nil
	case *ir.Parallel:
		return known.check(u.pipe.Output.Concept)
	case *ir.Func:
		return operatorOf(u.pipe).prepare(ctx, host, outputOf(u.pipe, u.count, dynamic))
	}
	output := outputOf(u.pipe, u.count, dynamic)
	if err := known.check(output.Concept); err != nil {
		return err
	}
	return operatorOf(u.pipe).prepare(ctx, host, output)
}

// next returns the uses that the pipe makes of others.
func (u use) next() (uses []use) {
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
	}
	return uses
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
