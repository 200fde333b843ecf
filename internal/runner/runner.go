// Package runner is the local [spec.Runner]: it checks methods, runs them
// durably, and keeps their runs, files and catalog in the user's home folder.
//
// Each run is a detached process of this program, with a database of its own.
// There is no daemon: whoever asks about a run whose process has died starts
// another, which goes on from the last checkpoint.
package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/singleflight"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/catalog"
	"github.com/pipelain/pipelain-mcp/internal/runner/each"
	"github.com/pipelain/pipelain-mcp/internal/runner/rundir"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Options set up a [Runner].
type Options struct {
	// Env is the user's variables, which a run's process inherits.
	Env   settings.Env
	Kinds []kind.Kind
	// Relay has the server at origin carry out a run. See [Runner.StartRelayed].
	Relay func(ctx context.Context, origin string, req spec.StartRequest) (*spec.Results, error)
	// Server connects to the server at origin. See [Runner.StartEachOn].
	Server func(ctx context.Context, origin string) (each.Server, error)
}

// A Runner is the local runner. Any number of them, in any number of
// processes, may share a home folder.
type Runner struct {
	*catalog.Catalog
	env      settings.Env
	analyzer Analyzer
	relay    func(context.Context, string, spec.StartRequest) (*spec.Results, error)
	server   func(context.Context, string) (each.Server, error)
	store    *store.Store
	venue    venue
	// watches holds one wait for each run's process, however many callers share it.
	watches singleflight.Group
}

var _ interface {
	spec.Runner
	spec.Answerer
	spec.Pruner
	spec.RunSource
	spec.EachRunner
} = (*Runner)(nil)

// New returns a runner. It opens nothing until a call needs it. The program
// must call [Runner.Work] when its only argument is [WorkCommand].
func New(options Options) *Runner {
	home, _ := options.Env.Home() // without one, the store says so when it is used
	r := assemble(options, store.New(home))
	r.venue = processes{r}
	return r
}

func assemble(options Options, s *store.Store) *Runner {
	r := &Runner{env: options.Env, analyzer: options.Kinds, relay: options.Relay, server: options.Server, store: s}
	r.Catalog = catalog.New(s, r.Validate)
	return r
}

// Close releases the store. Runs go on.
func (r *Runner) Close() error { return r.store.Close() }

// Identity names the local runner.
func (*Runner) Identity() spec.Identity {
	return spec.Identity{Name: spec.Local, Host: string(spec.Local)}
}

const (
	localPrefix   = "run_local_"
	relayedPrefix = "run_relay_"
)

func newRunID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:12]) }

// IsRunID reports whether id is that of a run which this machine keeps, relayed or not.
func IsRunID(id string) bool { return strings.HasPrefix(id, localPrefix) || IsRelayed(id) }

// IsRelayed reports whether id came from [Runner.StartRelayed].
func IsRelayed(id string) bool { return strings.HasPrefix(id, relayedPrefix) }

// dir is the folder of a run whose id is new or was found in the store.
func (r *Runner) dir(runID string) rundir.Dir { return rundir.In(r.store.Home(), runID) }

// run returns a run as the store has it.
func (r *Runner) run(ctx context.Context, runID string) (*spec.Run, error) {
	return store.Within(ctx, r.store.Read, func(tx store.Tx) (*spec.Run, error) {
		run, err := tx.Run(runID)
		return run, orRunNotFound(tx, runID, err)
	})
}

func (r *Runner) order(ctx context.Context, runID string) (*order, error) {
	return store.Within(ctx, r.store.Read, func(tx store.Tx) (*order, error) { return readOrder(tx, runID) })
}

func readOrder(tx store.Tx, runID string) (*order, error) {
	document, err := tx.OrderDocument(runID)
	if err != nil {
		return nil, orRunNotFound(tx, runID, err)
	}
	var o order
	if err := json.Unmarshal(document, &o); err != nil {
		return nil, fmt.Errorf("%w (the order of run %s: %w)", store.ErrDamaged, runID, err)
	}
	return &o, nil
}

// end gives a run its last status, unless it has one, and returns it.
func (r *Runner) end(ctx context.Context, runID string, status spec.RunStatus, cause *spec.Problem) (*spec.Run, error) {
	return store.Within(ctx, r.store.Write, func(tx store.Tx) (*spec.Run, error) { return endRun(tx, runID, status, cause) })
}

func endRun(tx store.Tx, runID string, status spec.RunStatus, cause *spec.Problem) (*spec.Run, error) {
	if cause != nil {
		cause.RunID = runID
	}
	run, err := tx.EndRun(runID, status, cause)
	return run, orRunNotFound(tx, runID, err)
}

func orRunNotFound(tx store.Tx, runID string, err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if tx.IsShared {
		return spec.Problemf(spec.RunNotFound, "The server has no run %.80q.", runID).With("pipeline_run_id", runID).Next("Check the id against the list of runs.")
	}
	next := "Check the id against mthds_list_runs or `pipelain-mcp runs`."
	if IsRunID(runID) {
		next += " The run may have been pruned, or made with another PIPELAIN_HOME."
	} else {
		next += " For a hosted run, run `pipelain-mcp login` first."
	}
	return spec.Problemf(spec.RunNotFound, "There is no run %.80q on this machine.", runID).With("pipeline_run_id", runID).Next("%s", next)
}
