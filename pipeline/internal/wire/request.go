package wire

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// PDF is the one media type of document that is sent as a file.
const PDF = "application/pdf"

// DocumentText returns the text that stands for a document other than a PDF.
func DocumentText(document *llm.File) (string, error) {
	text, err := textfile.Decode(document.Data)
	if err != nil || strings.Contains(text, "\x00") {
		return "", llm.Errorf(llm.ErrUnsupported, "the document %q (%s) is neither a PDF nor UTF-8 text, so a model cannot read it", document.Name, document.MIME)
	}
	return "<document name=" + strconv.Quote(document.Name) + ">\n" + text + "\n</document>", nil
}

// SystemWithSchema returns the request's system text, followed by its schema
// for a server that cannot be given it in any other way.
func SystemWithSchema(request llm.Request) string {
	return strings.TrimSpace(request.System + "\n\nGive your final answer as one JSON value, and nothing else, that fits this JSON Schema:\n" + string(request.Schema.JSON))
}

// FoldSystem returns the messages with the system prompt at the start of the first, for a model that has no system role.
func FoldSystem(system string, messages []llm.Message) []llm.Message {
	if system == "" || len(messages) == 0 {
		return messages
	}
	messages = slices.Clone(messages)
	messages[0].Parts = slices.Concat([]llm.Part{{Text: system}}, messages[0].Parts)
	return messages
}

// Parameters returns a tool's schema, or that of a tool without arguments.
func Parameters(tool llm.Tool) json.RawMessage {
	if len(tool.Parameters) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Parameters
}

// Arguments returns a call's arguments as an object, which is all that a
// server takes back, even where the model wrote something else.
func Arguments(call *llm.ToolCall) json.RawMessage {
	if arguments := []byte(strings.TrimSpace(call.Arguments)); json.Valid(arguments) && arguments[0] == '{' {
		return arguments
	}
	return json.RawMessage("{}")
}

// ResultText returns a tool's result for a format that has no mark of failure.
func ResultText(result *llm.ToolResult) string {
	if result.Failed {
		return "Error: " + result.Content
	}
	return result.Content
}

// Name fits a name to what providers allow: up to 64 letters, digits, dashes and underscores.
func Name(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, cmp.Or(name, "reply"))
	return name[:min(len(name), 64)]
}

// A level is an effort and about how many tokens of thought it means.
type level struct {
	effort llm.Effort
	budget int
}

var levels = []level{
	{llm.EffortNone, 0}, {llm.EffortMinimal, 1024}, {llm.EffortLow, 2048}, {llm.EffortMedium, 8192},
	{llm.EffortHigh, 16384}, {llm.EffortXHigh, 24576}, {llm.EffortMax, 32768},
}

// Budget returns the settings' effort as a number of tokens, if they have one.
func Budget(settings llm.Settings) (tokens int, set bool) {
	if settings.ReasoningBudget > 0 {
		return settings.ReasoningBudget, true
	}
	for _, l := range levels {
		if l.effort == settings.Effort {
			return l.budget, true
		}
	}
	return 0, false
}

// Effort returns the lowest of a model's levels, given in rising order, that
// meets the settings, or else its highest. It is empty if either has none.
func Effort(settings llm.Settings, offered ...llm.Effort) llm.Effort {
	wanted, set := Budget(settings)
	if !set || len(offered) == 0 {
		return ""
	}
	for _, effort := range offered {
		if budget, _ := Budget(llm.Settings{Effort: effort}); budget >= wanted {
			return effort
		}
	}
	return offered[len(offered)-1]
}

// ImagePrompt returns the prompt for a model that has no separate list of things to avoid.
func ImagePrompt(request llm.ImageRequest) string {
	if request.Avoid == "" {
		return request.Prompt
	}
	return request.Prompt + "\n\nThe picture must not show: " + request.Avoid
}

// Ratio reads a shape such as "16:9" or "1536x1024" as width over height.
func Ratio(shape string) (float64, error) {
	before, after, _ := strings.Cut(strings.Replace(shape, "x", ":", 1), ":")
	width, _ := strconv.Atoi(before) // what is not a number is refused as zero
	height, _ := strconv.Atoi(after)
	if width <= 0 || height <= 0 {
		return 0, llm.Errorf(llm.ErrUnsupported, "the aspect ratio %q is not written like 16:9", shape)
	}
	return float64(width) / float64(height), nil
}

// NearestShape returns the offered shape that is most like a ratio.
func NearestShape(ratio float64, offered ...string) string {
	distance := func(shape string) float64 {
		other, _ := Ratio(shape) // the offered shapes are well formed
		return math.Abs(math.Log(other / ratio))
	}
	return slices.MinFunc(offered, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
