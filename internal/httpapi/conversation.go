package httpapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxMessageBytes  = 64 << 10
	maxMessageLength = 4096
)

// A message is the body of POST /api/run and, without its modality, a conversation's inputs.
type message struct {
	Text        string            `json:"text"`
	Modality    string            `json:"modality,omitempty"`
	Session     string            `json:"session_id,omitempty"`
	History     []json.RawMessage `json:"history,omitempty"`
	ToolResults []json.RawMessage `json:"tool_results,omitempty"`
}

// A turn answers POST /api/run.
type turn struct {
	Output    json.RawMessage `json:"output"`
	Session   string          `json:"session_id"`
	RunID     string          `json:"pipeline_run_id"`
	TraceID   string          `json:"trace_id"`
	LatencyMS float64         `json:"total_latency_ms"`
	Layers    []layer         `json:"layers"`
	Payload   json.RawMessage `json:"payload,omitempty"`
}

type layer struct {
	Name      string  `json:"layer"`
	Model     string  `json:"model_id"`
	LatencyMS float64 `json:"latency_ms"`
	Status    string  `json:"status"`
}

func noConversation() error {
	return spec.Problemf(spec.RequestNotFound, "This server has no conversation.").Next("Start it as `pipelain-mcp serve DIR`, with a conversation's folder.")
}

func (c *call) conversationHealth() (any, error) {
	if c.Conversation == nil {
		return nil, noConversation()
	}
	_, err := c.health()
	return health{Status: "ok", Mode: "conversation"}, err
}

func (c *call) converse() (any, error) {
	if c.Conversation == nil {
		return nil, noConversation()
	}
	var body message
	switch err := c.decodeUpTo(maxMessageBytes, &body); {
	case err != nil:
		return nil, err
	case body.Text == "" || utf8.RuneCountInString(body.Text) > maxMessageLength:
		return nil, invalid("text", "text has 1 to %d characters.", maxMessageLength)
	case body.Modality != "" && body.Modality != "text" && body.Modality != "voice" && body.Modality != "image":
		return nil, invalid("modality", "modality is text, voice or image.")
	}
	body.Modality = "" // it says only where the text came from
	inputs, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	run, err := c.startRun(spec.StartRequest{Method: *c.Conversation, Inputs: inputs})
	if err != nil {
		return nil, err
	}
	results, err := c.outcome(run, spec.ArtifactMainStuff)
	if err != nil {
		return nil, err
	} else if results == nil {
		return reply{http.StatusAccepted, run}, nil
	}
	return turnOf(results, c.query("debug") == "true")
}

// turnOf leaves the trace out unless it is asked for, since it may hold a reply that the validator withheld.
func turnOf(results *spec.Results, debug bool) (answer turn, err error) {
	output := gjson.ParseBytes(results.MainStuff)
	trace := output.Get("trace")
	answer = turn{
		Session: output.Get("session_id").Str, RunID: results.RunID, TraceID: cmp.Or(trace.Get("trace_id").Str, results.RunID),
		LatencyMS: trace.Get("total_latency_ms").Num, Layers: []layer{},
	}
	for _, entry := range trace.Get("entries").Array() {
		answer.Layers = append(answer.Layers, layer{entry.Get("name").Str, entry.Get("model_id").Str, entry.Get("latency_ms").Num, entry.Get("status").Str})
	}
	if debug {
		answer.Payload = json.RawMessage(cmp.Or(trace.Get("payload").Raw, trace.Raw))
	}
	answer.Output, err = sjson.DeleteBytes(results.MainStuff, "trace")
	for _, member := range [][2]string{{"language", "payload.final_output.language"}, {"pipeline_status", "pipeline_status"}, {"trace_id", "trace_id"}, {"total_latency_ms", "total_latency_ms"}} {
		if value := trace.Get(member[1]); err == nil && value.Exists() {
			answer.Output, err = sjson.SetRawBytes(answer.Output, member[0], []byte(value.Raw))
		}
	}
	return answer, err
}

// conversationError is a problem as the routes below /api give it.
func conversationError(problem *spec.Problem) (status int, body any) {
	if status = problem.Status; status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	return status, struct {
		Error   string        `json:"error"`
		Details *spec.Problem `json:"details"`
	}{problem.Detail, problem}
}
