package runner

import (
	"context"
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/spec"
)

var _ spec.ItemKeeper = (*Runner)(nil)

// ItemsSoFar returns what the items gave of a run that was capped, was cancelled or failed.
func (r *Runner) ItemsSoFar(ctx context.Context, runID string) (*spec.Results, error) {
	o, err := r.order(ctx, runID)
	if err != nil || o.Each == nil {
		return nil, err
	}
	ended, err := readJournal(r, runID, (*journal.Journal).Items)
	if err != nil {
		return nil, err
	}
	output := spec.EachOutput{Items: make([]spec.ItemResult, len(o.Each.Items))}
	for i, item := range o.Each.Items {
		if ended[i] == nil {
			output.Items[i] = spec.ItemResult{Source: item.Source, Status: spec.StepCanceled}
		} else if err := json.Unmarshal(ended[i], &output.Items[i]); err != nil {
			return nil, err
		}
	}
	results := &spec.Results{RunID: runID, Each: o.Each.describe()}
	if results.IOMaps, err = r.describeItems(ctx, o); err != nil {
		return nil, err
	}
	results.MainStuff, err = json.Marshal(output)
	return results, err
}

func (r *Runner) describeItems(ctx context.Context, o *order) (none spec.IOMaps, err error) {
	if o.Each.OnServer != nil {
		return o.Each.OnServer.IO, nil
	}
	method, err := read(ctx, r, o.method)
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
