package each

import (
	"cmp"
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
)

// Sent holds what is known of the items that a run sent to a server, by the digest of their inputs.
type Sent map[string][]*serverItem

// Sent reads from a run's journal the items that another run may reuse.
func (o *Order) Sent(j *journal.Journal, pipe string) (Sent, error) {
	known, err := o.serverItems(j, pipe)
	if err != nil {
		return nil, err
	}
	sent := Sent{}
	for i, item := range o.Items {
		if state := cmp.Or(known[i], item.Earlier); state != nil && item.Digest != "" && (state.Result == nil || state.Result.Problem == nil || state.Result.RunID != "") {
			sent[item.Digest] = append(sent[item.Digest], state)
		}
	}
	return sent, nil
}

// Reuse gives each item what an earlier run had of the same inputs, and takes that out of sent.
func (o *Order) Reuse(sent Sent) {
	for i := range o.Items {
		if item := &o.Items[i]; len(sent[item.Digest]) > 0 {
			item.Earlier, sent[item.Digest] = sent[item.Digest][0], sent[item.Digest][1:]
		}
	}
}

// serverItems returns what a run's journal has of each item, or nil.
func (o *Order) serverItems(j *journal.Journal, pipe string) ([]*serverItem, error) {
	invocations, err := j.Invocations(false)
	if err != nil {
		return nil, err
	}
	items := make([]*serverItem, len(o.Items))
	for _, invocation := range invocations {
		if invocation.Path == pipe {
			continue
		}
		step, err := j.Step(invocation)
		if index, _ := split(pipe, invocation.Path); err == nil && step.Output != nil {
			err = json.Unmarshal(step.Output, &items[index])
		}
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}
