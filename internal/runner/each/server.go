package each

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/pause"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// betweenWaits keeps a server that does not hold its answers from being asked without rest.
const betweenWaits = 100 * time.Millisecond

// A Server carries out items.
type Server interface {
	spec.Runner
	spec.Answerer
	// Begin starts a run and returns its id or, if the server only executes, its results.
	Begin(ctx context.Context, req spec.StartRequest) (runID string, results *spec.Results, err error)
	// Deduplicates reports whether Begin, repeated with the same idempotency key, is known to start nothing.
	Deduplicates(ctx context.Context) bool
}

// A serverItem is what is known of an item that was sent to a server. It is the output of the item's step.
type serverItem struct {
	RunID string `json:"run_id,omitempty"`
	// Result is nil until the item has ended.
	Result *spec.ItemResult `json:"result,omitempty"`
	Usage  []spec.Usage     `json:"usage,omitzero"`
	// Reused means that an earlier run paid for it.
	Reused bool `json:"reused,omitempty"`
	// Question is what its run waits on.
	Question *spec.Question `json:"question,omitempty"`
}

func (s *serverItem) succeeded() bool { return s != nil && s.Result != nil && s.Result.Problem == nil }

// A Remote is a [Run] whose items are each a run of a server.
type Remote struct {
	*Run
	server  Server
	method  spec.Method
	persist func() error
	// process tells this process from an earlier one of the same run.
	process string
	gate    *itemGate

	mu    sync.Mutex
	items []*serverItem
}

// On has a server carry out the items, within caps. Persist puts the run's finished steps on the disk.
func (r *Run) On(server Server, method spec.Method, caps meter.Caps, persist func() error) (s *Remote, err error) {
	method.ID = r.OnServer.MethodID
	s = &Remote{Run: r, server: server, method: method, persist: persist, process: rand.Text(), gate: newItemGate(r.Stored.ID, caps, r.Stored.DryRun)}
	if s.items, err = r.serverItems(r.Journal, r.Pipe); err != nil {
		return nil, err
	}
	for i, state := range s.items {
		if earlier := r.Items[i].Earlier; earlier.succeeded() && !earlier.Reused {
			s.gate.measure(earlier.Usage)
		}
		if state != nil {
			s.gate.note(i+1, state)
		}
	}
	return s, nil
}

// Handler returns the handler of the run's tasks.
func (s *Remote) Handler() flow.Handler { return s.handler(s) }

func (s *Remote) runItem(f flow.Flow, task itemTask) (flow.Outcome, error) {
	var refusal *spec.Problem
	if !s.Items[task.Item-1].Earlier.succeeded() {
		var err error
		if refusal, err = s.gate.enter(f.Context(), task.Item); err != nil {
			return flow.Outcome{}, err
		}
	}
	// The intent is on the disk before the request is sent, so that a later process knows what may have happened.
	sender, err := flow.Do(f, "intend", func(context.Context) (string, error) { return s.process, nil })
	if err != nil {
		return flow.Outcome{}, err
	}
	state, err := flow.Do(f, "send", func(ctx context.Context) (serverItem, error) {
		if err := s.persist(); err != nil {
			return serverItem{}, err
		}
		return s.send(ctx, task.Item, sender != s.process, refusal), ctx.Err()
	})
	if err == nil && state.Result == nil {
		if err = s.note(task.Item, state); err == nil {
			state, err = s.follow(f, task.Item, state.RunID)
		}
	}
	if err != nil {
		return flow.Outcome{}, err
	}
	if err := s.note(task.Item, state); err != nil {
		return flow.Outcome{}, err
	}
	return s.outcome(task.Item, *state.Result)
}

// follow waits for an item's run to end, and passes on its questions and their answers.
func (s *Remote) follow(f flow.Flow, item int, runID string) (serverItem, error) {
	state, err := flow.Do(f, "await", func(ctx context.Context) (serverItem, error) { return s.await(ctx, runID), ctx.Err() })
	for err == nil && state.Question != nil {
		var answer string
		if s.Items[item-1].Answer == nil {
			s.gate.note(item, &state)
		}
		if answer, err = s.Items[item-1].ask(f, state.Question.Text); err != nil {
			break
		}
		state, err = flow.Do(f, "answer", func(ctx context.Context) (serverItem, error) {
			_, err := s.server.Answer(ctx, runID, state.Question.ID, answer)
			// A refusal matters only if the question still stands: someone may have answered on the server.
			next := s.await(ctx, runID)
			if err != nil && next.Question != nil && next.Question.ID == state.Question.ID {
				next = failedItem(runID, err)
			}
			return next, ctx.Err()
		})
	}
	return state, err
}

