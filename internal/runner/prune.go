package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/rundir"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// pruneBatch is how many runs one transaction removes, so that other writers get their turn.
const pruneBatch = 200

// Prune removes the runs that ended at least olderThan ago, and the files and
// trees that only they hold. An interrupted run counts as ended once it is too
// late to resume it. A run that is under way keeps those whose replies it reuses.
func (r *Runner) Prune(ctx context.Context, olderThan time.Duration) (*spec.Pruned, error) {
	cutoff := time.Now().Add(-max(0, olderThan))
	abandoned, needed, err := r.sortUnfinished(ctx, cutoff)
	if errors.Is(err, spec.ClientWriteFailed) && !r.store.IsShared() {
		// Even reading the index takes some room, which a full disk must first be given.
		rundir.RemoveBlanks(r.store.Home())
		abandoned, needed, err = r.sortUnfinished(ctx, cutoff)
	}
	if err != nil {
		return nil, err
	}
	ended, err := read(ctx, r, func(tx store.Tx) ([]string, error) { return tx.EndedBefore(cutoff) })
	if err != nil {
		return nil, err
	}
	old := slices.DeleteFunc(append(ended, abandoned...), func(runID string) bool { return needed[runID] || !r.store.IsShared() && r.dir(runID).Attended() })
	pruned := &spec.Pruned{Runs: len(old)}
	for batch := range slices.Chunk(old, pruneBatch) {
		if err := r.removeRuns(ctx, batch, cutoff, pruned); err != nil {
			return nil, err
		}
	}
	if err := r.removeNotes(old, cutoff); err != nil {
		return nil, err
	}
	freed, err := r.store.Sweep(ctx)
	pruned.Bytes += freed
	return pruned, err
}

// sortUnfinished finds the unfinished runs that nobody will resume, and the runs that the others need.
func (r *Runner) sortUnfinished(ctx context.Context, cutoff time.Time) (abandoned []string, needed map[string]bool, err error) {
	needed = map[string]bool{}
	query := spec.RunQuery{Statuses: []spec.RunStatus{spec.Running}}
	for {
		page, err := r.ListRuns(ctx, query)
		if err != nil {
			return nil, nil, err
		}
		for _, run := range page.Items {
			if run.Degraded {
				if last, err := r.lastStep(&run); err == nil && last.Before(cutoff) && time.Since(last) > resumeWithin {
					abandoned = append(abandoned, run.ID)
					continue
				}
			}
			o, err := r.order(ctx, run.ID)
			if err != nil {
				return nil, nil, err
			}
			for _, runID := range o.Reuse.Runs {
				needed[runID] = true
			}
		}
		if page.NextCursor == nil {
			return abandoned, needed, nil
		}
		query.Cursor = *page.NextCursor
	}
}

// removeRuns deletes folders before it unlists their runs, so that the next prune finishes one that was cut short.
func (r *Runner) removeRuns(ctx context.Context, runIDs []string, cutoff time.Time, pruned *spec.Pruned) error {
	for _, runID := range runIDs {
		size, err := r.dir(runID).Remove()
		if err != nil {
			return store.Explain(string(r.dir(runID)), err)
		}
		pruned.Bytes += size
	}
	return r.store.Write(ctx, func(tx store.Tx) error {
		for _, runID := range runIDs {
			files, err := tx.RemoveRun(runID, cutoff)
			if err == nil && tx.IsShared {
				err = journal.Remove(tx, runID)
			}
			if err != nil {
				return err
			}
			pruned.Files += files
		}
		return nil
	})
}
