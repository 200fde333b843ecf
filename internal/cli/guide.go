package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

func guideCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "guide [TOPIC]",
		Short:   "Explain how methods are written, by topic",
		Long:    "Explain how methods are written. With no topic, print the essentials and the list of topics.",
		Example: "  pipelain-mcp guide concepts\n  pipelain-mcp guide PipeBatch",
		RunE: func(cmd *cobra.Command, args []string) error {
			request := capabilities.GuideRequest{Topic: strings.Join(args, " ")}
			page := capabilities.Call(cmd.Context(), app.workshop(), (*capabilities.Workshop).Guide, request)
			return app.report(cmd.Context(), page, true, func() {
				if !strings.Contains(page.Text, page.Summary) {
					app.notef("%s", page.Summary)
				}
				app.printf("%s", page.Text)
				if len(page.Topics) > 0 {
					app.printf("\n## Topics\n\n")
				}
				for _, topic := range page.Topics {
					app.printf("- %-11s %s", topic.Name, topic.About)
				}
			})
		},
	}
}
