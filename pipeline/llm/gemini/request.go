package gemini

import (
	"encoding/json"
	"math"
	"strings"

	"google.golang.org/genai"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// enforced is what responseJsonSchema supports.
var enforced = wire.Dialect{
	Constraints: []string{"minItems", "maxItems", "minimum", "maximum"},
	Formats:     []string{"date-time", "date", "time"},
}

// foreignSignature is the signature that Google documents for a tool call that Gemini did not make.
const foreignSignature = "skip_thought_signature_validator"

func (m *model) config(request llm.Request, made wire.Concessions) *genai.GenerateContentConfig {
	settings := request.Settings
	config := &genai.GenerateContentConfig{MaxOutputTokens: int32(min(settings.MaxTokens, math.MaxInt32)), StopSequences: settings.Stop}
	if m.beforeThree() && !made.Has(wire.NoSampling) {
		config.Temperature, config.TopP = narrow(settings.Temperature), narrow(settings.TopP)
	}
	if !made.Has(wire.NoSeed) {
		config.Seed = seed(settings.Seed)
	}
	if !made.Has(wire.NoEffort) {
		config.ThinkingConfig = m.thinking(settings)
	}
	switch settings.ImageDetail {
	case "low":
		config.MediaResolution = genai.MediaResolutionLow
	case "high":
		config.MediaResolution = genai.MediaResolutionHigh
	}
	system := request.System
	if request.Schema != nil {
		if schema, ok := enforced.Fit(request.Schema.JSON); ok && !made.Has(wire.NoSchema) {
			// The SDK sorts the keys of its own field, and the reply follows their order.
			config.HTTPOptions = &genai.HTTPOptions{ExtraBody: map[string]any{"generationConfig": map[string]any{"responseJsonSchema": schema}}}
		} else {
			system = wire.SystemWithSchema(request)
		}
		if !made.Has(wire.NoJSONMode) {
			config.ResponseMIMEType = "application/json"
		}
	}
	if system != "" {
		config.SystemInstruction = &genai.Content{Parts: []*genai.Part{{Text: system}}}
	}
	if len(request.Tools) > 0 {
		functions := make([]*genai.FunctionDeclaration, len(request.Tools))
		for i, tool := range request.Tools {
			functions[i] = &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: wire.Parameters(tool)}
		}
		config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return config
}

func (m *model) beforeThree() bool {
	return strings.Contains(m.server.Model, "gemini-2") || strings.Contains(m.server.Model, "gemma")
}

// thinking gives a budget to Gemini 2.5, and a level to later models.
func (m *model) thinking(settings llm.Settings) *genai.ThinkingConfig {
	budget, set := wire.Budget(settings)
	if !set {
		return nil
	}
	if !m.beforeThree() {
		level := wire.Effort(settings, llm.EffortLow, llm.EffortMedium, llm.EffortHigh)
		return &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(string(level)))}
	}
	// Every 2.5 model takes this range, and all but Pro can be told not to think.
	const least, most = 512, 24576
	if budget > 0 || strings.Contains(m.server.Model, "pro") {
		budget = min(max(budget, least), most)
	}
	return &genai.ThinkingConfig{ThinkingBudget: new(int32(budget))}
}

func (m *model) contents(messages []llm.Message) ([]*genai.Content, error) {
	contents := make([]*genai.Content, 0, len(messages))
	for _, message := range messages {
		parts, err := m.signedParts(message)
		if err != nil {
			return nil, err
		}
		content := &genai.Content{Role: genai.RoleUser, Parts: parts}
		if message.Role == llm.RoleAssistant {
			content.Role = genai.RoleModel
		}
		if len(parts) > 0 {
			contents = append(contents, content)
		}
	}
	return contents, nil
}

// signedParts converts a message's parts. Reasoning is not one of them, but the signature of the next.
func (m *model) signedParts(message llm.Message) (parts []*genai.Part, err error) {
	var signature []byte
	called := false
	for _, part := range message.Parts {
		if r := part.Reasoning; r != nil {
			if r.Provider != m.server.Name || json.Unmarshal(r.State, &signature) != nil {
				signature = nil
			}
			continue
		}
		converted, err := convert(part)
		if err != nil {
			return nil, err
		}
		if converted == nil {
			continue
		}
		// A turn's first call must be signed.
		if part.ToolCall != nil && !called && signature == nil {
			signature = []byte(foreignSignature)
		}
		converted.ThoughtSignature, signature, called = signature, nil, called || part.ToolCall != nil
		parts = append(parts, converted)
	}
	return parts, nil
}

// convert returns nil for a part that is empty.
func convert(part llm.Part) (*genai.Part, error) {
	switch {
	case part.ToolCall != nil:
		call := &genai.FunctionCall{ID: part.ToolCall.ID, Name: part.ToolCall.Name}
		return &genai.Part{FunctionCall: call}, json.Unmarshal(wire.Arguments(part.ToolCall), &call.Args)
	case part.ToolResult != nil:
		member := "output"
		if part.ToolResult.Failed {
			member = "error"
		}
		return &genai.Part{FunctionResponse: &genai.FunctionResponse{
			ID: part.ToolResult.ID, Name: part.ToolResult.Name, Response: map[string]any{member: part.ToolResult.Content},
		}}, nil
	case part.Image != nil:
		return genai.NewPartFromBytes(part.Image.Data, part.Image.MIME), nil
	case part.Document != nil && part.Document.MIME == wire.PDF:
		return genai.NewPartFromBytes(part.Document.Data, wire.PDF), nil
	case part.Document != nil:
		text, err := wire.DocumentText(part.Document)
		return genai.NewPartFromText(text), err
	case part.Text != "":
		return genai.NewPartFromText(part.Text), nil
	}
	return nil, nil
}

func narrow(value *float64) *float32 {
	if value == nil {
		return nil
	}
	return new(float32(*value))
}

// seed folds a seed into the 31 bits that the API takes.
func seed(value *int64) *int32 {
	if value == nil {
		return nil
	}
	return new(int32(*value & math.MaxInt32))
}
