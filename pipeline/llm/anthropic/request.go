package anthropic

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

const (
	// The API needs a limit, and every current model allows this one.
	defaultMaxTokens = 32_000
	leastBudget      = 1024
)

// strict is what structured outputs enforce. A schema that is recursive, or has
// too many optional properties, is refused, and then goes in the prompt.
var strict = wire.Dialect{
	Formats: []string{"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"},
	Closed:  true,
}

func (m *model) params(request llm.Request, made wire.Concessions) (sdk.MessageNewParams, error) {
	params := sdk.MessageNewParams{
		Model:         m.server.Model,
		MaxTokens:     int64(cmp.Or(request.Settings.MaxTokens, defaultMaxTokens)),
		StopSequences: request.Settings.Stop,
	}
	if !made.Has(wire.NoEffort) {
		m.setEffort(&params, request.Settings)
	}
	system := request.System
	if request.Schema != nil {
		if schema, ok := strict.Fit(request.Schema.JSON); ok && !made.Has(wire.NoSchema) {
			// The SDK's own field is a map, which would lose the order of the properties.
			params.OutputConfig.Format = param.Override[sdk.JSONOutputFormatParam](struct {
				Type   string          `json:"type"`
				Schema json.RawMessage `json:"schema"`
			}{"json_schema", schema})
		} else {
			system = wire.SystemWithSchema(request)
		}
	}
	if strings.TrimSpace(system) != "" {
		params.System = []sdk.TextBlockParam{{Text: system}}
	}
	for _, tool := range request.Tools {
		definition := &sdk.ToolParam{Name: tool.Name, InputSchema: param.Override[sdk.ToolInputSchemaParam](wire.Parameters(tool))}
		if tool.Description != "" {
			definition.Description = param.NewOpt(tool.Description)
		}
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: definition})
	}
	for _, message := range request.Messages {
		blocks, err := m.blocks(message.Parts)
		switch {
		case err != nil:
			return params, err
		case len(blocks) == 0:
		case message.Role == llm.RoleAssistant:
			params.Messages = append(params.Messages, sdk.NewAssistantMessage(blocks...))
		default:
			params.Messages = append(params.Messages, sdk.NewUserMessage(blocks...))
		}
	}
	return params, nil
}

// setEffort gives a budget to models up to Claude 4.5, and a level to later ones, which refuse a budget.
func (m *model) setEffort(params *sdk.MessageNewParams, settings llm.Settings) {
	budget, set := wire.Budget(settings)
	if !set {
		return
	}
	is := func(versions ...string) bool {
		return slices.ContainsFunc(versions, func(version string) bool { return strings.Contains(m.server.Model, version) })
	}
	if is("claude-3", "-4-0", "-4-1", "-4-2025", "-4-5") {
		// Thinking counts towards the limit, and must leave room for the answer.
		if tokens := min(int64(max(budget, leastBudget)), params.MaxTokens*3/4); budget > 0 && tokens >= leastBudget {
			params.Thinking.OfEnabled = &sdk.ThinkingConfigEnabledParam{BudgetTokens: tokens}
		}
		return
	}
	levels := []llm.Effort{llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax}
	if is("-4-6") {
		levels = slices.DeleteFunc(levels, func(level llm.Effort) bool { return level == llm.EffortXHigh })
	}
	params.OutputConfig.Effort = sdk.OutputConfigEffort(wire.Effort(settings, levels...))
	if budget > 0 {
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
	}
}

// blocks returns a message's content. The API wants tool results first, and refuses blank text.
func (m *model) blocks(parts []llm.Part) ([]sdk.ContentBlockParamUnion, error) {
	var results, blocks []sdk.ContentBlockParamUnion
	for _, part := range parts {
		switch {
		case part.ToolResult != nil:
			content := part.ToolResult.Content
			if strings.TrimSpace(content) == "" {
				content = "(no output)"
			}
			results = append(results, sdk.NewToolResultBlock(wire.Name(part.ToolResult.ID), content, part.ToolResult.Failed))
		case part.ToolCall != nil:
			blocks = append(blocks, sdk.NewToolUseBlock(wire.Name(part.ToolCall.ID), wire.Arguments(part.ToolCall), part.ToolCall.Name))
		case part.Reasoning != nil:
			var state thought
			switch {
			case part.Reasoning.Provider != m.server.Name || json.Unmarshal(part.Reasoning.State, &state) != nil:
			case state.Redacted != "":
				blocks = append(blocks, sdk.NewRedactedThinkingBlock(state.Redacted))
			default:
				blocks = append(blocks, sdk.NewThinkingBlock(state.Signature, part.Reasoning.Text))
			}
		case part.Image != nil:
			blocks = append(blocks, sdk.NewImageBlockBase64(part.Image.MIME, base64.StdEncoding.EncodeToString(part.Image.Data)))
		case part.Document != nil && part.Document.MIME == wire.PDF:
			blocks = append(blocks, sdk.NewDocumentBlock(sdk.Base64PDFSourceParam{Data: base64.StdEncoding.EncodeToString(part.Document.Data)}))
		case part.Document != nil:
			text, err := wire.DocumentText(part.Document)
			if err != nil {
				return nil, err
			}
			blocks = append(blocks, sdk.NewTextBlock(text))
		case strings.TrimSpace(part.Text) != "":
			blocks = append(blocks, sdk.NewTextBlock(part.Text))
		}
	}
	return append(results, blocks...), nil
}
