package run

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

func (c *call) parallel(body *ir.Parallel) (result, error) {
	c.report.BranchCount = len(body.Branches)
	c.tell(spec.StepRunning)
	results, err := c.spread(group{size: len(body.Branches), of: c.pipe, member: func(i int) (task, *memory) {
		branch := body.Branches[i]
		reads := branch.Call.Pipe.InputNames()
		if branch.BatchOver != nil {
			reads = append(reads, branch.BatchOver[0])
		}
		return task{Pipe: c.pipe.Ref(), Branch: i + 1, Frame: c.below("branch_%d", i+1)}, c.memory.only(reads)
	}})
	if err != nil {
		return result{}, err
	}
	contents := make([]*value.Content, len(results))
	for i, r := range results {
		if contents[i] = r.content; body.AddEachOutput {
			c.memory.write(body.Branches[i].Result, r)
		}
	}
	combined, err := value.Combine(c.pipe, contents)
	return present(combined), err
}

// A batch is a PipeBatch, or a step with batch_over.
type batch struct {
	branch *ir.Pipe
	count  count
	gives  *ir.Concept
	// list is nil if it is absent.
	list               *value.Content
	listName, itemName string
}

func (c *call) batch(b batch) (result, error) {
	var items []*value.Content
	if b.list != nil {
		items = b.list.List()
	}
	c.report.Batch = &spec.BatchProgress{Total: len(items)}
	c.tell(spec.StepRunning)
	shared := c.memory.only(slices.DeleteFunc(b.branch.InputNames(), func(name string) bool { return name == b.itemName }))
	if err := expectSteps(operatorCalls().leastOfBatch(b, len(items), shared)); err != nil {
		return result{}, err
	}
	if !c.host.DryRun() {
		if err := c.host.ExpectCalls(modelCalls().leastOfBatch(b, len(items), shared)); err != nil {
			return result{}, err
		}
	}
	results, err := c.spread(group{size: len(items), of: b.branch, shared: shared, member: func(i int) (task, *memory) {
		at := c.below("item_%d", i+1)
		at.Item, at.List = i+1, b.listName
		own := newMemory()
		own.write(b.itemName, present(items[i]))
		return task{Pipe: b.branch.Ref(), Count: b.count, Frame: at}, own
	}})
	if err != nil {
		return result{}, err
	}
	outputs := make([]*value.Content, 0, len(results))
	for _, r := range results {
		if r.content != nil {
			outputs = append(outputs, r.content)
		}
	}
	return present(value.ListOf(b.gives, outputs)), nil
}

// A group is the branches of a parallel or the items of a batch.
type group struct {
	size int
	// of is a pipe that reaches all that the members run.
	of *ir.Pipe
	// shared is what every member reads, or nil.
	shared *memory
	// member returns a member's task, without its Memory, and what that member alone reads.
	member func(i int) (task, *memory)
}

// spread runs each member in a memory of its own, and returns their results in
// order or else the failure of the first. Members that wait for nothing are not
// worth a strand each, and run here in turn.
func (c *call) spread(g group) ([]result, error) {
	if g.shared == nil {
		g.shared = newMemory()
	}
	if g.size > 1 && !c.host.DryRun() && waits(g.of) {
		return c.fork(g)
	}
	results := make([]result, g.size)
	for i := range results {
		t, own := g.member(i)
		maps.Copy(own.results, g.shared.results)
		inner := *c.strand
		inner.memory = own
		var err error
		if results[i], err = inner.perform(t); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (c *call) fork(g group) ([]result, error) {
	shared, uri := g.shared.pack(), ""
	if worthSharing(shared, g.size) {
		var err error
		if uri, err = c.share(shared); err != nil {
			return nil, cutShort{err}
		}
		shared = nil
		c.lent.Store(uri, g.shared)
		defer c.lent.CompareAndDelete(uri, g.shared)
	}
	outcomes, err := c.flow.Fork(flow.Group{Name: c.Path, Size: g.size, StopOnFailure: true, Task: func(i int) (json.RawMessage, error) {
		t, own := g.member(i)
		t.Memory, t.Shared = own.pack(), uri
		maps.Copy(t.Memory, shared)
		return json.Marshal(t)
	}})
	if err != nil {
		return nil, cutShort{err}
	}
	if i := slices.IndexFunc(outcomes, func(o flow.Outcome) bool { return o.Failed }); i >= 0 {
		problem := new(spec.Problem)
		if err := json.Unmarshal(outcomes[i].Value, problem); err != nil {
			return nil, fmt.Errorf("read the failure of a task: %w", err)
		}
		return nil, problem
	}
	results := make([]result, g.size)
	for i, outcome := range outcomes {
		var packed packedResult
		if err := json.Unmarshal(outcome.Value, &packed); err != nil {
			return nil, fmt.Errorf("read the result of a task: %w", err)
		}
		if results[i], err = packed.unpack(c.library); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// waits reports whether a pipe reaches any operator but PipeCompose.
func waits(pipe *ir.Pipe) bool {
	reached := []*ir.Pipe{pipe}
	for i := 0; i < len(reached); i++ {
		if _, composes := reached[i].Body.(*ir.Compose); !composes && reached[i].Arrangement() == "" {
			return true
		}
		for _, target := range reached[i].Calls() {
			if !slices.Contains(reached, target.Pipe) {
				reached = append(reached, target.Pipe)
			}
		}
	}
	return false
}
