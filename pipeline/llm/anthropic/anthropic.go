// Package anthropic calls Claude models through Anthropic's Messages API.
package anthropic

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

type model struct {
	server     *wire.Server
	messages   sdk.MessageService
	negotiator wire.Negotiator
}

// New returns a model. The API takes no temperature, top_p or seed, so those
// settings are not sent. MaxTokens is 32,000 unless set.
func New(config llm.Config) llm.Model {
	config.URL = strings.TrimSuffix(strings.TrimRight(config.URL, "/"), "/v1")
	server := wire.NewServer(config, "anthropic", "https://api.anthropic.com")
	// The SDK's service, unlike its client, reads no variable and no login profile.
	// Given a timeout, it allows a large MaxTokens without streaming.
	options := []option.RequestOption{
		option.WithBaseURL(server.URL), option.WithHTTPClient(server.Client), option.WithMaxRetries(0), option.WithRequestTimeout(server.Timeout),
	}
	if server.Key != "" {
		options = append(options, option.WithAPIKey(server.Key))
	}
	return &model{server: server, messages: sdk.NewMessageService(options...)}
}

func (m *model) Generate(ctx context.Context, request llm.Request) (*llm.Response, error) {
	return wire.Call(ctx, m.server, func(ctx context.Context) (*llm.Response, error) {
		return m.negotiator.Send(request, wire.CommonRules, func(made wire.Concessions) (*llm.Response, error) {
			params, err := m.params(request, made)
			if err != nil {
				return nil, err
			}
			var message *sdk.Message
			if request.OnToken == nil {
				message, err = m.messages.New(ctx, params)
			} else {
				message, err = m.stream(ctx, params, request.OnToken)
			}
			if err != nil {
				return nil, err
			}
			return m.response(message)
		})
	})
}

func (m *model) stream(ctx context.Context, params sdk.MessageNewParams, onToken func(string)) (*sdk.Message, error) {
	stream := m.messages.NewStreaming(ctx, params)
	defer stream.Close()
	var message sdk.Message
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return nil, err
		}
		if event.Delta.Type == "text_delta" {
			onToken(event.Delta.Text)
		}
	}
	if event, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return nil, wire.Failure(0, nil, []byte(event.RawJSON()))
	}
	if stream.Err() == nil && message.StopReason == "" {
		return nil, wire.BrokeOff()
	}
	return &message, stream.Err()
}

// thought is a block of thinking as the API wants it back.
type thought struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func (m *model) response(message *sdk.Message) (*llm.Response, error) {
	if message == nil || message.StopReason == "" {
		return nil, errors.New("it holds no message")
	}
	used := message.Usage
	response := &llm.Response{Model: m.server.Model, Stop: llm.StopEnd, Message: llm.Assistant(""), Usage: llm.Usage{
		Calls:            1,
		InputTokens:      int(used.InputTokens + used.CacheReadInputTokens + used.CacheCreationInputTokens),
		CachedTokens:     int(used.CacheReadInputTokens),
		CacheWriteTokens: int(used.CacheCreationInputTokens),
		OutputTokens:     int(used.OutputTokens),
		ReasoningTokens:  int(used.OutputTokensDetails.ThinkingTokens),
	}}
	for _, block := range message.Content {
		var part llm.Part
		switch block.Type {
		case "text":
			part.Text = block.Text
		case "tool_use":
			part.ToolCall = &llm.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)}
		case "thinking", "redacted_thinking":
			state, err := json.Marshal(thought{Signature: block.Signature, Redacted: block.Data})
			if err != nil {
				return nil, err
			}
			part.Reasoning = &llm.Reasoning{Text: block.Thinking, Provider: m.server.Name, State: state}
		default:
			continue
		}
		response.Message.Parts = append(response.Message.Parts, part)
	}
	switch message.StopReason {
	case sdk.StopReasonRefusal:
		return nil, wire.Refusal(message.StopDetails.Explanation, response.Usage)
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		response.Stop = llm.StopLength
	case sdk.StopReasonToolUse:
		response.Stop = llm.StopToolCalls
	}
	return response, nil
}
