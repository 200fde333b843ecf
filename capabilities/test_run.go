package capabilities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// TestRequest holds the arguments of mthds_test.
type TestRequest struct {
	MethodDir     string   `json:"method_dir" doc:"The method's folder in the workspace, which has tests/cases.toml."`
	Cases         []string `json:"cases,omitempty" doc:"Run only the cases with these names."`
	BaselineRunID *string  `json:"baseline_run_id,omitempty" doc:"An earlier test's run_id, to learn what an edit fixed and what regressed."`
	Repeat        *int     `json:"repeat,omitempty" min:"1" max:"100" doc:"Run each case this many times, to see how stable it is; default 1."`
	Model         *string  `json:"model,omitempty" doc:"Use this language model for every step."`
	ReuseRunID    *string  `json:"reuse_run_id,omitempty" doc:"An earlier run whose unchanged model calls are reused and not paid for again."`
	Record        bool     `json:"record,omitempty" doc:"Save the models' replies as tests/replies.json."`
	Replay        bool     `json:"replay,omitempty" doc:"Answer from tests/replies.json, free and offline. A changed prompt fails."`
	RunID         *string  `json:"run_id,omitempty" doc:"Start nothing: wait for this test run, and score it against the cases as they are now."`
	WaitSeconds   *float64 `json:"wait_seconds,omitempty" min:"0" doc:"Wait up to this long for the scores; default and at most 240."`
	MaxCalls      *int     `json:"max_calls,omitempty" min:"1" doc:"Stop at this many model calls; default 1000."`
	MaxCostUSD    *float64 `json:"max_cost_usd,omitempty" min:"0.000001" doc:"Stop before spending more than this; default 5."`
}

func (req TestRequest) check() error {
	given := map[string]bool{
		"cases": req.Cases != nil, "repeat": req.Repeat != nil, "model": req.Model != nil, "reuse_run_id": req.ReuseRunID != nil,
		"record": req.Record, "replay": req.Replay, "run_id": req.RunID != nil, "max_calls": req.MaxCalls != nil, "max_cost_usd": req.MaxCostUSD != nil,
	}
	for _, clash := range [][]string{
		{"run_id", "cases", "repeat", "model", "reuse_run_id", "replay", "max_calls", "max_cost_usd"},
		{"replay", "record", "model", "reuse_run_id", "max_calls", "max_cost_usd"},
		{"record", "cases"},
	} {
		if i := slices.IndexFunc(clash[1:], func(name string) bool { return given[name] }); given[clash[0]] && i >= 0 {
			return exclusive(clash[1+i], clash[0])
		}
	}
	return cmp.Or(notBlank("model", req.Model), notBlank("reuse_run_id", req.ReuseRunID), notBlank("run_id", req.RunID), notBlank("baseline_run_id", req.BaselineRunID))
}

// Test runs a method's cases as one run, and scores them. A case that fails is an answer, not an error.
func (w *Workshop) Test(ctx context.Context, req TestRequest, res *TestResult) error {
	if err := req.check(); err != nil {
		return err
	}
	method, err := w.readMethod(ctx, Selector{MethodDir: &req.MethodDir})
	if err != nil {
		return err
	}
	baseline, err := w.readBaseline(ctx, req.BaselineRunID)
	if err != nil {
		return err
	}
	about := spec.Subject{RunID: strings.TrimSpace(valueOf(req.RunID)), Tree: method.Tree}
	if req.Replay {
		about = spec.Subject{LinkHost: string(spec.Local)} // a replay needs no server, and works without one
	}
	runner, err := w.choose(ctx, about)
	if err != nil {
		return err
	}
	suite, described, err := w.readSuite(ctx, runner, method, score.SuiteOf)
	if err != nil {
		return err
	}
	if res.RunID = about.RunID; req.RunID == nil {
		run, err := w.startTest(ctx, runner, method, suite, described, req)
		if err != nil {
			return err
		}
		res.RunID = run.ID
	}
	run, err := w.await(ctx, runner, res.RunID, *cmp.Or(req.WaitSeconds, new(HostBounds().Wait.Seconds())))
	if err != nil {
		return err
	}
	if res.RunHeader = headerOf(run); run.Status != spec.Completed {
		w.reportUnscored(ctx, runner, run, req, res)
		return nil
	}
	results, err := readTest(ctx, runner, run.ID, "run_id")
	if err != nil {
		return err
	}
	if err := w.reportScores(ctx, runner, suite, results, baseline, res); err != nil || !req.Record {
		return err
	}
	return w.saveRecording(ctx, req.MethodDir, results.Each.Recording, res)
}

