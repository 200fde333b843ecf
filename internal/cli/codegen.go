package cli

import (
	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

func codegenCommand(app *app) *cobra.Command {
	var request capabilities.CodegenRequest
	cmd := &cobra.Command{
		Use:   "codegen [METHOD] --target TARGET --output-dir DIR",
		Short: "Write a method's types as Go, TypeScript or Python",
		Long:  "Write a method's types as Go, TypeScript or Python.\n\n" + methodHelp,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Selector = selectorOf(args...)
			result := capabilities.Call(cmd.Context(), app.workshop(append(args, *request.OutputDir)...), (*capabilities.Workshop).Codegen, request)
			current := result.Standing != nil && result.IsCurrent
			return app.report(cmd.Context(), result, current || result.IsValid && !request.Check, func() {
				app.showFindings(result.Findings, nil)
				if result.Standing != nil {
					for _, drift := range result.Drifts {
						app.printf("%s: %s. %s", drift.Path, drift.Category, drift.Detail)
					}
					for _, orphan := range result.Orphans {
						app.printf("%s: orphan", orphan)
					}
				}
				app.printf("%s", result.Summary)
			})
		},
	}
	cmd.Flags().StringVarP(&request.Target, "target", "t", "", "go, ts-zod, python-pydantic or python-structures")
	request.OutputDir = cmd.Flags().StringP("output-dir", "o", "", "the `DIR` to write to")
	cmd.Flags().BoolVar(&request.Overwrite, "overwrite", false, "replace generated files that were edited by hand")
	cmd.Flags().BoolVar(&request.Check, "check", false, "write nothing, and exit 1 unless the files are current")
	_ = cmd.MarkFlagRequired("target") // both flags exist
	_ = cmd.MarkFlagRequired("output-dir")
	return cmd
}
