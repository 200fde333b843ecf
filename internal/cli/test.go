package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/score"
)

func testCommand(app *app) *cobra.Command {
	var (
		request capabilities.TestRequest
		least   float64
		accept  string
	)
	cmd := &cobra.Command{
		Use:   "test [DIR]",
		Short: "Run a method's test cases and score them",
		Long:  "Run the cases in DIR/tests/cases.toml and score them. It exits 1 unless all pass, or the share that --min gives.",
		Example: "  pipelain-mcp test invoice\n  pipelain-mcp test invoice --baseline RUN_ID\n  pipelain-mcp test invoice --accept RUN_ID\n" +
			"  pipelain-mcp test invoice --record\n  pipelain-mcp test invoice --replay --min 0.9",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, flags := cmd.Context(), cmd.Flags()
			request.MethodDir = append(args, ".")[0]
			workshop := app.workshop(request.MethodDir)
			if !(least >= 0 && least <= 1) {
				return usagef("--min is a share from 0 to 1, such as 0.9")
			}
			if flags.Changed("accept") {
				return app.accept(ctx, workshop, capabilities.AcceptRequest{RunArgument: capabilities.RunArgument{RunID: accept}, MethodDir: request.MethodDir})
			}
			request.BaselineRunID, request.RunID = given(cmd, "baseline", flags.GetString), given(cmd, "run-id", flags.GetString)
			request.Model, request.ReuseRunID = given(cmd, "model", flags.GetString), given(cmd, "reuse-run-id", flags.GetString)
			request.Repeat, request.MaxCalls = given(cmd, "repeat", flags.GetInt), given(cmd, "max-calls", flags.GetInt)
			request.MaxCostUSD, request.WaitSeconds = given(cmd, "max-cost-usd", flags.GetFloat64), new(forever)
			stopWatching := app.watch(&workshop, isTerminal(app.stderr))
			result := capabilities.Call(ctx, workshop, (*capabilities.Workshop).Test, request)
			stopWatching()
			if result.RunID != "" && request.RunID == nil && !result.IsTerminal && errors.Is(context.Cause(ctx), errInterrupted) {
				return app.cancelInterrupted(ctx, result.RunID)
			}
			good := result.Passed != nil && float64(*result.Passed)/float64(result.Total) >= least
			return app.report(ctx, result, good, func() { app.showTest(result) })
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&request.Cases, "case", nil, "run only the case with this `NAME`; repeat for more")
	flags.String("baseline", "", "compare with the earlier test that has this run `ID`")
	flags.Int("repeat", 1, "run each case this many times")
	flags.Float64Var(&least, "min", 1, "the `SHARE` of cases that must pass")
	flags.BoolVar(&request.Record, "record", false, "save the models' replies as "+score.RecordingFile)
	flags.BoolVar(&request.Replay, "replay", false, "answer from the saved replies, with no model or key")
	flags.String("run-id", "", "start nothing, and score the test run with this `ID`")
	addSpendingFlags(cmd)
	flags.StringVar(&accept, "accept", "", "draft cases from the outputs of the run with this `ID`")
	for _, other := range []string{"case", "baseline", "repeat", "min", "record", "replay", "run-id", "model", "reuse-run-id", "max-calls", "max-cost-usd"} {
		cmd.MarkFlagsMutuallyExclusive("accept", other)
	}
	return cmd
}

func (a *app) accept(ctx context.Context, workshop capabilities.Workshop, request capabilities.AcceptRequest) error {
	result := capabilities.Call(ctx, workshop, (*capabilities.Workshop).Accept, request)
	return a.report(ctx, result, true, func() { a.printf("%s\n%s", result.Summary, result.NextStep) })
}

func (a *app) showTest(result *capabilities.TestResult) {
	if result.Passed == nil {
		a.showRun(&result.Outcome, &capabilities.RunReport{RunHeader: result.RunHeader, Error: result.Error, Question: result.Question})
		return
	}
	var text strings.Builder
	for _, f := range result.Failures {
		name := f.Case
		if f.Repeat > 0 {
			name += fmt.Sprintf(" (repeat %d)", f.Repeat)
		}
		if f.Problem != nil {
			fmt.Fprintf(&text, "FAIL %s: %s\n", name, f.Problem.Detail)
		} else {
			fmt.Fprintf(&text, "FAIL %s: expected %.200s, got %.200s\n", strings.TrimSuffix(name+": "+f.Path, ": "), f.Expected, f.Got)
		}
		if f.Step != "" {
			fmt.Fprintf(&text, "     step %s\n", f.Step)
		}
	}
	for _, flag := range result.Flags {
		fmt.Fprintln(&text, flagLine(flag.Case, flag.Flag))
	}
	for _, changes := range []struct {
		label string
		list  []score.Change
	}{{"fixed", result.Fixed}, {"regressed", result.Regressed}} {
		for _, change := range changes.list {
			fmt.Fprintf(&text, "%s %s: %s\n", changes.label, change.Case, strings.Join(change.Fields, ", "))
		}
	}
	for _, name := range result.Unstable {
		fmt.Fprintln(&text, "unstable", name)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIELD\tRIGHT")
	for _, field := range result.Fields {
		fmt.Fprintf(table, "%s\t%d/%d\n", field.Field, field.Passed, field.Total)
	}
	table.Flush()
	a.printf("%s\n%s", strings.TrimPrefix(text.String(), "\n"), result.Summary)
	a.notef("`pipelain-mcp log %s` shows the steps. After an edit, compare with `--baseline %[1]s`.", result.RunID)
}
