package queue

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

const (
	// A worker looks for what other processes have queued or ended every quickPoll, and less often as nothing comes.
	quickPoll = 10 * time.Millisecond
	slowPoll  = 100 * time.Millisecond
	// surveyEvery is how often it writes its runs' progress, and checks that it still has their strands.
	surveyEvery = 100 * time.Millisecond
	// jobLife is how long a run stays loaded after its last strand, in case another comes.
	jobLife = 2 * time.Second
	// perRun is how many strands of one run a worker takes. More would wait for the run's window.
	perRun = llm.DefaultWindow
)

// Config sets up a [Worker].
type Config struct {
	Store *store.Store
	Runs  Runs
	// Disk names the folder in which this worker keeps the files of runs that work on a disk.
	Disk string
	// Slots is how many strands work at a time. One that waits for its tasks or for a person takes none.
	Slots int
	// Lease is how long a silent worker keeps its strands.
	Lease time.Duration
	// Drain is how long the steps under way may take to end, once the worker is told to stop.
	Drain  time.Duration
	Logger *slog.Logger
}

// A Worker claims strands and carries them out.
type Worker struct {
	Config
	id       string
	db       *sql.DB
	sql      store.Dialect
	wake     chan struct{}
	draining atomic.Bool
	carrying sync.WaitGroup

	mu      sync.Mutex
	held    map[claimID]*claim
	jobs    map[string]*loadedJob
	working int
	// awaited are the forked strands whose outcomes this worker waits for.
	awaited map[string]chan string
}

// A loadedJob is shared by the claims on one run.
type loadedJob struct {
	load            func() (*Job, error)
	ready           atomic.Pointer[Job]
	flushing        atomic.Bool
	claims, working int
	idleSince       time.Time
}

// NewWorker returns a worker that does nothing until [Worker.Work].
func NewWorker(config Config) *Worker {
	id := "worker_" + strings.ToLower(rand.Text()[:12])
	config.Logger = config.Logger.With("worker", id)
	return &Worker{
		Config: config, id: id, sql: config.Store.Dialect(), wake: make(chan struct{}, 1),
		held: map[claimID]*claim{}, jobs: map[string]*loadedJob{}, awaited: map[string]chan string{},
	}
}

// Wake has the worker look at the queue now.
func (w *Worker) Wake() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Work carries out strands until ctx ends. Then it lets the steps under way end, and hands its strands back.
func (w *Worker) Work(ctx context.Context) (err error) {
	if w.db, err = w.Store.Work(ctx); err != nil {
		return err
	}
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	if err := w.renew(alive); err != nil {
		return w.Store.Explain(err)
	}
	var chores sync.WaitGroup
	chores.Go(func() { w.repeat(alive, "renew the lease", w.renew) })
	chores.Go(func() { w.repeat(alive, "take over from lost workers", w.reap) })
	chores.Go(func() { w.poll(alive) })
	w.Logger.Info("working", "slots", w.Slots)

	<-ctx.Done()
	w.draining.Store(true)
	w.Logger.Info("draining")
	for deadline := time.Now().Add(w.Drain); w.free() < w.Slots && time.Now().Before(deadline); {
		time.Sleep(quickPoll)
	}
	die()
	chores.Wait()
	w.carrying.Wait()
	leaving, stop := context.WithTimeout(context.WithoutCancel(ctx), w.Lease)
	defer stop()
	_, err = w.db.ExecContext(leaving, `DELETE FROM workers WHERE id = $1`, w.id)
	return w.Store.Explain(err)
}

func (w *Worker) free() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Slots - w.working
}

