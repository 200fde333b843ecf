package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

const eachOnServerPrefix = relayedPrefix + "each_"

// IsEachOnServer reports whether id came from [Runner.StartEachOn].
func IsEachOnServer(id string) bool { return strings.HasPrefix(id, eachOnServerPrefix) }

// A serverOrder is what each item's request to a server has, apart from its inputs.
type serverOrder struct {
	MethodID string          `json:"method_id,omitempty"`
	Options  spec.RunOptions `json:"options"`
	IO       spec.IOMaps     `json:"io"`
	Checks   *checksNote     `json:"checks,omitempty"`
}

// StartEachOn starts one run whose items are each a run of the server at origin. Its
// process follows them, and can be resumed: an item is sent again only if that cannot bill it twice.
func (r *Runner) StartEachOn(ctx context.Context, server spec.Checker, origin string, req spec.EachRequest) (*spec.Run, error) {
	if req.Record || req.Replay != nil {
		return nil, spec.Problemf(spec.RuntimeUnsupported, "A server does not show its models' replies, so they cannot be recorded.").
			Next("Set PIPELAIN_RUNNER=local to record them on this machine.")
	}
	whole, err := asOneRequest(req)
	if err != nil {
		return nil, err
	}
	whole.Method = score.WithoutTests(whole.Method)
	return r.start(ctx, whole, func(ctx context.Context, whole spec.StartRequest) (*draft, error) {
		return r.planOnServer(ctx, server, origin, whole, newEachOrder(req))
	})
}

func (r *Runner) planOnServer(ctx context.Context, server spec.Checker, origin string, req spec.StartRequest, each *eachOrder) (*draft, error) {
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
	each.OnServer = &serverOrder{MethodID: methodID, Options: spec.RunOptions{DryRun: req.DryRun, Model: req.Model}, IO: described.IOMaps}
	if each.OnServer.Checks, err = noteChecks(ctx, server, req); err != nil {
		return nil, err
	}
	o := order{
		snapshot: snapshotOf(req.Method), Pipe: described.PipeRef, Origin: origin, Ref: req.Method.Ref, Each: each,
		Caps: capsOf(req.MaxCalls, req.MaxCostUSD),
	}
	o.Work = fingerprint(o.snapshot, o.Pipe, o.Origin, o.Ref, methodID, each.OnServer.Options)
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
	known, err := readJournal(r, runID, func(j *journal.Journal) ([]*serverItem, error) { return serverItems(j, earlier) })
	if err != nil {
		return err
	}
	offered := map[string][]*serverItem{}
	for i, item := range earlier.Each.Items {
		if state := cmp.Or(known[i], item.Earlier); state != nil && item.Digest != "" && (state.Result == nil || state.Result.Problem == nil || state.Result.RunID != "") {
			offered[item.Digest] = append(offered[item.Digest], state)
		}
	}
	for i := range o.Each.Items {
		if item := &o.Each.Items[i]; len(offered[item.Digest]) > 0 {
			item.Earlier, offered[item.Digest] = offered[item.Digest][0], offered[item.Digest][1:]
		}
	}
	return nil
}

// serverItems returns what a run's journal has of each item, or nil.
func serverItems(j *journal.Journal, o *order) ([]*serverItem, error) {
	invocations, err := j.Invocations(false)
	if err != nil {
		return nil, err
	}
	items := make([]*serverItem, len(o.Each.Items))
	for _, invocation := range invocations {
		if invocation.Path == o.Pipe {
			continue
		}
		step, err := j.Step(invocation)
		if index, _ := (&eachRun{order: o}).split(invocation.Path); err == nil && step.Output != nil {
			err = json.Unmarshal(step.Output, &items[index])
		}
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}