// readSuite returns a valid method's cases, and what the pipe that they run takes.
func (w *Workshop) readSuite(ctx context.Context, runner spec.Runner, method *bundle.Method, read func(*spec.Tree, score.Describe) (*score.Suite, error)) (*score.Suite, *spec.PipeIO, error) {
	var described *spec.PipeIO
	var fault error
	describe := func(pipe string) (*spec.PipeIO, error) {
		described, _, fault = w.inputForm(ctx, runner, method, pipe)
		return described, fault
	}
	suite, err := read(method.Tree, describe)
	if err == nil && described == nil && fault == nil {
		_, _ = describe("")
	}
	return suite, described, cmp.Or(fault, err)
}

func (w *Workshop) startTest(ctx context.Context, runner spec.Runner, method *bundle.Method, suite *score.Suite, described *spec.PipeIO, req TestRequest) (*spec.Run, error) {
	options := RunRequest{PipeRef: &described.PipeRef, Model: req.Model, ReuseRunID: req.ReuseRunID, MaxCalls: req.MaxCalls, MaxCostUSD: req.MaxCostUSD}
	each := spec.EachRequest{StartRequest: w.startRequest(method, options, nil), Test: true, Record: req.Record}
	cases, err := chosenCases(suite, req.Cases)
	if err != nil {
		return nil, err
	}
	repeat := max(1, valueOf(req.Repeat))
	if len(cases)*repeat > maxItems {
		return nil, spec.InvalidArgument("repeat", "too_many", "A test runs at most %d cases, repeats included.", maxItems).Next("Choose fewer cases or repeats.")
	}
	if req.Replay {
		if each.Replay, err = recordingOf(method.Tree); err != nil {
			return nil, err
		}
	}
	given := make([]givenItem, len(cases))
	for i, c := range cases {
		given[i] = givenItem{source: c.Name, inputs: givenInputs{values: gjson.ParseBytes(c.Inputs), dir: filepath.Join(method.Dir, score.TestsDir), tree: method.Tree}}
	}
	uploads := &hashingRunner{Runner: runner}
	p := preparer{Workshop: w, target: uploads, fields: described.InputForm[described.PipeRef].Fields}
	items, err := p.prepareItems(ctx, uploads, given, nil)
	if err != nil {
		return nil, err
	}
	for i, c := range cases {
		if items[i].Answer = c.Answer; c.Answer != nil && items[i].Problem == nil {
			items[i].Digest = uploads.digest(items[i].Digest + quote(*c.Answer))
		}
	}
	each.Items = slices.Repeat(items, repeat)
	return w.startItems(ctx, runner, method, each)
}

func chosenCases(suite *score.Suite, chosen []string) ([]score.Case, error) {
	var names []string
	for _, c := range suite.Cases {
		names = append(names, c.Name)
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return nil, spec.InvalidArgument("cases", "not_found", "There is no case %q.", clip.Ellipsis(name, 100)).
				Next("Use a name from %s, such as %q.", score.CasesFile, cmp.Or(nearest.Name(name, names), names[0]))
		}
	}
	if len(chosen) > 0 {
		suite.Cases = slices.DeleteFunc(suite.Cases, func(c score.Case) bool { return !slices.Contains(chosen, c.Name) })
	}
	return suite.Cases, nil
}

func recordingOf(tree *spec.Tree) (json.RawMessage, error) {
	file, found := tree.File(score.RecordingFile)
	if !found {
		return nil, spec.InvalidArgument("replay", "not_found", "The method has no %s.", score.RecordingFile).Next("Make it with `pipelain-mcp test --record`.")
	}
	recording, err := datafile.JSON(file.Data)
	if err != nil {
		return nil, spec.InvalidArgument("replay", "not_json", "%s cannot be read: %v.", score.RecordingFile, err).Next("Make it again with `pipelain-mcp test --record`.")
	}
	return recording, nil
}

func (w *Workshop) saveRecording(ctx context.Context, methodDir string, recording json.RawMessage, res *TestResult) error {
	var text bytes.Buffer
	if json.Indent(&text, plain(recording), "", "  ") != nil || len(recording) == 0 {
		return spec.InvalidArgument("record", "not_recorded", "Run %s was not started with record.", res.RunID).Next("Test again with record, and this run as reuse_run_id.")
	}
	if err := w.writeInMethod(ctx, methodDir, score.RecordingFile, append(text.Bytes(), '\n')); err != nil {
		return err
	}
	res.Recorded = filepath.ToSlash(filepath.Join(methodDir, score.RecordingFile))
	res.Summary += " The replies are saved in " + res.Recorded + "."
	return nil
}

func (w *Workshop) writeInMethod(ctx context.Context, methodDir, name string, data []byte) error {
	workspace, err := w.workspace(ctx)
	if err != nil {
		return err
	}
	folder, err := workspace.Folder("method_dir", methodDir)
	if err != nil {
		return err
	}
	if err := folder.Write(filepath.FromSlash(name), bytes.NewReader(data), confine.WriteOptions{}); err != nil {
		return bundle.WriteFailed(filepath.Join(methodDir, name), err)
	}
	return nil
}
