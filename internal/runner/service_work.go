package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/queue"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// WorkOptions are those of [queue.Config].
type WorkOptions struct {
	Slots        int
	Lease, Drain time.Duration
}

// Work makes this process a worker, and returns what carries out runs until its context ends.
// On SQLite there can be only one, which takes over at once from the last.
func (s *Service) Work(ctx context.Context, options WorkOptions) (func(context.Context) error, error) {
	if err := os.MkdirAll(s.store.Home(), 0o700); err != nil {
		return nil, store.Explain(s.store.Home(), err)
	}
	lock := flock.New(filepath.Join(s.store.Home(), "work.lock"))
	if s.store.OnPostgres() {
		if err := lock.Lock(); err != nil {
			return nil, store.Explain(s.store.Home(), err)
		}
		defer lock.Close()
	} else if err := s.workAlone(ctx, lock); err != nil {
		return nil, err
	}
	disk, err := s.diskName()
	if err != nil {
		return nil, store.Explain(s.store.Home(), err)
	}
	worker := queue.NewWorker(queue.Config{
		Store: s.store, Runs: queuedRuns{s}, Disk: disk, Slots: options.Slots, Lease: options.Lease, Drain: options.Drain, Logger: s.options.Logger,
	})
	s.worker.Store(worker)
	return func(ctx context.Context) error {
		defer lock.Close()
		return worker.Work(ctx)
	}, nil
}

func (s *Service) workAlone(ctx context.Context, lock *flock.Flock) error {
	if alone, err := lock.TryLock(); err != nil {
		return store.Explain(s.store.Home(), err)
	} else if !alone {
		return spec.Problemf(spec.RuntimeMisconfigured, "Another server is using %s, and SQLite serves one at a time.", s.store.Home()).
			Next("Stop it, give this one another PIPELAIN_HOME, or let them share PostgreSQL with PIPELAIN_DATABASE_URL.")
	}
	return s.store.Write(ctx, queue.ExpireAll)
}

// diskName is the same for the workers that share a home folder.
func (s *Service) diskName() (string, error) {
	path := filepath.Join(s.store.Home(), "disk")
	name, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		name = []byte(rand.Text())
		err = confine.WriteFile(path, name, confine.WriteOptions{Perm: 0o600})
	}
	return string(name), err
}

// queuedRuns is the service's side of its queue.
type queuedRuns struct{ *Service }

func (s queuedRuns) Open(ctx context.Context, runID string) (*queue.Job, error) {
	w, o := &worker{Runner: s.Runner, journal: journal.New(s.db, runID)}, &order{}
	method, err := read(ctx, s.Runner, func(tx store.Tx) (method spec.Method, err error) {
		if w.run, err = tx.Run(runID); err != nil {
			return method, err
		}
		if o, err = readOrder(tx, runID); err != nil {
			return method, err
		}
		return o.method(tx)
	})
	if err != nil {
		return nil, err
	}
	p, err := w.stage(ctx, o, method)
	if err != nil {
		return nil, err
	}
	job := &queue.Job{Flush: w.journal.Flush, Conclude: p.save}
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
	job.Ask = w.ask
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

func (s queuedRuns) Fail(tx store.Tx, runID string, cause error) error {
	problem := *spec.AsProblem(cause) // a run that could not be loaded gives all its strands the same
	s.options.Logger.Info("run failed", "run_id", runID, "code", problem.Code)
	_, err := endRun(tx, runID, spec.Failed, &problem)
	return err
}

func (s queuedRuns) Ended(runID string) { s.announceEnd(runID) }
