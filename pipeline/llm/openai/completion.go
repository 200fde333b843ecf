package openai

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// reasoningField is where DeepSeek, llama.cpp and vLLM put a model's thinking.
const reasoningField = "reasoning_content"

// complete asks for a chat completion.
func (m *model) complete(ctx context.Context, request llm.Request, made wire.Concessions, options []option.RequestOption) (*llm.Response, error) {
	params, err := m.chatParams(request, made)
	if err != nil {
		return nil, err
	}
	c := completion{onToken: request.OnToken}
	if request.OnToken == nil {
		var body []byte
		if _, err = m.chat.New(ctx, params, append(options, option.WithResponseBodyInto(&body))...); err == nil {
			err = c.readWhole(body)
		}
	} else {
		err = c.readStream(m.chat.NewStreaming(ctx, params, options...))
	}
	if err != nil {
		return nil, err
	}
	return c.response(m.server)
}

// A completion gathers an answer from its pieces, or from the whole. It reads
// the JSON itself, since other servers put more in it than the SDK's types hold.
type completion struct {
	onToken                  func(string)
	text, reasoning, refusal strings.Builder
	calls                    []llm.ToolCall
	callAt                   map[int64]int // a streamed call's index, to its place in calls
	finish                   string
	usage                    gjson.Result
}

func (c *completion) readWhole(body []byte) error {
	if !gjson.ValidBytes(body) {
		return errors.New("it is not JSON")
	}
	answer := gjson.ParseBytes(body)
	if err := c.add(answer, "message"); err != nil {
		return err
	}
	if !answer.Get("choices.0.message").IsObject() {
		return errors.New("it holds no message")
	}
	return nil
}

func (c *completion) readStream(stream *ssestream.Stream[sdk.ChatCompletionChunk]) error {
	defer stream.Close()
	for stream.Next() {
		if err := c.add(gjson.Parse(stream.Current().RawJSON()), "delta"); err != nil {
			return err
		}
	}
	if err := streamFailure(stream.Err()); err != nil {
		return err
	}
	if c.finish == "" {
		return wire.BrokeOff()
	}
	return nil
}

func streamFailure(err error) error {
	if event, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return wire.Failure(0, nil, event.Event.Data)
	}
	return err
}

// add takes in an answer or a chunk, whose choice has its content under member.
func (c *completion) add(answer gjson.Result, member string) error {
	choice := answer.Get("choices.0")
	// OpenRouter has answered 200 by the time that the provider behind it fails.
	for _, holder := range []gjson.Result{answer, choice} {
		if holder.Get("error").Type != gjson.Null {
			return wire.Failure(0, nil, []byte(holder.Raw))
		}
	}
	if usage := answer.Get("usage"); usage.IsObject() {
		c.usage = usage
	}
	c.finish = cmp.Or(choice.Get("finish_reason").Str, c.finish)
	message := choice.Get(member)
	c.reasoning.WriteString(message.Get(reasoningField).Str)
	c.refusal.WriteString(message.Get("refusal").Str)
	// Mistral's content is a list of parts when the model has reasoned.
	for _, part := range message.Get("content").Array() {
		text := part.Str
		if part.IsObject() {
			text = part.Get("text").Str
		}
		c.text.WriteString(text)
		if c.onToken != nil && text != "" {
			c.onToken(text)
		}
	}
	for _, piece := range message.Get("tool_calls").Array() {
		c.addCall(piece, member == "delta")
	}
	return nil
}

func (c *completion) addCall(piece gjson.Result, streamed bool) {
	index, id := piece.Get("index").Int(), piece.Get("id").Str
	at, begun := c.callAt[index]
	// Some servers give every call the same index, and tell them apart by id.
	if !streamed || !begun || id != "" && id != c.calls[at].ID {
		if c.callAt == nil {
			c.callAt = map[int64]int{}
		}
		at, c.callAt[index] = len(c.calls), len(c.calls)
		c.calls = append(c.calls, llm.ToolCall{ID: id})
	}
	call := &c.calls[at]
	call.Name = cmp.Or(call.Name, piece.Get("function.name").Str)
	call.Arguments += piece.Get("function.arguments").String()
}

func (c *completion) response(server *wire.Server) (*llm.Response, error) {
	text := c.text.String()
	// A server that does not part a model's thinking from its answer leaves it in these tags.
	if tagged, ok := strings.CutPrefix(strings.TrimLeft(text, "\n"), "<think>"); ok {
		if thought, answer, closed := strings.Cut(tagged, "</think>"); closed {
			c.reasoning.WriteString(thought)
			text = strings.TrimLeft(answer, "\n")
		}
	}
	count := func(path string) int { return int(c.usage.Get(path).Int()) }
	response := &llm.Response{Model: server.Model, Stop: llm.StopEnd, Message: llm.Assistant(text), Usage: llm.Usage{
		Calls:            1,
		InputTokens:      count("prompt_tokens"),
		CachedTokens:     count("prompt_tokens_details.cached_tokens"),
		CacheWriteTokens: count("prompt_tokens_details.cache_write_tokens"),
		OutputTokens:     count("completion_tokens"),
		ReasoningTokens:  count("completion_tokens_details.reasoning_tokens"),
	}}
	// OpenRouter says what it charged.
	if cost := c.usage.Get("cost"); cost.Type == gjson.Number && server.Name == "openrouter" {
		response.Usage.CostUSD = &cost.Num
	}
	parts := &response.Message.Parts
	if c.reasoning.Len() > 0 {
		*parts = append(*parts, llm.Part{Reasoning: &llm.Reasoning{Text: c.reasoning.String(), Provider: server.Name}})
	}
	for _, call := range c.calls {
		if call.ID == "" {
			call.ID = "call_" + rand.Text()
		}
		call.Arguments = cmp.Or(call.Arguments, "{}")
		*parts, response.Stop = append(*parts, llm.Part{ToolCall: &call}), llm.StopToolCalls
	}
	switch {
	case c.refusal.Len() > 0:
		return nil, wire.Refusal(c.refusal.String(), response.Usage)
	case c.finish == "content_filter":
		return nil, wire.Refusal("the provider's content filter stopped the reply", response.Usage)
	case c.finish == "error", c.finish == "insufficient_system_resource":
		return nil, wire.BrokeOff()
	case c.finish == "length", c.finish == "model_length":
		response.Stop = llm.StopLength
	}
	return response, nil
}
