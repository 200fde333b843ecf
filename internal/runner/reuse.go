package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/spec"
)

// mostEarlierRuns bounds how far back a chain of unfinished runs is followed.
const mostEarlierRuns = 16

// A reuse names the runs whose replies a run may take.
type reuse struct {
	// Runs are newest first.
	Runs    []string `json:"runs"`
	Replies int      `json:"replies"`
	// Unchanged means that they all had this run's files, pipe and inputs.
	Unchanged bool `json:"unchanged,omitempty"`
}

// planReuse finds what a run has to offer to one whose order has the given Work.
func (r *Runner) planReuse(ctx context.Context, runID, work string) (plan reuse, err error) {
	run, err := r.run(ctx, runID)
	if err != nil {
		return plan, spec.AsProblem(err).At(spec.Location{Field: "reuse_run_id"})
	}
	if IsRelayed(runID) {
		return plan, spec.Problemf(spec.RequestInvalid, "Run %s was made by a server, so its replies are not here.", runID).
			At(spec.Location{Field: "reuse_run_id"}).Next("Leave out reuse_run_id, or name a local run.")
	}
	if !run.Status.IsTerminal() && r.venue.attended(runID) {
		return plan, notFinished(runID).At(spec.Location{Field: "reuse_run_id"}).Next("Wait for it to end, or cancel it, before reusing its replies.")
	}
	earlier, err := r.order(ctx, runID)
	if err != nil {
		return plan, err
	}
	plan = reuse{Runs: []string{runID}, Unchanged: earlier.Work == work}
	// A run that stopped early may not have come to all that it was offered.
	if run.Status != spec.Completed && len(earlier.Reuse.Runs) > 0 {
		plan.Runs = slices.Concat(plan.Runs, earlier.Reuse.Runs[:min(len(earlier.Reuse.Runs), mostEarlierRuns-1)])
		plan.Unchanged = plan.Unchanged && earlier.Reuse.Unchanged
	}
	journals, closeAll, err := r.openEarlier(ctx, plan.Runs)
	if err != nil {
		return plan, err
	}
	defer closeAll()
	plan.Replies, err = meter.Reusable(journals)
	return plan, r.venue.explain(runID, err)
}

// openEarlier opens the journals of those of the runs that have not been pruned.
func (r *Runner) openEarlier(ctx context.Context, runIDs []string) (journals []*journal.Journal, closeAll func(), err error) {
	var closers []func()
	closeAll = func() {
		for _, closeJournal := range closers {
			closeJournal()
		}
	}
	for _, runID := range runIDs {
		if _, err := r.run(ctx, runID); errors.Is(err, spec.RunNotFound) {
			continue
		}
		j, closeJournal, err := r.venue.openJournal(runID)
		if err != nil {
			closeAll()
			return nil, nil, r.venue.explain(runID, err)
		}
		closers, journals = append(closers, closeJournal), append(journals, j)
	}
	return journals, closeAll, nil
}
