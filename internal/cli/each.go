package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

// addSpendingFlags adds the flags that a run and a test share.
func addSpendingFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("model", "", "use this language `MODEL` for every step")
	flags.String("reuse-run-id", "", "reuse the unchanged model calls of the run with this `ID`")
	flags.Int("max-calls", 1000, "stop at this many model calls")
	flags.Float64("max-cost-usd", 5, "stop before spending more than this")
}

// readEach turns each [NAME=]SOURCE into a member of the argument, and returns the files and folders that were thereby typed.
func readEach(values []string) (each json.RawMessage, typed []string) {
	var members []string
	for _, value := range values {
		name, source, named := strings.Cut(value, "=")
		if !named || !spec.IsID(name) {
			name, source = capabilities.EveryInput, value
		}
		members = append(members, fmt.Sprintf("%s:%s", gjson.AppendJSONString(nil, name), gjson.AppendJSONString(nil, source)))
		path, _ := capabilities.SplitEach(source)
		if _, err := os.Stat(path); err != nil && strings.ContainsAny(path, "*?[{") {
			path, _ = bundle.SplitPattern(path)
		}
		typed = append(typed, path)
	}
	if members == nil {
		return nil, nil
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), typed
}

func checkFormat(format string) error {
	if !slices.Contains([]string{"", "csv", "xlsx", "jsonl"}, format) {
		return usagef("--format is csv, xlsx or jsonl")
	}
	return nil
}

// A savedRun is a run with the files that were saved of it.
type savedRun struct {
	*capabilities.StartedRun
	Tables     []capabilities.SavedFile `json:"tables,omitempty"`
	SavedPaths []string                 `json:"saved_paths,omitempty"`
}

// reportSaved saves a run that has ended, and prints the paths of its tables, or else of all its files, in place of the output.
func (a *app) reportSaved(ctx context.Context, workshop capabilities.Workshop, run *capabilities.StartedRun, request capabilities.DownloadRequest) error {
	request.RunID = run.RunID
	saved := capabilities.Call(ctx, workshop, (*capabilities.Workshop).DownloadArtifacts, request)
	if saved.Problem != nil {
		again := "pipelain-mcp runs download " + run.RunID + " DIR"
		if request.Format != "" {
			again += " --format " + request.Format
		}
		a.notef("%s\nIts output could not be saved; `%s` tries again.", run.Summary, again)
		return a.report(ctx, saved, false, nil)
	}
	return a.report(ctx, savedRun{run, saved.Tables, saved.SavedPaths}, run.RunStatus == spec.Completed && len(run.Failed) == 0 && (request.Format != "" || saved.AllSaved == nil || *saved.AllSaved), func() {
		for _, table := range saved.Tables {
			a.printf("%s", table.Path)
		}
		if request.Format == "" {
			a.printf("%s", strings.Join(saved.SavedPaths, "\n"))
			a.notef("%s", saved.Summary)
		}
		if run.RunStatus != spec.Completed {
			a.showRun(&run.Outcome, &run.RunReport)
			return
		}
		a.showVerdicts(run.Verdicts)
		a.notef("%s", run.Summary)
	})
}

func (a *app) showVerdicts(verdicts capabilities.Verdicts) {
	for _, flag := range verdicts.Flags {
		a.notef("%s", flagLine(flag.Item, flag.Flag))
	}
	for _, failed := range verdicts.Failed {
		a.notef("failed %s: %s", failed.Item, failed.Problem.Detail)
	}
}

func flagLine(item string, flag spec.Flag) string {
	return "flag " + strings.Join(slices.DeleteFunc([]string{item, flag.Check, flag.Path, flag.Detail}, func(part string) bool { return part == "" }), ": ")
}
