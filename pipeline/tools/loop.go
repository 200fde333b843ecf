package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// DefaultRounds is how many model calls a [Loop] may make, unless set.
const DefaultRounds = 30

// mostMisses is how many answers [Loop.Check] may refuse.
const mostMisses = 3

const longestName = 64

var (
	// Stop ends a loop without an error, when a tool or [Loop.Handle] returns it.
	Stop = errors.New("stop the tool loop") //nolint:revive,staticcheck // a signal, like fs.SkipAll

	// ErrRounds means that the model had not answered when its rounds ran out.
	ErrRounds = errors.New("out of rounds")

	// ErrInterrupted wraps an error of the flow itself, such as a cancelled
	// context. It is no outcome of the loop: a [flow.Handler] must return it.
	ErrInterrupted = errors.New("interrupted")
)

// A Loop lets a model call tools until it answers. It holds no state, so one
// Loop may run many times at once.
//
// A call of an unknown tool, arguments that do not fit and a tool's error go back
// to the model. A failed model call, a reply that is cut off and running out of
// rounds end the loop with an error.
type Loop struct {
	// Name starts the names of the loop's flow steps, and is the Step of its events.
	Name  string
	Model llm.Model
	Tools []Tool
	// MaxRounds bounds the model calls. Zero means [DefaultRounds].
	MaxRounds int

	// Check, if set, judges a reply that calls no tool. A refused one is sent back
	// with the reason and a request for JSON, and the third fails the loop with
	// [llm.ErrSchemaMismatch]. Without Check, a blank reply is [llm.ErrEmpty].
	Check func(*llm.Response) error

	// Handle, if set, is given the sound calls of each reply first. It runs outside
	// any flow step, so it may fork or wait, and it runs again on recovery. It may
	// run or answer calls in any order; the rest are then run in the reply's order.
	// Its error ends the loop and is returned as it is, except for [Stop].
	Handle func(calls []*Call) error

	// OnEvent is told of model and tool calls, but not of those answered from a flow's record.
	OnEvent event.Handler
}

// A Result is what a loop did. It is returned with an error too.
type Result struct {
	// Response is the model's last reply, and nil if there was none.
	Response *llm.Response
	// Messages is the whole conversation. Every tool call in it has its result, so it can be continued.
	Messages []llm.Message
	// Used names the tools that were run or answered, in order, with repeats.
	Used   []string
	Rounds int
	Usage  llm.Usage
	// Stopped means that [Stop] ended the loop, and not an answer.
	Stopped bool
}

// Text returns the text of the model's last reply.
func (r *Result) Text() string {
	if r.Response == nil {
		return ""
	}
	return r.Response.Text()
}

// Run continues the request's conversation, offering the loop's tools.
func (l Loop) Run(ctx context.Context, request llm.Request) (*Result, error) {
	result := &Result{Messages: request.Messages}
	_, err := flow.Memory{}.Run(ctx, func(f flow.Flow, _ json.RawMessage) (_ flow.Outcome, err error) {
		result, err = l.RunIn(f, request)
		return flow.Outcome{}, err
	}, nil)
	return result, err
}

// RunIn is [Loop.Run] with each model call and each tool call as a step of f.
func (l Loop) RunIn(f flow.Flow, request llm.Request) (*Result, error) {
	result := &Result{Messages: slices.Clip(request.Messages)}
	var err error
	if request.Tools, err = l.definitions(); err != nil {
		return result, err
	}
	for misses := 0; result.Rounds < cmp.Or(l.MaxRounds, DefaultRounds); {
		result.Rounds++
		request.Messages = slices.Clip(result.Messages)
		response, err := l.ask(f, fmt.Sprintf("%s/model-%d", l.Name, result.Rounds), request)
		result.Usage = result.Usage.Add(llm.Spent(response, err))
		if err != nil {
			return result, err
		}
		result.Response = response
		if response.Stop == llm.StopLength {
			return result, unusable(response, llm.ErrTruncated, "it was cut off at the limit of tokens")
		}
		if calls := response.Message.ToolCalls(); len(calls) > 0 {
			if err := l.answer(f, result, calls); err != nil || result.Stopped {
				return result, err
			}
			continue
		}
		if l.Check == nil && strings.TrimSpace(response.Text()) == "" {
			return result, unusable(response, llm.ErrEmpty, "it is empty")
		}
		reason := l.check(response)
		if reason == nil {
			result.Messages = append(result.Messages, response.Message)
			return result, nil
		}
		result.Messages = append(result.Messages, llm.Correction(response, reason)...)
		if misses++; misses == mostMisses {
			return result, unusable(response, llm.ErrSchemaMismatch, reason.Error())
		}
	}
	return result, fmt.Errorf("%w: the model gave no usable answer in %d", ErrRounds, result.Rounds)
}

