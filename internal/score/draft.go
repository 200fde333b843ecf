package score

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/inlinetoml"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Draft returns the TOML of a case that expects what a run gave, marked as labelled by a model.
func Draft(name string, inputs, output json.RawMessage) string {
	var text strings.Builder
	fmt.Fprintf(&text, "[[case]]\nname = %s\nlabelled = \"model\"\ninputs = %s\n", inlinetoml.String(name), inlinetoml.Value(gjson.ParseBytes(inputs)))
	var absent, expected []string
	for key, value := range gjson.ParseBytes(output).ForEach {
		written := inlinetoml.Value(value)
		if items := value.Array(); value.IsArray() && len(items) > 0 && items[0].IsObject() {
			written = "[\n  " + strings.Join(inlinetoml.Entries(value), ",\n  ") + ",\n]"
		}
		if value.Type != gjson.Null {
			expected = append(expected, inlinetoml.Key(key.Str)+" = "+written+"\n")
		} else if spec.IsID(key.Str) {
			absent = append(absent, inlinetoml.String(key.Str))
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
