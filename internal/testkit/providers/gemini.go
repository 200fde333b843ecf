package providers

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Gemini starts a stand-in for the Gemini API's text and image models. A nil script is [Echo].
func Gemini(t testing.TB, script Script) *Server {
	t.Helper()
	return start(t, "", script, geminiError, map[string]route{"POST /v1beta/models/{action}": {readGenerate, writeCandidates}})
}

const badGoogleKey = "API key not valid. Please pass a valid API key."

func geminiError(status int, message string) any {
	name := map[int]string{http.StatusBadRequest: "INVALID_ARGUMENT", http.StatusNotFound: "NOT_FOUND", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED"}[status]
	failure := object{"code": status, "message": message, "status": cmp.Or(name, "UNAVAILABLE")}
	if message == badGoogleKey {
		failure["details"] = []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}}
	}
	return object{"error": failure}
}

func readGenerate(x *exchange) {
	x.need(x.Header.Get("X-Goog-Api-Key") == Key, badGoogleKey)
	model, action, _ := strings.Cut(x.request.PathValue("action"), ":")
	x.needOr(http.StatusNotFound, among(action, "generateContent streamGenerateContent"), "there is no such method")
	x.only(x.Body, "contents systemInstruction generationConfig tools")
	config := x.Body.Get("generationConfig")
	x.Model, x.System, x.Schema = model, x.Body.Get("systemInstruction.parts.0.text").Str, config.Get("responseJsonSchema")
	for _, function := range x.Body.Get("tools.0.functionDeclarations").Array() {
		x.only(function, "name description parametersJsonSchema")
		x.Tools = append(x.Tools, function.Get("name").Str)
	}
	x.geminiConfig(config)
	x.need(x.Body.Get("contents.#").Int() > 0, "contents is not specified")
	var awaited []string
	for _, content := range x.Body.Get("contents").Array() {
		x.oneOf(content, "role", "user model")
		if call := content.Get("parts.#(functionCall)"); call.Exists() && !strings.HasPrefix(model, "gemini-2") {
			given := call.Get("thoughtSignature").Str
			x.need(given == signature || given == base64.StdEncoding.EncodeToString([]byte("skip_thought_signature_validator")), "Function call is missing a thought_signature")
		}
		x.Prompt = ""
		for _, part := range content.Get("parts").Array() {
			awaited = x.geminiPart(part, awaited)
		}
		x.need(content.Get("role").Str == "model" || len(awaited) == 0, "the number of function responses must equal that of function calls")
	}
}

func (x *exchange) geminiConfig(config gjson.Result) {
	old := strings.HasPrefix(x.Model, "gemini-2")
	x.only(config, "temperature topP seed maxOutputTokens stopSequences responseMimeType responseJsonSchema thinkingConfig mediaResolution responseModalities imageConfig")
	x.oneOf(config, "imageConfig.aspectRatio", "1:1 2:3 3:2 3:4 4:3 9:16 16:9 21:9")
	x.oneOf(config, "imageConfig.imageSize", "512 1K 2K 4K")
	x.oneOf(config, "thinkingConfig.thinkingLevel", "LOW MEDIUM HIGH")
	x.need(!old || !config.Get("thinkingConfig.thinkingLevel").Exists(), "Thinking level is not supported for this model.")
	x.need(!strings.Contains(x.Model, "pro") || config.Get("thinkingConfig.thinkingBudget").Raw != "0", "Budget 0 is invalid. This model only works in thinking mode.")
	asJSON := config.Get("responseMimeType").Str == "application/json"
	x.need(!old || !asJSON || len(x.Tools) == 0, "Function calling with a response mime type: 'application/json' is unsupported")
	x.need(asJSON || !x.Schema.Exists(), "responseJsonSchema needs responseMimeType")
	walk(x.Schema, func(node gjson.Result) {
		x.only(node, "$id $defs $ref $anchor type format title description enum items prefixItems minItems maxItems minimum maximum anyOf oneOf properties additionalProperties required propertyOrdering")
		x.need(!node.Get("$ref").Exists() || len(node.Map()) == 1, "a schema with $ref may have nothing else")
	})
}

func (x *exchange) geminiPart(part gjson.Result, awaited []string) []string {
	x.only(part, "text inlineData functionCall functionResponse thoughtSignature")
	switch {
	case part.Get("inlineData").Exists():
		x.attach(part.Get("inlineData.mimeType").Str, part.Get("inlineData.data").Str, "image/png image/jpeg image/webp "+pdfType)
	case part.Get("functionCall").Exists():
		return append(awaited, part.Get("functionCall.name").Str)
	case part.Get("functionResponse").Exists():
		x.need(part.Get("functionResponse.response").IsObject(), "a function response must be an object")
		x.Prompt = part.Get("functionResponse.response.@values.0").String()
		return x.answered(awaited, part.Get("functionResponse.name").Str)
	default:
		x.need(part.Get("text").Str != "", "required oneof field 'data' must have one initialized field")
		x.Prompt += part.Get("text").Str
	}
	return awaited
}

func writeCandidates(x *exchange, reply Reply) {
	candidate := func(parts ...object) object {
		return object{"index": 0, "content": object{"role": "model", "parts": parts}}
	}
	streaming := strings.HasSuffix(x.Path, ":streamGenerateContent")
	var parts []object
	if streaming {
		for _, piece := range pieces(reply.Text) {
			x.event(object{"candidates": []object{candidate(object{"text": piece})}})
		}
	} else if reply.Text != "" {
		parts = append(parts, object{"text": reply.Text})
	}
	for i, call := range reply.Calls {
		parts = append(parts, object{"functionCall": object{"name": call.Name, "args": json.RawMessage(call.Arguments)}})
		if i == 0 {
			parts[len(parts)-1]["thoughtSignature"] = signature
		}
	}
	if strings.Contains(x.Body.Get("generationConfig.responseModalities").Raw, "IMAGE") && !reply.Refused {
		parts = append(parts, object{"inlineData": object{"mimeType": "image/png", "data": Picture()}})
	}
	last := candidate(parts...)
	last["finishReason"] = reply.pick("STOP", "STOP", "MAX_TOKENS", "SAFETY")
	const thoughts = 5
	answer := object{"candidates": []object{last}, "modelVersion": x.Model,
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens - thoughts, "thoughtsTokenCount": thoughts}}
	if streaming {
		x.event(answer)
	} else {
		x.send(0, answer)
	}
}
