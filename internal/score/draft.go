package score

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Draft returns the TOML of a case that expects what a run gave, marked as labelled by a model.
func Draft(name string, inputs, output json.RawMessage) string {
	var text strings.Builder
	fmt.Fprintf(&text, "[[case]]\nname = %s\nlabelled = \"model\"\ninputs = %s\n", quoted(name), inline(gjson.ParseBytes(inputs)))
	var absent, expected []string
	for key, value := range gjson.ParseBytes(output).ForEach {
		written := inline(value)
		if items := value.Array(); value.IsArray() && len(items) > 0 && items[0].IsObject() {
			written = "[\n  " + strings.Join(inlineAll(value), ",\n  ") + ",\n]"
		}
		if value.Type != gjson.Null {
			expected = append(expected, tomlKey(key.Str)+" = "+written+"\n")
		} else if spec.IsID(key.Str) {
			absent = append(absent, quoted(key.Str))
		}
	}
	if absent != nil {
		fmt.Fprintf(&text, "absent = [%s]\n", strings.Join(absent, ", "))
	}
	if expected != nil {
		text.WriteString("\n[case.expect]\n" + strings.Join(expected, ""))
	}
	return text.String()
}

// inline leaves out nulls, which TOML cannot write.
func inline(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "[" + strings.Join(inlineAll(value), ", ") + "]"
	case value.Raw == "{}":
	case value.IsObject():
		return "{ " + strings.Join(inlineAll(value), ", ") + " }"
	case value.Type == gjson.String:
		return quoted(value.Str)
	}
	return value.Raw
}

func inlineAll(value gjson.Result) (written []string) {
	for key, inner := range value.ForEach {
		switch {
		case value.IsArray() && inner.Type == gjson.Null:
			written = append(written, "{}") // which expects nothing of it
		case value.IsArray():
			written = append(written, inline(inner))
		case inner.Type != gjson.Null:
			written = append(written, tomlKey(key.Str)+" = "+inline(inner))
		}
	}
	return written
}

func tomlKey(key string) string {
	if spec.IsID(key) {
		return key
	}
	return quoted(key)
}

// quoted is JSON's string, which TOML reads alike but for a raw DEL.
func quoted(text string) string {
	return strings.ReplaceAll(plainjson.Quote(text), "\x7f", `\u007f`)
}