func (l Loop) check(response *llm.Response) error {
	if l.Check == nil {
		return nil
	}
	return l.Check(response)
}

func (l Loop) definitions() ([]llm.Tool, error) {
	if l.Model == nil {
		return nil, errors.New("the tool loop has no model")
	}
	var definitions []llm.Tool
	for i, tool := range l.Tools {
		switch {
		case tool.schema == nil:
			return nil, fmt.Errorf("tool %q was not made by tools.New or tools.Raw", tool.Name)
		case !ValidName(tool.Name):
			return nil, fmt.Errorf("tool %q needs a name of 1 to 64 letters, digits, _ and -", tool.Name)
		case slices.ContainsFunc(l.Tools[:i], func(other Tool) bool { return other.Name == tool.Name }):
			return nil, fmt.Errorf("two tools are named %s", tool.Name)
		}
		definitions = append(definitions, tool.Definition())
	}
	return definitions, nil
}

// ValidName reports whether every provider accepts a tool of that name: 1 to 64 ASCII letters, digits, _ and -.
func ValidName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= longestName && strings.Trim(name, allowed) == ""
}

// A modelRecord is how a model call ended.
type modelRecord struct {
	Response *llm.Response `json:"response,omitempty"`
	Failure  *llm.Error    `json:"failure,omitempty"`
	// Other is the text of an error of another type.
	Other string `json:"other,omitempty"`
}

func (l Loop) ask(f flow.Flow, step string, request llm.Request) (*llm.Response, error) {
	var fresh error // keeps the type of an error that is not replayed
	record, err := flow.Do(f, step, func(ctx context.Context) (modelRecord, error) {
		start := time.Now()
		response, err := l.Model.Generate(ctx, request)
		if err != nil && ctx.Err() != nil {
			return modelRecord{}, ctx.Err()
		}
		if err == nil && response == nil {
			err = llm.Errorf(llm.ErrBadResponse, "the model returned neither a reply nor an error")
		}
		l.reportReply(response, err, time.Since(start))
		if fresh = err; err == nil {
			return modelRecord{Response: response}, nil
		}
		if failure, ok := errors.AsType[*llm.Error](err); ok {
			return modelRecord{Failure: failure}, nil
		}
		return modelRecord{Other: err.Error()}, nil
	})
	switch {
	case err != nil:
		return nil, interrupted(err)
	case fresh != nil:
		return nil, fresh
	case record.Failure != nil:
		return nil, record.Failure
	case record.Response == nil:
		return nil, errors.New(record.Other)
	}
	return record.Response, nil
}

func (l Loop) reportReply(response *llm.Response, err error, took time.Duration) {
	reply := event.Event{Kind: event.Reply, Step: l.Name, Duration: took, Usage: llm.Spent(response, err), Err: err}
	if err == nil {
		reply.Model, reply.Text = response.Model, response.Text()
		for _, part := range response.Message.Parts {
			if part.Reasoning != nil && part.Reasoning.Text != "" {
				l.OnEvent.Emit(event.Event{Kind: event.Reasoning, Step: l.Name, Model: response.Model, Text: part.Reasoning.Text})
			}
		}
	}
	l.OnEvent.Emit(reply)
}

func interrupted(err error) error { return fmt.Errorf("%w: %w", ErrInterrupted, err) }

func unusable(response *llm.Response, kind llm.Kind, reason string) error {
	failure := llm.Errorf(kind, "the reply cannot be used: %s", reason)
	failure.Model, failure.Reply = response.Model, response.Text()
	return failure
}
