package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/internal/runner/rundir"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The caps of a run that gives none.
const (
	defaultMaxCalls   = 1000
	defaultMaxCostUSD = 5
)

// A draft is a run that has passed every check, and of which nothing is stored yet.
type draft struct {
	request spec.StartRequest
	run     spec.Run
	order   order
	method  spec.Method
	// files are those that planning wrote.
	files []*store.File
}

// Start checks a run and, if it can work, starts its process. A refused run
// spends and stores nothing.
func (r *Runner) Start(ctx context.Context, req spec.StartRequest) (*spec.Run, error) {
	return r.start(ctx, req, r.plan)
}

// StartRelayed starts a run that the server at origin carries out. Its process
// calls [Options.Relay] once; if that is cut short, the run is lost, never resent.
func (r *Runner) StartRelayed(ctx context.Context, origin string, req spec.StartRequest) (*spec.Run, error) {
	return r.start(ctx, req, func(context.Context, spec.StartRequest) (*draft, error) {
		o := order{snapshot: snapshotOf(req.Method), Pipe: req.Pipe, Task: req.Inputs, Origin: origin, Ref: req.Method.Ref}
		run := spec.Run{ID: newRunID(relayedPrefix), PipeCode: req.Pipe, MethodID: req.Method.ID}
		return &draft{request: req, run: run, order: o, method: req.Method}, nil
	})
}

func (r *Runner) start(ctx context.Context, req spec.StartRequest, plan func(context.Context, spec.StartRequest) (*draft, error)) (*spec.Run, error) {
	if err := checkRequest(req); err != nil {
		return nil, err
	}
	if req.IdempotencyKey != "" {
		if first, err := store.Within(ctx, r.store.Read, func(tx store.Tx) (*spec.Run, error) { return firstStart(tx, req) }); first != nil || err != nil {
			return first, err
		}
	}
	d, err := plan(ctx, req)
	if err != nil {
		return nil, spec.AsProblem(err)
	}
	keys, err := r.savedKeys(ctx, &d.order)
	if err != nil {
		return nil, spec.AsProblem(err)
	}
	// This opens the store, so a damaged one or a newer one is refused before anything is made in it.
	if err := r.store.Read(ctx, d.checkFiles); err != nil {
		return nil, err
	}
	run, err := r.venue.begin(ctx, d, keys)
	return run, store.Explain(string(r.dir(d.run.ID)), err)
}

func checkRequest(req spec.StartRequest) error {
	refuse := func(field, rule string) error {
		return spec.Problemf(spec.RequestInvalid, "%s must be %s.", field, rule).At(spec.Location{Field: field})
	}
	switch {
	case len(req.Inputs) > spec.MaxInputBytes:
		return spec.Problemf(spec.InputTooLarge, "The inputs are larger than %d MiB.", spec.MaxInputBytes>>20).Next("Give large values as files, or split the work over several runs.")
	case len(req.Inputs) > 0 && !json.Valid(req.Inputs):
		return refuse("inputs", "a JSON object")
	case req.MaxCalls < 0:
		return refuse("max_calls", "positive")
	case !(req.MaxCostUSD >= 0) || math.IsInf(req.MaxCostUSD, 0):
		return refuse("max_cost_usd", "a positive amount")
	}
	return nil
}

func requestFingerprint(req spec.StartRequest) string {
	if req.IdempotencyKey == "" {
		return ""
	}
	return fingerprint(snapshotOf(req.Method), req.Method.Ref, req.Method.ID, req.Pipe, string(req.Inputs), req.RunOptions)
}

// firstStart returns the run that the request's idempotency key has started, or nil.
func firstStart(tx store.Tx, req spec.StartRequest) (*spec.Run, error) {
	runID, first, err := tx.RunByKey(req.IdempotencyKey)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case first != requestFingerprint(req):
		return nil, spec.Problemf(spec.RequestIdempotencyConflict, "This idempotency key started run %s, with another request.", runID).
			Next("Use a new key for a new request.")
	}
	return tx.Run(runID)
}

// plan has the method's kind check the request, and fixes the run's order.
func (r *Runner) plan(ctx context.Context, req spec.StartRequest) (*draft, error) {
	return r.planWith(ctx, req, func(program kind.Program, host *planningHost) (*kind.Plan, error) {
		if req.OutputOptions == (spec.OutputOptions{}) {
			return program.Plan(ctx, host, req.Pipe, req.Inputs)
		} else if shaper, ok := program.(kind.Shaper); ok {
			return shaper.PlanOutput(ctx, host, req.Pipe, req.Inputs, req.OutputOptions)
		}
		return nil, spec.Problemf(spec.RequestUnsupported, "Only an MTHDS method takes output_name, output_multiplicity and dynamic_output_concept_ref.").Next("Leave them out.")
	})
}

