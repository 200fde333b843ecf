package layers

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// An Input is a user's message, with what the caller knows about it.
type Input struct {
	Text string `json:"raw"`
	// Modality says what the text was made from: "text", which is the default, "voice" or "image".
	Modality string `json:"modality"`
	// Session labels the trace. The pipeline stores nothing: the caller sends History.
	Session string        `json:"-"`
	History []llm.Message `json:"history,omitempty"`
	// Tools are what the brain may ask for, beside those in the manifest.
	Tools []llm.Tool `json:"tools,omitempty"`
	// ToolResults are the results of every tool that the brain has asked for, for this message.
	ToolResults []ToolResult `json:"tool_results,omitempty"`
}

// A ToolResult is what came of a tool that the caller ran.
type ToolResult struct {
	Tool string `json:"tool_name"`
	// Params are those that the tool was run with, which tells two calls of one tool apart.
	Params json.RawMessage `json:"tool_params,omitempty"`
	// Status is "ok" or empty, unless the tool failed.
	Status Status          `json:"status,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
}

// A Payload is a message on its way through the layers. A layer that has not run is nil.
type Payload struct {
	Input       Input        `json:"input"`
	Translation *Translation `json:"translation,omitempty"`
	Brain       *Decision    `json:"brain,omitempty"`
	// Validation is set when the brain is asked again, and says why its last reply was rejected.
	Validation *Verdict              `json:"validation,omitempty"`
	Outbound   *Translation          `json:"outbound_translation,omitempty"`
	Hooks      map[string]HookOutput `json:"hooks,omitempty"`
	Final      Final                 `json:"final_output,omitzero"`
}

// Text returns the message in English, if it was translated, and otherwise as it came.
func (p Payload) Text() string {
	if p.Translation == nil {
		return p.Input.Text
	}
	return cmp.Or(p.Translation.Text, p.Input.Text)
}

// A Status says how a layer, a hook or a run went.
type Status string

// The statuses.
const (
	OK       Status = "ok"
	Degraded Status = "degraded" // done, but not in full
	Failed   Status = "failed"
	Blocked  Status = "blocked" // of a run: the gate held the reply back
)

// Meta is what every layer says of its own work. The pipeline fills in LatencyMS
// and Error, and takes an empty Status for [OK].
type Meta struct {
	Model      string    `json:"model_id"`
	Version    string    `json:"model_ver,omitempty"`
	LatencyMS  float64   `json:"latency_ms"`
	Confidence float64   `json:"confidence"`
	Status     Status    `json:"status"`
	Error      string    `json:"error,omitempty"`
	Usage      llm.Usage `json:"usage,omitzero"`
}

func (m *Meta) meta() *Meta { return m }

// A Translation is a [Translator]'s output.
type Translation struct {
	Meta
	// Text is empty if nothing was translated.
	Text string `json:"translated_text,omitempty"`
	// Source and Target are language tags, such as "ar". Source is "unknown" if it is.
	Source string `json:"source_language"`
	Target string `json:"target_language"`
	// Native means that the brain reads and writes the user's language, so the reply is not translated.
	Native bool `json:"native,omitempty"`
}

// An Action is what a brain decides on. Any other string is a custom action,
// and all but [UseTool] end in a validated reply.
type Action string

// The standard actions.
const (
	Respond  Action = "respond"
	UseTool  Action = "use_tool"
	Clarify  Action = "clarify"  // ask the user for more
	Escalate Action = "escalate" // hand over to a person
	Delegate Action = "delegate" // hand over to another agent
)

// A Decision is a [Brain]'s output.
type Decision struct {
	Meta
	Action    Action `json:"action"`
	Reply     string `json:"response_text,omitempty"`
	Intent    string `json:"intent,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	// Tool and Params go with [UseTool].
	Tool   string          `json:"tool_name,omitempty"`
	Params json.RawMessage `json:"tool_params,omitempty"`
}

// A Gate is what a validator wants done with a reply.
type Gate string

// What the gate can do.
const (
	Release Gate = "release"
	Flag    Gate = "flag"  // release it, marked for a person to review
	Retry   Gate = "retry" // ask the brain once more, with the violations
	Block   Gate = "block"
)

// A Verdict is a [Validator]'s output. A reply goes out only if it is flagged,
// or has Passed with no other action than [Release]. So the zero Verdict blocks.
type Verdict struct {
	Meta
	Passed     bool     `json:"passed"`
	Quality    float64  `json:"quality_score"`
	Violations []string `json:"policy_violations,omitempty"`
	Action     Gate     `json:"action"`
}

// Final is what the caller should act on.
type Final struct {
	// Text is the reply, and is empty when ActionRequired.
	Text     string `json:"text"`
	Language string `json:"language,omitempty"`
	Action   Action `json:"action"`
	// ActionRequired means that the caller must run the brain's tool, and send the message again with the result.
	ActionRequired bool   `json:"action_required"`
	Flagged        bool   `json:"flagged,omitempty"`
	TraceID        string `json:"trace_id"`
}

// A Trace is the record of one run.
type Trace struct {
	ID        string    `json:"trace_id"`
	Session   string    `json:"session_id"`
	Started   time.Time `json:"timestamp"`
	LatencyMS float64   `json:"total_latency_ms"`
	Payload   `json:"payload"`
	// Entries has one for each layer and hook that ran, in order.
	Entries []Entry `json:"entries"`
	Status  Status  `json:"pipeline_status"`
}

// An Entry is one layer or hook in a [Trace].
type Entry struct {
	// Name is "translation", "brain", "validation", "outbound_translation", or "hook:" and a hook's name.
	Name string `json:"name"`
	Meta
	// Retry is 1 on the pass after a rejected reply.
	Retry int `json:"retry_attempt,omitempty"`
}
