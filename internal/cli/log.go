package cli

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/folder"
	"github.com/pipelain/pipelain-mcp/spec"
)

func logCommand(app *app) *cobra.Command {
	var request capabilities.RunResultsRequest
	var html, failures, cost bool
	cmd := &cobra.Command{
		Use:   "log [RUN_ID | DIR]",
		Short: "Show each step of a run, with its prompts and replies",
		Long:  "Show each step of a run, with its prompts and replies. The default is the latest run; a folder pipeline's DIR means its last one.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if len(args) == 0 {
				latest := capabilities.ListRunsRequest{PageArguments: capabilities.PageArguments{Limit: new(1)}}
				list := capabilities.Call(ctx, app.workshop(), (*capabilities.Workshop).ListRuns, latest)
				if list.OnlyLocal {
					return usagef("give a RUN_ID: the hosted runner does not say which run is the latest")
				}
				if len(list.Runs) == 0 {
					return app.report(ctx, list, false, func() { app.notef("There are no runs yet.") })
				}
				args = []string{list.Runs[0].RunID}
			}
			if isPipeline(args[0]) {
				dir := args[0]
				if args[0] = folder.LastRun(dir); args[0] == "" {
					return spec.Problemf(spec.RunNotFound, "The pipeline in %s has not been run.", dir).Next("Run it with `pipelain-mcp run %s`.", shellWord(dir))
				}
			}
			if failures {
				return app.showFailure(ctx, args[0])
			}
			if html {
				request := capabilities.DownloadRequest{RunArgument: capabilities.RunArgument{RunID: args[0]}}
				result := capabilities.Call(ctx, app.workshop(), (*capabilities.Workshop).SaveReport, request)
				return app.report(ctx, result, true, nil)
			}
			request.RunID = args[0]
			result := capabilities.Call(ctx, app.workshop(), (*capabilities.Workshop).RunResults, request)
			var steps []spec.Step
			if result.Problem == nil {
				if err := json.Unmarshal(result.Steps, &steps); err != nil {
					return err
				}
			}
			if cost && result.Problem == nil {
				return app.showCost(steps)
			}
			return app.report(ctx, result, true, func() {
				for _, step := range steps {
					app.showStep(step)
				}
				app.printf("%s", result.Summary)
			})
		},
	}
	request.Step = cmd.Flags().String("step", "*", "only this `STEP`: a pipe code or a path")
	cmd.Flags().BoolVar(&html, "html", false, "write the run's report as a page, below runs/")
	cmd.Flags().BoolVar(&failures, "errors", false, "show only why the run failed")
	cmd.Flags().BoolVar(&cost, "cost", false, "show only the run's tokens and cost")
	cmd.MarkFlagsMutuallyExclusive("html", "step")
	cmd.MarkFlagsMutuallyExclusive("html", "errors", "cost")
	return cmd
}

func (a *app) showStep(step spec.Step) {
	a.printf("%s  %s (%s)  %s", step.Path, step.PipeCode, step.PipeType, step.Status)
	section := func(label, text string) {
		if text != "" {
			a.printf("  %s:\n    %s", label, strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    "))
		}
	}
	reply := ""
	for _, call := range step.Calls {
		from := call.Usage.Model
		if call.Usage.Reused {
			from += ", reused"
		}
		section("system", call.System)
		section("prompt", call.Prompt)
		section("reply ("+from+")", call.Reply)
		section("error", call.Error)
		reply = call.Reply
	}
	section("skipped", step.SkipReason)
	if step.LastFailure != nil && step.LastFailure.Problem != nil {
		section("failure", step.LastFailure.Problem.Detail)
	}
	if output := valueText(step.Output); output != reply {
		section("output", output)
	}
	a.printf("")
}
