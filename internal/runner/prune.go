package runner

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/rundir"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	// pruneBatch is how many runs the first transaction removes, and mostPruned how many any does, so that other writers get their turn.
	pruneBatch = 64
	mostPruned = 8192
	// settledAfter is when a run that has ended can have no process left.
	settledAfter = time.Hour
)

// Prune removes the runs that ended at least olderThan ago, and the files and
// trees that only they hold. An interrupted run counts as ended once it is too
// late to resume it. A run that is under way keeps those whose replies it reuses.
func (r *Runner) Prune(ctx context.Context, olderThan time.Duration) (*spec.Pruned, error) {
	cutoff := time.Now().Add(-max(0, olderThan))
	endings, err := store.Within(ctx, r.store.Read, store.Tx.Endings)
	if err != nil {
		return nil, err
	}
	old, needed, err := r.sortUnfinished(ctx, cutoff)
	if err != nil {
		return nil, err
	}
	before, settled := store.Timestamp(cutoff), store.Timestamp(time.Now().Add(-settledAfter))
	ended := make(map[string]string, len(endings))
	for _, ending := range endings {
		if ended[ending.RunID] = ending.At; ending.At != "" && ending.At < before {
			old = append(old, ending.RunID)
		}
	}
	folders := rundir.Names(r.store.Home())
	old = slices.DeleteFunc(old, func(runID string) bool {
		return needed[runID] || folders[runID] && (ended[runID] == "" || ended[runID] > settled) && !r.store.IsShared() && r.dir(runID).Attended()
	})
	pruned := &spec.Pruned{Runs: len(old)}
	if !r.store.IsShared() {
		r.store.SpendReserve()
		defer r.store.KeepReserve()
		if err := r.removeFolders(r.unlisted(folders, ended, cutoff), pruned); err != nil {
			return nil, err
		}
	}
	if err := r.removeRuns(ctx, old, cutoff, pruned); err != nil {
		return nil, err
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

// unlisted returns the old folders that no run has, which a start or a prune left when it was cut short.
func (r *Runner) unlisted(folders map[string]bool, listed map[string]string, cutoff time.Time) (runIDs []string) {
	for runID := range folders {
		if _, has := listed[runID]; !has && IsRunID(runID) {
			if info, err := os.Stat(string(r.dir(runID))); err == nil && info.ModTime().Before(cutoff) && time.Since(info.ModTime()) > time.Minute {
				runIDs = append(runIDs, runID)
			}
		}
	}
	return runIDs
}

// removeRuns unlists runs before it deletes their folders, so that none is ever listed without its own.
func (r *Runner) removeRuns(ctx context.Context, runIDs []string, cutoff time.Time, pruned *spec.Pruned) error {
	folders := rundir.Names(r.store.Home())
	for most := pruneBatch; len(runIDs) > 0; {
		var files int
		count, err := r.store.WriteSome(ctx, min(most, len(runIDs)), func(tx store.Tx, count int) (err error) {
			files, err = tx.RemoveRuns(runIDs[:count], cutoff)
			for i := 0; i < count && tx.IsShared && err == nil; i++ {
				err = journal.Remove(tx, runIDs[i])
			}
			return err
		})
		if err != nil {
			return err
		}
		pruned.Files += files
		if err := r.removeFolders(slices.DeleteFunc(slices.Clone(runIDs[:count]), func(runID string) bool { return !folders[runID] }), pruned); err != nil {
			return err
		}
		runIDs, most = runIDs[count:], min(2*count, mostPruned)
	}
	return nil
}

func (r *Runner) removeFolders(runIDs []string, pruned *spec.Pruned) error {
	var group errgroup.Group
	var freed atomic.Int64
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, runID := range runIDs {
		group.Go(func() error {
			size, err := r.dir(runID).Remove()
			freed.Add(size)
			return store.Explain(string(r.dir(runID)), err)
		})
	}
	err := group.Wait()
	pruned.Bytes += freed.Load()
	return err
}
