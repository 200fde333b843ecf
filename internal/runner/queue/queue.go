// Package queue carries out the runs of a server in any number of workers that
// share one database. Each strand of a run is the engine's workflow, which a
// worker takes from one of DBOS's queues. DBOS lets only the latest taker record
// anything for it. This package adds what DBOS leaves to its user: slots, leases,
// taking over from a dead worker, and clearing up.
package queue

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// DBOS counts a strand against its queue's limit even while it only waits. So
// no strand shares a limit with those that it waits for, and those that may wait
// days for a person, which all work on a disk, are in a queue that has none.
const (
	// runsQueue has the roots, oldest first. A worker takes as many as it has slots.
	runsQueue = "runs"
	// tasksQueue has the forked strands.
	tasksQueue = "tasks"
	// resumedQueue has the strands that a worker has lost or given up.
	resumedQueue = "resumed"
	// diskQueue, followed by a disk's name, has all the strands of the runs that work on it.
	diskQueue = "disk-"

	// rootWorkflow is the engine's workflow under a name by which ended runs are found.
	rootWorkflow = "run"

	// A strand waits up to quickPoll in the first two queues, and up to slowPoll in the others.
	quickPoll = 20 * time.Millisecond
	slowPoll  = 100 * time.Millisecond
)

// ErrOver is the error of a run that has ended.
var ErrOver = errors.New("the run has ended")

// A Job is one run's share of a worker.
type Job struct {
	*engine.Job
	// OnDisk keeps the run in one worker at a time, which has the disk that its first had.
	OnDisk bool
	// Resume is called before a strand goes on from where another worker may have left it.
	Resume func(strandID string) error
	// Flush writes the run's progress.
	Flush func() error
	// Conclude is given the root's outcome. It returns the last write of a completed run, or why the run failed.
	Conclude func(ctx context.Context, outcome flow.Outcome) (func(store.Tx) error, error)
}

// Runs is what a worker needs to know of runs.
type Runs interface {
	// Open loads a run, or returns [ErrOver].
	Open(ctx context.Context, runID string) (*Job, error)
	// Unfinished returns those of the runs that have not ended.
	Unfinished(ctx context.Context, runIDs []string) ([]string, error)
	// End makes a run's last write, unless it has ended.
	End(ctx context.Context, runID string, last func(store.Tx) error) error
	// Fail ends a run that has not completed, unless it has ended.
	Fail(ctx context.Context, runID string, cause error) error
	// Forget removes what strands have written of those of the runs that were deleted under them.
	Forget(ctx context.Context, runIDs []string) error
}

// A Queue takes runs. It carries out none until [Queue.Work].
type Queue struct {
	store  *store.Store
	db     *sql.DB
	runs   Runs
	logger *slog.Logger
	engine *engine.Engine
	dbos   dbos.Context
	worker *worker
	close  func()
}

// Open brings DBOS's tables in a shared store up to date.
func Open(ctx context.Context, shared *store.Store, runs Runs, logger *slog.Logger) (*Queue, error) {
	db, err := shared.Work(ctx)
	if err != nil {
		return nil, err
	}
	id := "worker_" + strings.ToLower(rand.Text()[:12])
	q := &Queue{store: shared, db: db, runs: runs, logger: logger.With("worker", id)}
	config := engine.Config{
		Postgres: shared.Postgres(), Executor: id, Logger: slog.New(errorsOnly{q.logger.Handler()}),
		Carry: func(ctx context.Context, id string, record engine.Record, task json.RawMessage) (string, error) {
			return q.worker.carry(ctx, id, record, task)
		},
	}
	if config.Postgres == nil {
		config.SQLite = db
	}
	// DBOS's migrations fail in all but one of the processes that begin them together.
	if err := shared.Alone(ctx, func() (err error) {
		q.engine, err = engine.New(config)
		return err
	}); err != nil {
		return nil, shared.Explain(err)
	}
	q.dbos, q.close = q.engine.DBOS(), sync.OnceFunc(func() {
		if err := q.engine.Close(); err != nil {
			q.logger.Warn("some steps did not stop", "error", err)
		}
	})
	dbos.RegisterWorkflow(q.dbos, q.root, dbos.WithWorkflowName(rootWorkflow), dbos.WithMaxRecoveryAttempts(math.MaxInt32))
	return q, nil
}

