package folder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An errand is a task that a model dispatched.
type errand struct {
	seat
	Name   string `json:"name"`
	System string `json:"system"`
	Task   string `json:"task"`
}

// An errandResult is how an errand ended, unless that ended the run.
type errandResult struct {
	Reply string `json:"reply,omitempty"`
	Error string `json:"error,omitempty"`
	// Wrote is what it saved, which reaches the state in the order of the calls.
	Wrote state `json:"wrote,omitempty"`
	Used  tab   `json:"used"`
}

// dispatch runs the tasks of one reply together.
func (t *talk) dispatch(calls []*tools.Call) error {
	var errands []*errand
	var sent []*tools.Call
	for _, call := range calls {
		e, refusal := t.errand(gjson.ParseBytes(call.Arguments))
		if refusal == nil {
			errands, sent = append(errands, e), append(sent, call)
		} else if err := t.record(call, func() (string, error) { return "", refusal }); err != nil {
			return err
		}
	}
	if len(errands) == 0 {
		return nil
	}
	outcomes, err := t.flow.Fork(flow.Group{
		Name: sent[0].Step, Size: len(errands), Width: t.maxParallel, StopOnFailure: true,
		Task: func(i int) (json.RawMessage, error) { return json.Marshal(task{job: t.desk.job, Errand: errands[i]}) },
	})
	if err != nil {
		return interrupted(err)
	}
	results, err := t.gather(outcomes)
	if err != nil {
		return err
	}
	for i, result := range results {
		if err := t.record(sent[i], func() (string, error) {
			if err := t.persist(); err != nil || result.Error != "" {
				return "", cmp.Or(err, errors.New(result.Error))
			}
			return `{"ok":true,"result":` + quote(result.Reply) + `}`, nil
		}); err != nil {
			return err
		}
	}
	if t.flow.left().Cost <= 0 {
		return errOutOfMoney
	}
	return nil
}

// gather takes in what tasks wrote and used. They ran side by side, so their time is the longest one's.
func (t *talk) gather(outcomes []flow.Outcome) (results []errandResult, ended error) {
	var together tab
	results = make([]errandResult, len(outcomes))
	for i, outcome := range outcomes {
		if problem := new(spec.Problem); outcome.Failed && json.Unmarshal(outcome.Value, problem) == nil {
			ended = cmp.Or[error](ended, problem)
		} else if json.Unmarshal(outcome.Value, &results[i]) == nil {
			longest := max(together.Time, results[i].Used.Time)
			together.add(results[i].Used)
			together.Time = longest
			for _, e := range results[i].Wrote {
				t.state.set(e.Key, e.Value)
			}
		}
	}
	t.flow.used.add(together)
	return results, ended
}

// errand makes a task of a call's arguments.
func (t *talk) errand(arguments gjson.Result) (*errand, error) {
	if t.Depth >= t.maxDepth {
		return nil, fmt.Errorf("tasks may be nested %d deep (dispatch.max_depth), so do this one yourself", t.maxDepth)
	}
	e := &errand{seat: t.seat, Task: arguments.Get("task").Str}
	if name := arguments.Get("substep").Str; name != "" {
		var err error
		if e.Dir, err = t.substep(name); err != nil {
			return nil, err
		}
		e.Name = path.Base(e.Dir)
		e.System, _ = t.instructions(e.Dir)
	} else {
		base := cmp.Or(slug(arguments.Get("name").Str), slug(e.Task), "task")
		e.Name = base
		for n := 1; t.slugs[e.Name]; n++ {
			e.Name = base + "-" + strconv.Itoa(n)
		}
		t.slugs[e.Name], e.Output = true, path.Join(t.Output, e.Name)
		e.System = cmp.Or(arguments.Get("skill").Str, "Carry out the task that you are given, and reply with its result.")
	}
	if given := arguments.Get("context"); len(given.Map()) > 0 {
		e.System = joinParts(e.System, "## Context\n\n"+shown(given))
	}
	e.Path, e.Depth, e.Limit = t.below(), t.Depth+1, t.flow.left()
	e.Limit.Time = min(e.Limit.Time, t.taskTime)
	return e, nil
}

// substep finds a sub-step's folder: below the one at work, or else below one above it in the same step.
func (t *talk) substep(name string) (string, error) {
	for _, parent := range slices.Backward(stack(t.Dir)) {
		dir := path.Join(parent, name)
		if _, found := t.skills[dir]; found && strings.HasPrefix(dir, t.Step+"/") {
			return dir, nil
		}
	}
	var known []string
	for _, dir := range slices.Sorted(maps.Keys(t.skills)) {
		if below, ok := strings.CutPrefix(dir, t.Step+"/"); ok {
			known = append(known, below)
		}
	}
	return "", fmt.Errorf("%s has no sub-step %q with a %s; its sub-steps are [%s]", t.Step, name, skillName, strings.Join(known, ", "))
}

// runErrand is a task's strand. Its failure is told to the model that sent it, unless it must end the run.
func (p *program) runErrand(f flow.Flow, host kind.FolderHost, d *desk, e *errand) (result errandResult, err error) {
	at := spec.Invocation{Path: e.Path, PipeCode: e.Name, PipeRef: refOf(e.Dir), PipeType: "Task"}
	report(host, at, nil, nil)
	t, err := p.newTalk(f, host, d, e.seat)
	if err != nil {
		return result, err
	}
	t.context = e.Task
	said, err := t.converse(e.System, e.Task, false)
	report(host, at, marshal(map[string]string{"text": said.Text()}), err)
	result = errandResult{Reply: said.Text(), Wrote: *t.state, Used: t.flow.used}
	problem, failed := errors.AsType[*spec.Problem](err)
	runsCap := failed && problem.Is(spec.RunCapReached) && problem.Params.Text("limit") == ""
	if failed && !runsCap && !problem.Is(spec.RunCancelled) && !problem.Is(spec.SecurityCodeUntrusted) {
		result.Error, err = problem.Detail, nil
	}
	return result, err
}
