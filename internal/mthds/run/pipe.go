package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxDepth is how many pipes may be nested in each other.
const maxDepth = 20

// maxSteps ends a run whose pipes multiply each other's work without calling a model, which no cap would.
var maxSteps int64 = 1_000_000

func tooManySteps(verb string) error {
	return spec.Problemf(spec.InputTooLarge, "The run %s %d steps, which is as many as one may.", verb, maxSteps).With("limit", maxSteps).
		Next("Split its inputs over several runs, or call nested pipes fewer times.")
}

// A strand runs pipes one after another, in one memory.
type strand struct {
	*Program
	flow   flow.Flow
	host   kind.Host
	memory *memory
	// last is the latest output, and lastJSON its JSON. A sequence's output is its last step's, and a run's is its pipe's.
	last     *value.Content
	lastJSON json.RawMessage
}

func (s *strand) jsonOf(output *value.Content) json.RawMessage {
	if output != s.last {
		s.last, s.lastJSON = output, output.JSON()
	}
	return s.lastJSON
}

// A frame is a place in a run.
type frame struct {
	// Path is the [spec.Invocation] path.
	Path string `json:"path"`
	// Seed is drawn once for the run, so that a template's random picks are the same on recovery.
	Seed string `json:"seed"`
	// Stack holds the codes of the pipes that have been entered, outermost first.
	Stack []string `json:"stack,omitempty"`
	// Item, from 1, and List name the innermost batch item that this is part of.
	Item int    `json:"item,omitempty"`
	List string `json:"list,omitempty"`
	// Dynamic is the ref of the concept that the start has chosen for Dynamic outputs, or empty.
	Dynamic string `json:"dynamic,omitempty"`
}

func (f frame) below(format string, args ...any) frame {
	f.Path += "/" + fmt.Sprintf(format, args...)
	return f
}

// A count is how many values a step asks of its pipe. The zero count leaves that to the pipe.
type count struct {
	Multiplicity spec.Multiplicity `json:"multiplicity"`
	N            int               `json:"n,omitempty"`
}

// countOf returns what a step asks for or, if it asks nothing, inherited.
func countOf(step *ir.Step, inherited count) count {
	if step.Count == 0 && step.Multiple == nil {
		return inherited
	}
	gives := step.Gives()
	return count{gives.Multiplicity, gives.Count}
}

// passedTo returns what the i-th of a sequence's steps inherits of c: only the last gives the output.
func (c count) passedTo(steps []*ir.Step, i int) count {
	if i < len(steps)-1 || steps[i].BatchOver != nil {
		return count{}
	}
	return c
}

func (c count) apply(output ir.Spec) ir.Spec {
	if c.Multiplicity != "" {
		output.Multiplicity, output.Count = c.Multiplicity, c.N
	}
	return output
}

// A call is one pipe at one place in a run.
type call struct {
	*strand
	frame
	pipe  *ir.Pipe
	count count
	// vars are the inputs that have a value.
	vars   value.Vars
	report spec.Step
}

func (s *strand) newCall(pipe *ir.Pipe, n count, at frame) *call {
	at.Stack = append(slices.Clip(at.Stack), pipe.Code)
	return &call{strand: s, frame: at, pipe: pipe, count: n, report: spec.Step{Invocation: spec.Invocation{
		Path: at.Path, PipeCode: pipe.Code, PipeRef: pipe.Ref(), PipeType: pipe.Body.Type(),
	}}}
}

// scope is what the pipe's templates read.
func (c *call) scope() value.Scope { return value.Seeded{Vars: c.vars, Seed: c.Seed + c.Path} }

// output is what the pipe is to give here.
func (c *call) output() ir.Spec {
	if c.Dynamic == "" {
		return c.count.apply(c.pipe.Output)
	}
	return outputOf(c.pipe, c.count, c.library.Concept(c.Dynamic))
}

// runPipe runs a pipe or, if a plain input is absent, skips it.
func (s *strand) runPipe(pipe *ir.Pipe, n count, at frame) (result, error) {
	if err := s.flow.Context().Err(); err != nil {
		return result{}, cutShort{err}
	}
	c := s.newCall(pipe, n, at)
	lacking, err := c.gather()
	switch {
	case err != nil:
		return c.end(result{}, err)
	case lacking != "":
		return c.skip(lacking), nil
	}
	return c.end(c.dispatch())
}

