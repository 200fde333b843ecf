package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An app is what every command is given.
type app struct {
	env                   settings.Env
	stdin, stdout, stderr *os.File
	// json is the --json flag.
	json bool
	parts
}

// workshop is for [capabilities.Call] from a terminal. The paths that the person typed are open to it.
func (a *app) workshop(typed ...string) capabilities.Workshop {
	return capabilities.Workshop{Router: a.router, Analyzer: a.analyzer, Env: a.env, Host: terminal{a, typed}}
}

// report prints a result: as JSON, as its problem, or else by show, which
// defaults to the summary. Its error is the exit code, 1 for a problem or a bad answer.
func (a *app) report(ctx context.Context, result capabilities.Result, good bool, show func()) error {
	head := result.Head()
	switch {
	case a.json:
		a.printJSON(capabilities.Encode(result))
	case head.Problem != nil:
		a.reportProblem(head.Problem)
	case show != nil:
		show()
	default:
		a.printf("%s", forPerson(head.Summary))
	}
	switch {
	case head.Problem == nil && good:
		return nil
	case errors.Is(context.Cause(ctx), errInterrupted):
		return exitInterrupted
	}
	return exitFailed
}

func (a *app) reportProblem(problem *spec.Problem) {
	if a.json {
		a.printJSON(capabilities.Encode(&capabilities.Outcome{
			Status: capabilities.Error, Runner: spec.Local, Summary: problem.Detail, NextStep: problem.NextStep.Detail, Problem: problem,
		}))
		return
	}
	reworded := *problem
	reworded.NextStep.Detail = forPerson(problem.NextStep.Detail)
	a.notef("error: %s", capabilities.ProblemText(&reworded))
}

// printf writes a line to standard output.
func (a *app) printf(format string, args ...any) { writeLine(a.stdout, fmt.Sprintf(format, args...)) }

// notef writes a line to standard error.
func (a *app) notef(format string, args ...any) { writeLine(a.stderr, fmt.Sprintf(format, args...)) }

func (a *app) printJSON(value json.RawMessage) { writeLine(a.stdout, indented(value)) }

func indented(value json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, value, "", "  ") != nil {
		return string(value)
	}
	return text.String()
}

func writeLine(to *os.File, text string) {
	if isTerminal(to) {
		text = printable(text)
	}
	fmt.Fprintln(to, strings.TrimSuffix(text, "\n"))
}

// printable keeps a method's or a model's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// forPerson turns advice that is worded for an agent into commands and flags.
func forPerson(advice string) string {
	return strings.NewReplacer(
		"ask the user to run", "run", "Ask the user to run", "Run",
		"ask the user to allow its folder with --allow-dir", "give its path on the command line",
		"mthds_list_runs or `pipelain-mcp runs`", "`pipelain-mcp runs`",
		"mthds_download_artifacts with format", "`pipelain-mcp runs download RUN_ID` with --format", "mthds_test", "`pipelain-mcp test`", "baseline_run_id", "--baseline",
		"max_calls in pipeline.yaml", "max_calls in pipeline.yaml", "max_cost_usd in pipeline.yaml", "max_cost_usd in pipeline.yaml", // keys, not flags
		"mthds_answer_run", "`pipelain-mcp runs answer`", "Ask the user to add", "Add",
		"mthds_run_results with step", "`pipelain-mcp log RUN_ID`", "mthds_run_results", "`pipelain-mcp runs RUN_ID`",
		"mthds_run_status with wait_seconds", "`pipelain-mcp runs RUN_ID --wait`", "mthds_run_status", "`pipelain-mcp runs RUN_ID`",
		"mthds_run", "`pipelain-mcp run`", "mthds_list_runs", "`pipelain-mcp runs`", "mthds_cancel_run", "`pipelain-mcp runs cancel`",
		"mthds_validate", "`pipelain-mcp validate`", "mthds_inputs_template", "`pipelain-mcp inputs`", "mthds_fix", "`pipelain-mcp fix`",
		"reuse_run_id", "--reuse-run-id", "max_calls", "--max-calls", "max_cost_usd", "--max-cost-usd", "dry_run", "--dry-run", "pipe_ref", "--pipe",
		"mthds_save_method", "`pipelain-mcp save`", "mthds_get_method", "`pipelain-mcp get`", "mthds_list_methods", "`pipelain-mcp methods`",
		"mthds_download_artifacts", "`pipelain-mcp runs download RUN_ID`", "Give method_id", "Give --method-id", "as_new", "--as-new",
		"expected_updated_at", "--expected-updated-at", "with overwrite", "with --overwrite",
	).Replace(advice)
}

// selectorOf reads the METHOD of a command line: a folder, .mthds files, a saved
// method's id or an address. With none, it is the working directory.
func selectorOf(args ...string) capabilities.Selector {
	if len(args) == 0 {
		args = []string{"."}
	}
	switch info, err := os.Stat(args[0]); {
	case err != nil && strings.HasPrefix(args[0], "mt_"):
		return capabilities.Selector{MethodID: &args[0]}
	case err != nil && strings.HasPrefix(args[0], "github.com/"):
		return capabilities.Selector{MethodRef: &args[0]}
	case !isSource(args[0]) || (err == nil && info.IsDir()):
		return capabilities.Selector{MethodDir: &args[0]}
	}
	var selector capabilities.Selector
	for _, path := range args {
		selector.Files = append(selector.Files, capabilities.FileItem{Path: &path})
	}
	return selector
}

func isSource(path string) bool { return strings.EqualFold(filepath.Ext(path), ".mthds") }

// isFile reports whether typed text is the path of a file, as opposed to a folder or mere words.
func (a *app) isFile(text string) bool {
	path, err := a.env.ExpandHome(text)
	if err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
