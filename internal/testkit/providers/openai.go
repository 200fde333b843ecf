package providers

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// OpenAI starts a stand-in for OpenAI's chat completions, responses and images. A nil script is [Echo].
func OpenAI(t testing.TB, script Script) *Server {
	t.Helper()
	return start(t, "/v1", script, openAIError, map[string]route{
		"POST /v1/chat/completions":   {readOpenAIChat, writeChat},
		"POST /v1/responses":          {readResponses, writeResponses},
		"POST /v1/images/generations": {readImageGeneration, writeImage},
		"POST /v1/images/edits":       {readImageEdit, writeImage},
	})
}

// DeepSeek starts a stand-in for a chat-completions server that takes only
// text, has JSON mode but no schemas, and wants its thinking back with tool calls.
func DeepSeek(t testing.TB, script Script) *Server {
	t.Helper()
	return start(t, "", script, openAIError, map[string]route{"POST /chat/completions": {func(x *exchange) {
		readChat(x)
		format := x.Body.Get("response_format.type").Str
		x.need(format != "json_schema", "This response_format type is unavailable now")
		x.need(format != "json_object" || strings.Contains(strings.ToLower(x.Body.Get("messages").Raw), "json"),
			"Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'.")
		x.need(len(x.Files) == 0, "Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`")
		for _, message := range x.Body.Get("messages").Array() {
			x.need(!message.Get("tool_calls").Exists() || message.Get("reasoning_content").Str == thinking, "The `reasoning_content` must be passed back to the API.")
		}
	}, writeChat}})
}

const thinking = "Let me see."

func openAIError(status int, message string) any {
	code := map[int]string{http.StatusUnauthorized: "invalid_api_key", http.StatusTooManyRequests: "rate_limit_exceeded", http.StatusNotFound: "model_not_found"}[status]
	return object{"error": object{"message": message, "type": "invalid_request_error", "param": nil, "code": code}}
}

func reasons(model string) bool {
	return strings.HasPrefix(model, "gpt-5") || strings.HasPrefix(model, "gpt-6")
}

// readChat reads what all servers of chat completions agree on.
func readChat(x *exchange) {
	x.needBearer()
	x.only(x.Body, "model messages temperature top_p seed stop max_tokens max_completion_tokens reasoning_effort response_format tools stream stream_options")
	x.Model, x.Schema = x.Body.Get("model").Str, x.Body.Get("response_format.json_schema.schema")
	x.need(x.Model != "" && x.Body.Get("messages.#").Int() > 0, "model and messages are required")
	x.need(!x.Body.Get("stream_options").Exists() || x.Body.Get("stream").Bool(), "stream_options is only allowed when streaming")
	for _, tool := range x.Body.Get("tools").Array() {
		x.need(tool.Get("type").Str == "function" && tool.Get("function.parameters.type").Str == "object", "a tool must be a function of an object")
		x.Tools = append(x.Tools, tool.Get("function.name").Str)
	}
	var awaited []string
	for _, message := range x.Body.Get("messages").Array() {
		x.oneOf(message, "role", "system developer user assistant tool")
		x.Prompt = x.chatContent(message.Get("content"))
		if message.Get("role").Str == "tool" {
			awaited = x.answered(awaited, message.Get("tool_call_id").Str)
			continue
		}
		x.need(len(awaited) == 0, "each tool call must be followed by its result")
		x.need(message.Get("content").Exists() || message.Get("tool_calls").Exists(), "a message needs content")
		if message.Get("role").Str == "system" {
			x.System = x.Prompt
		}
		for _, call := range message.Get("tool_calls").Array() {
			x.need(call.Get("type").Str == "function" && call.Get("function.arguments").Type == gjson.String, "a tool call needs a type, and arguments as a string")
			awaited = append(awaited, call.Get("id").Str)
		}
	}
	x.need(len(awaited) == 0, "each tool call must be followed by its result")
}

// answered notes a tool result, and returns the calls that still await theirs.
func (x *exchange) answered(awaited []string, id string) []string {
	x.ToolResults++
	i := slices.Index(awaited, id)
	x.need(i >= 0, "the tool result %q answers no call", id)
	return slices.Delete(awaited, max(i, 0), i+1)
}

