package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// questionPoll is how often a strand that waits looks whether its run waits for a person.
const questionPoll = 500 * time.Millisecond

// errCutShort leaves a strand for its next claim.
var errCutShort = errors.New("the strand was cut short")

// A claim is a worker's turn at a strand. It stands between the strand and DBOS's record of it.
type claim struct {
	*worker
	engine.Record
	strand, runID string
	loaded        *loadedJob
	job           *Job
	ctx           context.Context
	cutShort      context.CancelFunc
	// over is set when the run has ended without this strand.
	over atomic.Bool
	// status is DBOS's, as of the first time that it is needed.
	status func() (dbos.WorkflowStatus, error)
	// outages is the store's count of them when the strand last knew all that it had done to be sound.
	outages         int64
	hasSlot, forked bool
}

// carry takes a strand as far as it can. It returns only what DBOS is to record as the strand's end.
func (w *worker) carry(ctx context.Context, id string, record engine.Record, task json.RawMessage) (string, error) {
	c := &claim{worker: w, Record: record, strand: id, runID: runOf(id)}
	c.ctx, c.cutShort = context.WithCancel(ctx)
	c.status = sync.OnceValues(c.readStatus)
	loadedBefore := c.hold()
	defer c.release()

	outcome, err := c.carryOut(task, loadedBefore)
	if c.isTransient(err) && !c.over.Load() {
		c.giveUp("")
	} else if err != nil && !c.over.Load() && !errors.Is(err, ErrOver) {
		if failure := w.runs.Fail(ctx, c.runID, err); failure != nil {
			w.logger.Warn("cannot record a run's failure", "run_id", c.runID, "error", failure)
			c.giveUp("")
		}
	}
	switch {
	case c.strand == c.runID && (c.forked || err != nil):
		return forkedMark, nil
	case err != nil: // the run has ended, and may have been swept before this strand came
		return "", dbos.DeleteWorkflows(w.dbos, []string{c.strand})
	}
	return outcome, nil
}

func (c *claim) hold() (loadedBefore bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stale := c.held[c.strand]; stale != nil {
		stale.cutShort()
	}
	delete(c.dropped, c.strand)
	c.held[c.strand] = c
	c.loaded, loadedBefore = c.useJob(c.runID)
	return loadedBefore
}

func (c *claim) release() {
	c.cutShort()
	c.freeSlot()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held[c.strand] == c {
		delete(c.held, c.strand)
	}
	c.loaded.claims, c.loaded.idleSince = c.loaded.claims-1, time.Now()
	if (c.loaded.ready.Load() == nil || c.strand == c.runID) && c.jobs[c.runID] == c.loaded && c.loaded.claims == 0 {
		delete(c.jobs, c.runID)
	}
	if c.strand != c.runID {
		c.wake()
	}
}

func (c *claim) carryOut(task json.RawMessage, loadedBefore bool) (outcome string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("task panicked: %v", cause)
		}
	}()
	if err := c.takeSlot(); err != nil {
		return "", err
	}
	if c.job, err = c.loaded.load(); errors.Is(err, spec.RuntimeUnavailable) {
		return "", errors.Join(errCutShort, err)
	} else if err != nil {
		return "", err
	}
	if loadedBefore || c.job.OnDisk {
		if err := c.settleIn(); err != nil {
			return "", err
		}
	}
	if outcome, err = c.job.Carry(c.ctx, c.strand, c, task); err != nil {
		return "", err
	} else if c.strand != c.runID {
		return store.Text(outcome), c.check()
	}
	complete, err := c.job.Conclude(c.ctx, engine.DecodeOutcome(outcome))
	if err = errors.Join(c.check(), err); err != nil {
		return "", err
	}
	return "", c.runs.End(c.ctx, c.runID, complete)
}

// settleIn moves a run that needs a disk to this worker's, and brings a strand that has been elsewhere up to date.
func (c *claim) settleIn() error {
	status, err := c.status()
	if err != nil {
		return err
	} else if c.job.OnDisk && !strings.HasPrefix(status.QueueName, diskQueue) {
		c.giveUp(diskQueue + c.disk.Name)
	} else if !isFirstTurn(status) {
		return c.job.Resume(c.strand)
	}
	return nil
}

func isFirstTurn(status dbos.WorkflowStatus) bool {
	return status.QueueName == runsQueue || status.QueueName == tasksQueue
}

func (c *claim) readStatus() (dbos.WorkflowStatus, error) {
	found, err := c.find(dbos.WithFilterWorkflowIDs(c.strand))
	if len(found) == 0 {
		return dbos.WorkflowStatus{}, errors.Join(errCutShort, err)
	}
	return found[0], nil
}

