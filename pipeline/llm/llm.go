// Package llm is how the rest of the module talks to language and image models.
//
// A [Model] answers one [Request]. The packages below this one (openai,
// anthropic, gemini) each make a Model from a [Config], so a program links only
// the SDKs that it imports. Such a model makes exactly one attempt per call.
// [Policy], [Fallback] and [Priced] add to it, and [Text] and [Structured] turn
// its replies into results that can be relied on.
//
// Requests, responses and errors all survive a trip through JSON, so they can
// be recorded and replayed.
package llm

import (
	"context"
	"encoding/json"
)

// A Model answers requests. It is safe for concurrent use and does not change
// the request. A failure is an [*Error], or else the context's own error.
type Model interface {
	Generate(ctx context.Context, request Request) (*Response, error)
}

// ModelFunc makes a function a [Model].
type ModelFunc func(ctx context.Context, request Request) (*Response, error)

// Generate calls f.
func (f ModelFunc) Generate(ctx context.Context, request Request) (*Response, error) {
	return f(ctx, request)
}

// A Request is a conversation so far, and how to continue it.
type Request struct {
	System   string    `json:"system,omitempty"`
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools,omitempty"`
	// Schema, if set, asks for a reply that is one JSON value.
	Schema   *Schema  `json:"schema,omitempty"`
	Settings Settings `json:"settings,omitzero"`
	// OnToken, if set, is given the reply's text piece by piece as it arrives.
	OnToken func(text string) `json:"-"`
}

// A Schema describes the reply that is wanted.
type Schema struct {
	Name string `json:"name"`
	// JSON is a JSON Schema whose root is an object. Each provider is sent as
	// much of it as it can enforce, with the properties in the same order.
	JSON json.RawMessage `json:"json"`
}

// A Tool is something that the model may ask to have called.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is the JSON Schema of the arguments, an object.
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

// Settings tune a call. A zero field leaves the provider's default, and a
// sampling setting that a model is known to refuse is not sent to it.
type Settings struct {
	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
	Seed        *int64   `json:"seed,omitempty"`
	Stop        []string `json:"stop,omitempty"`
	// MaxTokens bounds the reply, reasoning included.
	MaxTokens int    `json:"max_tokens,omitempty"`
	Effort    Effort `json:"effort,omitempty"`
	// ReasoningBudget is a number of tokens to think with, in place of Effort.
	ReasoningBudget int `json:"reasoning_budget,omitempty"`
	// ImageDetail is "low", "high" or "auto".
	ImageDetail string `json:"image_detail,omitempty"`
}

// Effort is how hard a reasoning model should think. A model that lacks a
// level is asked for the nearest one that it has.
type Effort string

// The levels of effort, in rising order.
const (
	EffortNone    Effort = "none"
	EffortMinimal Effort = "minimal"
	EffortLow     Effort = "low"
	EffortMedium  Effort = "medium"
	EffortHigh    Effort = "high"
	EffortXHigh   Effort = "xhigh"
	EffortMax     Effort = "max"
)

// A Response is a model's turn.
type Response struct {
	// Message can be appended to the request's messages as it is.
	Message Message    `json:"message"`
	Stop    StopReason `json:"stop"`
	// Model names the model that was asked, which tells a fallback's answer apart.
	Model string `json:"model,omitempty"`
	Usage Usage  `json:"usage"`
}

// Text returns the text of the reply.
func (r *Response) Text() string { return r.Message.Text() }

// A StopReason says why a reply ended. A refusal is an [Error] instead.
type StopReason string

// The reasons to stop.
const (
	StopEnd StopReason = "end"
	// StopToolCalls means that the model waits for the results of its tool calls.
	StopToolCalls StopReason = "tool_calls"
	// StopLength means that the reply was cut off at a limit of tokens.
	StopLength StopReason = "length"
)
