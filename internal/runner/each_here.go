package runner

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

// here carries out the items in this process, which they share with one host, one window and one meter.
func (e *eachRun) here(ctx context.Context, method spec.Method) (*spec.Results, error) {
	program, err := e.analyzer.load(ctx, method)
	if err != nil {
		return nil, err
	}
	items := &localItems{eachRun: e, program: program, host: &runningHost{host: e.newHost(e.order, method), run: e.run, journal: e.journal}}
	if !e.DryRun {
		if items.checks, err = checksOf(method, program, e.Pipe); err != nil {
			return nil, err
		}
	}
	if e.Each.Replay != nil {
		m, err := meter.New(meter.Config{Journal: e.journal, Replay: e.replayer()})
		if err != nil {
			return nil, err
		}
		items.host.models = newModels(nil, nil, m)
	}
	var outcome flow.Outcome
	if e.DryRun || e.Each.Replay != nil {
		outcome, err = flow.Memory{}.Run(ctx, e.handler(items), e.Task)
	} else {
		outcome, err = e.runDurably(ctx, items.host, e.handler(items))
	}
	if err != nil {
		return nil, err
	}
	return e.results(program, e.order, outcome)
}

type localItems struct {
	*eachRun
	program kind.Program
	host    *runningHost
	checks  *score.Checks
}

func (l *localItems) runItem(f flow.Flow, task itemTask) (flow.Outcome, error) {
	host := &itemHost{runningHost: l.host, root: l.path(task.Item)}
	own := itemFlow{f, task.Item, &l.Each.Items[task.Item-1]}
	if task.Task != nil {
		return l.program.Run(own, host, task.Task)
	}
	outcome, err := l.program.Run(own, host, l.Each.taskOf(own.item))
	if err != nil {
		return outcome, err
	}
	if outcome.Failed {
		var problem spec.Problem
		if err := json.Unmarshal(outcome.Value, &problem); err != nil {
			return outcome, err
		}
		placed := host.place(&problem)
		return l.outcome(task.Item, spec.ItemResult{Problem: placed, Step: placed.Params.Text("step")})
	}
	result, err := kind.DecodeResult(outcome.Value)
	if err != nil {
		return outcome, err
	}
	item := spec.ItemResult{Output: result.MainStuff}
	if l.checks != nil {
		item.Review = l.checks.Apply(result.MainStuff, result.WorkingMemory, filesOf(f.Context(), host))
	}
	return l.outcome(task.Item, item)
}

// An itemFlow marks the tasks that an item forks, and the questions that it asks, as that item's.
type itemFlow struct {
	flow.Flow
	number int
	item   *eachItem
}

func (f itemFlow) Ask(question string) (string, error) { return f.item.ask(f.Flow, question) }

func (f itemFlow) Fork(group flow.Group) ([]flow.Outcome, error) {
	own := group.Task
	group.Task = func(i int) (json.RawMessage, error) {
		task, err := own(i)
		return itemTask{f.number, task}.encode(), err
	}
	return f.Flow.Fork(group)
}

// waitless cuts a task short at the first thing that it would wait for.
type waitless struct {
	flow.Flow
	waited bool
}

var errWaits = errors.New("the task needs a strand of its own")

func (w *waitless) Step(string, func(context.Context) (json.RawMessage, error)) (json.RawMessage, error) {
	w.waited = true
	return nil, errWaits
}

func (w *waitless) Ask(string) (string, error) {
	w.waited = true
	return "", errWaits
}

func (w *waitless) Fork(flow.Group) ([]flow.Outcome, error) {
	w.waited = true
	return nil, errWaits
}

// An itemHost moves an item's steps to below its own path, as a batch would have them.
type itemHost struct {
	*runningHost
	root string
}

func (h *itemHost) move(path string) string {
	return h.root + strings.TrimPrefix(path, h.order.Pipe)
}

func (h *itemHost) place(problem *spec.Problem) *spec.Problem {
	placed := *problem
	if step := problem.Params.Text("step"); step != "" {
		placed.Params = maps.Clone(problem.Params).With("step", h.move(step))
	}
	return &placed
}

func (h *itemHost) Report(step spec.Step) {
	if step.Path = h.move(step.Path); step.LastFailure != nil && step.LastFailure.Problem != nil {
		step.LastFailure = &spec.Failure{Problem: h.place(step.LastFailure.Problem), At: step.LastFailure.At}
	}
	h.runningHost.Report(step)
}

func (h *itemHost) site(site kind.Site) kind.Site {
	site.Path = h.move(site.Path)
	return site
}

func (h *itemHost) Model(site kind.Site, route deck.Route) llm.Model {
	return h.runningHost.Model(h.site(site), route)
}

func (h *itemHost) Images(site kind.Site, route deck.Route) llm.ImageGenerator {
	return h.runningHost.Images(h.site(site), route)
}

func (h *itemHost) Searcher(site kind.Site, route deck.Route) search.Searcher {
	return h.runningHost.Searcher(h.site(site), route)
}
