package providers

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const signature = "c2lnbmVk"

func readResponses(x *exchange) {
	x.needBearer()
	x.only(x.Body, "model input instructions temperature top_p max_output_tokens reasoning text tools store include stream")
	x.Model, x.System, x.Schema = x.Body.Get("model").Str, x.Body.Get("instructions").Str, x.Body.Get("text.format.schema")
	x.openAISettings("reasoning.effort")
	x.oneOf(x.Body, "text.format.type", "text json_schema")
	x.openAIFormat(x.Body.Get("text.format"))
	for _, tool := range x.Body.Get("tools").Array() {
		x.need(tool.Get("type").Str == "function" && tool.Get("parameters.type").Str == "object", "a tool must be a function of an object")
		x.Tools = append(x.Tools, tool.Get("name").Str)
	}
	var awaited []string
	for _, item := range x.Body.Get("input").Array() {
		switch item.Get("type").Str {
		case "reasoning":
			x.need(item.Get("encrypted_content").Str == signature, "Item not found. Items are not persisted when `store` is set to false.")
		case "function_call":
			awaited = append(awaited, item.Get("call_id").Str)
		case "function_call_output":
			awaited, x.Prompt = x.answered(awaited, item.Get("call_id").Str), item.Get("output").Str
		default:
			x.oneOf(item, "role", "user assistant system developer")
			x.Prompt = x.inputContent(item)
		}
	}
	x.need(len(awaited) == 0, "No tool output found for function call")
}

func (x *exchange) inputContent(message gjson.Result) (text string) {
	content := message.Get("content")
	if !content.IsArray() {
		return content.Str
	}
	for _, part := range content.Array() {
		x.need(message.Get("role").Str != "assistant", "an assistant's parts must be output_text")
		x.oneOf(part, "type", "input_text input_image input_file")
		switch part.Get("type").Str {
		case "input_image":
			x.attachURL(part.Get("image_url").Str, imageTypes)
		case "input_file":
			x.need(strings.HasSuffix(part.Get("filename").Str, ".pdf"), "a file needs a filename")
			x.attachURL(part.Get("file_data").Str, pdfType)
		}
		text += part.Get("text").Str
	}
	return text
}

func writeResponses(x *exchange, reply Reply) {
	thought := object{"type": "reasoning", "id": "rs_1", "summary": []object{}}
	if strings.Contains(x.Body.Get("include").Raw, "reasoning.encrypted_content") {
		thought["encrypted_content"] = signature
	}
	output := []object{thought}
	if reply.Refused {
		output = append(output, object{"type": "message", "role": "assistant", "content": []object{{"type": "refusal", "refusal": "I cannot help with that."}}})
	} else if reply.Text != "" {
		output = append(output, object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": reply.Text}}})
	}
	for i, call := range reply.Calls {
		output = append(output, object{"type": "function_call", "call_id": callID(i), "name": call.Name, "arguments": call.Arguments})
	}
	status := reply.pick("completed", "completed", "incomplete", "completed")
	response := object{"id": "resp_1", "object": "response", "model": x.Model, "status": status, "error": nil, "output": output,
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens}}
	if reply.CutOff {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	if !x.Body.Get("stream").Bool() {
		x.send(0, response)
		return
	}
	for _, piece := range pieces(reply.Text) {
		x.event(object{"type": "response.output_text.delta", "delta": piece})
	}
	x.event(object{"type": "response." + status, "response": response})
}

const imageSettings = "model prompt n size quality background output_format"

func readImageGeneration(x *exchange) {
	x.only(x.Body, imageSettings)
	x.readImageSettings(func(name string) string { return x.Body.Get(name).String() })
}

func readImageEdit(x *exchange) {
	err := x.request.ParseMultipartForm(32 << 20)
	if x.need(err == nil, "the body is not a form"); err != nil {
		return
	}
	for name := range x.request.MultipartForm.Value {
		x.need(among(name, imageSettings), "Unknown parameter: '%s'", name)
	}
	for _, file := range x.request.MultipartForm.File["image[]"] {
		x.Files = append(x.Files, file.Header.Get("Content-Type"))
		x.need(among(file.Header.Get("Content-Type"), "image/png image/jpeg image/webp"), "Invalid file 'image': unsupported mimetype")
	}
	x.need(len(x.Files) > 0, "Missing required parameter: 'image'")
	x.readImageSettings(x.request.FormValue)
}

func (x *exchange) readImageSettings(setting func(string) string) {
	x.needBearer()
	x.Model, x.Prompt = setting("model"), setting("prompt")
	x.need(x.Prompt != "" && strings.HasPrefix(x.Model, "gpt-image"), "a prompt and an image model are required")
	for name, choices := range map[string]string{"quality": "low medium high auto", "background": "transparent opaque auto", "output_format": "png jpeg webp"} {
		x.need(setting(name) == "" || among(setting(name), choices), "Invalid value for '%s'", name)
	}
	if size := setting("size"); size != "" && !among(size, "auto 1024x1024 1536x1024 1024x1536") {
		var width, height int
		_, err := fmt.Sscanf(size, "%dx%d", &width, &height)
		x.need(err == nil && strings.HasPrefix(x.Model, "gpt-image-2") && width%16+height%16 == 0 && width <= 3*height && height <= 3*width, "Invalid size '%s'", size)
		x.need(max(width, height) <= 3840 && width*height <= 3840*2160, "The size '%s' is too large", size)
	}
}

func writeImage(x *exchange, reply Reply) {
	if reply.Refused {
		x.send(http.StatusBadRequest, object{"error": object{"message": "Your request was rejected by the safety system.", "code": "moderation_blocked"}})
		return
	}
	x.send(0, object{"created": 1, "data": []object{{"b64_json": base64.StdEncoding.EncodeToString(Picture())}},
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens}})
}
