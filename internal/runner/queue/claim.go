package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// errCutShort leaves a strand for its next claim.
var errCutShort = errors.New("the strand was cut short")

// A claim is a worker's turn at a strand.
type claim struct {
	*worker
	strand, runID string
	shared        *sharedJob
	ctx           context.Context
	cutShort      context.CancelFunc
	// over is set when the run has ended without this strand.
	over atomic.Bool
	// released is closed when the claim can do no more.
	released chan struct{}

	// The rest is for the strand's own goroutine.
	job *Job
	// queue is the one that the strand came from, and moveTo the one that it must go to, if any.
	queue, moveTo string
	// outages is the store's count of them when the strand last knew all that it had done to be sound.
	outages                  int64
	losses                   int
	hasSlot, onTrial, forked bool
}

// carry takes a strand as far as it can. DBOS would record for good whatever it
// returns, so it ends its goroutine instead if the strand is to be queued again.
func (w *worker) carry(ctx context.Context, id string, record engine.Record, task json.RawMessage) (string, error) {
	c := w.hold(ctx, id)
	outcome, err := c.carryOut(record, task)
	again := err != nil && !c.endRun(err)
	if c.release(again); again {
		runtime.Goexit()
	}
	switch {
	case c.isRoot() && (c.forked || err != nil):
		return untidyMark, nil
	case err != nil: // the run has ended, and may have been swept before this strand came
		return "", dbos.DeleteWorkflows(w.dbos, []string{id})
	}
	return outcome, nil
}

// hold returns once the worker's earlier claim on the strand, if it has one still, is out of the way.
func (w *worker) hold(ctx context.Context, id string) *claim {
	c := &claim{worker: w, strand: id, runID: runOf(id), released: make(chan struct{}), outages: w.store.Outages()}
	c.ctx, c.cutShort = context.WithCancel(ctx)
	w.mu.Lock()
	stale := w.held[id]
	w.held[id], c.shared = c, w.useJob(c.runID)
	delete(w.dropped, id)
	w.mu.Unlock()
	if stale != nil {
		stale.cutShort()
		<-stale.released
	}
	return c
}

func (c *claim) release(again bool) {
	defer close(c.released)
	c.cutShort()
	c.freeSlot()
	c.endTrial()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held[c.strand] == c {
		if delete(c.held, c.strand); again {
			c.drop(c.strand, c.moveTo)
		}
	}
	c.leaveJob(c.runID, c.shared, c.isRoot())
	if !c.isRoot() {
		c.wake() // its parent may be waiting here
	}
}

func (c *claim) carryOut(record engine.Record, task json.RawMessage) (outcome string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("task panicked: %v", cause)
		}
	}()
	if err := c.settleIn(); err != nil {
		return "", err
	}
	if outcome, err = c.job.Carry(c.ctx, c.strand, guardedRecord{c, record}, task); err != nil {
		return "", err
	} else if !c.isRoot() {
		return store.Text(outcome), c.check()
	}
	complete, err := c.job.Conclude(c.ctx, engine.DecodeOutcome(outcome))
	if err = errors.Join(c.check(), err); err != nil {
		return "", err
	}
	return "", c.runs.End(c.ctx, c.runID, complete)
}

// settleIn waits for a slot and loads the run. It sends one that needs a disk to
// this worker's, and brings a strand that has been elsewhere up to date.
func (c *claim) settleIn() error {
	found, err := c.find(dbos.WithFilterWorkflowIDs(c.strand))
	if len(found) == 0 {
		return errors.Join(errCutShort, err)
	}
	c.queue, c.losses = found[0].QueueName, lossesOf(found[0])
	if err := c.beginTrial(); err != nil {
		return err
	}
	if err := c.takeSlot(); err != nil {
		return err
	}
	switch c.job, err = c.shared.load(c.dbos, c.runs, c.runID); {
	case errors.Is(err, spec.RuntimeUnavailable):
		return errCutShort
	case err != nil:
		return err
	case c.job.OnDisk && !strings.HasPrefix(c.queue, diskQueue):
		c.moveTo = c.disk.queue()
		return errCutShort
	case c.isFirstTurn():
		return nil
	}
	return c.job.Resume(c.strand)
}

// endRun fails the run for an error of its own, and reports whether the run has ended.
func (c *claim) endRun(cause error) bool {
	if c.over.Load() || errors.Is(cause, ErrOver) {
		return true
	} else if c.isTransient(cause) {
		return false
	}
	err := c.runs.Fail(c.ctx, c.runID, cause)
	if err != nil && c.ctx.Err() == nil {
		c.logger.Warn("cannot record a run's failure", "run_id", c.runID, "error", err)
	}
	return err == nil
}

func (c *claim) isRoot() bool { return c.strand == c.runID }

func (c *claim) isFirstTurn() bool { return c.queue == runsQueue || c.queue == tasksQueue }

// check fails if the database has been out of reach. Nothing that the strand has
// done since may then be recorded: it may have taken that for a failure of its own.
func (c *claim) check() error {
	if c.ctx.Err() != nil || c.dbos.Err() != nil || c.store.Outages() != c.outages {
		return errCutShort
	}
	return nil
}

// isTransient reports whether an error may be this turn's, and not the run's. A network's
// error does not tell by itself, since it may come from anything that a step has called.
func (c *claim) isTransient(err error) bool {
	return err != nil && (c.check() != nil || errors.Is(err, errCutShort) ||
		errors.Is(err, dbos.ErrConflictingWorkflowID) || errors.Is(err, dbos.ErrNonExistentWorkflow))
}

// takeSlot is for a strand that has only waited, so no outage meanwhile has misled it.
func (c *claim) takeSlot() (err error) {
	if err = c.enter(c.slots); err == nil {
		c.hasSlot, c.outages = true, c.store.Outages()
	}
	return err
}

func (c *claim) freeSlot() {
	if c.hasSlot {
		c.hasSlot = false
		<-c.slots
	}
}

// enter waits for one of a room's places.
func (c *claim) enter(room chan<- struct{}) error {
	select {
	case room <- struct{}{}:
		return nil
	case <-c.ctx.Done():
	case <-c.draining:
	}
	return errCutShort
}
