package kind

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Result is what a completed run gives.
type Result struct {
	MainStuff     json.RawMessage     `json:"main_stuff"`
	WorkingMemory *spec.WorkingMemory `json:"working_memory,omitempty"`
}

// Encode is [json.Marshal] for a result that may be large: it holds the output once, and does not parse it.
func (r Result) Encode() (json.RawMessage, error) {
	memory, err := json.Marshal(r.LeanMemory())
	return slices.Concat([]byte(`{"main_stuff":`), r.MainStuff, []byte(`,"working_memory":`), memory, []byte("}")), err
}

// DecodeResult reads what [Result.Encode] or [json.Marshal] wrote.
func DecodeResult(encoded json.RawMessage) (r Result, err error) {
	output := plainjson.Parse(encoded).Get("main_stuff")
	if !output.Exists() {
		return r, errors.New("a run's result has no output")
	}
	end := output.Index + len(output.Raw)
	err = json.Unmarshal(slices.Concat(encoded[:output.Index], []byte(null), encoded[end:]), &r)
	r.MainStuff = encoded[output.Index:end:end]
	r.FillMemory()
	return r, err
}

// ResultOf reads the outcome of a root task. A failed one is returned as its problem.
func ResultOf(outcome flow.Outcome) (Result, error) {
	if !outcome.Failed {
		return DecodeResult(outcome.Value)
	}
	var problem spec.Problem
	return Result{}, cmp.Or[error](json.Unmarshal(outcome.Value, &problem), &problem)
}

// null is no value's content, since a name without one is among the absences.
const null = "null"

// LeanMemory returns a copy of the working memory in which null stands for the output.
func (r Result) LeanMemory() *spec.WorkingMemory {
	if r.WorkingMemory == nil {
		return nil
	}
	lean := Result{WorkingMemory: new(*r.WorkingMemory)}
	lean.WorkingMemory.Root = maps.Clone(r.WorkingMemory.Root)
	lean.replace(r.MainStuff, json.RawMessage(null))
	return lean.WorkingMemory
}

// FillMemory puts the output back in a working memory from [Result.LeanMemory].
func (r Result) FillMemory() {
	if r.WorkingMemory != nil {
		r.replace(json.RawMessage(null), r.MainStuff)
	}
}

func (r Result) replace(old, content json.RawMessage) {
	for name, stuff := range r.WorkingMemory.Root {
		if bytes.Equal(stuff.Content, old) {
			stuff.Content = content
			r.WorkingMemory.Root[name] = stuff
		}
	}
}
