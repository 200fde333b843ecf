package conversation

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The limits of the inputs, in bytes.
const (
	maxText        = 64 << 10
	maxSessionID   = 256
	maxToolResults = 256 << 10
)

// maxHistory is the most messages that the input history may hold.
const maxHistory = 50

// A message is a run's root task.
type message struct {
	// ID keeps a turn from being remembered twice, should its last step be repeated.
	ID          string              `json:"id"`
	Text        string              `json:"text"`
	Session     string              `json:"session_id"`
	ToolResults []layers.ToolResult `json:"tool_results,omitempty"`
	// History, if the caller keeps it, takes the place of the stored session.
	History []mesh.Turn `json:"history,omitempty"`
}

func readInputs(inputs json.RawMessage) (m message, err error) {
	given := gjson.ParseBytes(inputs)
	if given.Type != gjson.Null && !given.IsObject() {
		return m, spec.Problemf(spec.InputInvalid, "The inputs are not a JSON object.").Next(`Give {"text": "the message"}.`)
	}
	names := []string{"text", "session_id", "tool_results", "history"}
	for _, name := range slices.Sorted(maps.Keys(given.Map())) {
		if !slices.Contains(names, name) {
			return m, spec.InputProblem(spec.InputUnexpected, name, "A conversation has no input %.100q.", name).Next("Its inputs are: %s.", strings.Join(names, ", "))
		}
	}
	if m.Text, err = readText(given, "text", maxText); err != nil {
		return m, err
	}
	if strings.TrimSpace(m.Text) == "" {
		return m, spec.InputProblem(spec.InputMissing, "text", `The input "text" is missing or blank.`).Next("Give the user's message, with tool_results too.")
	}
	if m.Session, err = readText(given, "session_id", maxSessionID); err != nil {
		return m, err
	}
	m.ID, m.Session = rand.Text(), cmp.Or(strings.TrimSpace(m.Session), strings.ToLower(rand.Text()))
	if m.History, err = readHistory(content(given.Get("history"), "items").Array()); err != nil {
		return m, err
	}
	m.ToolResults, err = readToolResults(content(given.Get("tool_results"), "items"))
	return m, err
}

// content takes a value out of its envelope and from under its key, if it is given so.
func content(value gjson.Result, key string) gjson.Result {
	if members := value.Map(); len(members) == 2 && members["concept"].Exists() && members["content"].Exists() {
		value = members["content"]
	}
	if members := value.Map(); len(members) == 1 && members[key].Exists() {
		return members[key]
	}
	return value
}

func readText(given gjson.Result, name string, limit int) (string, error) {
	value := content(given.Get(name), "text")
	text := value.Str
	switch value.Type {
	case gjson.Number:
		text = value.Raw
	case gjson.True, gjson.False, gjson.JSON:
		return "", spec.InputProblem(spec.InputInvalid, name, "The input %q must be a text.", name).Next("Give it as a JSON string.")
	}
	if len(text) > limit {
		return "", spec.InputProblem(spec.InputTooLarge, name, "The input %q has %d bytes, and the limit is %d.", name, len(text), limit).Next("Shorten it.")
	}
	return text, nil
}

// readHistory pairs messages into turns. Several in a row from one side are joined.
func readHistory(messages []gjson.Result) (turns []mesh.Turn, _ error) {
	const name = "history"
	if len(messages) > maxHistory {
		return nil, spec.InputProblem(spec.InputTooLarge, name, "The history has %d messages, and the limit is %d.", len(messages), maxHistory).Next("Send only the latest.")
	}
	for i, item := range messages {
		role, text := item.Get("role").Str, item.Get("content")
		if role != "user" && role != "assistant" || text.Type != gjson.String {
			return nil, spec.InputProblem(spec.InputInvalid, name, "Message %d of the history needs a role, user or assistant, and a content that is text.", i+1).
				Next(`Give a list such as [{"role": "user", "content": "Hello"}].`)
		}
		if len(turns) == 0 || role == "user" && turns[len(turns)-1].Reply != "" {
			turns = append(turns, mesh.Turn{})
		}
		side := &turns[len(turns)-1].Message
		if role == "assistant" {
			side = &turns[len(turns)-1].Reply
		}
		*side = strings.TrimSpace(*side + "\n\n" + text.Str)
	}
	return mesh.Limits{}.Trim(turns), nil
}

func readToolResults(list gjson.Result) (results []layers.ToolResult, _ error) {
	const name = "tool_results"
	if len(list.Raw) > maxToolResults {
		return nil, spec.InputProblem(spec.InputTooLarge, name, "The tool results have %d bytes, and the limit is %d.", len(list.Raw), maxToolResults).
			Next("Send only the part of each output that the reply needs.")
	}
	for i, item := range list.Array() {
		var result layers.ToolResult
		decoder := json.NewDecoder(strings.NewReader(item.Raw))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&result); err != nil || result.Tool == "" {
			return nil, spec.InputProblem(spec.InputInvalid, name, "Tool result %d needs a tool_name, and may have only status, output and tool_params beside it.", i+1).
				Next(`Give a list such as [{"tool_name": "track_order", "status": "ok", "output": "shipped"}].`)
		}
		results = append(results, result)
	}
	return results, nil
}
