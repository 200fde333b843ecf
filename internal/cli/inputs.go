package cli

import (
	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

func inputsCommand(app *app) *cobra.Command {
	request := capabilities.TemplateRequest{Explicit: new(false)}
	cmd := &cobra.Command{
		Use:     "inputs [METHOD]",
		Short:   "Print a template of a method's inputs",
		Long:    "Print a template of a method's inputs, to fill in for `run --inputs`.\n\n" + methodHelp,
		Example: "  pipelain-mcp inputs summarize > summarize/inputs.json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Selector, request.PipeRef = selectorOf(args...), given(cmd, "pipe", cmd.Flags().GetString)
			result := capabilities.Call(cmd.Context(), app.workshop(args...), (*capabilities.Workshop).InputsTemplate, request)
			return app.report(cmd.Context(), result, result.IsValid, func() {
				switch {
				case !result.IsValid:
					app.notef("%s `pipelain-mcp validate` shows where.", result.Summary)
				case result.InputsTOML != nil:
					app.printf("%s", *result.InputsTOML)
				default:
					app.printJSON(result.Inputs)
				}
			})
		},
	}
	cmd.Flags().String("pipe", "", "the `PIPE` to describe (default: the entry pipe)")
	cmd.Flags().StringVar(&request.Format, "format", "json", "json or toml")
	cmd.Flags().BoolVar(request.Explicit, "explicit", false, "write each input as {concept, content}")
	return cmd
}

// given returns a flag's value, or nil if it was not on the command line.
func given[T any](cmd *cobra.Command, name string, get func(string) (T, error)) *T {
	value, err := get(name)
	if err != nil || !cmd.Flags().Changed(name) {
		return nil
	}
	return &value
}
