// Package each runs one pipe over many items, as one run. An item fails alone, and
// is carried out either in the run's own process or as a run of a server.
//
// It holds what such a run is to do ([Order]) and the handlers of its tasks ([Run]).
// The runner stores the first, and puts the second on an engine.
package each

import (
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An Order is what a run of items is to do. It is stored with the run.
type Order struct {
	Items []orderedItem `json:"items"`
	Test  bool          `json:"test,omitempty"`
	// Shared are the inputs of every item, and Common the members that their tasks borrow.
	Shared json.RawMessage   `json:"shared,omitempty"`
	Common map[string]string `json:"common,omitempty"`
	// Record holds the routes of a run that is being recorded, and Replay a whole recording.
	Record *Recording `json:"record,omitempty"`
	Replay *Recording `json:"replay,omitempty"`
	// OnServer is set if a server carries out the items.
	OnServer *ServerOrder `json:"on_server,omitempty"`
}

type orderedItem struct {
	spec.EachItem
	// Task is the root task of an item that runs here, less the members that it Borrows.
	Task    json.RawMessage `json:"task,omitempty"`
	Borrows []string        `json:"borrows,omitempty"`
	// Earlier is what a reused run had of an item that runs on a server.
	Earlier *serverItem `json:"earlier,omitempty"`
}

// A ServerOrder is what each item's request to a server has, apart from its inputs.
type ServerOrder struct {
	MethodID string          `json:"method_id,omitempty"`
	Options  spec.RunOptions `json:"options"`
	IO       spec.IOMaps     `json:"io"`
	Checks   *review.Note    `json:"checks,omitempty"`
}

// NewOrder returns the order for a request, whose items are not yet planned.
func NewOrder(req spec.EachRequest) (o *Order, err error) {
	o = &Order{Test: req.Test, Shared: req.Inputs, Common: map[string]string{}, Items: make([]orderedItem, len(req.Items))}
	for i, item := range req.Items {
		o.Items[i].EachItem = item
	}
	if req.Record {
		o.Record = &Recording{}
	}
	if req.Replay != nil {
		o.Replay, err = readRecording(req.Replay)
	}
	return o, err
}

func (o *Order) describe() *spec.Each {
	described := &spec.Each{Test: o.Test, Shared: o.Shared}
	for _, item := range o.Items {
		described.Inputs, described.Digests = append(described.Inputs, item.Inputs), append(described.Digests, item.Digest)
	}
	return described
}

// SoFar returns what the items gave of a run that did not complete, from its journal.
func (o *Order) SoFar(j *journal.Journal) (*spec.Results, error) {
	ended, err := j.Items()
	if err != nil {
		return nil, err
	}
	output := spec.EachOutput{Items: make([]spec.ItemResult, len(o.Items))}
	for i, item := range o.Items {
		if ended[i] == nil {
			output.Items[i] = spec.ItemResult{Source: item.Source, Status: spec.StepCanceled}
		} else if err := json.Unmarshal(ended[i], &output.Items[i]); err != nil {
			return nil, err
		}
	}
	items, err := json.Marshal(output)
	return &spec.Results{MainStuff: items, Each: o.describe()}, err
}

// ask puts a question to a person, who must be told which item it is about.
func (i *orderedItem) ask(f flow.Flow, question string) (string, error) {
	if i.Answer != nil {
		return *i.Answer, nil
	}
	return f.Ask(i.Source + ": " + question)
}
