package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// mostLosses is how many workers a strand may outlast before it is taken for the cause.
const mostLosses = 10

// errCutShort leaves a strand for its next claim.
var errCutShort = errors.New("the strand was cut short")

// ours selects a strand, $1, while claim number $2 is the one in force.
const ours = `id = $1 AND claims = $2 AND owner IS NOT NULL`

type claimID struct {
	strand string
	number int
}

// A claim is a worker's turn at a strand. It is the strand's [engine.Record].
type claim struct {
	*Worker
	claimID
	runID, task string
	losses      int
	job         *loadedJob
	ctx         context.Context
	cutShort    context.CancelFunc

	// recorded are the checkpoints of earlier claims, and steps counts those passed.
	recorded []checkpoint
	steps    int
	// outages is the store's count of them at the last checkpoint.
	outages  int64
	endedRun bool
}

type checkpoint struct{ name, result string }

// carry takes the strand as far as it can. An error fails the run, unless it may be the database's.
func (c *claim) carry() {
	c.outages = c.Store.Outages()
	err := c.carryOut()
	if err == nil || c.ctx.Err() != nil {
		return
	}
	if !errors.Is(err, errCutShort) && !store.IsOutage(err) && !c.disturbed() {
		err = c.endRun(func(tx store.Tx) error { return c.Runs.Fail(tx, c.runID, err) })
	}
	if err != nil {
		c.Logger.Warn("strand left for another claim", "strand", c.strand, "error", err)
	}
}

// disturbed reports whether the database has been out of reach since the last checkpoint. Nothing
// that the strand has done since may then be recorded: it may have taken that for a failure of its own.
func (c *claim) disturbed() bool { return c.Store.Outages() != c.outages }

func (c *claim) carryOut() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("task panicked: %v", cause)
		}
	}()
	if c.losses >= mostLosses {
		return spec.Problemf(spec.RunLost, "%d workers died while they had this run, perhaps for lack of memory.", c.losses).
			Next("To go on, run it again with reuse_run_id %q: the replies that it has paid for are kept.", c.runID)
	}
	job, err := c.job.load()
	if errors.Is(err, spec.RuntimeUnavailable) {
		return errors.Join(errCutShort, err)
	} else if err == nil && c.number > 1 {
		err = c.resume(job)
	}
	if err != nil {
		return err
	}
	outcome, err := job.Carry(c.ctx, c.strand, c, json.RawMessage(c.task))
	if err != nil {
		return err
	}
	if c.strand != c.runID {
		err = c.write(`UPDATE strands SET outcome = $3, owner = NULL, task = '' WHERE `+ours, outcome)
		if err == nil {
			c.deliver(c.strand, outcome)
		}
		return err
	}
	complete, err := job.Conclude(c.ctx, engine.DecodeOutcome(outcome))
	if err != nil {
		return err
	} else if c.disturbed() {
		return errCutShort
	}
	return c.endRun(complete)
}

func (c *claim) resume(job *Job) (err error) {
	c.recorded, err = store.Collect(c.db, func(row store.Row) (step checkpoint, err error) {
		err = row.Scan(&step.name, &step.result)
		return step, err
	}, `SELECT name, result FROM checkpoints WHERE strand_id = $1 ORDER BY seq`, c.strand)
	if err != nil {
		return err
	}
	return job.Resume(c.strand)
}

// write runs a statement that uses [ours], and cuts the strand short unless it takes effect.
func (c *claim) write(statement string, args ...any) error {
	if c.disturbed() {
		c.cutShort()
		return errCutShort
	}
	changed, err := store.Changed(c.db, statement, append([]any{c.strand, c.number}, args...)...)
	if err == nil && !changed || store.IsOutage(err) {
		c.cutShort()
		return errCutShort
	}
	return err
}

// endRun takes the run off the queue together with its last write.
func (c *claim) endRun(last func(store.Tx) error) error {
	err := c.Store.Write(context.WithoutCancel(c.ctx), func(tx store.Tx) (err error) {
		c.endedRun, err = store.Changed(tx, `DELETE FROM strands WHERE id = $3 AND EXISTS (SELECT 1 FROM strands WHERE `+ours+` `+c.sql.Pin+`)`, c.strand, c.number, c.runID)
		if !c.endedRun {
			return err
		}
		return last(tx)
	})
	if err == nil && c.endedRun {
		c.Runs.Ended(c.runID)
	}
	return err
}

func (c *claim) Step(name string, do func(context.Context) (string, error)) (string, error) {
	return c.checkpoint(name, func() (string, error) { return do(c.ctx) })
}

// Wait gives the strand's slot to another meanwhile.
func (c *claim) Wait(name string, do func(context.Context) (string, error)) (string, error) {
	return c.checkpoint(name, func() (string, error) {
		if c.losses > 0 { // a strand that only waits is not what killed its workers
			if err := c.write(`UPDATE strands SET losses = 0 WHERE ` + ours); err != nil {
				return "", err
			}
			c.losses = 0
		}
		c.occupy(-1)
		defer c.occupy(1)
		defer func() { c.outages = c.Store.Outages() }()
		c.Wake()
		return do(c.ctx)
	})
}

func (c *claim) occupy(slots int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.job.working, c.working = c.job.working+slots, c.working+slots
}

func (c *claim) checkpoint(name string, do func() (string, error)) (string, error) {
	if c.steps++; c.steps <= len(c.recorded) {
		step := c.recorded[c.steps-1]
		if step.name != store.Text(name) {
			return "", fmt.Errorf("step %d was recorded as %q, and is now %q", c.steps, step.name, name)
		}
		return step.result, nil
	}
	if c.draining.Load() || c.disturbed() {
		c.cutShort()
	}
	if err := c.ctx.Err(); err != nil {
		return "", err
	}
	result, err := do()
	if c.ctx.Err() != nil {
		return "", c.ctx.Err()
	} else if err != nil {
		if store.IsOutage(err) {
			c.cutShort()
		}
		return "", err
	}
	return result, c.write(`INSERT INTO checkpoints (strand_id, seq, name, result) SELECT id, $3, $4, $5 FROM strands WHERE `+ours+` `+c.sql.Pin, c.steps, store.Text(name), result)
}

// Start queues a forked strand for whichever worker has a slot, unless an earlier claim has.
func (c *claim) Start(id string, task json.RawMessage) (func() (string, error), error) {
	waiter := make(chan string, 1)
	c.mu.Lock()
	c.awaited[id] = waiter
	c.mu.Unlock()
	forget := func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.awaited[id] == waiter {
			delete(c.awaited, id)
		}
	}
	added, err := store.Changed(c.db, `
		INSERT INTO strands (id, run_id, run_queued, queued, disk, task) SELECT $3, run_id, run_queued, $4, disk, $5 FROM strands WHERE `+ours+`
		ON CONFLICT DO NOTHING`, c.strand, c.number, id, time.Now().UnixMicro(), string(task))
	if err == nil && !added {
		_, err = c.collectAmong([]string{id})
	}
	if err != nil {
		forget()
		return nil, err
	}
	c.Wake()
	return func() (string, error) {
		select {
		case outcome := <-waiter:
			return outcome, nil
		case <-c.ctx.Done():
			forget()
			return "", c.ctx.Err()
		}
	}, nil
}

// Recall returns the outcome of a forked strand that has ended.
func (c *claim) Recall(id string) (string, error) {
	return store.Column[string](c.db.QueryRow(`SELECT outcome FROM strands WHERE id = $1`, id))
}
