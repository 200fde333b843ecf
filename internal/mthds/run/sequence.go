package run

import (
	"net/url"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

func (c *call) sequence(body *ir.Sequence) (last result, err error) {
	c.report.StepCount = len(body.Steps)
	c.tell(spec.StepRunning)
	for i, step := range body.Steps {
		if last, err = c.runStep(step, c.count.passedTo(body.Steps, i), c.below("step_%d", i+1)); err != nil {
			return result{}, err
		}
		last = c.memory.write(step.Result, last)
	}
	return last, nil
}

// runStep runs a step of a sequence or a branch of a parallel, without storing its result.
func (s *strand) runStep(step *ir.Step, inherited count, at frame) (result, error) {
	if step.Call == nil {
		return s.bind(step.From, step.Bound)
	}
	if step.BatchOver == nil {
		return s.runPipe(step.Call.Pipe, countOf(step, inherited), at)
	}
	list, err := s.bind(step.BatchOver, step.Bound)
	if err != nil {
		return result{}, err
	}
	// The batch is no pipe of the method's, so it is reported under the name of the one that it repeats.
	c := s.newCall(step.Call.Pipe, count{}, at)
	c.Stack, c.report.PipeType = at.Stack, new(ir.Batch).Type()
	return c.end(c.batch(batch{
		branch: step.Call.Pipe, count: countOf(step, count{}), gives: step.Call.Pipe.Output.Concept,
		list: list.content, listName: step.BatchOver.String(), itemName: step.BatchAs,
	}))
}

func (s *strand) bind(path ir.Path, bound ir.Spec) (result, error) {
	root, known := s.memory.read(path[0])
	switch {
	case !known:
		return result{}, unresolved(path[0])
	case root.content == nil:
		return absent(skipped, "%s is absent: %s", path[0], root.absence.Reason).as(bound), nil
	}
	content, err := value.Bind(root.content, path, bound)
	if err == nil && content == nil {
		return absent(declaredAbsent, "%s is empty", path), nil
	}
	return present(content), err
}

func (c *call) condition(body *ir.Condition) (result, error) {
	key, outcome, err := value.Select(body, c.scope())
	if err != nil {
		return result{}, err
	}
	if c.host.DryRun() {
		outcome = c.outcomeToTry(body, outcome)
	}
	c.report.Condition = &spec.Selection{Outcome: &key}
	c.tell(spec.StepRunning)
	if _, known := c.memory.read(body.Alias); known && key != body.Alias {
		c.memory.aliases[key] = body.Alias
	}
	switch {
	case outcome.Action == ir.Continue:
		return absent(declaredAbsent, "%s continued on the outcome %s", c.pipe.Code, value.Excerpt(key)).as(c.output()), nil
	case outcome.Action == ir.Fail:
		return result{}, spec.Problemf(spec.PipeConditionRefused, "Its expression gave %s, on which it is set to fail.", value.Excerpt(key)).
			With("outcome", key).Next("Change the input, or give that value an outcome. Values are matched exactly, case and spaces included.")
	case outcome == body.Default:
		return c.runPipe(outcome.Call.Pipe, c.count, c.below("default"))
	}
	return c.runPipe(outcome.Call.Pipe, c.count, c.below("outcome_%s", url.PathEscape(outcome.Value)))
}

// outcomeToTry keeps a dry run going. A sample seldom matches an outcome, so
// where it would end the work, the first pipe that has its inputs runs instead.
func (c *call) outcomeToTry(body *ir.Condition, selected *ir.Outcome) *ir.Outcome {
	if selected.Call != nil || selected.Action == ir.Continue && selected != body.Default {
		return selected
	}
	for _, outcome := range body.All() {
		if outcome.Call != nil && !slices.ContainsFunc(outcome.Call.Pipe.Inputs, func(input *ir.Input) bool {
			return !input.IsOptional() && c.vars[input.Name] == nil
		}) {
			return outcome
		}
	}
	return selected
}
