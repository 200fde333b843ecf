package cli

import (
	"context"

	"github.com/pipelain/pipelain-mcp/spec"
)

// parts are what does the work. Making them opens and dials nothing.
type parts struct {
	router   spec.Router
	analyzer spec.Analyzer
	local    spec.Pruner
}

type noRunner struct{}

func (noRunner) Choose(context.Context, spec.Subject) (spec.Runner, error) {
	return nil, spec.Problemf(spec.RuntimeUnsupported, "This build has no runner.")
}

func (a *app) wire() { a.router = noRunner{} }

func (a *app) close() {}

func (a *app) noteClient(string, string) {}
