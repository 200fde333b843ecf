package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// forever is a wait, in seconds, that a terminal never reaches.
const forever float64 = math.MaxInt32

// runOptions are the flags of run that say how to wait for a run, and what to save of it.
type runOptions struct {
	watch, detach bool
	each          []string
	table         capabilities.DownloadRequest
}

func runCommand(app *app) *cobra.Command {
	var options runOptions
	cmd := &cobra.Command{
		Use:   "run [METHOD]",
		Short: "Run a method and print its output",
		Long: "Run a method and print its output.\n\n" + methodHelp +
			"\nCtrl-C cancels the run and keeps its finished work. Closing the terminal leaves it running.",
		Example: "  pipelain-mcp run summarize -i text=@notes.txt\n  pipelain-mcp run invoice -i document=invoice.pdf --watch\n  pipelain-mcp run triage --inputs tickets.toml --dry-run\n" +
			"  pipelain-mcp run invoice --each 'document=invoices/*.pdf' --format xlsx",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return app.run(cmd, args, options) },
	}
	flags := cmd.Flags()
	flags.StringArrayP("input", "i", nil, "an input, as `NAME=VALUE`: text, a number, a file's path, JSON, or @FILE for its text; repeat for a list. A folder pipeline also takes a bare text, or a file's path")
	flags.String("from", "", "begin a folder pipeline at this `STEP`, with the state of its last run")
	flags.String("inputs", "", "a .json or .toml `FILE` of inputs, or - for JSON on standard input")
	flags.String("pipe", "", "the `PIPE` to run (default: the entry pipe)")
	flags.Bool("dry-run", false, "use sample values in place of models and code")
	flags.StringArrayVar(&options.each, "each", nil, "run once per file or row, as `NAME=SOURCE`: a quoted pattern, a folder, or a .csv or .jsonl file")
	flags.StringVar(&options.table.Format, "format", "", "save the output as a table, in `FORMAT` csv, xlsx or jsonl")
	flags.String("dir", "", "save the output and its files in `DIR` (default with --format: runs/RUN_ID)")
	addSpendingFlags(cmd)
	flags.BoolVar(&options.watch, "watch", false, "show the steps as they run")
	flags.BoolVar(&options.detach, "detach", false, "print the run's id and do not wait")
	cmd.MarkFlagsMutuallyExclusive("watch", "detach")
	cmd.MarkFlagsMutuallyExclusive("format", "detach")
	cmd.MarkFlagsMutuallyExclusive("dir", "detach")
	return cmd
}

func (a *app) run(cmd *cobra.Command, args []string, options runOptions) error {
	request, typed, err := a.runRequest(cmd, args)
	if err != nil {
		return err
	}
	options.table.Dir = given(cmd, "dir", cmd.Flags().GetString)
	if err := checkFormat(options.table.Format); err != nil {
		return err
	} else if options.table.Dir != nil {
		typed = append(typed, *options.table.Dir)
	}
	var sources []string
	request.Each, sources = readEach(options.each)
	request.WaitSeconds, typed = new(forever), append(typed, sources...)
	if options.detach {
		*request.WaitSeconds = 0
	}
	workshop := a.workshop(typed...)
	stopWatching := a.watch(&workshop, options.watch)
	result := capabilities.Call(cmd.Context(), workshop, (*capabilities.Workshop).Run, request)
	stopWatching()
	if !options.detach {
		a.converse(cmd.Context(), &result.Outcome, &result.RunReport, options.watch)
	}
	if result.RunID != "" && !result.IsTerminal && errors.Is(context.Cause(cmd.Context()), errInterrupted) {
		return a.cancelInterrupted(cmd.Context(), result.RunID)
	}
	if result.Problem != nil && result.Problem.Is(spec.InputMissing) && !a.json {
		result.Problem.NextStep.Detail += " Give an input as -i NAME=VALUE, or a file of them as --inputs FILE."
	}
	if (options.table.Format != "" || options.table.Dir != nil) && (result.RunStatus == spec.Completed || result.IsTerminal && len(options.each) > 0) {
		return a.reportSaved(cmd.Context(), workshop, result, options.table)
	}
	return a.report(cmd.Context(), result, options.detach || result.RunStatus == spec.Completed && len(result.Failed) == 0, func() {
		if options.detach {
			a.printf("%s", result.RunID)
		}
		a.showRun(&result.Outcome, &result.RunReport)
	})
}

