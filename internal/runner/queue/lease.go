package queue

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

// resignPatience is how long a worker that stops waits for a database that does not answer.
const resignPatience = 2 * time.Second

// A lease is a worker's own side of its row in the table of workers.
type lease struct {
	// conn is kept for renewals on PostgreSQL, where steps that wait for a lock may fill the pool.
	conn *sql.Conn

	mu sync.Mutex
	// Between these times the worker has been in touch with the database for long enough to say that another has not.
	judgeFrom, judgeUntil time.Time
}

func (l *lease) noteRenewal(length time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if !l.judgeUntil.IsZero() && now.After(l.judgeUntil) { // what silenced this worker may have silenced all
		l.judgeFrom = now.Add(length)
	}
	l.judgeUntil = now.Add(length * 3 / 4)
}

func (l *lease) mayJudge() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	return now.After(l.judgeFrom) && now.Before(l.judgeUntil)
}

func (l *lease) dropConn() {
	if l.conn != nil {
		_ = l.conn.Close()
		l.conn = nil
	}
}

// ExpireAll ends every lease. It is for a process that knows itself to be the only one.
func ExpireAll(tx store.Tx) error {
	_, err := tx.Exec(`UPDATE workers SET expires = 0`)
	return err
}

func (w *worker) renew(ctx context.Context) (err error) {
	l := &w.lease
	if l.conn == nil || l.conn.PingContext(ctx) != nil { // a failed ping does not count as another outage
		l.dropConn()
		if l.conn, err = w.db.Conn(ctx); err != nil {
			return err
		}
	}
	if !w.store.OnPostgres() {
		defer l.dropConn()
	}
	if _, err = l.conn.ExecContext(ctx, `
		INSERT INTO workers (id, expires, slots) VALUES ($1, `+w.store.Dialect().Now+` + $2, $3)
		ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, slots = excluded.slots`, w.id, w.Lease.Milliseconds(), w.Slots); err == nil {
		l.noteRenewal(w.Lease)
	}
	return err
}

// resign ends the lease, so that others take the worker's strands at once and count no loss. If it cannot, the lease runs out.
func (w *worker) resign(ctx context.Context) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), resignPatience)
	defer stop()
	w.lease.dropConn()
	if _, err := w.db.ExecContext(ctx, `DELETE FROM workers WHERE id = $1`, w.id); err != nil {
		w.logger.Warn("cannot give up the lease", "error", err)
	}
}

// reap queues again the strands of the workers that have no lease.
func (w *worker) reap(ctx context.Context) error {
	owners, err := dbos.GetWorkflowAggregates(w.dbos, dbos.GetWorkflowAggregatesInput{
		GroupByExecutorID: true, SelectCount: true, Status: []dbos.WorkflowStatusType{dbos.WorkflowStatusPending},
	})
	for _, owner := range owners {
		if id := *owner.Group["executor_id"]; id != w.id && w.lease.mayJudge() {
			err = errors.Join(err, w.takeOver(ctx, id))
		}
	}
	if err != nil || !w.lease.mayJudge() {
		return err
	}
	if _, err := w.db.ExecContext(ctx, `DELETE FROM workers WHERE id <> $1 AND expires < `+w.store.Dialect().Now, w.id); err != nil {
		return err
	}
	return w.fitRunsQueue(ctx)
}

// takeOver does nothing to a worker whose lease is in force. Else it first renews that
// lease itself, since a second taker would snatch the strands from their next worker.
func (w *worker) takeOver(ctx context.Context, workerID string) error {
	now := w.store.Dialect().Now
	// A lease that has no slots was given up, not lost.
	lost, err := store.Column[bool](w.db.QueryRowContext(ctx, `
		INSERT INTO workers (id, expires, slots) VALUES ($1, `+now+` + $2, 0)
		ON CONFLICT (id) DO UPDATE SET expires = excluded.expires WHERE workers.expires < `+now+`
		RETURNING slots > 0`, workerID, w.Lease.Milliseconds()))
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	strands, err := w.heldBy(workerID)
	if err != nil {
		return err
	}
	if lost {
		w.logger.Warn("taking over from a lost worker", "lost", workerID, "strands", len(strands))
		if err := w.blame(strands); err != nil {
			return err
		}
	}
	return w.requeue(strands, nil)
}

// heldBy lists the strands that DBOS has given to a worker, and that have not ended.
func (w *worker) heldBy(workerID string, filters ...dbos.ListWorkflowsOption) ([]dbos.WorkflowStatus, error) {
	return w.find(append(filters, dbos.WithFilterExecutorIDs(workerID), dbos.WithFilterStatus(dbos.WorkflowStatusPending))...)
}

// requeue takes strands from their worker. Those that have a disk keep it, and others go to their place in moved, if any.
func (w *worker) requeue(strands []dbos.WorkflowStatus, moved map[string]string) error {
	byQueue := map[string][]string{}
	for _, strand := range strands {
		queue := resumedQueue
		if strings.HasPrefix(strand.QueueName, diskQueue) {
			queue = strand.QueueName
		} else if moved[strand.ID] != "" {
			queue = moved[strand.ID]
		}
		byQueue[queue] = append(byQueue[queue], strand.ID)
	}
	for queue, ids := range byQueue {
		if err := w.sendTo(queue, ids); err != nil {
			return err
		}
	}
	return nil
}

// fitRunsQueue gives the queue, whose limit is one for all workers, that of the worker with most slots.
func (w *worker) fitRunsQueue(ctx context.Context) error {
	most, err := store.Column[int](w.db.QueryRowContext(ctx, `SELECT coalesce(max(slots), 0) FROM workers`))
	if most = max(most, w.Slots); err != nil {
		return err
	}
	queue, err := dbos.RetrieveQueue(w.dbos, runsQueue)
	if err != nil || *queue.GetPartitionWorkerConcurrency() == most {
		return err
	}
	return queue.SetPartitionWorkerConcurrency(w.dbos, &most)
}

// audit stops the strands that were taken from the worker while it was silent,
// and hands back those that DBOS gave it in an answer that never came.
func (w *worker) audit(context.Context) error {
	w.mu.Lock()
	lost := maps.Clone(w.held)
	w.mu.Unlock()
	owned, err := w.heldBy(w.id)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	strays := map[string]bool{}
	for _, strand := range owned {
		delete(lost, strand.ID)
		if strays[strand.ID] = w.held[strand.ID] == nil; strays[strand.ID] && w.strays[strand.ID] {
			w.drop(strand.ID, "")
		}
	}
	for _, c := range lost {
		c.cutShort()
	}
	w.strays = strays
	return nil
}
