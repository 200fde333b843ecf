package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

func downloadCommand(app *app) *cobra.Command {
	var request capabilities.DownloadRequest
	cmd := &cobra.Command{
		Use:   "download RUN_ID [DIR]",
		Short: "Save a run's output, its files and its report",
		Long:  "Save a run's output, its files and its report in DIR (default: runs/RUN_ID). Nothing is overwritten.",
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.RunID = args[0]
			if len(args) == 2 {
				request.Dir = &args[1]
			}
			result := capabilities.Call(cmd.Context(), app.workshop(args[1:]...), (*capabilities.Workshop).DownloadArtifacts, request)
			return app.report(cmd.Context(), result, result.AllSaved != nil && *result.AllSaved, func() {
				for _, path := range result.SavedPaths {
					app.printf("%s", path)
				}
				for _, entry := range slices.Concat(result.Texts, result.Artifacts) {
					if entry.Error != nil {
						app.notef("error: %s: %s", entry.FoundAt[0], entry.Error.Detail)
					}
				}
				if result.ReportError != nil {
					app.notef("There is no report: %s", result.ReportError.Detail)
				}
				app.notef("%s", result.Summary)
			})
		},
	}
	cmd.Flags().StringVar(&request.Format, "format", "", "also save the output as a table, in `FORMAT` csv, xlsx or jsonl")
	return cmd
}
