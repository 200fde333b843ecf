package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// jobLife is how long a run stays loaded after its last strand, in case another comes.
const jobLife = 2 * time.Second

// A sharedJob is one for all of a worker's claims on a run.
type sharedJob struct {
	loading  sync.Mutex
	ready    atomic.Pointer[Job]
	flushing atomic.Bool
	// The worker's lock guards these.
	claims    int
	idleSince time.Time
}

// load keeps no failure, which may be one claim's alone.
func (j *sharedJob) load(ctx context.Context, runs Runs, runID string) (job *Job, err error) {
	j.loading.Lock()
	defer j.loading.Unlock()
	if job = j.ready.Load(); job == nil {
		job, err = runs.Open(ctx, runID)
		j.ready.Store(job)
	}
	return job, err
}

// flush writes the run's progress in the background. What it cannot write stays for the next, or for the strand's own.
func (j *sharedJob) flush() {
	if job := j.ready.Load(); job != nil && j.flushing.CompareAndSwap(false, true) {
		go func() {
			_ = job.Flush()
			j.flushing.Store(false)
		}()
	}
}

// useJob and leaveJob are for a caller that holds the lock.
func (w *worker) useJob(runID string) *sharedJob {
	if w.jobs[runID] == nil {
		w.jobs[runID] = &sharedJob{}
	}
	w.jobs[runID].claims++
	return w.jobs[runID]
}

func (w *worker) leaveJob(runID string, job *sharedJob, last bool) {
	if job.claims, job.idleSince = job.claims-1, time.Now(); last && job.claims == 0 && w.jobs[runID] == job {
		delete(w.jobs, runID)
	}
}

// survey stops the strands of runs that have ended, and writes the progress of the others.
func (w *worker) survey(ctx context.Context) error {
	w.mu.Lock()
	runIDs := slices.Collect(maps.Keys(w.jobs))
	w.mu.Unlock()
	over, err := w.endedAmong(ctx, runIDs)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.held {
		if over[c.runID] {
			c.over.Store(true)
			c.cutShort()
		}
	}
	for runID, job := range w.jobs {
		if over[runID] || job.claims == 0 && time.Since(job.idleSince) > jobLife {
			delete(w.jobs, runID)
		} else if job.claims > 0 {
			job.flush()
		}
	}
	return nil
}

func (w *worker) endedAmong(ctx context.Context, runIDs []string) (map[string]bool, error) {
	if len(runIDs) == 0 {
		return nil, nil
	}
	unfinished, err := w.runs.Unfinished(ctx, runIDs)
	ended := map[string]bool{}
	for _, runID := range runIDs {
		ended[runID] = true
	}
	for _, runID := range unfinished {
		delete(ended, runID)
	}
	return ended, err
}
