package runner

import (
	"context"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A venue is where a runner's runs take place: in [processes] of their own, or in the workers of a [Service].
type venue interface {
	newRunID() string
	// begin stores a run and sets it going. It returns another run if a start with the same idempotency key came first.
	begin(ctx context.Context, d *draft, keys map[string]string) (*spec.Run, error)
	status(ctx context.Context, runID string, wait time.Duration) (*spec.Run, error)
	// attended reports whether an unfinished run will go on by itself.
	attended(runID string) bool
	// openJournal returns a run's journal, and what closes it.
	openJournal(runID string) (*journal.Journal, func(), error)
	// explain makes a problem of an error in using a run's journal.
	explain(runID string, err error) error
	checkTrust(method spec.Method) error
	// gitEnv is the variables with which a method is fetched by its address.
	gitEnv() settings.Env
}

// processes is the venue of the local runner.
type processes struct{ *Runner }

func (processes) newRunID() string { return newRunID(localPrefix) }

func (p processes) attended(runID string) bool { return p.dir(runID).Attended() }

func (p processes) openJournal(runID string) (*journal.Journal, func(), error) {
	db, err := p.dir(runID).ReadDatabase()
	if err != nil {
		return nil, nil, err
	}
	return p.dir(runID).Journal(db), func() { _ = db.Close() }, nil
}

func (p processes) explain(runID string, err error) error {
	return store.Explain(p.dir(runID).Database(), err)
}

func (p processes) checkTrust(method spec.Method) error {
	if trust.In(p.env).Code(method) {
		return nil
	}
	return trust.Refusal(method)
}

func (p processes) gitEnv() settings.Env { return p.env }
