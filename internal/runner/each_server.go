package runner

import (
	"context"
	"errors"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/each"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/internal/runner/rundir"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

const eachOnServerPrefix = relayedPrefix + "each_"

// IsEachOnServer reports whether id came from [Runner.StartEachOn].
func IsEachOnServer(id string) bool { return strings.HasPrefix(id, eachOnServerPrefix) }

// StartEachOn starts one run whose items are each a run of the server at origin. Its
// process follows them, and can be resumed: an item is sent again only if that cannot bill it twice.
func (r *Runner) StartEachOn(ctx context.Context, server spec.Checker, origin string, req spec.EachRequest) (*spec.Run, error) {
	if req.Record || req.Replay != nil {
		return nil, spec.Problemf(spec.RuntimeUnsupported, "A server does not show its models' replies, so they cannot be recorded.").
			Next("Set PIPELAIN_RUNNER=local to record them on this machine.")
	}
	whole, items, err := orderItems(req)
	if err != nil {
		return nil, err
	}
	whole.Method = score.WithoutTests(whole.Method)
	return r.start(ctx, whole, func(ctx context.Context, whole spec.StartRequest) (*draft, error) {
		return r.planOnServer(ctx, server, origin, whole, items)
	})
}

func (r *Runner) planOnServer(ctx context.Context, server spec.Checker, origin string, req spec.StartRequest, items *each.Order) (*draft, error) {
	named, methodID := req.Method, req.Method.ID
	if named.Tree != nil {
		named.ID = ""
	}
	described, err := server.PipeIO(ctx, named, req.Pipe)
	if err != nil {
		return nil, err
	} else if !described.IsValid {
		problem := spec.Problemf(spec.MethodInvalid, "The method is invalid.")
		problem.Errors = described.Errors
		return nil, problem
	}
	if version := described.MethodVersion; named.ID != "" && version > 0 && !strings.Contains(methodID, "@") {
		methodID += "@" + version.String() // a publication must not change the method between two items
	}
	items.OnServer = &each.ServerOrder{MethodID: methodID, Options: spec.RunOptions{DryRun: req.DryRun, Model: req.Model}, IO: described.IOMaps}
	if items.OnServer.Checks, err = review.NewNote(ctx, server, req); err != nil {
		return nil, err
	}
	o := order{
		snapshot: snapshotOf(req.Method), Pipe: described.PipeRef, Origin: origin, Ref: req.Method.Ref, Each: items,
		Caps: capsOf(req.MaxCalls, req.MaxCostUSD),
	}
	o.Work = fingerprint(o.snapshot, o.Pipe, o.Origin, o.Ref, methodID, items.OnServer.Options)
	if req.ReuseRunID != "" {
		if err := r.reuseItems(ctx, req.ReuseRunID, &o); err != nil {
			return nil, spec.AsProblem(err).At(spec.Location{Field: "reuse_run_id"})
		}
	}
	bareID, _, _ := strings.Cut(methodID, "@")
	run := spec.Run{
		ID: newRunID(eachOnServerPrefix), PipeCode: o.Pipe[strings.LastIndexByte(o.Pipe, '.')+1:],
		MethodID: bareID, MethodVersion: described.MethodVersion, DryRun: req.DryRun,
	}
	return &draft{request: req, run: run, order: o, method: req.Method}, nil
}

// reuseItems gives each item what an earlier run had of the same inputs, if it ran the same method.
func (r *Runner) reuseItems(ctx context.Context, runID string, o *order) error {
	if !IsEachOnServer(runID) {
		return spec.Problemf(spec.RequestInvalid, "Run %.80s is not one whose items a server ran, so it has nothing that these could reuse.", runID).Next("Leave out reuse_run_id.")
	}
	run, err := r.run(ctx, runID)
	if err != nil {
		return err
	} else if !run.Status.IsTerminal() && r.dir(runID).Attended() {
		return notFinished(runID).Next("Wait for it to end, or cancel it, before reusing its items.")
	}
	earlier, err := r.order(ctx, runID)
	// A draft and an address may have changed without their names doing so.
	if err != nil || earlier.Work != o.Work || o.Tree == "" && (o.Ref != "" && !strings.Contains(o.Ref, "@") || strings.HasSuffix(o.Each.OnServer.MethodID, "@draft")) {
		return err
	}
	sent, err := readJournal(r, runID, func(j *journal.Journal) (each.Sent, error) { return earlier.Each.Sent(j, earlier.Pipe) })
	o.Each.Reuse(sent)
	return err
}

// eachOnServer follows the items on their server, and cancels them there if the run is cancelled here.
func (w *worker) eachOnServer(ctx context.Context, o *order, method spec.Method, items *each.Run) (*spec.Results, error) {
	server, err := w.server(ctx, o.Origin)
	if err != nil {
		return nil, err
	}
	remote, err := items.On(server, method, o.Caps, func() error { return rundir.Sync(w.db) })
	if err != nil {
		return nil, err
	}
	outcome, err := w.runOnEngine(ctx, remote.Handler(), each.RootTask())
	if errors.Is(context.Cause(ctx), errOver) {
		patience, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
		defer stop()
		remote.CancelOpen(patience)
	}
	if err != nil {
		return nil, err
	}
	result, err := kind.ResultOf(outcome)
	if err != nil {
		return nil, err
	}
	return &spec.Results{MainStuff: result.MainStuff, Usage: remote.Usage(), IOMaps: items.OnServer.IO}, nil
}
