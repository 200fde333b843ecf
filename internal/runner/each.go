package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An eachOrder is the part of an order that a run of items adds.
type eachOrder struct {
	Items []eachItem `json:"items"`
	Test  bool       `json:"test,omitempty"`
	// Shared are the inputs of every item, and Common the members that their tasks borrow.
	Shared json.RawMessage   `json:"shared,omitempty"`
	Common map[string]string `json:"common,omitempty"`
	// Record holds the routes of a run that is being recorded, and Replay a whole recording.
	Record *recording `json:"record,omitempty"`
	Replay *recording `json:"replay,omitempty"`
	// OnServer is set if a server carries out the items.
	OnServer *serverOrder `json:"on_server,omitempty"`
}

type eachItem struct {
	spec.EachItem
	// Task is the root task of an item that runs here, less the members that it Borrows.
	Task    json.RawMessage `json:"task,omitempty"`
	Borrows []string        `json:"borrows,omitempty"`
	// Earlier is what a reused run had of an item that runs on a server.
	Earlier *serverItem `json:"earlier,omitempty"`
}

func newEachOrder(req spec.EachRequest) *eachOrder {
	each := &eachOrder{Test: req.Test, Shared: req.Inputs, Common: map[string]string{}, Items: make([]eachItem, len(req.Items))}
	for i, item := range req.Items {
		each.Items[i].EachItem = item
	}
	return each
}

// asOneRequest gives the items' inputs as those of the run, so that the same checks and holds apply to them.
func asOneRequest(req spec.EachRequest) (_ spec.StartRequest, err error) {
	if len(req.Items) == 0 {
		return req.StartRequest, spec.Problemf(spec.RequestInvalid, "There are no items to run.")
	}
	req.Inputs, err = json.Marshal([]any{req.Inputs, req.Items})
	return req.StartRequest, err
}

// StartEach starts one run whose items are forked inside its process. An item whose
// inputs are refused fails alone; what would refuse any item refuses the run.
func (r *Runner) StartEach(ctx context.Context, req spec.EachRequest) (*spec.Run, error) {
	whole, err := asOneRequest(req)
	if err != nil {
		return nil, err
	}
	each := newEachOrder(req)
	if req.Record {
		each.Record = &recording{}
	}
	if req.Replay != nil {
		if each.Replay, err = readRecording(req.Replay); err != nil {
			return nil, err
		}
	}
	return r.start(ctx, whole, func(ctx context.Context, whole spec.StartRequest) (*draft, error) {
		return r.planWith(ctx, whole, func(program kind.Program, host *planningHost) (*kind.Plan, error) {
			host.order.Each = each
			return each.plan(ctx, program, host, req.Pipe)
		})
	})
}

func (e *eachOrder) plan(ctx context.Context, program kind.Program, planning *planningHost, pipe string) (*kind.Plan, error) {
	described, err := program.PipeIO(pipe)
	if err != nil {
		return nil, err
	}
	var host kind.Host = planning
	if e.Record != nil {
		host = &routeRecorder{FolderHost: planning, into: e.Record}
	}
	planItem, err := e.planner(ctx, program, host, pipe)
	if err != nil {
		return nil, err
	}
	whole := &kind.Plan{PipeRef: described.PipeRef, Task: itemTask{}.encode()}
	for i := range e.Items {
		item := &e.Items[i]
		if item.Problem != nil {
			continue
		}
		plan, err := planItem(item.Inputs)
		if err == nil {
			err = e.setTask(item, plan.Task)
		}
		switch {
		case err == nil:
			whole.MinCalls += plan.MinCalls
		case ctx.Err() == nil && strings.HasPrefix(string(spec.AsProblem(err).Code), "input."):
			item.Problem = spec.AsProblem(err)
		default:
			return nil, err
		}
	}
	if e.Replay != nil {
		planning.order.Endpoints, whole.MinCalls = nil, 0
	}
	return whole, nil
}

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
	// runItem carries out a strand of an item. The outcome of an item's own is made by [eachRun.outcome].
	runItem(f flow.Flow, task itemTask) (flow.Outcome, error)
}

// An eachRun is a run of items inside its process.
type eachRun struct {
	*worker
	*order
}

