package runner

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/rundir"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	// resumeWithin is how long after its last step a look at an interrupted run
	// resumes it. Later, the spending would come as a surprise.
	resumeWithin = time.Hour
	// mostStalls is how often a run is resumed without getting any further.
	mostStalls = 5
	// cancelPatience is how long Cancel waits for the run's process to stop.
	cancelPatience = 3 * time.Second
)

// Status returns a run once it has ended or wait has passed. It resumes a run
// whose process has died, and returns one that it cannot resume as degraded.
func (r *Runner) Status(ctx context.Context, runID string, wait time.Duration) (*spec.Run, error) {
	return r.venue.status(ctx, runID, wait)
}

func (r processes) status(ctx context.Context, runID string, wait time.Duration) (*spec.Run, error) {
	timeout := time.After(wait)
	for {
		run, err := r.run(ctx, runID)
		if err == nil && !run.Status.IsTerminal() && !r.dir(runID).Working() {
			run, err = r.resume(ctx, runID)
		} else if err == nil && !run.Status.IsTerminal() {
			if _, ever := r.dir(runID).Parked(); ever {
				r.waits(run) // a person can answer for one item while another works
			}
		}
		if err != nil || run.Status.IsTerminal() || run.Degraded || run.Question != nil || wait <= 0 {
			return run, err
		}
		if !r.awaitIdle(ctx, runID, timeout) {
			wait = 0
		}
	}
}

// awaitIdle reports whether the run's process stopped before the timeout and the end of ctx.
func (r *Runner) awaitIdle(ctx context.Context, runID string, timeout <-chan time.Time) bool {
	idle := r.watches.DoChan(runID, func() (any, error) {
		r.dir(runID).AwaitIdle()
		return nil, nil
	})
	select {
	case <-idle:
		return true
	case <-timeout:
	case <-ctx.Done():
	}
	return false
}

// resume starts a new process for a run that has none, or ends the run if it should not go on.
func (r *Runner) resume(ctx context.Context, runID string) (*spec.Run, error) {
	dir := r.dir(runID)
	release, err := dir.LockStart(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return r.end(ctx, runID, spec.Failed, spec.Problemf(spec.RunLost, "The run's folder, %s, is gone.", dir).Next("Start the run again."))
	} else if err != nil {
		return nil, store.Explain(string(dir), err)
	}
	defer release()
	// A process ends its run before it lets go of the lock, so the order of these two matters.
	working := dir.Working()
	run, err := r.run(ctx, runID)
	if err != nil || working || run.Status.IsTerminal() {
		return run, err
	}
	if IsRelayed(runID) && !IsEachOnServer(runID) {
		return r.end(ctx, runID, spec.Failed, spec.Problemf(spec.RunLost, "The process that waited for the server's answer died, and the server keeps no runs.").
			Next("The server may have done the work and charged for it. Start the run again if you want its output."))
	}
	if r.waits(run) && !r.hasNewAnswer(runID) {
		return run, nil
	}
	lastStep, err := r.lastStep(run)
	if errors.Is(err, spec.ClientWriteFailed) || errors.Is(err, spec.RuntimeUnavailable) {
		return nil, err // the disk is full or the database busy, and the run can go on later
	} else if err != nil {
		return r.end(ctx, runID, spec.Failed, spec.Problemf(spec.RunLost, "%s", spec.AsProblem(err).Detail).Next("Start the run again."))
	}
	if time.Since(lastStep) > resumeWithin {
		if run.Question != nil {
			return run, nil // its next answer resumes it
		}
		return r.end(ctx, runID, spec.Failed, continuable(runID, spec.RunInterrupted,
			"The run was interrupted after its last step, at %s. That is over an hour ago, so it was not resumed unasked.", store.Timestamp(lastStep)))
	}
	o, err := r.order(ctx, runID)
	if err != nil {
		return nil, err
	}
	keys, err := r.savedKeys(ctx, o)
	if err != nil {
		cause := spec.AsProblem(err)
		return interrupted(run, "It cannot be resumed from here. "+cause.Detail+" "+cause.NextStep.Detail), nil
	}
	return r.relaunch(ctx, run, lastStep, keys)
}

func (r *Runner) relaunch(ctx context.Context, run *spec.Run, lastStep time.Time, keys map[string]string) (*spec.Run, error) {
	dir := r.dir(run.ID)
	stalls, err := store.Within(ctx, r.store.Write, func(tx store.Tx) (int, error) { return tx.CountStall(run.ID, lastStep) })
	if err != nil {
		return nil, err
	}
	if stalls > mostStalls {
		return r.end(ctx, run.ID, spec.Failed, continuable(run.ID, spec.RunLost,
			"The run's process died %d times without getting further, perhaps for lack of memory; see %s.", stalls, dir.Log()))
	}
	process, err := r.launch(dir)
	if err == nil {
		defer process.Close()
		err = process.Hand(rundir.Handover{RunID: run.ID, Keys: keys})
	}
	return run, store.Explain(string(dir), err)
}

// lastStep returns when a run last got further.
func (r *Runner) lastStep(run *spec.Run) (time.Time, error) {
	last, err := readJournal(r, run.ID, (*journal.Journal).LastStep)
	if err != nil || !last.IsZero() {
		return last, err
	}
	return time.Parse(time.RFC3339, run.CreatedAt)
}

// continuable describes the end of a run whose work is kept.
func continuable(runID string, code spec.Code, format string, args ...any) *spec.Problem {
	return spec.Problemf(code, format, args...).Next("To go on, run it again with reuse_run_id %q: the replies that it has paid for are kept.", runID)
}

func interrupted(run *spec.Run, advice string) *spec.Run {
	run.Degraded, run.Degradation = true, &spec.Degradation{Reason: "interrupted", Message: "The run's process has died. " + advice}
	return run
}

// observe returns a run as it stands without resuming it: degraded, if it has no process.
func (r *Runner) observe(ctx context.Context, run *spec.Run) (*spec.Run, error) {
	if run.Status.IsTerminal() || r.venue.attended(run.ID) {
		return run, nil
	}
	run, err := r.run(ctx, run.ID) // it may have ended meanwhile
	if err != nil || run.Status.IsTerminal() || r.waits(run) {
		return run, err
	}
	return interrupted(run, "Asking for its status within an hour of its last step resumes it."), nil
}

// ListRuns returns a page of runs, newest first. It resumes none.
func (r *Runner) ListRuns(ctx context.Context, query spec.RunQuery) (*spec.Page[spec.Run], error) {
	page, err := store.Within(ctx, r.store.Read, func(tx store.Tx) (*spec.Page[spec.Run], error) { return tx.ListRuns(query) })
	if err != nil {
		return nil, err
	}
	for i := range page.Items {
		if run, err := r.observe(ctx, &page.Items[i]); err == nil {
			page.Items[i] = *run
		}
	}
	return page, nil
}

// Cancel ends a run, and returns once its process has stopped calling models.
// A run that has already ended stays as it is.
func (r *Runner) Cancel(ctx context.Context, runID string) (*spec.Run, error) {
	run, err := r.end(ctx, runID, spec.Cancelled, continuable(runID, spec.RunCancelled, "The run was cancelled."))
	if err == nil {
		r.awaitIdle(ctx, runID, time.After(cancelPatience))
	}
	return run, err
}
