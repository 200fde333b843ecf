package folder

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
)

// The keys of the state that the runner writes.
const (
	metaKey     = "_meta"
	consumedKey = "_input_consumed"
	handoffKey  = "handoff"
	humanKey    = "human_input"
)

// A state is what steps have saved, in the order of first writing.
type state []entry

type entry struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// meta is the value of metaKey.
type meta struct {
	Started   string   `json:"started"`
	Version   *string  `json:"pipeline_version"`
	Current   *string  `json:"current_step"`
	Completed []string `json:"completed_steps"`
}

func parseState(document string) (s state) {
	for key, value := range gjson.Parse(document).ForEach {
		s.set(key.Str, json.RawMessage(value.Raw))
	}
	return s
}

// stateOf takes keys and JSON values in turn.
func stateOf(members []string) (s state) {
	for pair := range slices.Chunk(members, 2) {
		s.set(pair[0], json.RawMessage(pair[1]))
	}
	return s
}

func (s *state) set(key string, value json.RawMessage) {
	if i := slices.IndexFunc(*s, func(e entry) bool { return e.Key == key }); i >= 0 {
		(*s)[i].Value = value
	} else {
		*s = append(*s, entry{key, value})
	}
}

func (s state) get(key string) gjson.Result {
	if i := slices.IndexFunc(s, func(e entry) bool { return e.Key == key }); i >= 0 {
		return gjson.ParseBytes(s[i].Value)
	}
	return gjson.Result{}
}

func (s state) without(keys ...string) state {
	return slices.DeleteFunc(slices.Clone(s), func(e entry) bool { return slices.Contains(keys, e.Key) })
}

// object returns the state as one JSON object.
func (s state) object() json.RawMessage {
	members := make([]string, len(s))
	for i, e := range s {
		members[i] = quote(e.Key) + ":" + string(e.Value)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

// marshal encodes a value that has a JSON form, and leaves <, > and & as they are.
func marshal(value any) json.RawMessage {
	text, _ := plainjson.Marshal(value)
	return text
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

func indent(value json.RawMessage) string {
	var text bytes.Buffer
	_ = json.Indent(&text, marshal(value), "", "  ")
	return text.String()
}

// shown is a value as a prompt has it: a string bare, and any other as fenced JSON.
func shown(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return "```json\n" + indent(json.RawMessage(value.Raw)) + "\n```"
}
