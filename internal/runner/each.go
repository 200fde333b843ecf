package runner

import (
	"context"
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/each"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// orderItems also gives the items' inputs as those of one request, so that the same checks and holds apply to them.
func orderItems(req spec.EachRequest) (whole spec.StartRequest, items *each.Order, err error) {
	if len(req.Items) == 0 {
		return whole, nil, spec.Problemf(spec.RequestInvalid, "There are no items to run.")
	}
	whole = req.StartRequest
	if whole.Inputs, err = json.Marshal([]any{req.Inputs, req.Items}); err != nil {
		return whole, nil, err
	}
	items, err = each.NewOrder(req)
	return whole, items, err
}

// StartEach starts one run whose items are forked inside its process. An item whose
// inputs are refused fails alone; what would refuse any item refuses the run.
func (r *Runner) StartEach(ctx context.Context, req spec.EachRequest) (*spec.Run, error) {
	whole, items, err := orderItems(req)
	if err != nil {
		return nil, err
	}
	return r.start(ctx, whole, func(ctx context.Context, whole spec.StartRequest) (*draft, error) {
		return r.planWith(ctx, whole, func(program kind.Program, host *planningHost) (*kind.Plan, error) {
			host.order.Each = items
			plan, err := items.Plan(ctx, program, host, req.Pipe)
			if items.Replay != nil {
				host.order.Endpoints = nil // a replay needs no keys
			}
			return plan, err
		})
	})
}

func (w *worker) carryOutEach(ctx context.Context, o *order, method spec.Method) (*spec.Results, error) {
	items := &each.Run{Order: o.Each, Stored: w.run, Pipe: o.Pipe, Journal: w.journal}
	carryOut := w.eachHere
	if o.Each.OnServer != nil {
		carryOut = w.eachOnServer
	}
	results, err := carryOut(ctx, o, method, items)
	if err != nil {
		return nil, err
	}
	results.Each, err = items.Describe()
	return results, err
}

// eachHere carries out the items in this process, which they share with one host, one window and one meter.
func (w *worker) eachHere(ctx context.Context, o *order, method spec.Method, items *each.Run) (*spec.Results, error) {
	p, err := w.stage(ctx, o, method)
	if err != nil {
		return nil, err
	}
	var checks *score.Checks
	if !o.DryRun {
		if checks, err = review.ChecksOf(method, p.program, o.Pipe); err != nil {
			return nil, err
		}
	}
	if items.Replay != nil {
		m, err := meter.New(meter.Config{Journal: w.journal, Replay: items.Replayer()})
		if err != nil {
			return nil, err
		}
		p.host.models = newModels(nil, nil, m)
	}
	var outcome flow.Outcome
	if handler := items.Here(p.program, p.host, checks); o.DryRun || items.Replay != nil {
		outcome, err = flow.Memory{}.Run(ctx, handler, o.Task)
	} else {
		outcome, err = w.runDurably(ctx, p.host, handler)
	}
	if err != nil {
		return nil, err
	}
	return w.results(p.program, o, outcome)
}

var _ spec.ItemKeeper = (*Runner)(nil)

// ItemsSoFar returns what the items gave of a run that was capped, was cancelled or failed.
func (r *Runner) ItemsSoFar(ctx context.Context, runID string) (*spec.Results, error) {
	o, err := r.order(ctx, runID)
	if err != nil || o.Each == nil {
		return nil, err
	}
	results, err := readJournal(r, runID, o.Each.SoFar)
	if err != nil {
		return nil, err
	}
	results.RunID = runID
	if results.IOMaps, err = r.describeItems(ctx, o); err != nil {
		return nil, err
	}
	return results, nil
}

func (r *Runner) describeItems(ctx context.Context, o *order) (none spec.IOMaps, err error) {
	if o.Each.OnServer != nil {
		return o.Each.OnServer.IO, nil
	}
	method, err := store.Within(ctx, r.store.Read, o.method)
	if err != nil {
		return none, err
	}
	program, err := r.analyzer.load(ctx, method)
	if err != nil {
		return none, err
	}
	described, err := program.PipeIO(o.Pipe)
	if err != nil {
		return none, err
	}
	return described.IOMaps, nil
}