// gather reads the inputs, and returns the first plain one that is absent.
func (c *call) gather() (lacking string, err error) {
	if len(c.Stack) > maxDepth {
		return "", spec.Problemf(spec.PipeStackOverflow, "Pipes are nested more than %d deep.", maxDepth).With("limit", maxDepth).
			Next("Make sure that no pipe calls itself, and flatten deep sequences.")
	}
	if c.steps.Add(1) > maxSteps {
		return "", tooManySteps("has taken")
	}
	c.vars = make(value.Vars, len(c.pipe.Inputs))
	for _, input := range c.pipe.Inputs {
		switch r, known := c.memory.read(input.Name); {
		case r.content != nil:
			c.vars[input.Name] = r.content
		case input.IsOptional():
		case !known:
			return "", unresolved(input.Name)
		case input.Presence == spec.Force:
			return "", spec.Problemf(spec.PipeForcedInputAbsent, "Its input %q is marked with ! but has no value: %s.", input.Name, r.absence.Reason).
				With("variable", input.Name).Next("Provide %q, or mark it with ? and guard its use.", input.Name)
		case lacking == "":
			lacking = input.Name
		}
	}
	return lacking, nil
}

func unresolved(name string) *spec.Problem {
	return spec.Problemf(spec.PipeInputUnresolved, "Nothing named %q is in working memory.", name).
		With("variable", name).Next("Make %q an input, or the result of an earlier step.", name)
}

func (c *call) dispatch() (result, error) {
	switch body := bodyOf(c.pipe).(type) {
	case *ir.Sequence:
		return c.sequence(body)
	case *ir.Parallel:
		return c.parallel(body)
	case *ir.Condition:
		return c.condition(body)
	case *ir.Batch:
		return c.batch(batch{branch: body.Branch.Pipe, list: c.vars[body.ListName], listName: body.ListName, itemName: body.ItemName, gives: c.pipe.Output.Concept})
	}
	c.tell(spec.StepRunning)
	content, err := operatorOf(c.pipe).run(c)
	return present(content), err
}

// bodyOf returns what a pipe does, which for preliminary_text is a sequence.
func bodyOf(pipe *ir.Pipe) ir.Body {
	if body, ok := pipe.Body.(*ir.LLM); ok && body.TwoSteps != nil {
		return body.TwoSteps
	}
	return pipe.Body
}

// skip makes absent the pipe's output and every name that it would have written.
func (c *call) skip(lacking string) result {
	none := absent(skipped, "%s was skipped because its input %q is absent", c.pipe.Code, lacking)
	eachWrite(c.pipe, map[*ir.Pipe]bool{}, func(step *ir.Step) { c.memory.write(step.Result, none.as(step.Output())) })
	c.report.SkipReason = none.absence.Reason
	c.tell(spec.StepSkipped)
	return none.as(c.output())
}

// eachWrite visits the steps whose results a pipe leaves in its caller's memory.
func eachWrite(pipe *ir.Pipe, seen map[*ir.Pipe]bool, visit func(*ir.Step)) {
	if pipe == nil || seen[pipe] {
		return
	}
	seen[pipe] = true
	switch body := bodyOf(pipe).(type) {
	case *ir.Sequence:
		for _, step := range body.Steps {
			if step.Call != nil && step.BatchOver == nil {
				eachWrite(step.Call.Pipe, seen, visit)
			}
			visit(step)
		}
	case *ir.Condition:
		for _, target := range pipe.Calls() {
			eachWrite(target.Pipe, seen, visit)
		}
	case *ir.Parallel:
		for _, branch := range body.Branches {
			if body.AddEachOutput {
				visit(branch)
			}
		}
	}
}

func (c *call) tell(status spec.StepStatus) {
	c.report.Status = status
	c.host.Report(c.report)
}

// end reports how the call ended.
func (c *call) end(r result, err error) (result, error) {
	if _, cut := errors.AsType[cutShort](err); cut {
		return result{}, err
	}
	if err != nil {
		problem := c.locate(err)
		c.report.LastFailure = &spec.Failure{Problem: problem}
		c.tell(spec.StepFailed)
		return result{}, problem
	}
	if r.content != nil {
		c.report.Output = c.jsonOf(r.content)
	}
	c.tell(spec.StepSucceeded)
	return r, nil
}

// locate names the pipe, the path and the batch item in a failure, unless an inner pipe has.
func (c *call) locate(err error) *spec.Problem {
	problem := *spec.AsProblem(err)
	at := c.pipe.Location()
	if own := problem.Location; own != nil && own.Path != nil {
		return &problem
	} else if own != nil && own.File != "" {
		at.File, at.Line, at.Column = own.File, own.Line, own.Column
	}
	at.Path = c.Stack
	where := ""
	if c.Item > 0 {
		at.Item, where = new(c.Item-1), fmt.Sprintf(" on item %d of %s", c.Item, c.List)
	}
	problem.Detail = fmt.Sprintf("The pipe %s failed%s. %s", c.pipe.Code, where, problem.Detail)
	problem.Params = maps.Clone(problem.Params)
	return problem.With("pipe", c.pipe.Code).With("step", c.Path).At(at)
}
