package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"os"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A performance is a run's method, loaded, with its host.
type performance struct {
	*worker
	program kind.Program
	host    *runningHost
}

func (w *worker) stage(ctx context.Context, o *order, method spec.Method) (*performance, error) {
	program, err := w.analyzer.load(ctx, method)
	return &performance{w, program, &runningHost{host: w.newHost(o, method), run: w.run, journal: w.journal}}, err
}

// handle is the run's [flow.Handler].
func (p *performance) handle(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
	outcome, err := p.program.Run(f, p.host, task)
	// Recovery does not repeat a strand that has ended, nor so its reports.
	return outcome, cmp.Or(err, p.journal.Flush())
}

func (p *performance) conclude(ctx context.Context, outcome flow.Outcome) (*spec.Results, error) {
	results, err := p.results(p.program, p.host.order, outcome)
	if err != nil || p.host.order.DryRun {
		return results, err
	}
	checks, err := review.ChecksOf(p.host.method, p.program, p.host.order.Pipe)
	if checks != nil {
		results.Review = new(review.Apply(ctx, checks, p.host, kind.Result{MainStuff: results.MainStuff, WorkingMemory: results.WorkingMemory}))
	}
	return results, err
}

// runDurably lends the host its models, and runs the root task on the engine.
func (w *worker) runDurably(ctx context.Context, host *runningHost, handler flow.Handler) (none flow.Outcome, err error) {
	earlier, closeEarlier, err := w.openEarlier(ctx, host.order.Reuse.Runs)
	if err != nil {
		return none, err
	}
	defer closeEarlier()
	if err := w.lendModels(host, earlier); err != nil {
		return none, err
	}
	return w.runOnEngine(ctx, handler, host.order.Task)
}

func (w *worker) lendModels(host *runningHost, earlier []*journal.Journal) error {
	o := host.order
	m, err := meter.New(meter.Config{Journal: w.journal, Caps: o.Caps, Earlier: earlier, Unchanged: o.Reuse.Unchanged, Shared: w.store.OnPostgres()})
	if err != nil {
		return err
	}
	today, err := deck.Load(w.env)
	host.models = newModels(today, w.keys, m)
	return err
}

func (w *worker) runOnEngine(ctx context.Context, handler flow.Handler, task json.RawMessage) (none flow.Outcome, err error) {
	large := w.dir(w.run.ID).Spill()
	job := engine.NewJob(large.Around(handler))
	job.Ask = w.ask
	ctx, stop := w.untilWaiting(ctx, job)
	defer stop(nil)
	e, err := engine.New(engine.Config{SQLite: w.db, Carry: job.Carry, Logger: w.engineLog(stop)})
	if err != nil {
		return none, err
	}
	defer e.Close()
	if err := e.Launch(); err != nil {
		return none, err
	}
	outcome, err := e.Run(ctx, w.run.ID, task)
	if err == nil {
		outcome.Value, err = large.Get(outcome.Value)
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

// engineLog stops the run at a fault of its database. The engine would log that and try again for ever.
func (w *worker) engineLog(stop context.CancelCauseFunc) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if err, ok := attr.Value.Any().(error); ok && store.IsDiskFault(err) {
			stop(err)
		}
		return attr
	}}))
}

// results reads the root task's outcome. A failed one is returned as its problem.
func (w *worker) results(program kind.Program, o *order, outcome flow.Outcome) (*spec.Results, error) {
	result, err := kind.ResultOf(outcome)
	if err != nil {
		return nil, err
	}
	described, err := program.PipeIO(o.Pipe)
	if err != nil {
		return nil, err
	}
	usage, err := w.journal.Usage()
	return &spec.Results{MainStuff: result.MainStuff, WorkingMemory: result.WorkingMemory, Usage: usage, IOMaps: described.IOMaps}, err
}