func (w *worker) carryOutEach(ctx context.Context, o *order, method spec.Method) (*spec.Results, error) {
	e := &eachRun{w, o}
	carryOut := e.here
	if o.Each.OnServer != nil {
		carryOut = e.onServer
	}
	results, err := carryOut(ctx, method)
	if err != nil {
		return nil, err
	}
	if results.Each = o.Each.describe(); o.Each.Record != nil {
		results.Each.Recording, err = e.record()
	}
	return results, err
}

func (e *eachOrder) describe() *spec.Each {
	each := &spec.Each{Test: e.Test, Shared: e.Shared}
	for _, item := range e.Items {
		each.Inputs, each.Digests = append(each.Inputs, item.Inputs), append(each.Digests, item.Digest)
	}
	return each
}

// ask puts a question to a person, who must be told which item it is about.
func (i *eachItem) ask(f flow.Flow, question string) (string, error) {
	if i.Answer != nil {
		return *i.Answer, nil
	}
	return f.Ask(i.Source + ": " + question)
}

func (e *eachRun) handler(items itemRunner) flow.Handler {
	return func(f flow.Flow, encoded json.RawMessage) (outcome flow.Outcome, err error) {
		var task itemTask
		if err := json.Unmarshal(encoded, &task); err != nil {
			return outcome, err
		}
		if task.Item == 0 {
			outcome, err = e.root(f, items)
		} else {
			outcome, err = items.runItem(f, task)
		}
		return outcome, cmp.Or(err, e.journal.Flush())
	}
}

// root forks the items. The first ones that wait for nothing are not worth a strand each, and run here.
func (e *eachRun) root(f flow.Flow, items itemRunner) (none flow.Outcome, err error) {
	whole := e.step(0, spec.StepRunning, nil)
	e.journal.Report(whole)
	outcomes := make([]flow.Outcome, len(e.Each.Items))
	var forked []int
	for i, item := range e.Each.Items {
		switch {
		case item.Problem != nil:
			e.journal.Report(e.step(i+1, spec.StepFailed, item.Problem))
			outcomes[i], err = e.outcome(i+1, spec.ItemResult{Problem: item.Problem})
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
	ended, err := f.Fork(flow.Group{Name: e.Pipe, Size: len(forked), StopOnFailure: true, Task: func(i int) (json.RawMessage, error) {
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
		e.journal.Report(e.step(0, spec.StepFailed, &problem))
		return outcomes[i], err
	}
	values := make([]string, len(outcomes))
	for i, outcome := range outcomes {
		values[i] = string(outcome.Value)
	}
	e.journal.Report(e.step(0, spec.StepSucceeded, nil))
	return flow.Outcome{Value: json.RawMessage(`{"main_stuff":{"items":[` + strings.Join(values, ",") + "]}}")}, nil
}

// path is that of an item, from 1, or of the whole run.
func (e *eachRun) path(item int) string {
	if item == 0 {
		return e.Pipe
	}
	return e.Pipe + "/item_" + strconv.Itoa(item)
}

func (e *eachRun) step(item int, status spec.StepStatus, problem *spec.Problem) spec.Step {
	step := spec.Step{Invocation: spec.Invocation{Path: e.path(item), PipeCode: e.run.PipeCode, PipeRef: e.Pipe, Status: status}}
	if item == 0 {
		step.PipeCode, step.PipeRef, step.PipeType, step.Batch = "each", "each", "PipeBatch", &spec.BatchProgress{Total: len(e.Each.Items)}
	}
	if problem != nil {
		step.LastFailure = &spec.Failure{Problem: problem}
	}
	return step
}

// outcome holds an item's result. It is a failed one only for a problem that every item after it would have too.
func (e *eachRun) outcome(item int, result spec.ItemResult) (outcome flow.Outcome, err error) {
	result.Source, result.Status = e.Each.Items[item-1].Source, spec.StepSucceeded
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
		e.journal.ReportItem(item-1, outcome.Value)
	}
	return outcome, err
}

func stopsEveryItem(code spec.Code) bool {
	return strings.HasPrefix(string(code), "auth.") || slices.Contains([]spec.Code{
		spec.RunCapReached, spec.RunRecordingStale, spec.ProviderCredentialRefused, spec.ProviderQuotaExhausted, spec.AccountQuotaExhausted,
	}, code)
}
