// Package flow is the small interface between code that describes work (an
// interpreter, the tool loop) and the engine that carries it out. The engine
// may be this package's own, in memory, or a durable one.
//
// A durable engine recovers by running the same code again and answering each
// finished step from its record. So outside [Flow.Step], code must be
// deterministic: no clock, no randomness, no I/O, no map order, and no use of
// one Flow from two goroutines.
package flow

import (
	"context"
	"encoding/json"
	"errors"
)

// ErrNobodyToAsk is what [Flow.Ask] returns on an engine that was given no way to reach a person.
var ErrNobodyToAsk = errors.New("there is nobody to ask")

// A Flow is one strand of a run.
type Flow interface {
	// Context ends when the run is cancelled.
	Context() context.Context

	// Step calls do once and records its result. An error from do is not
	// recorded: it means that the step was cut short, and may run again. A
	// failure that belongs to the run's outcome goes in the result.
	Step(name string, do func(context.Context) (json.RawMessage, error)) (json.RawMessage, error)

	// Fork runs each task of the group as a strand of its own, through the
	// run's [Handler], and returns their outcomes in order. A slow task holds
	// up no other.
	Fork(group Group) ([]Outcome, error)

	// Ask waits for a person's answer to a question, and records it as a step's
	// result is. A durable engine may end its process meanwhile. Each call is a
	// question of its own, which no earlier answer can satisfy.
	Ask(question string) (string, error)
}

// A Handler carries out a run's root task and every forked one. A task holds
// all that its strand needs, since it may be run again in another process. An
// error means that the strand was cut short.
type Handler func(f Flow, task json.RawMessage) (Outcome, error)

// A Group is a set of tasks that may run at the same time.
type Group struct {
	Name string
	Size int
	// Task builds the i-th task when it is about to start.
	Task func(i int) (json.RawMessage, error)
	// StopOnFailure starts no more tasks once one has failed. Those that are
	// under way finish, and the rest have a zero Outcome.
	StopOnFailure bool
	// Width, if positive, is the most tasks that are open at a time. The engine has its own bound too.
	Width int
}

// An Outcome is how a strand ended.
type Outcome struct {
	// Value is the result or, if Failed, the reason.
	Value  json.RawMessage `json:"value"`
	Failed bool            `json:"failed,omitempty"`
}