// check fails if the database has been out of reach. Nothing that the strand has
// done since may then be recorded: it may have taken that for a failure of its own.
func (c *claim) check() error {
	if c.ctx.Err() != nil || c.store.Outages() != c.outages {
		return errCutShort
	}
	return nil
}

// isTransient reports whether an error may be this turn's, and not the run's.
func (c *claim) isTransient(err error) bool {
	return err != nil && (c.check() != nil || errors.Is(err, errCutShort) || store.IsOutage(err) ||
		errors.Is(err, dbos.ErrConflictingWorkflowID) || errors.Is(err, dbos.ErrNonExistentWorkflow))
}

// giveUp ends the turn and has the strand queued again. It does not return,
// since DBOS would record for good whatever a step or a workflow returns.
func (c *claim) giveUp(queue string) {
	c.cutShort()
	c.freeSlot()
	if c.isDraining() { // else the worker would only be given it, or another, again
		select {
		case <-c.deaf:
		case <-c.dbos.Done():
		}
	}
	c.mu.Lock()
	if c.held[c.strand] == c {
		c.drop(c.strand, queue)
	}
	c.mu.Unlock()
	runtime.Goexit()
}

func (c *claim) takeSlot() error {
	select {
	case c.slots <- struct{}{}:
		c.hasSlot, c.outages = true, c.store.Outages()
		return nil
	case <-c.ctx.Done():
	case <-c.draining:
	}
	return errCutShort
}

func (c *claim) freeSlot() {
	if c.hasSlot {
		c.hasSlot = false
		<-c.slots
	}
}

func (c *claim) Step(name string, do func(context.Context) (string, error)) (string, error) {
	return c.step(name, func() (string, error) { return do(c.ctx) })
}

// Wait gives the strand's slot to another meanwhile.
func (c *claim) Wait(name string, do func(context.Context) (string, error)) (string, error) {
	c.forked = true
	return c.step(name, func() (string, error) {
		status, err := c.status()
		if err == nil && status.Attributes != nil { // a strand that only waits is not what killed its workers
			err = dbos.SetWorkflowAttributes(c.dbos, c.strand, nil)
		}
		if err != nil {
			return "", err
		}
		if isFirstTurn(status) {
			defer c.leaveIfAsked()()
		}
		c.freeSlot()
		result, err := do(c.ctx)
		return result, errors.Join(c.takeSlot(), err)
	})
}

// leaveIfAsked cuts the turn short once the run waits for a person, so that the strand leaves a queue with a limit.
func (c *claim) leaveIfAsked() (stop func()) {
	ctx, stop := context.WithCancel(c.ctx)
	go func() {
		for tick := time.Tick(questionPoll); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
				if c.job.HasQuestion() && ctx.Err() == nil {
					c.cutShort()
				}
			}
		}
	}()
	return stop
}

func (c *claim) step(name string, do func() (string, error)) (string, error) {
	result, err := c.Record.Step(store.Text(name), func(context.Context) (result string, err error) {
		if err = c.check(); err == nil && c.isDraining() {
			err = errCutShort
		}
		if err == nil {
			result, err = do()
		}
		if err = errors.Join(c.check(), err); c.isTransient(err) && !c.over.Load() {
			c.giveUp("")
		}
		return store.Text(result), err
	})
	if c.isTransient(err) {
		c.cutShort() // the interpreter must not take it for the step's own failure
	}
	return result, err
}

// Start queues a forked strand for whichever worker has room, unless an earlier claim has.
func (c *claim) Start(id string, task json.RawMessage) (func() (string, error), error) {
	if status, _ := c.status(); !isFirstTurn(status) { // Wait has read it
		if found, err := c.find(dbos.WithFilterWorkflowIDs(id)); err != nil {
			return nil, err
		} else if len(found) > 0 {
			return c.expect(c.ctx, id), nil
		}
	}
	queue, partition := tasksQueue, c.runID+"@"+strconv.Itoa(strings.Count(id, "/"))
	if c.job.OnDisk {
		queue, partition = diskQueue+c.disk.Name, ""
	}
	_, err := dbos.Enqueue[string](c.dbos, queue, engine.WorkflowName, store.Text(string(task)), dbos.WithEnqueueWorkflowID(id), dbos.WithEnqueueQueuePartitionKey(partition))
	if err != nil && !errors.Is(err, dbos.ErrUnexpectedWorkflow) { // it is there, and has moved to another queue
		return nil, err
	}
	return c.expect(c.ctx, id), nil
}
