package runner

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
)

// leastCommon is the size from which a member that items' tasks have in common is stored once.
const leastCommon = 256

// planner returns what plans an item, given its own inputs.
func (e *eachOrder) planner(ctx context.Context, program kind.Program, host kind.Host, pipe string) (func(json.RawMessage) (*kind.Plan, error), error) {
	if planner, ok := program.(kind.ItemPlanner); ok {
		return planner.PlanItems(ctx, host, pipe, e.Shared, len(e.Items))
	}
	return func(own json.RawMessage) (*kind.Plan, error) {
		return program.Plan(ctx, host, pipe, plainjson.Join(own, e.Shared))
	}, nil
}

// setTask gives an item its task, less the large members that are the same as in the first task that had them.
func (e *eachOrder) setTask(item *eachItem, task json.RawMessage) (err error) {
	item.Task = task
	if len(e.Shared) < leastCommon {
		return nil
	}
	for name, value := range gjson.ParseBytes(task).ForEach {
		if len(value.Raw) < leastCommon {
			continue
		}
		if e.Common[name.Str] == "" {
			e.Common[name.Str] = value.Raw
		}
		if e.Common[name.Str] == value.Raw {
			item.Borrows = append(item.Borrows, name.Str)
			if item.Task, err = sjson.DeleteBytes(item.Task, gjson.Escape(name.Str)); err != nil {
				return err
			}
		}
	}
	item.Task = append(json.RawMessage(nil), item.Task...) // without the room that those took
	return nil
}

// taskOf returns the whole of what [eachOrder.setTask] was given.
func (e *eachOrder) taskOf(item *eachItem) json.RawMessage {
	task := item.Task
	for _, name := range item.Borrows {
		task = plainjson.Join(task, fmt.Appendf(nil, "{%q:%s}", name, e.Common[name]))
	}
	return task
}
