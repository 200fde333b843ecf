// Package run is the interpreter of MTHDS methods.
//
// It walks the pipes outside any flow step, so all but the operators' calls to the
// host is deterministic. Operators are listed in operator.go, each with its file.
package run

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Program plans and runs the pipes of a valid method, as a [kind.Program] does.
type Program struct {
	library *ir.Library
	// steps counts the pipes that have been run in this process. A run loads its own Program.
	steps atomic.Int64
	// lent holds, by URI, the shared memories of the batches under way in this process.
	lent sync.Map
}

// New returns the program of a valid library.
func New(library *ir.Library) *Program { return &Program{library: library} }

// Plan implements [kind.Program].
func (p *Program) Plan(ctx context.Context, host kind.Host, pipeRef string, inputs json.RawMessage) (*kind.Plan, error) {
	return p.PlanOutput(ctx, host, pipeRef, inputs, spec.OutputOptions{})
}

// PlanOutput implements [kind.Shaper].
func (p *Program) PlanOutput(ctx context.Context, host kind.Host, pipeRef string, inputs json.RawMessage, options spec.OutputOptions) (*kind.Plan, error) {
	pipe, err := p.library.Entry(pipeRef)
	if err != nil {
		return nil, err
	}
	n, dynamic, err := p.readOutput(pipe, options)
	if err != nil {
		return nil, err
	}
	mem, err := inputMemory(ctx, host, pipe, inputs)
	if err != nil {
		return nil, err
	}
	if err := prepare(ctx, host, pipe, n, dynamic); err != nil {
		return nil, err
	}
	root := task{Name: options.OutputName, Count: n, Memory: mem.pack()}
	if dynamic != nil {
		root.Frame.Dynamic = dynamic.Ref()
	}
	return rootPlan(pipe, mem, root)
}

func inputMemory(ctx context.Context, host kind.Host, pipe *ir.Pipe, inputs json.RawMessage) (*memory, error) {
	vars, err := readInputs(ctx, host, pipe, inputs)
	if err != nil {
		return nil, err
	}
	mem := newMemory()
	for _, name := range pipe.InputNames() {
		if content := vars[name]; content != nil {
			mem.write(name, present(content))
		} else {
			mem.write(name, absent(notProvided, "the optional input %q was not given", name))
		}
	}
	return mem, nil
}

// rootPlan completes a task that has its memory, which is inputs.
func rootPlan(pipe *ir.Pipe, inputs *memory, t task) (*kind.Plan, error) {
	if err := expectSteps(operatorCalls().leastOf(pipe, t.Count, inputs)); err != nil {
		return nil, err
	}
	t.Pipe, t.Root, t.Frame.Path, t.Frame.Seed = pipe.Ref(), true, pipe.Ref(), rand.Text()
	root, err := json.Marshal(t)
	return &kind.Plan{PipeRef: pipe.Ref(), Task: root, MinCalls: modelCalls().leastOf(pipe, t.Count, inputs)}, err
}

// A task is one strand's work, with all that it reads.
type task struct {
	Pipe string `json:"pipe"`
	// Root marks the run's own task. Branch, from 1, asks for only that branch of a parallel Pipe.
	Root   bool `json:"root,omitempty"`
	Branch int  `json:"branch,omitempty"`
	// Name is where the root task stores its output, if the start has chosen that.
	Name string `json:"name,omitempty"`
	// Count overrides how many values the pipe gives.
	Count  count                   `json:"count,omitzero"`
	Frame  frame                   `json:"frame"`
	Memory map[string]packedResult `json:"memory"`
	// Shared is the URI of more memory, which all the items of a batch or of a run read.
	Shared string `json:"shared,omitempty"`
}

// Run implements [kind.Program].
func (p *Program) Run(f flow.Flow, host kind.Host, encoded json.RawMessage) (flow.Outcome, error) {
	var t task
	if err := json.Unmarshal(encoded, &t); err != nil {
		return flow.Outcome{}, fmt.Errorf("read a task: %w", err)
	}
	s := &strand{Program: p, flow: f, host: host}
	answer, err := s.answer(t)
	if cut, ok := errors.AsType[cutShort](err); ok {
		return flow.Outcome{}, cut.cause
	}
	if err != nil {
		answer, err = json.Marshal(spec.AsProblem(err))
		return flow.Outcome{Value: answer, Failed: true}, err
	}
	return flow.Outcome{Value: answer}, nil
}

// answer carries out a task, and returns what its outcome holds.
func (s *strand) answer(t task) (answer json.RawMessage, err error) {
	if s.memory, err = unpackMemory(s.library, t.Memory); err != nil {
		return nil, err
	}
	if t.Shared != "" {
		shared, err := s.sharedMemory(t.Shared)
		if err != nil {
			return nil, err
		}
		if maps.Copy(s.memory.results, shared.results); t.Root {
			s.lent.Store(t.Shared, shared) // for the run's other items
		}
	}
	out, err := s.perform(t)
	switch {
	case err != nil:
		return nil, err
	case t.Root:
		return s.outcome(s.memory.write(t.Name, out)).Encode()
	}
	return json.Marshal(out.pack())
}

func (s *strand) perform(t task) (result, error) {
	pipe := s.library.Pipe(t.Pipe)
	if pipe == nil {
		return result{}, fmt.Errorf("the method has no pipe %s", t.Pipe)
	}
	if parallel, ok := pipe.Body.(*ir.Parallel); ok && t.Branch > 0 {
		return s.runStep(parallel.Branches[t.Branch-1], count{}, t.Frame)
	}
	return s.runPipe(pipe, t.Count, t.Frame)
}

// cutShort is the engine's error. It is no failure of the method, and is never recorded as one.
type cutShort struct{ cause error }

func (c cutShort) Error() string { return c.cause.Error() }

func readInputs(ctx context.Context, host kind.Host, pipe *ir.Pipe, inputs json.RawMessage) (value.Vars, error) {
	vars, err := value.ReadInputs(pipe, inputs)
	if err != nil {
		return nil, err
	}
	for _, name := range pipe.InputNames() {
		if vars[name] == nil {
			continue
		}
		vars[name], err = vars[name].MapFiles(func(file *value.Content, field string) (*value.Content, error) {
			file, err := admitFile(ctx, host, file)
			if err != nil {
				problem := *spec.AsProblem(err)
				problem.Detail = fmt.Sprintf("The input %q cannot be used. %s", name, problem.Detail)
				return nil, problem.With("input", name).At(spec.Location{Input: name, Field: field})
			}
			return file, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return vars, nil
}
