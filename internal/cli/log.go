package cli

import (
	"context"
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
			var err error
			switch request.RunID, err = runNamedBy(args[0]); {
			case err != nil:
				return err
			case failures:
				return app.showFailure(ctx, request.RunID)
			case html:
				download := capabilities.DownloadRequest{RunArgument: request.RunArgument}
				return app.report(ctx, capabilities.Call(ctx, app.workshop(), (*capabilities.Workshop).SaveReport, download), true, nil)
			}
			return app.showSteps(ctx, request, cost)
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

// runNamedBy takes a run's id, or a folder pipeline for its last run.
func runNamedBy(argument string) (string, error) {
	if !isPipeline(argument) {
		return argument, nil
	}
	if id := folder.LastRun(argument); id != "" {
		return id, nil
	}
	return "", spec.Problemf(spec.RunNotFound, "The pipeline in %s has not been run.", argument).Next("Run it with `pipelain-mcp run %s`.", shellWord(argument))
}

func (a *app) showSteps(ctx context.Context, request capabilities.RunResultsRequest, onlyCost bool) error {
	result := capabilities.Call(ctx, a.workshop(), (*capabilities.Workshop).RunResults, request)
	var steps []spec.Step
	if result.Problem == nil {
		if err := json.Unmarshal(result.Steps, &steps); err != nil {
			return err
		}
		if onlyCost {
			return a.showCost(steps)
		}
	}
	return a.report(ctx, result, true, func() {
		for _, step := range steps {
			a.showStep(step)
		}
		a.printf("%s", result.Summary)
	})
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
