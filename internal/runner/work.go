package runner

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/pause"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/rundir"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// WorkCommand is the only argument of a run's process.
const WorkCommand = "__run"

// heartbeat is how often a run's process writes its progress and looks for a cancellation.
const heartbeat = 100 * time.Millisecond

// errOver stops a run's process when the run has been cancelled or its folder is gone.
var errOver = errors.New("the run is over")

// Work is the whole of a run's process, whose standard input and output are
// given. It carries out the run that its starter hands over, from wherever an
// earlier process left it. If ctx ends first, the run is left interrupted.
func (r *Runner) Work(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	handover, err := rundir.Receive(stdin)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil || !IsRunID(handover.RunID) || !spec.IsID(handover.RunID) {
		return errors.New("this command is for the program's own use")
	}
	dir := r.dir(handover.RunID)
	release, err := dir.Claim(ctx, stdout)
	if err != nil {
		return err
	}
	defer release()
	run, err := r.run(ctx, handover.RunID)
	if err != nil || run.Status.IsTerminal() {
		return err
	}

	var results *spec.Results
	db, err := dir.OpenDatabase()
	if err == nil {
		defer db.Close()
		w := &worker{Runner: r, run: run, keys: handover.Keys, db: db, journal: dir.Journal(db)}
		results, err = w.work(ctx)
	}
	switch {
	case errors.Is(err, errOver), errors.Is(err, errWaiting):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, spec.RunCancelled): // by the method itself
		_, err = r.end(ctx, run.ID, spec.Cancelled, spec.AsProblem(err))
	case err != nil:
		_, err = r.end(ctx, run.ID, spec.Failed, spec.AsProblem(store.Explain(dir.Database(), err)))
	default:
		err = r.store.Write(ctx, completion(results))
	}
	release() // those who wait need not wait for the exit
	return err
}

// completion is the last write of a run that has saved its results.
func completion(results *spec.Results) func(store.Tx) error {
	return func(tx store.Tx) error {
		if err := tx.HoldOutputs(results.RunID, store.URIsIn(results.MainStuff)); err != nil {
			return err
		}
		_, err := tx.EndRun(results.RunID, spec.Completed, nil)
		return err
	}
}

// A worker carries out one run.
type worker struct {
	*Runner
	run     *spec.Run
	keys    map[string]string
	db      *sql.DB
	journal *journal.Journal
	// answersTaken counts the answers that this process has handed to its steps.
	answersTaken atomic.Int64
}

// work returns once all that the run did is on the disk.
func (w *worker) work(ctx context.Context) (*spec.Results, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(w.watch(ctx)) }()

	results, err := w.carryOut(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		results.RunID = w.run.ID
		err = w.journal.SaveResults(results)
	}
	return results, cmp.Or(err, w.journal.Flush(), rundir.Sync(w.db))
}

// watch keeps the journal fresh until there is a reason to stop, which it returns.
func (w *worker) watch(ctx context.Context) error {
	for range pause.Every(ctx, heartbeat) {
		if _, err := os.Stat(w.dir(w.run.ID).Database()); errors.Is(err, fs.ErrNotExist) {
			return errOver
		}
		if run, err := w.Runner.run(ctx, w.run.ID); err == nil && run.Status.IsTerminal() {
			return errOver
		}
		if err := w.journal.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) carryOut(ctx context.Context) (*spec.Results, error) {
	o, err := w.order(ctx, w.run.ID)
	if err != nil {
		return nil, err
	}
	method, err := store.Within(ctx, w.store.Read, o.method)
	if err != nil {
		return nil, err
	}
	if o.Each != nil {
		return w.carryOutEach(ctx, o, method)
	}
	if IsRelayed(w.run.ID) {
		return w.relay(ctx, o.Origin, spec.StartRequest{Method: method, Pipe: o.Pipe, Inputs: o.Task})
	}
	p, err := w.stage(ctx, o, method)
	if err != nil {
		return nil, err
	}
	var outcome flow.Outcome
	if o.DryRun {
		outcome, err = flow.Memory{}.Run(ctx, p.handle, o.Task)
	} else {
		outcome, err = w.runDurably(ctx, p.host, p.handle)
	}
	if err != nil {
		return nil, err
	}
	return p.conclude(ctx, outcome)
}
