package runner

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/queue"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A wait for a run that another process may end looks again after an eighth of the time so far, within these bounds.
const (
	quickStatusPoll = 20 * time.Millisecond
	slowStatusPoll  = 500 * time.Millisecond
)

// ServiceOptions set up a [Service].
type ServiceOptions struct {
	Env   settings.Env
	Kinds []kind.Kind
	// MaxRuns is how many runs may be unfinished before a start is refused.
	MaxRuns int
	Logger  *slog.Logger
}

// A Service is the runner behind `serve` and `worker`. Its runs wait in a queue
// in its store, and are carried out by whichever processes call [Service.Work].
type Service struct {
	*Runner
	options ServiceOptions
	db      *sql.DB
	queue   *queue.Queue

	mu sync.Mutex
	// watchers are told when this process ends the run that they wait for.
	watchers map[string][]chan struct{}
}

// OpenService opens the store, which is in PostgreSQL if the variables name a
// database and else below the home folder, and brings its tables up to date.
func OpenService(ctx context.Context, options ServiceOptions) (*Service, error) {
	home, err := options.Env.Home("serve")
	if err != nil {
		return nil, err
	}
	shared := store.NewShared(home, options.Env.Get(settings.DatabaseURL), journal.Migrations()...)
	s := &Service{Runner: assemble(Options{Env: options.Env, Kinds: options.Kinds}, shared), options: options, watchers: map[string][]chan struct{}{}}
	s.venue = s
	if s.db, err = shared.Work(ctx); err != nil {
		return nil, err
	}
	if s.queue, err = queue.Open(ctx, shared, queuedRuns{s}, options.Logger); err != nil {
		return nil, errors.Join(err, shared.Close())
	}
	return s, nil
}

// Close releases the queue and the store.
func (s *Service) Close() error {
	s.queue.Close()
	return s.Runner.Close()
}

// Store is the service's own.
func (s *Service) Store() *store.Store { return s.store }

func (*Service) newRunID() string { return "run_" + strings.ToLower(rand.Text()[:20]) }

func (*Service) attended(string) bool { return true }

func (s *Service) openJournal(runID string) (*journal.Journal, func(), error) {
	return journal.New(s.db, runID), func() {}, nil
}

func (s *Service) explain(_ string, err error) error { return s.store.Explain(err) }

// gitEnv has none of the operator's logins and settings, so that a client can fetch only what is public.
func (s *Service) gitEnv() settings.Env {
	variables := []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + s.store.Home(), settings.Home + "=" + s.store.Home()}
	for _, variable := range s.env.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if strings.HasSuffix(name, "_PROXY") || slices.Contains([]string{"PATH", "SYSTEMROOT", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "GIT_ALLOW_PROTOCOL"}, name) {
			variables = append(variables, variable)
		}
	}
	return settings.New(variables...)
}

func (s *Service) begin(ctx context.Context, d *draft, _ map[string]string) (run *spec.Run, err error) {
	err = s.store.Write(ctx, func(tx store.Tx) error {
		if run, err = firstStart(tx, d.request); run != nil || err != nil {
			return err
		}
		unfinished, err := store.Column[int](tx.QueryRow(`SELECT count(*) FROM runs WHERE status = $1`, string(spec.Running)))
		if err != nil {
			return err
		} else if unfinished >= s.options.MaxRuns {
			problem := spec.Problemf(spec.AccountRateLimited, "The server has %d unfinished runs, which is its limit.", unfinished).With("limit", s.options.MaxRuns)
			problem.RetryAfter = 1
			return problem
		}
		if run, err = &d.run, d.save(tx); err != nil {
			return err
		}
		return s.queue.Add(tx, run.ID, d.order.Task)
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}

func (s *Service) status(ctx context.Context, runID string, wait time.Duration) (*spec.Run, error) {
	ended, forget := s.watch(runID)
	defer forget()
	for began := time.Now(); ; {
		run, err := s.run(ctx, runID)
		waited := time.Since(began)
		if err == nil && (run.Status.IsTerminal() || (waited >= wait || waited >= slowStatusPoll) && s.waits(run)) || waited >= wait ||
			err != nil && !errors.Is(err, spec.RuntimeUnavailable) {
			return run, err
		}
		pause := slowStatusPoll
		if s.store.OnPostgres() {
			pause = min(max(waited/8, quickStatusPoll), slowStatusPoll)
		}
		select {
		case <-ended:
			ended = nil
		case <-time.After(min(pause, wait-waited)):
		case <-ctx.Done():
			return nil, spec.AsProblem(ctx.Err())
		}
	}
}

func (s *Service) watch(runID string) (ended <-chan struct{}, forget func()) {
	watcher := make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[runID] = append(s.watchers[runID], watcher)
	return watcher, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.watchers[runID] = slices.DeleteFunc(s.watchers[runID], func(other chan struct{}) bool { return other == watcher }); len(s.watchers[runID]) == 0 {
			delete(s.watchers, runID)
		}
	}
}

func (s *Service) announceEnd(runID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, watcher := range s.watchers[runID] {
		close(watcher)
	}
	delete(s.watchers, runID)
}

// Cancel ends a run. Its workers stop its calls as soon as they notice. A run that has ended stays as it is.
func (s *Service) Cancel(ctx context.Context, runID string) (*spec.Run, error) {
	defer s.announceEnd(runID)
	return s.end(ctx, runID, spec.Cancelled, continuable(runID, spec.RunCancelled, "The run was cancelled."))
}
