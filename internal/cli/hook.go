package cli

import (
	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/internal/hook"
)

func hookCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Check the methods that an agent has just edited (run by its host)",
		Long: "Check the methods that an agent has just edited.\n\n" +
			"Claude Code and Codex run this with a PostToolUse event on standard input.\nIt prints the errors for the model, or nothing, and always exits 0.",
		// Hosts take exit code 2 for an objection to the edit, so not even a wrong argument may cause it.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		Run: func(cmd *cobra.Command, _ []string) {
			if isTerminal(app.stdin) {
				_ = cmd.Help()
			} else if err := (hook.Hook{Env: app.env, Analyzer: app.analyzer}).Run(cmd.Context(), app.stdin, app.stdout); err != nil {
				app.notef("pipelain-mcp hook: %v", err)
			}
		},
	}
}
