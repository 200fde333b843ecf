package cli

import (
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/conversation"
	"github.com/pipelain/pipelain-mcp/internal/folder"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/runner/router"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// kinds is the one list of the kinds of method.
func kinds(env settings.Env) []kind.Kind {
	return []kind.Kind{folder.Kind{Env: env}, mthds.Kind{Env: env}, conversation.Agents(env), conversation.Layers(env)}
}

// parts are what does the work. Making them opens and dials nothing.
type parts struct {
	router   spec.Router
	analyzer spec.Analyzer
	local    *runner.Runner
	// agent is how requests to the run API introduce themselves.
	agent atomic.Pointer[apiclient.Agent]
}

func (a *app) wire() {
	a.noteClient("", "")
	options := runner.Options{Env: a.env, Kinds: kinds(a.env)}
	routes := router.New(options, func() apiclient.Agent { return *a.agent.Load() })
	a.router, a.local, a.analyzer = routes, routes.Local(), runner.Analyzer(options.Kinds)
}

// noteClient records which MCP host is calling.
func (a *app) noteClient(name, hostVersion string) {
	a.agent.Store(&apiclient.Agent{Version: version(), HostName: name, HostVersion: hostVersion})
}

// workCommand is the process of one run, which the local runner starts.
func workCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:    runner.WorkCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return app.local.Work(cmd.Context(), app.stdin, app.stdout)
		},
	}
}
