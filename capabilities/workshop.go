// Package capabilities is what each tool does, for an MCP host and a terminal
// alike. A tool is a file with a request, a result that embeds [Outcome], and a
// method of [Workshop] that [Call] runs.
package capabilities

import (
	"context"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Workshop is what tools work with. Each call gets its own copy.
type Workshop struct {
	Router   spec.Router
	Analyzer spec.Analyzer
	Env      settings.Env
	Host     Host
	Bounds   Bounds
	// Watch, if set, is told how a run stands while a call waits for it.
	Watch func(*spec.Progress)

	// What this call has settled so far.
	opened *bundle.Workspace
	// doubts are sentences on the call's inputs, for the end of its summary.
	doubts    string
	runner    spec.RunnerName
	filesSent []string
}

// A Host is the caller's side of a call: an MCP host or a terminal. Either method
// may fail in order to have the call repeated once it knows the answer, so a tool
// returns their errors, and uses them before it changes anything.
type Host interface {
	Workspace(ctx context.Context) (*bundle.Workspace, error)
	// Ask puts a question to the person, never to the model.
	Ask(ctx context.Context, question string) (Answer, error)
}

// An Answer is what came of a question.
type Answer int

// The answers.
const (
	// Unasked means that the host cannot ask, or that nobody answered.
	Unasked Answer = iota
	No
	Yes
)

func (w *Workshop) workspace(ctx context.Context) (*bundle.Workspace, error) {
	if w.opened != nil {
		return w.opened, nil
	}
	var err error
	w.opened, err = w.Host.Workspace(ctx)
	return w.opened, err
}

// choose picks the call's runner, which its result then names. A tool that uses
// only the analyzer sets w.runner to spec.Local instead.
func (w *Workshop) choose(ctx context.Context, about spec.Subject) (spec.Runner, error) {
	runner, err := w.Router.Choose(ctx, about)
	if err != nil {
		w.runner = spec.Hosted // the local runner needs no key or address that could be at fault
		return nil, err
	}
	w.runner = runner.Identity().Name
	return runner, nil
}

// runnerName is the runner that answered or, for a call that stopped before choosing, the user's default.
func (w *Workshop) runnerName(ctx context.Context) spec.RunnerName {
	if w.runner == "" {
		_, _ = w.choose(ctx, spec.Subject{})
	}
	return w.runner
}
