package each

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// leastCommon is the size from which a member that items' tasks have in common is stored once.
const leastCommon = 256

// Plan gives each item its task, or the problem with its inputs, and returns the plan of the whole run.
func (o *Order) Plan(ctx context.Context, program kind.Program, host kind.FolderHost, pipe string) (*kind.Plan, error) {
	described, err := program.PipeIO(pipe)
	if err != nil {
		return nil, err
	}
	if o.Record != nil {
		host = &routeRecorder{FolderHost: host, into: o.Record}
	}
	planItem, err := o.planner(ctx, program, host, pipe)
	if err != nil {
		return nil, err
	}
	whole := &kind.Plan{PipeRef: described.PipeRef, Task: RootTask()}
	for i := range o.Items {
		item := &o.Items[i]
		if item.Problem != nil {
			continue
		}
		plan, err := planItem(item.Inputs)
		if err == nil {
			err = o.setTask(item, plan.Task)
		}
		switch {
		case err == nil:
			whole.MinCalls += plan.MinCalls
		case ctx.Err() == nil && strings.HasPrefix(string(spec.AsProblem(err).Code), "input."):
			item.Problem = spec.AsProblem(err)
		default:
			return nil, err
		}
	}
	if o.Replay != nil {
		whole.MinCalls = 0
	}
	return whole, nil
}

// planner returns what plans an item, given its own inputs.
func (o *Order) planner(ctx context.Context, program kind.Program, host kind.Host, pipe string) (func(json.RawMessage) (*kind.Plan, error), error) {
	if planner, ok := program.(kind.ItemPlanner); ok {
		return planner.PlanItems(ctx, host, pipe, o.Shared, len(o.Items))
	}
	return func(own json.RawMessage) (*kind.Plan, error) {
		return program.Plan(ctx, host, pipe, plainjson.Join(own, o.Shared))
	}, nil
}

// setTask gives an item its task, less the large members that are the same as in the first task that had them.
func (o *Order) setTask(item *orderedItem, task json.RawMessage) (err error) {
	item.Task = task
	if len(o.Shared) < leastCommon {
		return nil
	}
	for name, value := range gjson.ParseBytes(task).ForEach {
		if len(value.Raw) < leastCommon {
			continue
		}
		if o.Common[name.Str] == "" {
			o.Common[name.Str] = value.Raw
		}
		if o.Common[name.Str] == value.Raw {
			item.Borrows = append(item.Borrows, name.Str)
			if item.Task, err = sjson.DeleteBytes(item.Task, gjson.Escape(name.Str)); err != nil {
				return err
			}
		}
	}
	item.Task = append(json.RawMessage(nil), item.Task...) // without the room that those took
	return nil
}

// taskOf returns the whole of what [Order.setTask] was given.
func (o *Order) taskOf(item *orderedItem) json.RawMessage {
	task := item.Task
	for _, name := range item.Borrows {
		task = plainjson.Join(task, fmt.Appendf(nil, "{%q:%s}", name, o.Common[name]))
	}
	return task
}
