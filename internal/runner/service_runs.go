package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/queue"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// queuedRuns is the service's side of its queue.
type queuedRuns struct{ *Service }

func (s queuedRuns) Open(ctx context.Context, runID string) (*queue.Job, error) {
	w, o := &worker{Runner: s.Runner, journal: journal.New(s.db, runID)}, &order{}
	over := false
	method, err := store.Within(ctx, s.store.Read, func(tx store.Tx) (method spec.Method, err error) {
		w.run, err = tx.Run(runID)
		if over = errors.Is(err, store.ErrNotFound) || err == nil && w.run.Status.IsTerminal(); over || err != nil {
			return method, err
		}
		if o, err = readOrder(tx, runID); err != nil {
			return method, err
		}
		return o.method(tx)
	})
	if over {
		return nil, queue.ErrOver
	} else if err != nil {
		return nil, err
	}
	p, err := w.stage(ctx, o, method)
	if err != nil {
		return nil, err
	}
	job := &queue.Job{OnDisk: o.OnDisk, Flush: w.journal.Flush, Conclude: p.save}
	if o.DryRun {
		job.Resume = func(string) error { return nil }
		job.Job = engine.NewJob(func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
			return flow.Memory{}.Run(f.Context(), p.handle, task)
		})
		return job, nil
	}
	if w.keys, err = s.savedKeys(ctx, o); err != nil {
		return nil, err
	}
	earlier, _, err := s.openEarlier(ctx, o.Reuse.Runs) // they are in the store, and need no closing
	if err == nil {
		err = w.lendModels(p.host, earlier)
	}
	if err != nil {
		return nil, s.store.Explain(err)
	}
	job.Job, job.Resume = engine.NewJob(p.handle), p.host.meter.Resume
	if o.OnDisk { // any other would keep its place in a queue while it waited
		job.Ask = w.ask
	}
	return job, nil
}

func (p *performance) save(ctx context.Context, outcome flow.Outcome) (func(store.Tx) error, error) {
	results, err := p.conclude(ctx, outcome)
	if err != nil {
		return nil, err
	}
	results.RunID = p.run.ID
	return func(tx store.Tx) error {
		if err := p.journal.SaveResultsIn(tx.Tx, results); err != nil {
			return err
		}
		return completion(results)(tx)
	}, nil
}

func (s queuedRuns) Unfinished(ctx context.Context, runIDs []string) ([]string, error) {
	return s.among(ctx, runIDs, `status = '`+string(spec.Running)+`'`)
}

// among returns those of the runs that are stored and meet a condition.
func (s queuedRuns) among(ctx context.Context, runIDs []string, condition string) ([]string, error) {
	list, err := json.Marshal(runIDs)
	if err != nil {
		return nil, err
	}
	return store.Within(ctx, s.store.Read, func(tx store.Tx) ([]string, error) {
		return store.Collect(tx, store.Column[string], `SELECT id FROM runs WHERE `+condition+` AND id `+fmt.Sprintf(s.store.Dialect().Among, "$1"), string(list))
	})
}

func (s queuedRuns) Forget(ctx context.Context, runIDs []string) error {
	stored, err := s.among(ctx, runIDs, `TRUE`)
	for _, runID := range runIDs {
		if err == nil && !slices.Contains(stored, runID) {
			err = s.store.Write(ctx, func(tx store.Tx) error { return journal.Remove(tx, runID) })
		}
	}
	return err
}

func (s queuedRuns) End(ctx context.Context, runID string, last func(store.Tx) error) error {
	defer s.announceEnd(runID)
	return s.store.Write(ctx, func(tx store.Tx) error {
		// The update keeps others from ending the run meanwhile.
		if unfinished, err := store.Changed(tx, `UPDATE runs SET stalls = stalls WHERE id = $1 AND status = $2`, runID, string(spec.Running)); !unfinished {
			return err
		}
		return last(tx)
	})
}

func (s queuedRuns) Fail(ctx context.Context, runID string, cause error) error {
	status, problem := spec.Failed, spec.AsProblem(cause)
	if errors.Is(cause, spec.RunCancelled) { // by the method itself
		status = spec.Cancelled
	}
	return s.End(ctx, runID, func(tx store.Tx) error {
		s.options.Logger.Info("run failed", "run_id", runID, "code", problem.Code)
		_, err := endRun(tx, runID, status, new(*problem)) // other strands may have the same
		return err
	})
}
