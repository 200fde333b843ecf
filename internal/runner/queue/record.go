package queue

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

// A guardedRecord stands between a strand and DBOS's record of it. It keeps out
// what a fault of the turn may have caused, and sends forked strands to the queues.
type guardedRecord struct {
	*claim
	inner engine.Record
}

func (r guardedRecord) Step(name string, do func(context.Context) (string, error)) (string, error) {
	fresh := false
	result, err := r.step(name, func() (string, error) {
		fresh = true
		return do(r.ctx)
	})
	if fresh && err == nil {
		r.acquit()
	}
	return result, err
}

// Wait gives the strand's slot to another meanwhile.
func (r guardedRecord) Wait(name string, do func(context.Context) (string, error)) (string, error) {
	r.forked = true
	return r.step(name, func() (string, error) {
		r.acquit()
		r.freeSlot()
		result, err := do(r.ctx)
		if r.isTransient(err) {
			return "", errCutShort
		}
		return result, errors.Join(r.takeSlot(), err)
	})
}

// step ends the strand's context on a fault of the turn, so that the interpreter does not take it for the step's own.
func (r guardedRecord) step(name string, do func() (string, error)) (result string, err error) {
	abandoned := r.check() != nil || r.isDraining()
	defer func() {
		if abandoned || r.isTransient(err) {
			r.cutShort()
			result, err = "", errCutShort
		}
		if abandoned {
			_ = recover()
		}
	}()
	if abandoned {
		return "", errCutShort
	}
	return r.inner.Step(store.Text(name), func(context.Context) (string, error) {
		result, err := do()
		if abandoned = r.check() != nil || r.isTransient(err); abandoned {
			panic(errCutShort) // DBOS would record for good whatever a step returns
		}
		return store.Text(result), err
	})
}

// Start queues a forked strand for whichever worker has room, unless an earlier claim has.
func (r guardedRecord) Start(id string, task json.RawMessage) (func() (string, error), error) {
	if !r.isFirstTurn() {
		if found, err := r.find(dbos.WithFilterWorkflowIDs(id)); err != nil {
			return nil, err
		} else if len(found) > 0 {
			return r.expect(r.ctx, id), nil
		}
	}
	queue := tasksQueue
	if r.job.OnDisk {
		queue = r.disk.queue()
	}
	_, err := dbos.Enqueue[string](r.dbos, queue, engine.WorkflowName, store.Text(string(task)), dbos.WithEnqueueWorkflowID(id), dbos.WithEnqueueQueuePartitionKey(partitionOf(id)))
	if err != nil && !errors.Is(err, dbos.ErrUnexpectedWorkflow) { // it is there, and has moved to another queue
		return nil, err
	}
	return r.expect(r.ctx, id), nil
}

// Recall does not wait, as DBOS would for ever for a strand that has been swept.
func (r guardedRecord) Recall(id string) (string, error) {
	ended, err := r.outcomes(id)
	if outcome, found := ended[id]; found && r.check() == nil {
		return outcome, nil
	} else if err == nil || r.isTransient(err) {
		r.cutShort()
		return "", errCutShort
	}
	return "", err
}
