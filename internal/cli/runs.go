package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

func runsCommand(app *app) *cobra.Command {
	var (
		list        capabilities.ListRunsRequest
		wait, prune bool
		days        uint16
	)
	cmd := &cobra.Command{
		Use:     "runs [RUN_ID]",
		Short:   "List runs; show, answer, download or cancel one; or free old ones",
		Example: "  pipelain-mcp runs --state failed\n  pipelain-mcp runs RUN_ID --wait\n  pipelain-mcp runs cancel RUN_ID\n  pipelain-mcp runs --prune --older-than 7",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, flags := cmd.Context(), cmd.Flags()
			switch oneRun := wait || flags.Changed("path"); {
			case len(args) == 1 && (prune || flags.Changed("state") || flags.Changed("method-id")):
				return usagef("--prune, --state and --method-id do not go with a RUN_ID")
			case len(args) == 0 && oneRun:
				return usagef("--wait and --path need a RUN_ID")
			case !prune && flags.Changed("older-than"):
				return usagef("--older-than goes with --prune")
			case prune:
				request := capabilities.PruneRequest{From: app.local, OlderThan: time.Duration(days) * 24 * time.Hour}
				return app.report(ctx, capabilities.Call(ctx, app.workshop(), (*capabilities.Workshop).PruneRuns, request), true, nil)
			case len(args) == 1:
				return app.showOneRun(ctx, capabilities.RunArgument{RunID: args[0]}, wait, given(cmd, "path", flags.GetString))
			}
			list.MethodID, list.Cursor = given(cmd, "method-id", flags.GetString), given(cmd, "cursor", flags.GetString)
			result := capabilities.Call(ctx, app.workshop(), (*capabilities.Workshop).ListRuns, list)
			return app.report(ctx, result, true, func() { app.showRuns(result) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&list.State), "state", "", "list only the runs that are running, completed or failed")
	flags.String("method-id", "", "list only the runs of the saved method with this `ID`")
	list.Limit = flags.Int("limit", 20, "list this many, up to 50")
	flags.String("cursor", "", "go on from an earlier listing")
	flags.BoolVar(&wait, "wait", false, "wait for the run to end")
	flags.String("path", "", "print only this part of the run's output, such as items[0].name")
	flags.BoolVar(&prune, "prune", false, "delete this machine's old runs, and the files that only they hold")
	flags.Uint16Var(&days, "older-than", 30, "with --prune, keep the runs of the last `DAYS`")
	for _, filter := range []string{"state", "method-id", "limit", "cursor"} {
		cmd.MarkFlagsMutuallyExclusive("prune", filter)
	}
	cmd.AddCommand(answerCommand(app), cancelCommand(app), downloadCommand(app))
	return cmd
}

func cancelCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel RUN_ID",
		Short: "Stop a run, keeping its finished work",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result := capabilities.Call(cmd.Context(), app.workshop(), (*capabilities.Workshop).CancelRun, capabilities.RunArgument{RunID: args[0]})
			return app.report(cmd.Context(), result, true, nil)
		},
	}
}

// showOneRun prints the output of a completed run, and the status of any other.
func (a *app) showOneRun(ctx context.Context, run capabilities.RunArgument, wait bool, path *string) error {
	request := capabilities.RunStatusRequest{RunArgument: run}
	if wait {
		request.WaitSeconds = forever
	}
	workshop := a.workshop()
	stopWatching := a.watch(&workshop, wait && isTerminal(a.stderr))
	status := capabilities.Call(ctx, workshop, (*capabilities.Workshop).RunStatus, request)
	stopWatching()
	if wait {
		a.converse(ctx, &status.Outcome, &status.RunReport, false)
	}
	if ctx.Err() != nil {
		a.notef("\nRun %s goes on; `pipelain-mcp runs cancel %[1]s` stops it.", run.RunID)
		return exitInterrupted
	}
	if status.RunStatus != spec.Completed {
		return a.report(ctx, status, !status.IsTerminal && !wait, func() {
			if status.Progress != nil {
				for _, step := range outline(status.Progress) {
					a.notef("%s", stepLine(step))
				}
			}
			a.showRun(&status.Outcome, &status.RunReport)
		})
	}
	results := capabilities.Call(ctx, workshop, (*capabilities.Workshop).RunResults, capabilities.RunResultsRequest{RunArgument: run, Path: path})
	return a.report(ctx, results, true, func() { a.showRun(&results.Outcome, &capabilities.RunReport{RunOutput: results.RunOutput}) })
}

func (a *app) showRuns(list *capabilities.RunList) {
	if len(list.Runs) == 0 && list.NextCursor == nil {
		a.notef("%s", list.Summary)
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTATUS\tSTARTED\tPIPE\tNOTE")
	for _, run := range list.Runs {
		started, note := run.CreatedAt, cmp.Or(string(run.ErrorCode), run.Stalled)
		if t, err := time.Parse(time.RFC3339, started); err == nil {
			started = t.Local().Format(time.DateTime)
		}
		if run.QuestionID != "" {
			note = "waits for an answer"
		}
		if run.DryRun {
			note = strings.TrimSpace("dry run " + note)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", run.RunID, run.RunStatus, started, run.PipeCode, note)
	}
	table.Flush()
	a.printf("%s", &text)
	if list.OnlyLocal {
		a.notef("These are this machine's runs; --method-id lists hosted ones.")
	}
	if list.NextCursor != nil {
		a.notef("There are more: add --cursor %s", *list.NextCursor)
	}
}
