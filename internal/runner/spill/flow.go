package spill

import (
	"context"
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

// Around keeps handler's large tasks, results and outcomes from the engine that runs it.
// The value of the root's outcome needs [Dir.Get].
func (d Dir) Around(handler flow.Handler) flow.Handler {
	return func(f flow.Flow, stored json.RawMessage) (outcome flow.Outcome, err error) {
		task, err := d.Get(stored)
		if err == nil {
			outcome, err = handler(spilling{f, d}, task)
		}
		outcome.Value, err = d.putUnless(outcome.Value, err)
		return outcome, err
	}
}

func (d Dir) putUnless(text json.RawMessage, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return d.Put(text)
}

type spilling struct {
	flow.Flow
	dir Dir
}

func (s spilling) Step(name string, do func(context.Context) (json.RawMessage, error)) (json.RawMessage, error) {
	stored, err := s.Flow.Step(name, func(ctx context.Context) (json.RawMessage, error) { return s.dir.putUnless(do(ctx)) })
	if err != nil {
		return nil, err
	}
	return s.dir.Get(stored)
}

func (s spilling) Fork(group flow.Group) ([]flow.Outcome, error) {
	task := group.Task
	group.Task = func(i int) (json.RawMessage, error) { return s.dir.putUnless(task(i)) }
	outcomes, err := s.Flow.Fork(group)
	for i := 0; i < len(outcomes) && err == nil; i++ {
		outcomes[i].Value, err = s.dir.Get(outcomes[i].Value)
	}
	return outcomes, err
}
