package cli

import (
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

func fixCommand(app *app) *cobra.Command {
	var request capabilities.FixRequest
	cmd := &cobra.Command{
		Use:   "fix [FOLDER | FILE.mthds...]",
		Short: "Make the safe repairs, and bring an older method up to date",
		Long: "Make the repairs that need no judgment, and bring an older method up to date.\n" +
			"The diff goes to standard output; the repairs and the errors that are left, to standard error.",
		Example: "  pipelain-mcp fix summarize --dry-run",
		RunE: func(cmd *cobra.Command, args []string) error {
			selector := selectorOf(args...)
			switch {
			case selector.MethodID != nil || selector.MethodRef != nil:
				return usagef("only a method on this disk can be repaired: give its folder")
			case len(args) > 1 && slices.ContainsFunc(args, func(arg string) bool { return !isSource(arg) }):
				return usagef("give one folder, or the .mthds files of one method")
			case len(args) == 1 && !isSource(args[0]) && app.isFile(args[0]):
				return usagef("%s is repaired with the rest of its method: give its folder, %s", args[0], filepath.Dir(args[0]))
			}
			request.MethodDir, request.Files = selector.MethodDir, selector.Files
			result := capabilities.Call(cmd.Context(), app.workshop(args...), (*capabilities.Workshop).Fix, request)
			return app.report(cmd.Context(), result, result.IsValid, func() {
				if result.Diff != "" {
					app.printf("%s", result.Diff)
				}
				notes := app.toStderr()
				for _, item := range result.Applied {
					item.Location.File = nearPath(filepath.Join(result.Method.Dir, filepath.FromSlash(item.Location.File)))
					notes.printf("%s: %s", capabilities.Place(item.Location), item.Detail)
				}
				notes.showFindings(result.Findings, result.Method)
				notes.printf("%s", result.Summary)
			})
		},
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "show the changes, and write nothing")
	return cmd
}

// toStderr returns an app that only prints, and does so to standard error.
func (a *app) toStderr() *app { return &app{stdout: a.stderr, stderr: a.stderr} }
