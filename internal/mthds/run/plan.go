package run

import (
	"context"
	"fmt"
	"maps"
	"math"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// prepare has each operator that entry can reach check that it can work.
func prepare(ctx context.Context, host kind.Host, entry *ir.Pipe) error {
	type use struct {
		pipe  *ir.Pipe
		count count
	}
	uses, seen := []use{{pipe: entry}}, map[use]bool{}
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
		addSteps := func(steps []*ir.Step, last count) {
			for i, step := range steps {
				var inherited count
				if i == len(steps)-1 && step.BatchOver == nil {
					inherited = last
				}
				if step.Call != nil {
					uses = append(uses, use{step.Call.Pipe, countOf(step, inherited)})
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
			if err := operatorOf(u.pipe).prepare(ctx, host, u.count.apply(u.pipe.Output)); err != nil {
				problem := *spec.AsProblem(err)
				problem.Detail = fmt.Sprintf("The pipe %s cannot run. %s", u.pipe.Code, problem.Detail)
				problem.Params = maps.Clone(problem.Params)
				return problem.With("pipe", u.pipe.Code).At(u.pipe.Location())
			}
		}
	}
	return nil
}

// sizes holds, for each name that is sure to have a value, the least number of items in it.
type sizes map[string]int

func sizesOf(m *memory) sizes {
	known := sizes{}
	for name, r := range m.results {
		if r.content != nil {
			known[name] = r.content.Len()
		}
	}
	return known
}

func (known sizes) set(name string, size int) {
	if size == unsure {
		delete(known, name)
	} else {
		known[name] = size
	}
}

// unsure is the size of a value that may be absent.
const unsure = -1

// An estimator finds the least number of model calls that a pipe makes if it completes.
// Where it cannot tell, it counts none, since too high a figure would refuse a run that fits its cap.
type estimator struct{ visits int }

// maxVisits bounds the work on a method whose pipes call each other very many times.
const maxVisits = 100_000

func leastCalls(pipe *ir.Pipe, m *memory) int {
	calls, _ := new(estimator).pipe(pipe, count{}, sizesOf(m), 0)
	return calls
}

func leastBatchCalls(b batch, items int, shared *memory) int {
	calls, _ := new(estimator).batch(b.branch, b.count, b.itemName, items, sizesOf(shared), 0)
	return calls
}

// pipe also returns the size of the output, and brings known up to date.
func (e *estimator) pipe(pipe *ir.Pipe, n count, known sizes, depth int) (calls, size int) {
	e.visits++
	sure := e.visits <= maxVisits && depth < maxDepth
	for _, input := range pipe.Inputs {
		if _, there := known[input.Name]; !there && input.Presence == spec.Plain {
			sure = false
		}
	}
	if !sure {
		eachWrite(pipe, map[*ir.Pipe]bool{}, func(step *ir.Step) { known.set(step.Result, unsure) })
		return 0, unsure
	}
	switch body := bodyOf(pipe).(type) {
	case *ir.Sequence:
		for i, step := range body.Steps {
			inherited, more := count{}, 0
			if i == len(body.Steps)-1 {
				inherited = n
			}
			more, size = e.step(step, inherited, known, depth+1)
			calls += more
			known.set(step.Result, size)
		}
		return calls, size
	case *ir.Parallel:
		before := maps.Clone(known)
		for _, branch := range body.Branches {
			more, size := e.step(branch, count{}, maps.Clone(before), depth+1)
			if calls += more; body.AddEachOutput {
				known.set(branch.Result, size)
			}
		}
		return calls, 1
	case *ir.Batch:
		return e.batch(body.Branch.Pipe, count{}, body.ItemName, known[body.ListName], known, depth+1)
	case *ir.Condition:
		calls, size = math.MaxInt32, math.MaxInt32
		for _, outcome := range body.All() {
			if outcome.Action == ir.Continue {
				calls, size = 0, unsure
			} else if outcome.Call != nil {
				itsCalls, itsSize := e.pipe(outcome.Call.Pipe, n, maps.Clone(known), depth+1)
				calls, size = min(calls, itsCalls), min(size, itsSize)
			}
		}
		eachWrite(pipe, map[*ir.Pipe]bool{}, func(step *ir.Step) { known.set(step.Result, unsure) })
		return calls % math.MaxInt32, size % math.MaxInt32
	}
	output := n.apply(pipe.Output)
	switch calls = operatorOf(pipe).leastCalls(output); {
	case output.IsOptional():
		return calls, unsure
	case output.IsList():
		return calls, output.Count
	}
	return calls, 1
}

func (e *estimator) step(step *ir.Step, inherited count, known sizes, depth int) (calls, size int) {
	switch {
	case step.Call == nil:
		return 0, known.at(step.From, step.Bound)
	case step.BatchOver != nil:
		return e.batch(step.Call.Pipe, countOf(step, count{}), step.BatchAs, max(0, known.at(step.BatchOver, step.Bound)), known, depth)
	}
	return e.pipe(step.Call.Pipe, countOf(step, inherited), known, depth)
}

// at returns the size of what a path leads to.
func (known sizes) at(path ir.Path, bound ir.Spec) int {
	size, there := known[path[0]]
	switch {
	case there && len(path) == 1:
		return size
	case bound.IsList():
		return 0
	case there && !bound.IsOptional():
		return 1
	}
	return unsure
}

func (e *estimator) batch(branch *ir.Pipe, n count, itemName string, items int, known sizes, depth int) (calls, size int) {
	inner := maps.Clone(known)
	inner[itemName] = 0 // an item is there, but may itself be an empty list
	each, size := e.pipe(branch, n, inner, depth)
	calls = int(min(int64(each)*int64(items), math.MaxInt32-1))
	if size == unsure {
		return calls, 0
	}
	return calls, items
}
