package openai

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// respond asks through the Responses API, which alone serves some models, and
// alone lets a model both reason and call tools.
func (m *model) respond(ctx context.Context, request llm.Request, made wire.Concessions, options []option.RequestOption) (*llm.Response, error) {
	params, err := m.responseParams(request, made)
	if err != nil {
		return nil, err
	}
	if request.OnToken == nil {
		var body []byte
		if _, err := m.responses.New(ctx, params, append(options, option.WithResponseBodyInto(&body))...); err != nil {
			return nil, err
		}
		return m.readResponse(gjson.ParseBytes(body))
	}
	stream := m.responses.NewStreaming(ctx, params, options...)
	defer stream.Close()
	for stream.Next() {
		switch event := gjson.Parse(stream.Current().RawJSON()); event.Get("type").Str {
		case "response.output_text.delta":
			request.OnToken(event.Get("delta").Str)
		case "response.completed", "response.incomplete", "response.failed":
			return m.readResponse(event.Get("response"))
		case "error":
			return nil, wire.Failure(0, nil, []byte(event.Raw))
		}
	}
	if err := streamFailure(stream.Err()); err != nil {
		return nil, err
	}
	return nil, wire.BrokeOff()
}

func (m *model) responseParams(request llm.Request, made wire.Concessions) (responses.ResponseNewParams, error) {
	settings := m.settings(request, made)
	params := responses.ResponseNewParams{
		Model:        m.server.Model,
		Instructions: unlessEmpty(request.System),
		Temperature:  optional(settings.Temperature),
		TopP:         optional(settings.TopP),
		Reasoning:    shared.ReasoningParam{Effort: shared.ReasoningEffort(settings.Effort)},
		// The conversation is not left at OpenAI, so its reasoning travels with it.
		Store: param.NewOpt(false),
	}
	if len(settings.Stop) > 0 {
		return params, llm.Errorf(llm.ErrUnsupported, "this model takes no stop sequences")
	}
	if m.traits.reasons {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if settings.MaxTokens > 0 {
		params.MaxOutputTokens = param.NewOpt(int64(settings.MaxTokens))
	}
	for _, tool := range request.Tools {
		function := &responses.FunctionToolParam{Name: tool.Name, Description: unlessEmpty(tool.Description), Strict: param.NewOpt(false)}
		function.SetExtraFields(map[string]any{"parameters": wire.Parameters(tool)})
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	switch {
	case request.Schema == nil:
	case made.Has(wire.NoSchema):
		params.Instructions = param.NewOpt(wire.SystemWithSchema(request))
	default:
		schema, enforced := m.fit(request.Schema)
		format := &responses.ResponseFormatTextJSONSchemaConfigParam{Name: wire.Name(request.Schema.Name), Strict: param.NewOpt(enforced)}
		format.SetExtraFields(map[string]any{"schema": schema})
		params.Text.Format.OfJSONSchema = format
	}
	for _, message := range request.Messages {
		items, err := m.inputItems(message, settings.ImageDetail)
		if err != nil {
			return params, err
		}
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, items...)
	}
	return params, nil
}

func (m *model) inputItems(message llm.Message, detail string) ([]responses.ResponseInputItemUnionParam, error) {
	var items []responses.ResponseInputItemUnionParam
	var content responses.ResponseInputMessageContentListParam
	for _, part := range message.Parts {
		switch {
		case part.Reasoning != nil:
			if part.Reasoning.Provider == m.server.Name && part.Reasoning.State != nil {
				items = append(items, responses.ResponseInputItemUnionParam{OfReasoning: new(param.Override[responses.ResponseReasoningItemParam](part.Reasoning.State))})
			}
		case part.ToolCall != nil:
			items = append(items, responses.ResponseInputItemUnionParam{OfFunctionCall: &responses.ResponseFunctionToolCallParam{
				CallID: part.ToolCall.ID, Name: part.ToolCall.Name, Arguments: string(wire.Arguments(part.ToolCall)),
			}})
		case part.ToolResult != nil:
			output := &responses.ResponseInputItemFunctionCallOutputParam{CallID: param.NewOpt(part.ToolResult.ID)}
			output.Output.OfString = param.NewOpt(wire.ResultText(part.ToolResult))
			items = append(items, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: output})
		case part.Image != nil:
			image := &responses.ResponseInputImageParam{ImageURL: param.NewOpt(part.Image.DataURL()), Detail: responses.ResponseInputImageDetailAuto}
			if detail != "" {
				image.Detail = responses.ResponseInputImageDetail(detail)
			}
			content = append(content, responses.ResponseInputContentUnionParam{OfInputImage: image})
		case part.Document != nil && part.Document.MIME == wire.PDF:
			content = append(content, responses.ResponseInputContentUnionParam{OfInputFile: &responses.ResponseInputFileParam{
				Filename: pdfName(part.Document), FileData: param.NewOpt(part.Document.DataURL()),
			}})
		case part.Document != nil:
			text, err := wire.DocumentText(part.Document)
			if err != nil {
				return nil, err
			}
			content = append(content, responses.ResponseInputContentParamOfInputText(text))
		case message.Role == llm.RoleAssistant:
			items = append(items, responses.ResponseInputItemParamOfMessage(part.Text, responses.EasyInputMessageRoleAssistant))
		default:
			content = append(content, responses.ResponseInputContentParamOfInputText(part.Text))
		}
	}
	if len(content) > 0 {
		items = append(items, responses.ResponseInputItemParamOfMessage(content, responses.EasyInputMessageRoleUser))
	}
	return items, nil
}

func (m *model) readResponse(answer gjson.Result) (*llm.Response, error) {
	if answer.Get("error").IsObject() {
		return nil, wire.Failure(0, nil, []byte(answer.Get("{error}").Raw))
	}
	if !answer.Get("output").IsArray() {
		return nil, errors.New("it holds no output")
	}
	count := func(path string) int { return int(answer.Get("usage." + path).Int()) }
	response := &llm.Response{Model: m.server.Model, Stop: llm.StopEnd, Message: llm.Assistant(""), Usage: llm.Usage{
		Calls:            1,
		InputTokens:      count("input_tokens"),
		CachedTokens:     count("input_tokens_details.cached_tokens"),
		CacheWriteTokens: count("input_tokens_details.cache_write_tokens"),
		OutputTokens:     count("output_tokens"),
		ReasoningTokens:  count("output_tokens_details.reasoning_tokens"),
	}}
	add := func(part llm.Part) { response.Message.Parts = append(response.Message.Parts, part) }
	for _, item := range answer.Get("output").Array() {
		switch item.Get("type").Str {
		case "reasoning":
			add(llm.Part{Reasoning: &llm.Reasoning{Text: item.Get("summary.0.text").Str, Provider: m.server.Name, State: json.RawMessage(item.Raw)}})
		case "function_call":
			add(llm.Part{ToolCall: &llm.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").Str}})
			response.Stop = llm.StopToolCalls
		case "message":
			for _, part := range item.Get("content").Array() {
				if part.Get("type").Str == "refusal" {
					return nil, wire.Refusal(part.Get("refusal").Str, response.Usage)
				}
				add(llm.Part{Text: part.Get("text").Str})
			}
		}
	}
	if answer.Get("incomplete_details.reason").Str == "content_filter" {
		return nil, wire.Refusal("the provider's content filter stopped the reply", response.Usage)
	}
	if answer.Get("status").Str == "incomplete" {
		response.Stop = llm.StopLength
	}
	return response, nil
}
