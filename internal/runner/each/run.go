package each

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Run is a run of items inside its process.
type Run struct {
	*Order
	Stored *spec.Run
	// Pipe is the reference of the pipe that each item runs.
	Pipe    string
	Journal *journal.Journal
}

// Describe returns what the results of a run that has completed say of its items.
func (r *Run) Describe() (described *spec.Each, err error) {
	if described = r.describe(); r.Record != nil {
		described.Recording, err = r.record()
	}
	return described, err
}

// RootTask is the task with which a run of items begins.
func RootTask() json.RawMessage { return itemTask{}.encode() }

// An itemTask is the task of any strand of a run of items.
type itemTask struct {
	// Item counts from 1, and is 0 for the run's root.
	Item int `json:"item"`
	// Task is that of a strand which the item has forked.
	Task json.RawMessage `json:"task,omitempty"`
}

func (t itemTask) encode() json.RawMessage {
	if t.Task == nil {
		return fmt.Appendf(nil, `{"item":%d}`, t.Item)
	}
	return fmt.Appendf(nil, `{"item":%d,"task":%s}`, t.Item, t.Task)
}

// An itemRunner carries out the items that could be planned.
type itemRunner interface {
	// runItem carries out a strand of an item. The outcome of an item's own is made by [Run.outcome].
	runItem(f flow.Flow, task itemTask) (flow.Outcome, error)
}

func (r *Run) handler(items itemRunner) flow.Handler {
	return func(f flow.Flow, encoded json.RawMessage) (outcome flow.Outcome, err error) {
		var task itemTask
		if err := json.Unmarshal(encoded, &task); err != nil {
			return outcome, err
		}
		if task.Item == 0 {
			outcome, err = r.root(f, items)
		} else {
			outcome, err = items.runItem(f, task)
		}
		return outcome, cmp.Or(err, r.Journal.Flush())
	}
}

// root forks the items. The first ones that wait for nothing are not worth a strand each, and run here.
func (r *Run) root(f flow.Flow, items itemRunner) (none flow.Outcome, err error) {
	whole := r.step(0, spec.StepRunning, nil)
	r.Journal.Report(whole)
	outcomes := make([]flow.Outcome, len(r.Items))
	var forked []int
	for i, item := range r.Items {
		switch {
		case item.Problem != nil:
			r.Journal.Report(r.step(i+1, spec.StepFailed, item.Problem))
			outcomes[i], err = r.outcome(i+1, spec.ItemResult{Problem: item.Problem})
		case len(forked) == 0 && item.Task != nil:
			trial := &waitless{Flow: f}
			if outcomes[i], err = items.runItem(trial, itemTask{Item: i + 1}); trial.waited {
				forked, err = append(forked, i), nil
			}
		default:
			forked = append(forked, i)
		}
		if err != nil {
			return none, err
		}
	}
	ended, err := f.Fork(flow.Group{Name: r.Pipe, Size: len(forked), StopOnFailure: true, Task: func(i int) (json.RawMessage, error) {
		return itemTask{Item: forked[i] + 1}.encode(), nil
	}})
	if err != nil {
		return none, err
	}
	for i, outcome := range ended {
		outcomes[forked[i]] = outcome
	}
	if i := slices.IndexFunc(outcomes, func(o flow.Outcome) bool { return o.Failed }); i >= 0 {
		var problem spec.Problem
		err := json.Unmarshal(outcomes[i].Value, &problem)
		r.Journal.Report(r.step(0, spec.StepFailed, &problem))
		return outcomes[i], err
	}
	values := make([]string, len(outcomes))
	for i, outcome := range outcomes {
		values[i] = string(outcome.Value)
	}
	r.Journal.Report(r.step(0, spec.StepSucceeded, nil))
	return flow.Outcome{Value: json.RawMessage(`{"main_stuff":{"items":[` + strings.Join(values, ",") + "]}}")}, nil
}

// path is that of an item, from 1, or of the whole run.
func (r *Run) path(item int) string {
	if item == 0 {
		return r.Pipe
	}
	return r.Pipe + "/item_" + strconv.Itoa(item)
}

func (r *Run) step(item int, status spec.StepStatus, problem *spec.Problem) spec.Step {
	step := spec.Step{Invocation: spec.Invocation{Path: r.path(item), PipeCode: r.Stored.PipeCode, PipeRef: r.Pipe, Status: status}}
	if item == 0 {
		step.PipeCode, step.PipeRef, step.PipeType, step.Batch = "each", "each", "PipeBatch", &spec.BatchProgress{Total: len(r.Items)}
	}
	if problem != nil {
		step.LastFailure = &spec.Failure{Problem: problem}
	}
	return step
}

// outcome holds an item's result. It is a failed one only for a problem that every item after it would have too.
func (r *Run) outcome(item int, result spec.ItemResult) (outcome flow.Outcome, err error) {
	result.Source, result.Status = r.Items[item-1].Source, spec.StepSucceeded
	if result.Problem != nil {
		result.Status = spec.StepFailed
		if outcome.Failed = stopsEveryItem(result.Problem.Code); outcome.Failed {
			problem := *result.Problem
			problem.Detail = result.Source + ": " + problem.Detail
			outcome.Value, err = json.Marshal(&problem)
			return outcome, err
		}
	}
	if outcome.Value, err = json.Marshal(result); err == nil {
		r.Journal.ReportItem(item-1, outcome.Value)
	}
	return outcome, err
}

func stopsEveryItem(code spec.Code) bool {
	return strings.HasPrefix(string(code), "auth.") || slices.Contains([]spec.Code{
		spec.RunCapReached, spec.RunRecordingStale, spec.ProviderCredentialRefused, spec.ProviderQuotaExhausted, spec.AccountQuotaExhausted,
	}, code)
}