func (q *Queue) root(ctx dbos.Context, task string) (string, error) {
	return q.engine.Workflow(ctx, task)
}

// Close cuts short whatever is under way. What does not stop loses nothing by the process's end.
func (q *Queue) Close() { q.close() }

// Add queues a run's root task, as part of the transaction that stores the run.
func (q *Queue) Add(tx store.Tx, runID string, task json.RawMessage) error {
	_, err := dbos.Enqueue[string](q.dbos, runsQueue, rootWorkflow, string(task), dbos.WithEnqueueWorkflowID(runID),
		dbos.WithEnqueueQueuePartitionKey(partitionOf(runID)), dbos.WithEnqueueTransaction(tx.Tx))
	return err
}

// register declares the queues, which are the same for all workers but for the disk's. Each has its
// limit for a partition, since DBOS looks into an empty queue that has partitions at a third of the cost.
func (q *Queue) register(slots int, disk string) error {
	declare := func(name string, poll time.Duration, limit int) error {
		_, err := dbos.RegisterQueue(q.dbos, name, dbos.WithPartitionWorkerConcurrency(limit),
			dbos.WithQueueBasePollingInterval(poll), dbos.WithQueueOnConflict(dbos.QueueConflictAlwaysUpdate))
		return err
	}
	return errors.Join(
		declare(runsQueue, quickPoll, slots),
		declare(tasksQueue, quickPoll, llm.DefaultWindow), // more would wait for the run's window
		declare(resumedQueue, slowPoll, math.MaxInt32),
		declare(disk, slowPoll, math.MaxInt32),
	)
}

// partitionOf puts all roots together, and forked strands with those of the same run and depth.
func partitionOf(strandID string) string {
	if depth := strings.Count(strandID, "/"); depth > 0 {
		return runOf(strandID) + "@" + strconv.Itoa(depth)
	}
	return "roots"
}

// find lists strands without their tasks and, unless a filter asks for them, their outcomes.
func (q *Queue) find(filters ...dbos.ListWorkflowsOption) ([]dbos.WorkflowStatus, error) {
	return dbos.ListWorkflows(q.dbos, append([]dbos.ListWorkflowsOption{dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false)}, filters...)...)
}

// outcomes returns those of the strands that have ended, by their ids.
func (q *Queue) outcomes(strandIDs ...string) (map[string]string, error) {
	ended, err := q.find(dbos.WithFilterWorkflowIDs(strandIDs...), dbos.WithFilterStatus(dbos.WorkflowStatusSuccess), dbos.WithFilterLoadOutput(true))
	outcomes := map[string]string{}
	for _, strand := range ended {
		outcomes[strand.ID], _ = strand.Output.(string)
	}
	return outcomes, err
}

// sendTo takes strands that have not ended from whoever has them, and puts them in a queue.
func (q *Queue) sendTo(queue string, strandIDs []string) error {
	_, err := dbos.ResumeWorkflows[string](q.dbos, strandIDs, dbos.WithResumeQueue(queue))
	return err
}

func idsOf(strands []dbos.WorkflowStatus) (ids []string) {
	for _, strand := range strands {
		ids = append(ids, strand.ID)
	}
	return ids
}

// runOf returns the id of a strand's run, which is that of its root.
func runOf(strandID string) string {
	runID, _, _ := strings.Cut(strandID, "/")
	return runID
}

// errorsOnly drops DBOS's remarks on what is ordinary here, such as a strand that changes hands.
type errorsOnly struct{ slog.Handler }

func (errorsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (h errorsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return errorsOnly{h.Handler.WithAttrs(attrs)}
}
