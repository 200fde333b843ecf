// Package event is how pipelines and the tool loop tell what they are doing.
package event

import (
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A Kind says what happened, and so which fields of an [Event] are set.
type Kind string

// The kinds of event.
const (
	RunStart  Kind = "run_start"
	RunEnd    Kind = "run_end" // Duration, Usage and Err
	StepStart Kind = "step_start"
	StepEnd   Kind = "step_end" // Duration, Usage and Err

	Token      Kind = "token"       // Text, a piece of a reply that is being streamed
	Reasoning  Kind = "reasoning"   // Text, a model's thinking
	Reply      Kind = "reply"       // a model call ended: Model, Text, Duration, Usage and Err
	ToolCall   Kind = "tool_call"   // Tool, with its arguments as Text
	ToolResult Kind = "tool_result" // Tool, Duration, and Text or Err
	Fallback   Kind = "fallback"    // the next model takes over, because of Err

	Log     Kind = "log"     // Text
	Warning Kind = "warning" // Text
)

// An Event is something that happened during a run.
type Event struct {
	Kind Kind
	// Run identifies the run of a pipeline.
	Run string
	// Step is the path of titles down to the step, such as "Translator/Translating".
	Step     string
	Model    string
	Tool     string
	Text     string
	Duration time.Duration
	Usage    llm.Usage
	Err      error
}

// A Handler is told of events as they happen. The work waits for it.
type Handler func(Event)

// Emit calls h, unless it is nil.
func (h Handler) Emit(e Event) {
	if h != nil {
		h(e)
	}
}
