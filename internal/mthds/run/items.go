package run

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
)

// PlanItems implements [kind.ItemPlanner].
func (p *Program) PlanItems(ctx context.Context, host kind.Host, pipeRef string, shared json.RawMessage, items int) (func(json.RawMessage) (*kind.Plan, error), error) {
	pipe, err := p.library.Entry(pipeRef)
	if err != nil {
		return nil, err
	}
	given := gjson.ParseBytes(shared).Map()
	common, varying := *pipe, *pipe
	common.Inputs, varying.Inputs = nil, nil
	for _, input := range pipe.Inputs {
		if given[input.Name].Exists() {
			common.Inputs = append(common.Inputs, input)
		} else {
			varying.Inputs = append(varying.Inputs, input)
		}
	}
	sharedMemory, err := inputMemory(ctx, host, &common, shared)
	if err != nil {
		return nil, err
	}
	if err := prepare(ctx, host, pipe, count{}, nil); err != nil {
		return nil, err
	}
	copied, uri := sharedMemory.pack(), ""
	if worthSharing(copied, items) {
		if uri, err = storeShared(ctx, host, copied); err != nil {
			return nil, err
		}
		copied = nil
	}
	return func(own json.RawMessage) (*kind.Plan, error) {
		mem, err := inputMemory(ctx, host, &varying, own)
		if err != nil {
			return nil, err
		}
		packed := mem.pack()
		maps.Copy(packed, copied)
		maps.Copy(mem.results, sharedMemory.results)
		return rootPlan(pipe, mem, task{Memory: packed, Shared: uri})
	}, nil
}