// note keeps where an item stands, for the caps, for progress and for a run that reuses this one.
func (s *Remote) note(item int, state serverItem) (err error) {
	s.mu.Lock()
	s.items[item-1] = &state
	s.mu.Unlock()
	s.gate.note(item, &state)
	step := s.step(item, spec.StepRunning, nil)
	if state.Result != nil && state.Result.Problem != nil {
		step = s.step(item, spec.StepFailed, state.Result.Problem)
	} else if state.Result != nil {
		step.Status = spec.StepSucceeded
	}
	if step.Output, err = json.Marshal(state); err != nil {
		return err
	}
	s.Journal.Report(step)
	return s.Journal.Flush()
}

func failedItem(runID string, err error) serverItem {
	problem := spec.AsProblem(err)
	problem = cmp.Or(problem.RunError, problem)
	result := &spec.ItemResult{Problem: problem, RunID: runID}
	if problem.Location != nil {
		result.Step = problem.Location.Pipe
	}
	return serverItem{RunID: runID, Result: result}
}

// send starts an item, unless an earlier run has or the caps refuse it. If again is set, an earlier process may have sent it.
func (s *Remote) send(ctx context.Context, number int, again bool, refusal *spec.Problem) serverItem {
	item := s.Items[number-1]
	if earlier := item.Earlier; earlier.succeeded() {
		reused := *earlier
		reused.Reused, reused.Usage = true, make([]spec.Usage, len(earlier.Usage))
		for i, usage := range earlier.Usage {
			reused.Usage[i] = spec.Usage{Category: usage.Category, Model: usage.Model, PipeCode: usage.PipeCode, Cost: new(0.0), Reused: true}
		}
		return reused
	} else if earlier != nil {
		// Only a run that is known to have come to nothing is made again.
		run, err := s.server.Status(ctx, earlier.RunID, 0)
		if err != nil && !errors.Is(err, spec.RunNotFound) || err == nil && (run.Status == spec.Completed || !run.Status.IsTerminal()) {
			return serverItem{RunID: earlier.RunID}
		}
	}
	if again && !s.server.Deduplicates(ctx) {
		return failedItem("", spec.Problemf(spec.RunLost, "The run's process died as this item was being sent, so the server may have run it and charged for it. It was not sent again.").
			Next("To run it anyway, run again with reuse_run_id %q.", s.Stored.ID))
	}
	if refusal != nil && !again {
		return failedItem("", refusal)
	}
	runID, results, err := s.server.Begin(ctx, spec.StartRequest{
		Method: s.method, Pipe: s.Pipe, Inputs: plainjson.Join(item.Inputs, s.Shared), RunOptions: s.OnServer.Options,
		IdempotencyKey: s.Stored.ID + "-" + strconv.Itoa(number),
	})
	switch {
	case err != nil:
		return failedItem("", err)
	case results != nil:
		return s.completed(ctx, "", results)
	}
	return serverItem{RunID: runID}
}

func (s *Remote) await(ctx context.Context, runID string) serverItem {
	for {
		run, err := s.server.Status(ctx, runID, time.Minute)
		if err != nil {
			return failedItem(runID, err)
		} else if run.Status.IsTerminal() {
			break
		} else if run.Question != nil {
			return serverItem{RunID: runID, Question: run.Question}
		}
		if pause.For(ctx, betweenWaits) != nil {
			return serverItem{RunID: runID}
		}
	}
	artifacts := []spec.Artifact{spec.ArtifactMainStuff, spec.ArtifactUsage}
	if s.OnServer.Checks != nil {
		artifacts = append(artifacts, spec.ArtifactWorkingMemory)
	}
	results, err := s.server.Results(ctx, runID, artifacts...)
	if err != nil {
		return failedItem(runID, err)
	}
	return s.completed(ctx, runID, results)
}

func (s *Remote) completed(ctx context.Context, runID string, results *spec.Results) serverItem {
	result := &spec.ItemResult{Output: results.MainStuff, RunID: runID, Review: *cmp.Or(results.Review, &spec.Review{})}
	if checks := s.OnServer.Checks; checks != nil {
		var err error
		if result.Review, err = checks.Apply(ctx, s.server, results); err != nil {
			return failedItem(runID, err)
		}
	}
	return serverItem{RunID: runID, Result: result, Usage: results.Usage}
}

// Usage is nil if the server told none.
func (s *Remote) Usage() (all []spec.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range s.items {
		if item != nil && item.Usage != nil {
			if all == nil {
				all = []spec.Usage{}
			}
			all = append(all, item.Usage...)
		}
	}
	return all
}

// CancelOpen asks the server to stop the items that it has. One that cannot is left to end them.
func (s *Remote) CancelOpen(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var asking sync.WaitGroup
	for _, item := range s.items {
		if item != nil && item.Result == nil {
			asking.Go(func() { _, _ = s.server.Cancel(ctx, item.RunID) })
		}
	}
	asking.Wait()
}
