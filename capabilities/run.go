package capabilities

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/spec"
)

// RunRequest holds the arguments of mthds_run.
type RunRequest struct {
	Selector
	PipeRef  *string `json:"pipe_ref,omitempty" doc:"The pipe to run, as pipe_code or domain.pipe_code; default the entry pipe."`
	PipeCode *string `json:"pipe_code,omitempty" doc:"The same as pipe_ref."`
	InputsArguments
	Each        json.RawMessage `json:"each,omitempty" type:"object" doc:"Run once per file or row, under one run id: {doc: 'invoices/*.pdf'}, a folder, a .csv or .jsonl file, or a list of values. A failed item stops no other. inputs go to all."`
	WaitSeconds *float64        `json:"wait_seconds,omitempty" min:"0" doc:"Wait up to this long, at most 240, and return the output if the run ends. Default 0, or 30 for a dry run."`
	DryRun      bool            `json:"dry_run,omitempty" doc:"Try the method for free, with sample values in place of models and code. Needs no inputs."`
	Model       *string         `json:"model,omitempty" doc:"Use this language model for every step."`
	ReuseRunID  *string         `json:"reuse_run_id,omitempty" doc:"An earlier run, even a failed one, whose unchanged model calls are not paid for again. Give the inputs too."`
	MaxCalls    *int            `json:"max_calls,omitempty" min:"1" doc:"Stop at this many model calls; default 1000."`
	MaxCostUSD  *float64        `json:"max_cost_usd,omitempty" min:"0.000001" doc:"Stop before spending more than this; default 5."`
}

// A StartedRun is the result of mthds_run.
type StartedRun struct {
	Outcome
	RunReport
	Provenance *spec.Provenance `json:"method_provenance,omitempty"`
	Views
}

// Run starts a method, and waits for it if asked to.
func (w *Workshop) Run(ctx context.Context, req RunRequest, res *StartedRun) error {
	method, runner, err := w.openRun(ctx, req)
	if err != nil {
		return err
	}
	run, err := w.start(ctx, runner, method, req)
	if err != nil {
		return err
	}
	res.Provenance = run.Provenance
	defer func() { res.Summary += w.doubts }()

	wait := valueOf(req.WaitSeconds)
	if req.WaitSeconds == nil && req.DryRun {
		wait = 30
	}
	// From here on nothing is an error: a caller who did not learn the run's id would start it again.
	if wait > 0 {
		if err = w.follow(ctx, runner, run.ID, wait, &res.RunReport, &res.Outcome); err == nil {
			res.MethodVersion = cmp.Or(res.MethodVersion, run.MethodVersion)
			return nil
		}
	}
	res.RunReport = RunReport{RunHeader: headerOf(run)}
	res.Summary = fmt.Sprintf("Run %s has started.", run.ID)
	res.NextStep = "Call mthds_run_status with this run_id and wait_seconds to get its output. Do not start it again."
	if err != nil {
		res.Summary += " Waiting for it failed: " + clip.Ellipsis(spec.AsProblem(err).Detail, 400)
	}
	return nil
}

// openRun checks a run's arguments, reads its method and chooses its runner.
func (w *Workshop) openRun(ctx context.Context, req RunRequest) (*bundle.Method, spec.Runner, error) {
	if err := cmp.Or(notBlank("pipe_code", req.PipeCode), notBlank("pipe_ref", req.PipeRef),
		notBlank("model", req.Model), notBlank("reuse_run_id", req.ReuseRunID), req.InputsArguments.check()); err != nil {
		return nil, nil, err
	}
	if req.PipeCode != nil && req.PipeRef != nil && *req.PipeCode != *req.PipeRef {
		return nil, nil, exclusive("pipe_code", "pipe_ref")
	}
	if req.MethodID == nil || req.local() == "" {
		return w.openMethod(ctx, req.Selector)
	}

	// Beside a tree, an id only says which saved method the run is filed under.
	if err := notBlank("method_id", req.MethodID); err != nil {
		return nil, nil, err
	}
	filedUnder := strings.TrimSpace(*req.MethodID)
	if strings.Contains(filedUnder, "@") {
		return nil, nil, spec.InvalidArgument("method_id", "version_suffix", "Beside %s, method_id only files the run, so it takes no version.", req.local()).
			Next("Drop the suffix; or drop %s to run that version.", req.local())
	}
	req.MethodID = nil
	method, err := w.readMethod(ctx, req.Selector)
	if err != nil {
		return nil, nil, err
	}
	method.ID = filedUnder
	runner, err := w.choose(ctx, spec.Subject{MethodID: filedUnder, Tree: method.Tree})
	return method, runner, err
}

func (req RunRequest) pipe() string {
	return strings.TrimSpace(valueOf(cmp.Or(req.PipeRef, req.PipeCode)))
}

// runInputs returns the inputs as the runner takes them, with their files uploaded.
func (w *Workshop) runInputs(ctx context.Context, runner spec.Runner, method *bundle.Method, req RunRequest) (json.RawMessage, error) {
	given, err := w.readInputs(ctx, req.InputsArguments)
	if err != nil {
		return nil, err
	}
	if given.isEmpty() && !req.DryRun {
		return json.RawMessage("{}"), nil
	}
	_, fields, err := w.inputForm(ctx, runner, unfiled(method), req.pipe())
	if err != nil {
		return nil, err
	}
	if given.isEmpty() {
		required := slices.DeleteFunc(slices.Clone(fields), func(field spec.Node) bool { return !field.Required })
		return json.RawMessage(templateOf(required, true)), nil
	}
	p := &preparer{Workshop: w, target: runner, fields: fields, given: given}
	prepared, err := p.prepare(ctx)
	w.doubts = p.textsThatNameFiles(ctx)
	return prepared.inputs, err
}

func (w *Workshop) start(ctx context.Context, runner spec.Runner, method *bundle.Method, req RunRequest) (*spec.Run, error) {
	if req.Each != nil {
		return w.startEach(ctx, runner, method, req)
	}
	inputs, err := w.runInputs(ctx, runner, method, req)
	if err == nil {
		inputs, err = w.withInputFolder(ctx, runner, method, inputs)
	}
	if err != nil {
		return nil, err
	}
	return withTrust(ctx, w, method, func() (*spec.Run, error) { return runner.Start(ctx, w.startRequest(method, req, inputs)) })
}

func (w *Workshop) startRequest(method *bundle.Method, req RunRequest, inputs json.RawMessage) spec.StartRequest {
	return spec.StartRequest{
		Method: w.sendToRun(method), Pipe: req.pipe(), Inputs: inputs, IdempotencyKey: rand.Text(),
		RunOptions: spec.RunOptions{
			DryRun: req.DryRun, Model: strings.TrimSpace(valueOf(req.Model)), ReuseRunID: strings.TrimSpace(valueOf(req.ReuseRunID)),
			MaxCalls: valueOf(req.MaxCalls), MaxCostUSD: valueOf(req.MaxCostUSD),
		},
	}
}