// repeat does a chore now, and then four times in each lease.
func (w *Worker) repeat(ctx context.Context, what string, chore func(context.Context) error) {
	for tick := time.Tick(w.Lease / 4); ; {
		attempt, stop := context.WithTimeout(ctx, w.Lease)
		if err := chore(attempt); err != nil && ctx.Err() == nil {
			w.Logger.Warn("cannot "+what, "error", err)
		}
		stop()
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (w *Worker) renew(ctx context.Context) error {
	_, err := w.db.ExecContext(ctx, `
		INSERT INTO workers (id, expires) VALUES ($1, `+w.sql.Now+` + $2)
		ON CONFLICT (id) DO UPDATE SET expires = excluded.expires`, w.id, w.Lease.Milliseconds())
	return err
}

// reap frees the strands of the workers whose leases have run out.
func (w *Worker) reap(ctx context.Context) error {
	expired := `SELECT id FROM workers WHERE id <> $1 AND expires < ` + w.sql.Now
	lost, err := store.Collect(w.db, store.Column[string], expired, w.id)
	if err != nil || len(lost) == 0 {
		return err
	}
	defer w.Wake()
	return w.Store.Write(ctx, func(tx store.Tx) error {
		if _, err := tx.Exec(`UPDATE strands SET owner = NULL, losses = losses + 1 WHERE owner IN (`+expired+`)`, w.id); err != nil {
			return err
		}
		w.Logger.Warn("taking over from lost workers", "lost", lost)
		_, err := tx.Exec(`DELETE FROM workers WHERE id IN (`+expired+`)`, w.id)
		return err
	})
}

// poll alone changes which strands are the worker's, so that a survey never takes a new claim for a stray.
func (w *Worker) poll(ctx context.Context) {
	var collected, surveyed time.Time
	for pause, failing := quickPoll, false; ; {
		moved, err := w.claim(ctx)
		if err == nil && w.Store.OnPostgres() && time.Since(collected) >= quickPoll {
			var ended int
			ended, err = w.collect()
			moved, collected = moved+ended, time.Now()
		}
		if err == nil && time.Since(surveyed) >= surveyEvery {
			err, surveyed = w.survey(ctx), time.Now()
		}
		if err != nil && !failing && ctx.Err() == nil {
			w.Logger.Warn("cannot read the queue", "error", err)
		}
		if failing, pause = err != nil, min(pause+pause/2, slowPoll); moved > 0 && w.Store.OnPostgres() {
			pause = quickPoll
		}
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		case <-time.After(pause):
		}
	}
}

// claim takes the strands of the oldest runs, as far as there are slots for them.
func (w *Worker) claim(ctx context.Context) (int, error) {
	w.mu.Lock()
	room := min(w.Slots-w.working, perRun)
	var full []string
	for runID, job := range w.jobs {
		if job.working >= perRun {
			full = append(full, runID)
		} else if job.working > 1 {
			room = min(room, perRun-job.working)
		}
	}
	w.mu.Unlock()
	if room <= 0 || w.draining.Load() {
		return 0, nil
	}
	claims, err := store.Collect(w.db, func(row store.Row) (*claim, error) {
		c := &claim{Worker: w}
		return c, row.Scan(&c.strand, &c.number, &c.runID, &c.losses, &c.task)
	}, `WITH next AS MATERIALIZED (
			SELECT id FROM strands s WHERE owner IS NULL AND outcome IS NULL AND NOT (run_id `+fmt.Sprintf(w.sql.Among, "$2")+`)
			AND (disk = '' OR id = run_id AND disk IN ('?', $4) OR EXISTS (SELECT 1 FROM strands root WHERE root.id = s.run_id AND root.owner = $1))
			ORDER BY run_queued, queued LIMIT $3 `+w.sql.Claim+`)
		UPDATE strands SET owner = $1, claims = claims + 1, disk = CASE disk WHEN '?' THEN $4 ELSE disk END WHERE id IN (SELECT id FROM next)
		RETURNING id, claims, run_id, losses, task`, w.id, list(full), room, w.Disk)
	for _, c := range claims {
		w.begin(ctx, c)
	}
	if len(claims) == room {
		w.Wake()
	}
	return len(claims), err
}

func (w *Worker) begin(alive context.Context, c *claim) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.job = w.jobs[c.runID]; c.job == nil {
		job := &loadedJob{}
		job.load = sync.OnceValues(func() (*Job, error) {
			loaded, err := w.Runs.Open(alive, c.runID)
			job.ready.Store(loaded)
			return loaded, err
		})
		c.job, w.jobs[c.runID] = job, job
	}
	c.ctx, c.cutShort = context.WithCancel(alive)
	w.held[c.claimID] = c
	c.job.claims, c.job.working, w.working = c.job.claims+1, c.job.working+1, w.working+1
	w.carrying.Go(func() {
		c.carry()
		c.cutShort()
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.held, c.claimID)
		c.job.claims, c.job.working, w.working, c.job.idleSince = c.job.claims-1, c.job.working-1, w.working-1, time.Now()
		if (c.job.ready.Load() == nil || c.endedRun) && w.jobs[c.runID] == c.job {
			delete(w.jobs, c.runID)
		}
		w.Wake()
	})
}

// collect delivers the outcomes of awaited strands that other workers have ended.
func (w *Worker) collect() (int, error) {
	w.mu.Lock()
	awaited := slices.Collect(maps.Keys(w.awaited))
	w.mu.Unlock()
	return w.collectAmong(awaited)
}

func (w *Worker) collectAmong(strandIDs []string) (int, error) {
	if len(strandIDs) == 0 {
		return 0, nil
	}
	ended, err := store.Collect(w.db, func(row store.Row) (id string, err error) {
		var outcome string
		if err = row.Scan(&id, &outcome); err == nil {
			w.deliver(id, outcome)
		}
		return id, err
	}, `SELECT id, outcome FROM strands WHERE outcome IS NOT NULL AND id `+fmt.Sprintf(w.sql.Among, "$1"), list(strandIDs))
	return len(ended), err
}

func (w *Worker) deliver(strandID, outcome string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if waiter := w.awaited[strandID]; waiter != nil {
		waiter <- outcome
		delete(w.awaited, strandID)
	}
}

// survey stops the strands that are no longer the worker's, since their run is
// over or another has them, and hands back those that it has but is not carrying.
func (w *Worker) survey(ctx context.Context) error {
	owned, err := store.Collect(w.db, func(row store.Row) (id claimID, err error) {
		err = row.Scan(&id.strand, &id.number)
		return id, err
	}, `SELECT id, claims FROM strands WHERE owner = $1`, w.id)
	if err != nil {
		return err
	}
	w.mu.Lock()
	lost := maps.Clone(w.held)
	var strays []string
	for _, id := range owned {
		if w.held[id] == nil {
			strays = append(strays, id.strand)
		}
		delete(lost, id)
	}
	for _, c := range lost {
		c.cutShort()
	}
	for runID, job := range w.jobs {
		if job.claims == 0 && time.Since(job.idleSince) > jobLife {
			delete(w.jobs, runID)
		} else if loaded := job.ready.Load(); loaded != nil && job.claims > 0 && job.flushing.CompareAndSwap(false, true) {
			w.carrying.Go(func() {
				_ = loaded.Flush() // what it could not write stays for the strand's own flush
				job.flushing.Store(false)
			})
		}
	}
	w.mu.Unlock()
	if len(strays) == 0 {
		return nil
	}
	w.Wake()
	_, err = w.db.ExecContext(ctx, `UPDATE strands SET owner = NULL WHERE owner = $1 AND id `+fmt.Sprintf(w.sql.Among, "$2"), w.id, list(strays))
	return err
}
