// Package gemini calls Google's models through the Gemini API.
package gemini

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"google.golang.org/genai"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

const apiVersion = "v1beta"

type model struct {
	server     *wire.Server
	client     func() (*genai.Client, error)
	negotiator wire.Negotiator
}

// New returns a model. From Gemini 3 on, temperature and top_p are not sent:
// those models ignore or refuse them, or loop when they are lowered.
func New(config llm.Config) llm.Model { return connect(config) }

func connect(config llm.Config) *model {
	config.URL = strings.TrimSuffix(strings.TrimRight(config.URL, "/"), "/"+apiVersion)
	server := wire.NewServer(config, "gemini", "https://generativelanguage.googleapis.com")
	return &model{server: server, client: sync.OnceValues(func() (*genai.Client, error) {
		// The SDK fills any of these that is empty from the environment.
		return genai.NewClient(context.Background(), &genai.ClientConfig{
			Backend:     genai.BackendGeminiAPI,
			APIKey:      cmp.Or(server.Key, "none"),
			HTTPClient:  server.Client,
			HTTPOptions: genai.HTTPOptions{BaseURL: server.URL, APIVersion: apiVersion},
		})
	})}
}

func (m *model) Generate(ctx context.Context, request llm.Request) (*llm.Response, error) {
	return wire.Call(ctx, m.server, func(ctx context.Context) (*llm.Response, error) {
		return m.negotiator.Send(request, wire.CommonRules, func(made wire.Concessions) (*llm.Response, error) {
			config, messages := m.config(request, made), request.Messages
			if system := config.SystemInstruction; system != nil && made.Has(wire.NoSystem) {
				config.SystemInstruction, messages = nil, wire.FoldSystem(system.Parts[0].Text, messages)
			}
			contents, err := m.contents(messages)
			if err != nil {
				return nil, err
			}
			return m.generate(ctx, contents, config, request.OnToken)
		})
	})
}

func (m *model) generate(ctx context.Context, contents []*genai.Content, config *genai.GenerateContentConfig, onToken func(string)) (*llm.Response, error) {
	client, err := m.client()
	if err != nil {
		return nil, err
	}
	r := reply{onToken: onToken, Response: llm.Response{Model: m.server.Model, Stop: llm.StopEnd, Message: llm.Assistant(""), Usage: llm.Usage{Calls: 1}}}
	if onToken == nil {
		answer, err := client.Models.GenerateContent(ctx, m.server.Model, contents, config)
		if err != nil {
			return nil, err
		}
		if err := r.add(answer, m.server.Name); err != nil {
			return nil, err
		}
		if len(answer.Candidates) == 0 {
			return nil, errors.New("it holds no candidate")
		}
		return r.finished()
	}
	for chunk, err := range client.Models.GenerateContentStream(ctx, m.server.Model, contents, config) {
		if event, ok := errors.AsType[genai.APIError](err); ok {
			return nil, wire.Failure(event.Code, nil, []byte(event.Message))
		}
		if err == nil {
			err = r.add(chunk, m.server.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.finish == "" {
		return nil, wire.BrokeOff()
	}
	return r.finished()
}

// A reply gathers an answer from its chunks, or from the whole.
type reply struct {
	llm.Response
	onToken func(string)
	finish  genai.FinishReason
}

func (r *reply) add(answer *genai.GenerateContentResponse, provider string) error {
	if used := answer.UsageMetadata; used != nil {
		r.Usage.InputTokens, r.Usage.CachedTokens = int(used.PromptTokenCount), int(used.CachedContentTokenCount)
		r.Usage.OutputTokens, r.Usage.ReasoningTokens = int(used.CandidatesTokenCount+used.ThoughtsTokenCount), int(used.ThoughtsTokenCount)
	}
	if feedback := answer.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
		return wire.Refusal("the prompt was blocked ("+string(feedback.BlockReason)+")", r.Usage)
	}
	if len(answer.Candidates) == 0 || answer.Candidates[0] == nil {
		return nil
	}
	candidate := answer.Candidates[0]
	r.finish = cmp.Or(candidate.FinishReason, r.finish)
	if candidate.Content == nil {
		return nil
	}
	for _, part := range candidate.Content.Parts {
		if part == nil || part.Thought {
			continue
		}
		if err := r.addPart(part, provider); err != nil {
			return err
		}
	}
	return nil
}

func (r *reply) addPart(part *genai.Part, provider string) error {
	parts := &r.Message.Parts
	// A signature belongs to the part that follows it.
	if len(part.ThoughtSignature) > 0 {
		state, err := json.Marshal(part.ThoughtSignature)
		if err != nil {
			return err
		}
		*parts = append(*parts, llm.Part{Reasoning: &llm.Reasoning{Provider: provider, State: state}})
	}
	switch call := part.FunctionCall; {
	case call != nil:
		arguments, err := json.Marshal(call.Args)
		if err != nil {
			return err
		}
		if call.Args == nil {
			arguments = []byte("{}")
		}
		*parts = append(*parts, llm.Part{ToolCall: &llm.ToolCall{ID: cmp.Or(call.ID, "call_"+rand.Text()), Name: call.Name, Arguments: string(arguments)}})
		r.Stop = llm.StopToolCalls
	case part.InlineData != nil:
		*parts = append(*parts, llm.Part{Image: &llm.File{MIME: part.InlineData.MIMEType, Data: part.InlineData.Data}})
	case part.Text != "":
		if last := len(*parts) - 1; last >= 0 && (*parts)[last].Text != "" {
			(*parts)[last].Text += part.Text
		} else {
			*parts = append(*parts, llm.Part{Text: part.Text})
		}
		if r.onToken != nil {
			r.onToken(part.Text)
		}
	}
	return nil
}

func (r *reply) finished() (*llm.Response, error) {
	switch r.finish {
	case genai.FinishReasonStop, "":
	case genai.FinishReasonMaxTokens:
		r.Stop = llm.StopLength
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonMalformedResponse, genai.FinishReasonUnexpectedToolCall,
		genai.FinishReasonNoImage, genai.FinishReasonOther, genai.FinishReasonImageOther:
		failure := llm.Errorf(llm.ErrEmpty, "the model gave no usable reply (%s)", r.finish)
		failure.Usage = r.Usage
		return nil, failure
	default:
		return nil, wire.Refusal("the reply was stopped ("+string(r.finish)+")", r.Usage)
	}
	return &r.Response, nil
}
