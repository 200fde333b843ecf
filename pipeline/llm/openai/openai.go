// Package openai calls OpenAI's models, and any other server of chat
// completions: Ollama, llama.cpp, vLLM, Groq, DeepSeek, Mistral, OpenRouter.
package openai

import (
	"context"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

const officialURL = "https://api.openai.com/v1"

// What only servers of this format may need.
const (
	otherLimitName wire.Concessions = wire.FirstOwn << iota // max_tokens for max_completion_tokens, or the reverse
	noStreamUsage
	useResponses // OpenAI's newer API
	underV1      // the address was given without its /v1
)

// strict is what OpenAI's strict mode enforces, and other servers' grammars too.
// Patterns are left out because their syntax differs from server to server.
var strict = wire.Dialect{
	Constraints: []string{"minItems", "maxItems", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
	Formats:     []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"},
	Closed:      true,
	AllRequired: true,
}

type model struct {
	server     *wire.Server
	traits     traits
	chat       sdk.ChatCompletionService
	responses  responses.ResponseService
	negotiator wire.Negotiator
}

// New returns a model. For a server other than OpenAI's, config.URL is the part
// of its address before /chat/completions.
//
// In a structured reply an optional property may be null instead of absent,
// since that is the only way in which strict mode can leave one out.
func New(config llm.Config) llm.Model {
	server, options := connect(config)
	return &model{
		server:    server,
		traits:    traitsOf(config.Model),
		chat:      sdk.NewChatCompletionService(options...),
		responses: responses.NewResponseService(options...),
	}
}

// connect returns options for the SDK's services, which unlike its client read no variable.
func connect(config llm.Config) (*wire.Server, []option.RequestOption) {
	config.URL = strings.TrimSuffix(strings.TrimRight(config.URL, "/"), "/chat/completions")
	server := wire.NewServer(config, "openai", officialURL)
	options := []option.RequestOption{option.WithBaseURL(server.URL), option.WithHTTPClient(server.Client), option.WithMaxRetries(0)}
	if server.Key != "" {
		options = append(options, option.WithAPIKey(server.Key))
	}
	return server, options
}

func (m *model) Generate(ctx context.Context, request llm.Request) (*llm.Response, error) {
	return wire.Call(ctx, m.server, func(ctx context.Context) (*llm.Response, error) {
		return m.negotiator.Send(request, m.rules, func(made wire.Concessions) (*llm.Response, error) {
			var options []option.RequestOption
			if made.Has(underV1) {
				options = append(options, option.WithBaseURL(m.server.URL+"/v1"))
			}
			// OpenAI's chat completions refuse tools to a model that reasons.
			if made.Has(useResponses) || m.server.URL == officialURL && m.traits.reasons && len(request.Tools) > 0 {
				return m.respond(ctx, request, made, options)
			}
			return m.complete(ctx, request, made, options)
		})
	})
}

func (m *model) rules(request llm.Request) []wire.Rule {
	address, err := url.Parse(m.server.URL)
	return slices.Concat([]wire.Rule{
		{Concede: useResponses, Uses: true, Words: []string{"v1/responses"}},
		{Concede: underV1, Uses: err == nil && address.Path == "", Words: []string{wire.NoSuchPath}},
	}, wire.CommonRules(request), []wire.Rule{
		{Concede: otherLimitName, Uses: request.Settings.MaxTokens > 0, Words: []string{"max_completion_tokens"}},
		{Concede: noStreamUsage, Uses: request.OnToken != nil, Words: []string{"stream_options"}},
	})
}

// traits are what a model's name tells of it.
type traits struct {
	// official means one of OpenAI's own, and reasons one of those that think first.
	official, reasons bool
	efforts           []llm.Effort
}

func traitsOf(name string) traits {
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name+"-", prefix) })
	}
	efforts := []llm.Effort{llm.EffortNone, llm.EffortLow, llm.EffortMedium, llm.EffortHigh}
	switch {
	case is("gpt-3", "gpt-4", "chatgpt-"):
		return traits{official: true}
	case is("o1-", "o3-", "o4-"):
		efforts = efforts[1:]
	case is("gpt-5-"):
		efforts[0] = llm.EffortMinimal
	case is("gpt-5.1-"):
	case is("gpt-5."):
		efforts = append(efforts, llm.EffortXHigh)
	case is("gpt-6-luna", "gpt-6-sol", "gpt-6.1-terra"):
		efforts = append(efforts, llm.EffortXHigh, llm.EffortMax)
	case is("gpt-6"):
		efforts = append(efforts[1:], llm.EffortXHigh, llm.EffortMax)
	default:
		return traits{efforts: efforts}
	}
	return traits{official: true, reasons: true, efforts: efforts}
}

// settings returns the request's settings without those that the model would refuse.
func (m *model) settings(request llm.Request, made wire.Concessions) llm.Settings {
	settings := request.Settings
	settings.Effort = wire.Effort(settings, m.traits.efforts...)
	if made.Has(wire.NoEffort) {
		settings.Effort = ""
	}
	if made.Has(wire.NoSampling) || m.traits.reasons && settings.Effort != llm.EffortNone {
		settings.Temperature, settings.TopP = nil, nil
	}
	if made.Has(wire.NoSeed) {
		settings.Seed = nil
	}
	return settings
}

// fit returns the schema to send, and whether strict mode can enforce it.
func (m *model) fit(schema *llm.Schema) (any, bool) {
	dialect := strict
	if !m.traits.official {
		// A small model that sets out to copy "23 January 2026" is forced by the grammar into a valid, wrong "2311-01-20".
		dialect.Suggested = []string{"date"}
	}
	if fitted, ok := dialect.Fit(schema.JSON); ok {
		return fitted, true
	}
	return schema.JSON, false
}
