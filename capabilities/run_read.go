package capabilities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// asideTime is for a read that an answer can do without.
const asideTime = 5 * time.Second

// readRun returns a run and, if it completed, its results. A server's status may
// be stale or down while its results are there, so those have the last word.
func readRun(ctx context.Context, runner spec.Runner, id string, more ...spec.Artifact) (*spec.Run, *spec.Results, error) {
	isLocal, statusCtx := runner.Identity().Name == spec.Local, ctx
	if !isLocal {
		var cancel context.CancelFunc
		statusCtx, cancel = context.WithTimeout(ctx, asideTime)
		defer cancel()
	}
	status, err := runner.Status(statusCtx, id, 0)
	if isLocal && (err != nil || status.Status != spec.Completed) {
		return status, nil, err
	}
	run := valueOf(status)
	run.ID = cmp.Or(run.ID, id)

	results, err := readOutput(ctx, runner, id, more...)
	switch {
	case err == nil:
		run.Status = spec.Completed
	case errors.Is(err, spec.RunNotFinished):
		if run.RetryAfter = spec.AsProblem(err).RetryAfter; run.Status == "" || run.Status.IsTerminal() {
			run.Status = spec.Running
		}
	case errors.Is(err, spec.RunFailed):
		ending := spec.AsProblem(err)
		if stateOf(&run) != StateFailed {
			run.Status = spec.Failed
		}
		run.Status, run.Error = cmp.Or(spec.RunStatus(ending.Params.Text("run_status")), run.Status), cmp.Or(ending.RunError, run.Error)
	case stateOf(&run) != StateFailed && !errors.Is(err, spec.RunInterrupted) || status == nil:
		return nil, nil, err
	}
	return &run, results, nil
}
