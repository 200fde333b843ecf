package queue

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	sweepEvery = time.Second
	sweepBatch = 200
	// untidyMark is the result of a root that has forked or did not complete, and so may have left things behind.
	untidyMark = "untidy"
)

// sweep deletes the strands of the runs that have ended, with their checkpoints. What a run keeps is in its journal.
func (w *worker) sweep(ctx context.Context) error {
	for {
		roots, err := w.find(dbos.WithFilterName(rootWorkflow), dbos.WithFilterStatus(dbos.WorkflowStatusSuccess), dbos.WithFilterLoadOutput(true), dbos.WithFilterLimit(sweepBatch))
		if err != nil || len(roots) == 0 {
			return err
		}
		var tidy, untidy []string
		for _, root := range roots {
			if root.Output == untidyMark {
				untidy = append(untidy, root.ID)
			} else {
				tidy = append(tidy, root.ID)
			}
		}
		tidied, below, err := w.tidy(ctx, untidy)
		if err != nil {
			return err
		}
		if err := dbos.DeleteWorkflows(w.dbos, slices.Concat(tidy, tidied, below)); err != nil || len(tidy)+len(tidied) < sweepBatch {
			return err
		}
	}
}

// tidy returns the roots and the strands below them that may be deleted. A strand
// that a worker has may yet write, so it and its root wait for a later sweep.
func (w *worker) tidy(ctx context.Context, runIDs []string) (roots, below []string, err error) {
	if len(runIDs) == 0 {
		return nil, nil, nil
	}
	var prefixes []string
	for _, runID := range runIDs {
		prefixes = append(prefixes, runID+"/")
	}
	strands, err := w.find(dbos.WithFilterWorkflowIDPrefix(prefixes...))
	if err != nil {
		return nil, nil, err
	}
	busy := map[string]bool{}
	for _, strand := range strands {
		if strand.Status == dbos.WorkflowStatusPending {
			busy[runOf(strand.ID)] = true
		} else {
			below = append(below, strand.ID)
		}
	}
	roots = slices.DeleteFunc(runIDs, func(runID string) bool { return busy[runID] })
	return roots, below, w.runs.Forget(ctx, roots)
}

// unpin lets any worker close the runs that have ended while they waited for a disk, which may never come back.
func (w *worker) unpin(ctx context.Context) error {
	queues, err := dbos.ListQueues(w.dbos)
	var disks []string
	for _, queue := range queues {
		if name := queue.GetName(); strings.HasPrefix(name, diskQueue) {
			disks = append(disks, name)
		}
	}
	if len(disks) == 0 {
		return err
	}
	pinned, err := w.find(dbos.WithFilterName(rootWorkflow), dbos.WithFilterQueueName(disks...), dbos.WithFilterStatus(dbos.WorkflowStatusEnqueued))
	if err != nil {
		return err
	}
	for _, root := range pinned {
		// SQLite has one worker, so another disk is that of the home in which this store was backed up.
		if !w.store.OnPostgres() && root.QueueName != w.disk.queue() {
			cause := spec.Problemf(spec.RunLost, "The run's working files were not restored with the server's database.").Next("Start the run again.")
			if err := w.runs.Fail(ctx, root.ID, cause); err != nil {
				return err
			}
		}
	}
	ended, err := w.endedAmong(ctx, idsOf(pinned))
	if err != nil || len(ended) == 0 {
		return err
	}
	return w.sendTo(resumedQueue, slices.Collect(maps.Keys(ended)))
}
