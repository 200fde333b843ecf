package spec

import (
	"context"
	"encoding/json"
)

// RunRecordingStale is a request that a replay's recording does not hold.
const RunRecordingStale Code = "run.recording_stale"

// An EachRunner is a [Runner] that can carry out a method once for each of many
// items, as one run that is kept on this machine. Both of a [Router]'s are.
type EachRunner interface {
	StartEach(ctx context.Context, req EachRequest) (*Run, error)
}

// An ItemKeeper is a [Runner] that keeps what the items gave of a run that did not complete.
type ItemKeeper interface {
	// ItemsSoFar returns the results of a run of items, in which those that never
	// ended are StepCanceled. It returns nil for any other run.
	ItemsSoFar(ctx context.Context, runID string) (*Results, error)
}

// MaxInputBytes bounds a run's inputs as JSON or, in a run of items, those of all its items, with what they share counted once.
const MaxInputBytes = 64 << 20

// An EachRequest starts a run of items. They share its caps, and its Inputs go to each that has none of the same name.
type EachRequest struct {
	StartRequest
	Items []EachItem
	// Test marks a run whose items are test cases, named by their Source.
	Test bool
	// Record has the results carry a recording of the run's model calls.
	// Replay is such a recording, which then answers in place of every model.
	Record bool
	Replay json.RawMessage
}

// An EachItem is one item of an [EachRequest].
type EachItem struct {
	// Source says where it came from: a file, a row of one, or a test case.
	Source string `json:"source"`
	// Inputs are its own, as for a [StartRequest].
	Inputs json.RawMessage `json:"inputs,omitempty"`
	// Digest is the same for the same inputs, wherever their files are stored.
	Digest string `json:"digest,omitempty"`
	// Answer, if set, answers its every question in place of a person.
	Answer *string `json:"answer,omitempty"`
	// Problem, if set, is why it cannot run.
	Problem *Problem `json:"problem,omitempty"`
}

// Each is the part of [Results] that only a run of items has. Its main output is an [EachOutput].
type Each struct {
	Test bool `json:"test,omitempty"`
	// Shared are the inputs that went to every item.
	Shared json.RawMessage `json:"shared,omitempty"`
	// Inputs and Digests are those of each item, and are empty for one that could not be read.
	Inputs    []json.RawMessage `json:"inputs"`
	Digests   []string          `json:"digests"`
	Recording json.RawMessage   `json:"recording,omitempty"`
}

// An EachOutput has a result for each item, in their order.
type EachOutput struct {
	Items []ItemResult `json:"items"`
}

// An ItemResult is how one item ended.
type ItemResult struct {
	Source string `json:"source"`
	// Status is StepSucceeded or StepFailed, or StepCanceled if the run ended first.
	Status StepStatus      `json:"status"`
	Output json.RawMessage `json:"output,omitempty"`
	// Step is the path of the step that failed, if the item had begun.
	Step    string   `json:"step,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
	Review
	// RunID is the server's own run of the item.
	RunID string `json:"run_id,omitempty"`
}

// A Review is what a method's checks found in one output.
type Review struct {
	Flags    []Flag     `json:"flags,omitempty"`
	Evidence []Evidence `json:"evidence,omitempty"`
}

// A Flag is a check that an output did not pass.
type Flag struct {
	// Check is the check's name, or "grounded".
	Check string `json:"check"`
	// Path is the field that is not grounded.
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail"`
}

// Evidence is where a grounded field's value stands in the source text.
type Evidence struct {
	Path string `json:"path"`
	// In names the input or the result that holds the text. Page counts from 1, and is 0 for a text without pages.
	In    string `json:"in"`
	Page  int    `json:"page,omitempty"`
	Quote string `json:"quote"`
}
