package each

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Here returns the handler that carries out the items in this process, where they share a host. Checks may be nil.
func (r *Run) Here(program kind.Program, host kind.FolderHost, checks *score.Checks) flow.Handler {
	return r.handler(&localItems{r, program, host, checks})
}

type localItems struct {
	*Run
	program kind.Program
	host    kind.FolderHost
	checks  *score.Checks
}

func (l *localItems) runItem(f flow.Flow, task itemTask) (flow.Outcome, error) {
	host := &itemHost{FolderHost: l.host, pipe: l.Pipe, root: l.path(task.Item)}
	own := itemFlow{f, task.Item, &l.Items[task.Item-1]}
	if task.Task != nil {
		return l.program.Run(own, host, task.Task)
	}
	outcome, err := l.program.Run(own, host, l.taskOf(own.item))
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
		item.Review = review.Apply(f.Context(), l.checks, host, result)
	}
	return l.outcome(task.Item, item)
}

// An itemFlow marks the tasks that an item forks, and the questions that it asks, as that item's.
type itemFlow struct {
	flow.Flow
	number int
	item   *orderedItem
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
	kind.FolderHost
	pipe, root string
}

func (h *itemHost) move(path string) string {
	return h.root + strings.TrimPrefix(path, h.pipe)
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
	h.FolderHost.Report(step)
}

func (h *itemHost) site(site kind.Site) kind.Site {
	site.Path = h.move(site.Path)
	return site
}

func (h *itemHost) Model(site kind.Site, route deck.Route) llm.Model {
	return h.FolderHost.Model(h.site(site), route)
}

func (h *itemHost) Images(site kind.Site, route deck.Route) llm.ImageGenerator {
	return h.FolderHost.Images(h.site(site), route)
}

func (h *itemHost) Searcher(site kind.Site, route deck.Route) search.Searcher {
	return h.FolderHost.Searcher(h.site(site), route)
}