func (x *exchange) chatContent(content gjson.Result) (text string) {
	if !content.IsArray() {
		return content.Str
	}
	for _, part := range content.Array() {
		x.oneOf(part, "type", "text image_url file")
		switch part.Get("type").Str {
		case "image_url":
			x.oneOf(part, "image_url.detail", "auto low high")
			x.attachURL(part.Get("image_url.url").Str, imageTypes)
		case "file":
			x.need(part.Get("file.filename").Str != "", "a file needs a filename")
			x.attachURL(part.Get("file.file_data").Str, pdfType)
		}
		text += part.Get("text").Str
	}
	return text
}

func readOpenAIChat(x *exchange) {
	readChat(x)
	x.needOr(http.StatusNotFound, !strings.HasSuffix(x.Model, "-pro"), "This model is only supported in v1/responses and not in v1/chat/completions.")
	x.need(!reasons(x.Model) || len(x.Tools) == 0 || x.Body.Get("reasoning_effort").Str == "none",
		"Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.", x.Model)
	x.need(!reasons(x.Model) || !x.Body.Get("max_tokens").Exists(), "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	for _, message := range x.Body.Get("messages").Array() {
		x.only(message, "role content tool_calls tool_call_id name refusal")
	}
	x.openAISettings("reasoning_effort")
	x.openAIFormat(x.Body.Get("response_format.json_schema"))
}

func (x *exchange) openAISettings(effortPath string) {
	effort := x.Body.Get(effortPath)
	x.need(!strings.HasPrefix(x.Model, "gpt-4") || !effort.Exists(), "Unrecognized request argument supplied: %s", effortPath)
	if strings.HasPrefix(x.Model, "gpt-5.") {
		x.oneOf(x.Body, effortPath, "none low medium high xhigh")
	}
	for _, setting := range []string{"temperature", "top_p"} {
		x.need(!reasons(x.Model) || effort.Str == "none" || !x.Body.Get(setting).Exists(), "Unsupported parameter: '%s' is not supported with this model.", setting)
	}
}

func (x *exchange) openAIFormat(format gjson.Result) {
	if !format.Get("schema").Exists() {
		return
	}
	name := format.Get("name").Str
	x.need(name != "" && len(name) <= 64 && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") == "", "Invalid 'name': it does not match ^[a-zA-Z0-9_-]+$")
	if !format.Get("strict").Bool() {
		return
	}
	x.closedSchema(format.Get("schema"), "pattern format multipleOf maximum exclusiveMaximum minimum exclusiveMinimum minItems maxItems",
		"date-time time date duration email hostname ipv4 ipv6 uuid")
	walk(format.Get("schema"), func(node gjson.Result) {
		x.need(len(node.Get("properties").Map()) == len(node.Get("required").Array()), "Invalid schema: 'required' must include every key in properties")
	})
}

func writeChat(x *exchange, reply Reply) {
	message := object{"role": "assistant", "content": reply.Text}
	if reply.Refused {
		message = object{"role": "assistant", "content": nil, "refusal": "I cannot help with that."}
	}
	var calls []object
	for i, call := range reply.Calls {
		calls = append(calls, object{"index": i, "id": callID(i), "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		message["tool_calls"] = calls
	}
	if strings.HasPrefix(x.Model, "deepseek") {
		message["reasoning_content"] = thinking
	}
	finish := reply.pick("stop", "tool_calls", "length", "stop")
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	if !x.Body.Get("stream").Bool() {
		x.send(0, object{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": x.Model, "usage": usage,
			"choices": []object{{"index": 0, "message": message, "finish_reason": finish}}})
		return
	}
	chunk := func(delta object, finish any) {
		x.event(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": x.Model, "choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	chunk(object{"role": "assistant", "refusal": message["refusal"], "reasoning_content": message["reasoning_content"]}, nil)
	for _, piece := range pieces(reply.Text) {
		chunk(object{"content": piece}, nil)
	}
	for i, call := range reply.Calls {
		chunk(object{"tool_calls": []object{{"index": i, "id": callID(i), "type": "function", "function": object{"name": call.Name, "arguments": ""}}}}, nil)
		for _, piece := range pieces(call.Arguments) {
			chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	chunk(object{}, finish)
	if x.Body.Get("stream_options.include_usage").Bool() {
		x.event(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": []object{}, "usage": usage})
	}
	fmt.Fprint(x.writer, "data: [DONE]\n\n")
}
