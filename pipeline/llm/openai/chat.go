package openai

import (
	"cmp"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// chatParams writes a request as a chat completion's.
func (m *model) chatParams(request llm.Request, made wire.Concessions) (sdk.ChatCompletionNewParams, error) {
	settings := m.settings(request, made)
	params := sdk.ChatCompletionNewParams{
		Model:           m.server.Model,
		Temperature:     optional(settings.Temperature),
		TopP:            optional(settings.TopP),
		Seed:            optional(settings.Seed),
		ReasoningEffort: shared.ReasoningEffort(settings.Effort),
	}
	if len(settings.Stop) > 0 {
		params.Stop.OfStringArray = settings.Stop
	}
	switch limit := param.NewOpt(int64(settings.MaxTokens)); {
	case settings.MaxTokens <= 0:
	case m.traits.official != made.Has(otherLimitName):
		params.MaxCompletionTokens = limit
	default:
		params.MaxTokens = limit
	}
	if request.OnToken != nil && !made.Has(noStreamUsage) {
		params.StreamOptions.IncludeUsage = param.NewOpt(true)
	}
	for _, tool := range request.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: unlessEmpty(tool.Description)}
		// The SDK's own field is a map, which would lose the order of the properties.
		function.SetExtraFields(map[string]any{"parameters": wire.Parameters(tool)})
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(function))
	}

	system := request.System
	switch {
	case request.Schema == nil:
	case len(request.Tools) > 0 && !m.traits.official:
		// Other servers hold the whole reply to the format, and so leave no room for a tool call.
		system = wire.SystemWithSchema(request)
	case !made.Has(wire.NoSchema):
		schema, enforced := m.fit(request.Schema)
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{
			Name: wire.Name(request.Schema.Name), Schema: schema, Strict: param.NewOpt(enforced),
		}}
	default:
		system = wire.SystemWithSchema(request)
		if !made.Has(wire.NoJSONMode) {
			params.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
		}
	}

	if made.Has(wire.NoSystem) {
		request.Messages = wire.FoldSystem(system, request.Messages)
	} else if system != "" {
		params.Messages = append(params.Messages, sdk.SystemMessage(system))
	}
	for _, message := range request.Messages {
		if message.Role == llm.RoleAssistant {
			params.Messages = append(params.Messages, m.assistantMessage(message))
			continue
		}
		messages, err := userMessages(message, settings.ImageDetail)
		if err != nil {
			return params, err
		}
		params.Messages = append(params.Messages, messages...)
	}
	return params, nil
}

func (m *model) assistantMessage(message llm.Message) sdk.ChatCompletionMessageParamUnion {
	var assistant sdk.ChatCompletionAssistantMessageParam
	for _, call := range message.ToolCalls() {
		assistant.ToolCalls = append(assistant.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: &sdk.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(wire.Arguments(&call))},
		}})
	}
	if text := message.Text(); text != "" || assistant.ToolCalls == nil {
		assistant.Content.OfString = param.NewOpt(text)
	}
	for _, part := range message.Parts {
		// DeepSeek refuses to go on from tool calls without the thinking that led to them.
		if r := part.Reasoning; r != nil && r.Provider == m.server.Name && r.State == nil && assistant.ToolCalls != nil {
			assistant.SetExtraFields(map[string]any{reasoningField: r.Text})
		}
	}
	return sdk.ChatCompletionMessageParamUnion{OfAssistant: &assistant}
}

// userMessages returns a message for each tool result, then one for the rest.
func userMessages(message llm.Message, detail string) ([]sdk.ChatCompletionMessageParamUnion, error) {
	var messages []sdk.ChatCompletionMessageParamUnion
	var parts []sdk.ChatCompletionContentPartUnionParam
	var texts []string
	for _, part := range message.Parts {
		text := part.Text
		switch {
		case part.ToolResult != nil:
			messages = append(messages, sdk.ToolMessage(wire.ResultText(part.ToolResult), part.ToolResult.ID))
		case part.Image != nil:
			parts = append(parts, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: part.Image.DataURL(), Detail: detail}))
		case part.Document != nil && part.Document.MIME == wire.PDF:
			parts = append(parts, sdk.FileContentPart(sdk.ChatCompletionContentPartFileFileParam{
				Filename: pdfName(part.Document), FileData: param.NewOpt(part.Document.DataURL()),
			}))
		case part.Document != nil:
			var err error
			if text, err = wire.DocumentText(part.Document); err != nil {
				return nil, err
			}
		}
		if text != "" {
			texts, parts = append(texts, text), append(parts, sdk.TextContentPart(text))
		}
	}
	switch {
	case len(parts) > len(texts):
		return append(messages, sdk.UserMessage(parts)), nil
	case len(texts) > 0 || len(messages) == 0:
		// Every server takes a string, and not every one a list of parts.
		return append(messages, sdk.UserMessage(strings.Join(texts, "\n\n"))), nil
	}
	return messages, nil
}

// pdfName names a PDF, which OpenAI recognises by its extension.
func pdfName(document *llm.File) param.Opt[string] {
	return param.NewOpt(strings.TrimSuffix(cmp.Or(document.Name, "document"), ".pdf") + ".pdf")
}

func optional[T comparable](value *T) param.Opt[T] {
	if value == nil {
		return param.Opt[T]{}
	}
	return param.NewOpt(*value)
}

func unlessEmpty(text string) param.Opt[string] {
	if text == "" {
		return param.Opt[string]{}
	}
	return param.NewOpt(text)
}