func (r *Runner) planWith(ctx context.Context, req spec.StartRequest, planTasks func(kind.Program, *planningHost) (*kind.Plan, error)) (*draft, error) {
	s, err := r.resolve(ctx, req.Method)
	if err != nil {
		return nil, err
	}
	if req.Method.Tree != nil && s.methodID != "" {
		if err := r.CheckMethod(ctx, s.methodID); err != nil {
			return nil, err
		}
	}
	program, err := r.analyzer.load(ctx, s.method)
	if err != nil {
		return nil, err
	}
	d := &draft{request: req, method: s.method, order: order{
		snapshot: snapshotOf(s.method),
		Folder:   s.method.Folder,
		DryRun:   req.DryRun,
		Caps:     capsOf(req.MaxCalls, req.MaxCostUSD),
	}}
	if d.order.Models, err = r.chooseModels(req.Model); err != nil {
		return nil, err
	}
	d.order.Work = fingerprint(d.order.snapshot, req.Pipe, string(req.Inputs), req.OutputOptions)
	if req.ReuseRunID != "" {
		if d.order.Reuse, err = r.planReuse(ctx, req.ReuseRunID, d.order.Work); err != nil {
			return nil, err
		}
	}
	host := &planningHost{host: r.newHost(&d.order, s.method), draft: d}
	plan, err := planTasks(program, host)
	if err = cmp.Or(err, host.refusal); err != nil {
		return nil, err
	}
	if err := host.ExpectCalls(plan.MinCalls); err != nil {
		return nil, err
	}
	if _, err := review.ChecksOf(s.method, program, plan.PipeRef); err != nil {
		return nil, err
	}
	d.order.Pipe, d.order.Task, d.order.OnDisk = plan.PipeRef, plan.Task, plan.OnDisk
	d.run = spec.Run{
		ID:       r.venue.newRunID(),
		PipeCode: plan.PipeRef[strings.LastIndexByte(plan.PipeRef, '.')+1:],
		MethodID: s.methodID, MethodVersion: s.version, Provenance: s.provenance, DryRun: req.DryRun,
		CreatedBy: store.CallerOf(ctx).Name, RequestID: store.CallerOf(ctx).RequestID,
	}
	return d, nil
}

// checkFiles refuses inputs that name a file which is not stored here.
func (d *draft) checkFiles(tx store.Tx) error {
	if IsRelayed(d.run.ID) || d.order.Each != nil {
		return nil // the file may be the server's, or fail only its own item
	}
	for _, uri := range store.URIsIn(d.request.Inputs) {
		if _, err := tx.File(uri); err != nil {
			return orFileNotFound(uri, err)
		}
	}
	return nil
}

// begin hands the run to a new process.
func (r processes) begin(ctx context.Context, d *draft, keys map[string]string) (run *spec.Run, err error) {
	dir := r.dir(d.run.ID)
	if err := dir.Make(); err != nil {
		return nil, err
	}
	listed := false
	defer func() {
		if !listed {
			_, _ = dir.Remove()
		}
	}()
	release, err := dir.LockStart(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	// The process starts up while the run is being stored.
	process, err := r.launch(dir)
	if err != nil {
		return nil, err
	}
	defer process.Close()
	r.store.KeepReserve()
	if err := dir.CreateDatabase(); err != nil {
		return nil, err
	}
	// From here on, a caller that gives up must not leave half a run.
	ctx = context.WithoutCancel(ctx)
	if err := r.store.Write(ctx, func(tx store.Tx) (err error) {
		if run, err = firstStart(tx, d.request); run != nil || err != nil {
			return err
		}
		return d.save(tx)
	}); run != nil || err != nil {
		return run, err
	}
	listed = true
	if err := process.Hand(rundir.Handover{RunID: d.run.ID, Keys: keys}); err != nil {
		problem := spec.AsProblem(err)
		_, _ = r.end(ctx, d.run.ID, spec.Failed, problem)
		return nil, problem
	}
	return &d.run, nil
}

func (r *Runner) launch(dir rundir.Dir) (*rundir.Process, error) {
	return dir.Launch(WorkCommand, r.env.With(settings.Home+"="+r.store.Home()).Environ())
}

// save lists the run, and makes it hold its method and its input files.
func (d *draft) save(tx store.Tx) error {
	d.run.Status, d.run.SourceDigest = spec.Running, d.order.Tree
	document, err := json.Marshal(&d.order)
	if err != nil {
		return err
	}
	if err := tx.AddRun(&d.run, store.Order{
		IdempotencyKey: d.request.IdempotencyKey, Fingerprint: requestFingerprint(d.request), Document: document, Inputs: d.request.Inputs,
	}); err != nil {
		return err
	}
	var inline []string
	for _, file := range d.files {
		if err := keepFile(tx, &d.run, file); err != nil {
			return err
		}
		inline = append(inline, file.URI)
	}
	if err := tx.HoldInputs(d.run.ID, "", inline); err != nil {
		return err
	}
	if err := holdInputs(tx, d.run.ID, d.request.Inputs); err != nil {
		return err
	}
	return holdTrees(tx, d.run.ID, d.method)
}

// capsOf fills in the defaults of the caps that a start leaves out.
func capsOf(maxCalls int, maxCostUSD float64) meter.Caps {
	return meter.Caps{Calls: cmp.Or(maxCalls, defaultMaxCalls), CostUSD: cmp.Or(maxCostUSD, defaultMaxCostUSD), DefaultCost: maxCostUSD == 0}
}
