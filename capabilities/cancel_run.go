package capabilities

import (
	"context"
	"fmt"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Cancellation is the result of mthds_cancel_run.
type Cancellation struct {
	Outcome
	RunHeader
}

// CancelRun stops a run. One that has already ended stays as it is.
func (w *Workshop) CancelRun(ctx context.Context, req RunArgument, res *Cancellation) error {
	runner, id, err := w.runnerOf(ctx, req)
	if err != nil {
		return err
	}
	run, err := runner.Cancel(ctx, id)
	if err != nil {
		return err
	}
	res.RunHeader = headerOf(run)
	switch {
	case run.Status == spec.Cancelled:
		res.Summary = fmt.Sprintf("Run %s is cancelled.", id)
		res.NextStep = "Its finished model calls are kept: to go on from them, call mthds_run with the same inputs and its id as reuse_run_id."
	case run.Status.IsTerminal():
		res.Summary, res.NextStep = fmt.Sprintf("Run %s had already ended as %s.", id, run.Status), "mthds_run_results reads it."
	default:
		res.Summary, res.NextStep = fmt.Sprintf("Run %s is being cancelled.", id), "mthds_run_status with wait_seconds confirms it."
	}
	return nil
}
