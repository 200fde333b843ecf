package providers

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Anthropic starts a stand-in for the Messages API, version 2026-10-21. A nil script is [Echo].
func Anthropic(t testing.TB, script Script) *Server {
	t.Helper()
	return start(t, "", script, anthropicError, map[string]route{"POST /v1/messages": {readMessages, writeMessage}})
}

func anthropicError(status int, message string) any {
	kind := map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
		http.StatusNotFound: "not_found_error", http.StatusTooManyRequests: "rate_limit_error", 529: "overloaded_error",
	}[status]
	return object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": message}}
}

func readMessages(x *exchange) {
	if x.Header.Get("X-Api-Key") != Key {
		x.needBearer()
	}
	x.need(x.Header.Get("Anthropic-Version") != "", "anthropic-version: header is required")
	x.only(x.Body, "model max_tokens messages system stop_sequences thinking output_config tools stream")
	x.Model, x.System, x.Schema = x.Body.Get("model").Str, x.Body.Get("system.0.text").Str, x.Body.Get("output_config.format.schema")
	x.need(x.Body.Get("max_tokens").Int() > 0, "max_tokens: Field required")
	x.anthropicThinking()
	if x.Schema.Exists() {
		x.need(x.Body.Get("output_config.format.type").Str == "json_schema", "output_config.format.type: Field required")
		x.closedSchema(x.Schema, "default pattern format", "date-time time date duration email hostname uri ipv4 ipv6 uuid")
		x.need(!recursive(x.Schema, x.Schema, nil), "output_config.format.schema: recursive schemas are not supported")
	}
	for _, tool := range x.Body.Get("tools").Array() {
		x.need(tool.Get("input_schema.type").Str == "object", "tools.input_schema.type: Input should be 'object'")
		x.Tools = append(x.Tools, tool.Get("name").Str)
	}
	x.need(x.Body.Get("messages.0.role").Str == "user" && x.Body.Get("messages.@reverse.0.role").Str == "user", "messages: the first and the last must be the user's")
	var awaited []string
	for _, message := range x.Body.Get("messages").Array() {
		blocks := message.Get("content").Array()
		x.need(len(blocks) > 0, "messages: content must not be empty")
		x.need(!message.Get(`content.#(type=="tool_use")`).Exists() || !x.Body.Get("thinking").Exists() || blocks[0].Get("signature").Str == signature,
			"messages: a turn with tool_use must start with its own signed block")
		x.Prompt = ""
		for _, block := range blocks {
			x.need(len(awaited) == 0 || strings.HasPrefix(block.Get("type").Str, "tool_"), "messages: tool_use ids were found without tool_result blocks immediately after")
			awaited = x.anthropicBlock(block, awaited)
		}
	}
	x.need(len(awaited) == 0, "messages: tool_use ids were found without tool_result blocks")
}

func (x *exchange) anthropicThinking() {
	if !strings.Contains(x.Model, "-4-5") {
		x.oneOf(x.Body, "thinking.type", "adaptive")
		x.oneOf(x.Body, "output_config.effort", "low medium high xhigh max")
		return
	}
	x.oneOf(x.Body, "thinking.type", "enabled disabled")
	x.need(!x.Body.Get("output_config.effort").Exists(), "This model does not support the effort parameter.")
	budget := x.Body.Get("thinking.budget_tokens")
	x.need(!budget.Exists() || budget.Int() >= 1024 && budget.Int() < x.Body.Get("max_tokens").Int(), "thinking.budget_tokens must be from 1024 and below max_tokens")
}

func (x *exchange) anthropicBlock(block gjson.Result, awaited []string) []string {
	x.oneOf(block, "type", "text image document tool_use tool_result thinking redacted_thinking")
	x.oneOf(block, "source.type", "base64")
	switch block.Get("type").Str {
	case "text":
		x.need(strings.TrimSpace(block.Get("text").Str) != "", "messages: text content blocks must contain non-whitespace text")
		x.Prompt += block.Get("text").Str
	case "image":
		x.attach(block.Get("source.media_type").Str, block.Get("source.data").Str, imageTypes)
	case "document":
		x.attach(block.Get("source.media_type").Str, block.Get("source.data").Str, pdfType)
	case "thinking":
		x.need(block.Get("signature").Str == signature && block.Get("thinking").Str == thinking, "messages: Invalid `signature` in a block")
	case "tool_use":
		x.need(block.Get("input").IsObject(), "tool_use.input: Input should be a valid dictionary")
		return append(awaited, block.Get("id").Str)
	case "tool_result":
		x.Prompt = block.Get("content.0.text").Str
		return x.answered(awaited, block.Get("tool_use_id").Str)
	}
	return awaited
}

func writeMessage(x *exchange, reply Reply) {
	content := []object{}
	if x.Body.Get("thinking").Exists() {
		content = append(content, object{"type": "thinking", "thinking": thinking, "signature": signature})
	}
	if reply.Text != "" {
		content = append(content, object{"type": "text", "text": reply.Text})
	}
	for i, call := range reply.Calls {
		content = append(content, object{"type": "tool_use", "id": callID(i), "name": call.Name, "input": json.RawMessage(call.Arguments)})
	}
	stop := reply.pick("end_turn", "tool_use", "max_tokens", "refusal")
	message := object{"id": "msg_1", "type": "message", "role": "assistant", "model": x.Model, "content": content, "stop_reason": stop,
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens}}
	if !x.Body.Get("stream").Bool() {
		x.send(0, message)
		return
	}
	message["content"], message["stop_reason"], message["usage"] = []object{}, nil, object{"input_tokens": InputTokens, "output_tokens": 1}
	x.event(object{"type": "message_start", "message": message})
	x.event(object{"type": "ping"})
	for index, block := range content {
		streamBlock(x, index, block)
	}
	x.event(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	x.event(object{"type": "message_stop"})
}

func streamBlock(x *exchange, index int, block object) {
	var deltas []object
	cut := func(kind, member, text string) {
		for _, piece := range pieces(text) {
			deltas = append(deltas, object{"type": kind, member: piece})
		}
	}
	switch block["type"] {
	case "thinking":
		cut("thinking_delta", "thinking", thinking)
		deltas = append(deltas, object{"type": "signature_delta", "signature": signature})
		block["thinking"], block["signature"] = "", ""
	case "text":
		cut("text_delta", "text", block["text"].(string))
		block["text"] = ""
	default:
		cut("input_json_delta", "partial_json", string(block["input"].(json.RawMessage)))
		block["input"] = object{}
	}
	x.event(object{"type": "content_block_start", "index": index, "content_block": block})
	for _, delta := range deltas {
		x.event(object{"type": "content_block_delta", "index": index, "delta": delta})
	}
	x.event(object{"type": "content_block_stop", "index": index})
}
