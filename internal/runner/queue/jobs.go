package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

const (
	// jobLife is how long a run stays loaded after its last strand, in case another comes.
	jobLife = 2 * time.Second

	sweepEvery = time.Second
	sweepBatch = 200
	// forkedMark is the result of a root that may have strands below it.
	forkedMark = "forked"
)

// A loadedJob is shared by a worker's claims on one run.
type loadedJob struct {
	load      func() (*Job, error)
	ready     atomic.Pointer[Job]
	flushing  atomic.Bool
	claims    int
	idleSince time.Time
}

// useJob reports too whether the run was loaded before. The caller holds the lock.
func (w *worker) useJob(runID string) (job *loadedJob, before bool) {
	if job, before = w.jobs[runID]; !before {
		job = &loadedJob{}
		job.load = sync.OnceValues(func() (*Job, error) {
			loaded, err := w.runs.Open(w.dbos, runID)
			job.ready.Store(loaded)
			return loaded, err
		})
		w.jobs[runID] = job
	}
	job.claims++
	return job, before
}

// survey stops the strands of runs that have ended, and writes the progress of the others.
func (w *worker) survey(context.Context) error {
	w.mu.Lock()
	over := maps.Clone(w.jobs)
	w.mu.Unlock()
	if len(over) == 0 {
		return nil
	}
	unfinished, err := w.runs.Unfinished(slices.Collect(maps.Keys(over)))
	if err != nil {
		return err
	}
	for _, runID := range unfinished {
		delete(over, runID)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.held {
		if over[c.runID] != nil {
			c.over.Store(true)
			c.cutShort()
		}
	}
	for runID, job := range w.jobs {
		if over[runID] != nil || job.claims == 0 && time.Since(job.idleSince) > jobLife {
			delete(w.jobs, runID)
		} else if loaded := job.ready.Load(); loaded != nil && job.claims > 0 && job.flushing.CompareAndSwap(false, true) {
			go func() {
				_ = loaded.Flush() // what it could not write stays for the strand's own flush
				job.flushing.Store(false)
			}()
		}
	}
	return nil
}

// sweep deletes the strands of the runs that have ended, with their checkpoints. What a run keeps is in its journal.
func (w *worker) sweep(context.Context) error {
	for {
		roots, err := w.find(dbos.WithFilterName(rootWorkflow), dbos.WithFilterStatus(dbos.WorkflowStatusSuccess), dbos.WithFilterLoadOutput(true), dbos.WithFilterLimit(sweepBatch))
		if err != nil || len(roots) == 0 {
			return err
		}
		var prefixes []string
		for _, root := range roots {
			if root.Output == forkedMark {
				prefixes = append(prefixes, root.ID+"/")
			}
		}
		var below []dbos.WorkflowStatus
		if len(prefixes) > 0 {
			if below, err = w.find(dbos.WithFilterWorkflowIDPrefix(prefixes...)); err != nil {
				return err
			}
		}
		var ids []string
		for _, strand := range slices.Concat(roots, below) {
			ids = append(ids, strand.ID)
		}
		if err := dbos.DeleteWorkflows(w.dbos, ids); err != nil || len(roots) < sweepBatch {
			return err
		}
	}
}
