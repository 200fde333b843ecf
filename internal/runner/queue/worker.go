package queue

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/gofrs/flock"
)

const (
	// listenLag is how long DBOS may go on reading a queue that it was told to leave.
	listenLag = time.Second + 2*slowPoll
	// noQueue is listened to in order to hear none, since an empty list means all.
	noQueue = "none"
)

// Options set up a worker.
type Options struct {
	// Slots is how many strands work at a time. One that waits for its tasks or for a person takes none.
	Slots int
	// Lease is how long a silent worker keeps its strands.
	Lease time.Duration
	// Drain is how long the steps under way may take to end, once the worker is told to stop.
	Drain time.Duration
}

// A Disk is the folder in which a worker keeps the files of runs that work on a disk.
type Disk struct {
	Name string
	// Lock is held by the one worker, of those that have the disk, that carries out its runs.
	Lock *flock.Flock
}

func (d Disk) queue() string { return diskQueue + d.Name }

// A worker carries out the strands that DBOS gives it.
type worker struct {
	*Queue
	Options
	id    string
	disk  Disk
	lease lease
	// slots has a place for each strand at work, and trial one for all the suspects.
	slots, trial chan struct{}
	// draining is closed when the worker is told to stop, and deaf is set when DBOS gives it no more strands.
	draining <-chan struct{}
	deaf     atomic.Bool
	// changed has the worker look at what is dropped or awaited now.
	changed chan struct{}

	mu   sync.Mutex
	held map[string]*claim
	jobs map[string]*sharedJob
	// dropped are the strands to hand back, each with the queue that it goes to.
	dropped map[string]string
	// awaited are the forked strands whose outcomes this worker waits for.
	awaited map[string]chan string
	// strays are the strands that were the worker's at the last audit, though it did not hold them.
	strays map[string]bool
}

// Work carries out strands until ctx ends. Then it lets the steps under way end, hands its strands back, and closes the queue.
func (q *Queue) Work(ctx context.Context, options Options, disk Disk) error {
	w := &worker{
		Queue: q, Options: options, id: q.dbos.GetExecutorID(), disk: disk,
		slots: make(chan struct{}, options.Slots), trial: make(chan struct{}, 1), draining: ctx.Done(), changed: make(chan struct{}, 1),
		held: map[string]*claim{}, jobs: map[string]*sharedJob{}, dropped: map[string]string{}, awaited: map[string]chan string{},
	}
	q.worker = w
	defer disk.Lock.Close()
	defer w.resign(ctx)
	if err := w.begin(ctx); err != nil && ctx.Err() == nil {
		return q.store.Explain(err)
	}
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	var chores sync.WaitGroup
	chores.Go(func() { w.repeat(alive, w.Lease/4, "renew the lease", w.renew) })
	chores.Go(func() { w.repeat(alive, w.Lease/4, "take over from lost workers", w.reap) })
	chores.Go(func() { w.repeat(alive, w.Lease/4, "check which strands are its own", w.audit) })
	chores.Go(func() { w.repeat(alive, slowPoll, "look for cancelled runs", w.survey) })
	chores.Go(func() { w.repeat(alive, sweepEvery, "clear away ended runs", w.sweep) })
	chores.Go(func() { w.repeat(alive, w.Lease, "clear away runs that have lost their disk", w.unpin) })
	chores.Go(func() { w.relay(alive) })
	q.logger.Info("working", "slots", w.Slots)

	w.repeat(ctx, time.Second, "lock its disk", w.listen)
	q.logger.Info("draining")
	dbos.ListenQueues(q.dbos, noQueue)
	time.AfterFunc(listenLag, func() { w.deaf.Store(true) })
	for deadline := time.Now().Add(w.Drain); len(w.slots) > 0 && time.Now().Before(deadline); {
		time.Sleep(quickPoll)
	}
	die()
	q.Close()
	chores.Wait()
	return nil
}

func (w *worker) begin(ctx context.Context) error {
	defer context.AfterFunc(ctx, w.Close)() // DBOS would wait for its database for ever
	if err := errors.Join(w.register(w.Slots, w.disk.queue()), w.renew(ctx), w.listen(ctx)); err != nil {
		return err
	}
	return w.engine.Launch()
}

func (w *worker) listen(context.Context) error {
	queues := []string{runsQueue, tasksQueue, resumedQueue}
	locked, err := w.disk.Lock.TryLock()
	if locked {
		queues = append(queues, w.disk.queue())
	}
	dbos.ListenQueues(w.dbos, queues...)
	return err
}

// repeat does a chore now and at every tick, and tells of the first of each row of failures.
func (w *worker) repeat(ctx context.Context, every time.Duration, what string, chore func(context.Context) error) {
	for tick, failing := time.Tick(every), false; ; {
		attempt, stop := context.WithTimeout(ctx, w.Lease)
		err := chore(attempt)
		stop()
		if err != nil && !failing && ctx.Err() == nil {
			w.logger.Warn("cannot "+what, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (w *worker) isDraining() bool {
	select {
	case <-w.draining:
		return true
	default:
		return false
	}
}