// runRequest reads a run's flags, and returns with it all that was typed and may be a path.
func (a *app) runRequest(cmd *cobra.Command, args []string) (request capabilities.RunRequest, typed []string, err error) {
	flags := cmd.Flags()
	request = capabilities.RunRequest{
		Selector: selectorOf(args...), PipeRef: given(cmd, "pipe", flags.GetString), Model: given(cmd, "model", flags.GetString),
		ReuseRunID: given(cmd, "reuse-run-id", flags.GetString),
		MaxCalls:   given(cmd, "max-calls", flags.GetInt), MaxCostUSD: given(cmd, "max-cost-usd", flags.GetFloat64),
	}
	request.DryRun, _ = flags.GetBool("dry-run")
	typed = append(typed, args...)
	// GetStringArray would pass the values through CSV, which changes some.
	inputs := flags.Lookup("input").Value.(interface{ GetSlice() []string }).GetSlice()
	if inputs, err = a.pipelineInputs(cmd, request.Selector, inputs); err != nil {
		return request, nil, err
	}
	for _, input := range inputs {
		name, text, ok := strings.Cut(input, "=")
		if !ok || name == "" {
			return request, nil, usagef("--input needs NAME=VALUE")
		}
		request.Overrides = append(request.Overrides, capabilities.Override{Name: name, Text: text})
		if path := strings.TrimPrefix(text, "@"); a.isFile(path) {
			typed = append(typed, path)
		}
	}
	switch path := given(cmd, "inputs", flags.GetString); {
	case path == nil:
	case *path == "-":
		request.Inputs, err = a.readStdinJSON()
	default:
		request.InputsPath, typed = path, append(typed, *path)
	}
	return request, typed, err
}

func (a *app) readStdinJSON() (json.RawMessage, error) {
	const limit = 32 << 20
	data, err := io.ReadAll(io.LimitReader(a.stdin, limit+1))
	if len(data) > limit {
		return nil, spec.InvalidArgument("inputs", "file_too_large", "Standard input is over %d MiB.", limit>>20).Next("Give large inputs as files.")
	}
	if err == nil {
		data, err = datafile.JSON(data)
	}
	if err != nil {
		return nil, spec.InvalidArgument("inputs", "not_json", "Standard input cannot be read: %v.", err).Next("Send one JSON object.")
	}
	return data, nil
}

// cancelInterrupted stops the spending of a run whose wait Ctrl-C has ended.
func (a *app) cancelInterrupted(ctx context.Context, runID string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	result := capabilities.Call(ctx, a.workshop(), (*capabilities.Workshop).CancelRun, capabilities.RunArgument{RunID: runID})
	if result.Problem != nil {
		a.notef("\nRun %s could not be cancelled and goes on. Follow it with `pipelain-mcp runs %[1]s --wait`.", runID)
	}
	_ = a.report(ctx, result, true, func() { a.notef("\n%s\n%s", result.Summary, forPerson(result.NextStep)) })
	return exitInterrupted
}

// showRun prints a run's output alone on standard output, so that it can be piped, and the rest on standard error.
func (a *app) showRun(outcome *capabilities.Outcome, run *capabilities.RunReport) {
	switch {
	case run.MainStuff != nil:
		a.printf("%s", valueText(run.MainStuff))
		a.showVerdicts(run.Verdicts)
		a.notef("%s", outcome.Summary)
	case run.Error != nil:
		a.notef("Run %s ended as %s.", run.RunID, run.RunStatus)
		a.reportProblem(run.Error)
		if outcome.Runner == spec.Local {
			a.notef("`pipelain-mcp log %s` shows its steps; run again with `--reuse-run-id %[1]s` to keep its finished work.", run.RunID)
		}
	case run.Question != nil:
		a.notef("Run %s waits for an answer:\n%s\nGive it with `pipelain-mcp runs answer %[1]s %[3]s TEXT`.", run.RunID, run.Question.Text, run.Question.ID)
	case !run.IsTerminal && !run.Degraded:
		a.notef("%s\nIt goes on: `pipelain-mcp runs %s --wait` waits for it.", outcome.Summary, run.RunID)
	default:
		a.notef("%s\n%s", outcome.Summary, forPerson(outcome.NextStep))
	}
}

// valueText shows a text as itself, and anything else as JSON.
func valueText(value json.RawMessage) string {
	parsed := gjson.ParseBytes(value)
	if parsed.IsObject() && len(parsed.Map()) == 1 {
		parsed = parsed.Get("text")
	}
	if parsed.Type == gjson.String {
		return parsed.Str
	}
	return indented(value)
}
