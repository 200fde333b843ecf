package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/server"
)

// serverCommand is the root: with no subcommand, the binary is the MCP server.
func serverCommand(app *app) *cobra.Command {
	config := server.Config{Version: version(), Workshop: app.workshop(), OnClient: app.noteClient}
	cmd := &cobra.Command{
		Use:     "pipelain-mcp",
		Short:   "Build, check and run AI methods kept as folders",
		Long:    "Build, check and run AI methods kept as folders.\nWith no command, this is an MCP server on standard input and output.",
		Version: config.Version,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(app.stdin) {
				app.notef("This is the MCP server, waiting for a host on standard input. Ctrl-C ends it; `pipelain-mcp --help` lists the commands.")
			}
			// Standard output is the protocol's alone: whatever else would print there goes to standard error.
			protocol := app.stdout
			os.Stdout, app.stdout, app.json = app.stderr, app.stderr, false
			return server.Serve(cmd.Context(), config, app.stdin, protocol)
		},
	}
	cmd.Flags().StringVar(&config.Workspace, "workspace", "", "the server's project `DIR` (default: the host's, else the working directory)")
	cmd.Flags().StringArrayVar(&config.AllowDirs, "allow-dir", nil, "another `DIR` that the server may use; may be repeated")
	return cmd
}
