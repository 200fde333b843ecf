// Package kind is the seam between the local runner and a kind of method: what
// a kind gives the runner ([Kind], [Program]) and what it is lent ([Host]).
package kind

import (
	"context"
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Kind is the front end for one way of writing a method. Every method that it
// is given has its Tree set.
type Kind interface {
	spec.Analyzer
	// Detect reports whether the tree is a method of this kind, valid or not.
	Detect(tree *spec.Tree) bool
	// Load checks the method. An invalid one fails with method.invalid, whose Errors list the mistakes.
	Load(ctx context.Context, method spec.Method) (Program, error)
}

// A Program is a valid method, loaded. It is safe for concurrent use.
type Program interface {
	// PipeIO describes a pipe, given by its bare or qualified code; empty means the entry pipe.
	PipeIO(pipeRef string) (*spec.PipeIO, error)

	// Plan checks the inputs, and asks the host for every model that the pipe can
	// reach, so that a run which cannot work is refused. It calls no model. Files
	// that it writes are kept only if the run starts.
	Plan(ctx context.Context, host Host, pipe string, inputs json.RawMessage) (*Plan, error)

	// Run is the run's [flow.Handler], usually in another process than Plan. The
	// root task's Value is a [Result] or, if it failed, a [spec.Problem].
	Run(f flow.Flow, host Host, task json.RawMessage) (flow.Outcome, error)
}

// An ItemPlanner is a [Program] that reads only once the inputs which many runs share.
type ItemPlanner interface {
	// PlanItems returns what does the work of Plan for each of so many items, given the inputs that are not shared.
	PlanItems(ctx context.Context, host Host, pipe string, shared json.RawMessage, items int) (func(own json.RawMessage) (*Plan, error), error)
}

// A Shaper is a [Program] whose output a start may change.
type Shaper interface {
	// PlanOutput is [Program.Plan] with options. It refuses those that the pipe cannot honour.
	PlanOutput(ctx context.Context, host Host, pipe string, inputs json.RawMessage, options spec.OutputOptions) (*Plan, error)
}

// A Plan is a run that is ready to start.
type Plan struct {
	// PipeRef is the qualified ref of the pipe that runs.
	PipeRef string
	// Task is the root task.
	Task json.RawMessage
	// MinCalls is the least number of model calls that the run makes if it completes.
	MinCalls int
	// OnDisk means that the run keeps files in its [Workplace], so that it cannot move to another machine.
	OnDisk bool
}
