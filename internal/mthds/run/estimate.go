package run

import (
	"maps"
	"math"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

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

// only returns a copy with no more than a pipe can read, so that it costs no more than the pipe.
func (known sizes) only(pipe *ir.Pipe) sizes {
	read := make(sizes, len(pipe.Inputs))
	for _, input := range pipe.Inputs {
		if size, there := known[input.Name]; there {
			read[input.Name] = size
		}
	}
	return read
}

// unsure is the size of a value that may be absent.
const unsure = -1

// An estimator finds the least number of calls, to models or to operators, that a pipe makes if it completes.
// Where it cannot tell, it counts none, since too high a figure would refuse a run that fits its cap.
type estimator struct {
	// callsOf counts those of one operator.
	callsOf func(operator *ir.Pipe, output ir.Spec) int
	// visitsLeft bounds the work on a method whose pipes call each other very many times.
	visitsLeft int64
}

func modelCalls() *estimator {
	return &estimator{visitsLeft: 100_000, callsOf: func(pipe *ir.Pipe, output ir.Spec) int { return operatorOf(pipe).leastCalls(output) }}
}

func (e *estimator) leastOf(pipe *ir.Pipe, n count, m *memory) int {
	calls, _ := e.pipe(pipe, n, sizesOf(m), 0)
	return calls
}

func (e *estimator) leastOfBatch(b batch, items int, shared *memory) int {
	calls, _ := e.batch(b.branch, b.count, b.itemName, items, sizesOf(shared), 0)
	return calls
}

func operatorCalls() *estimator {
	return &estimator{visitsLeft: 3 * maxSteps, callsOf: func(*ir.Pipe, ir.Spec) int { return 1 }}
}

// expectSteps refuses work that is sure to pass maxSteps, before it fills a disk with them.
func expectSteps(least int) error {
	if int64(least) > maxSteps {
		return tooManySteps("would take more than")
	}
	return nil
}

// pipe also returns the size of the output, and brings known up to date.
func (e *estimator) pipe(pipe *ir.Pipe, n count, known sizes, depth int) (calls, size int) {
	e.visitsLeft--
	sure := e.visitsLeft >= 0 && depth < maxDepth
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
			var more int
			more, size = e.step(step, n.passedTo(body.Steps, i), known, depth+1)
			calls += more
			known.set(step.Result, size)
		}
		return calls, size
	case *ir.Parallel:
		before := known.only(pipe)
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
				itsCalls, itsSize := e.pipe(outcome.Call.Pipe, n, known.only(outcome.Call.Pipe), depth+1)
				calls, size = min(calls, itsCalls), min(size, itsSize)
			}
		}
		eachWrite(pipe, map[*ir.Pipe]bool{}, func(step *ir.Step) { known.set(step.Result, unsure) })
		if calls == math.MaxInt32 { // every outcome fails
			return 0, unsure
		}
		return calls, size
	}
	output := n.apply(pipe.Output)
	switch calls = e.callsOf(pipe, output); {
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
	inner := known.only(branch)
	inner[itemName] = 0 // an item is there, but may itself be an empty list
	each, size := e.pipe(branch, n, inner, depth)
	calls = int(min(int64(each)*int64(items), math.MaxInt32-1))
	if size == unsure {
		return calls, 0
	}
	return calls, items
}
