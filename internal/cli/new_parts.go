package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/folder"
)

// newPartCommands are `new step` and `new tool`.
func newPartCommands(app *app) []*cobra.Command {
	var in string
	created := func(files []string, next string) error {
		return app.show(struct {
			Files []string `json:"files"`
		}{files}, "Created "+strings.Join(files, " and ")+". "+next)
	}
	step := &cobra.Command{
		Use: "step ID", Short: "Add a step to a folder pipeline", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, err := enclosingPipeline(in)
			if err != nil {
				return err
			}
			skill, reachable, err := folder.NewStep(bundle.PipelineFile(dir), args[0])
			if err != nil {
				return err
			}
			if !reachable {
				return created([]string{skill}, "The step is in pipeline.yaml; add it to the can_goto of a step that leads to it.")
			}
			return created([]string{skill}, "The step is in pipeline.yaml.")
		},
	}
	tool := &cobra.Command{
		Use: "tool NAME", Short: "Add a drop-in tool to a folder pipeline, or to one of its steps", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			dir := in
			if dir == "" {
				if dir, err = enclosingPipeline(""); err != nil {
					return err
				}
			}
			if filepath.Base(dir) != "tools" {
				dir = filepath.Join(dir, "tools")
			}
			files, err := folder.NewTool(dir, args[0])
			if err != nil {
				return err
			}
			return created(files, "It runs once you have trusted the pipeline with `pipelain-mcp trust DIR`.")
		},
	}
	step.Flags().StringVar(&in, "in", "", "the pipeline's `DIR` (default: the one that holds the working directory)")
	tool.Flags().StringVar(&in, "in", "", "the `DIR` of a pipeline or a step, or its tools folder (default: the pipeline that holds the working directory)")
	return []*cobra.Command{step, tool}
}
