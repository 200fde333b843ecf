package llm_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/anthropic"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/gemini"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
)

// A backend is a model, its package and a stand-in for its provider. Every one passes the same tests.
type backend struct {
	model string
	open  func(llm.Config) llm.Model
	start func(testing.TB, providers.Script) *providers.Server
	// refusals is how many requests it may take to learn what the server lacks.
	refusals int
	textOnly bool
}

var backends = []backend{
	{model: "gpt-4o-mini", open: openai.New, start: providers.OpenAI},
	{model: "gpt-5.6-terra", open: openai.New, start: providers.OpenAI},
	{model: "gpt-5.5-pro", open: openai.New, start: providers.OpenAI, refusals: 1},
	{model: "deepseek-flash", open: openai.New, start: providers.DeepSeek, refusals: 1, textOnly: true},
	{model: "claude-sonnet-5-5", open: anthropic.New, start: providers.Anthropic},
	{model: "claude-haiku-4-5", open: anthropic.New, start: providers.Anthropic},
	{model: "gemini-flash-latest", open: gemini.New, start: providers.Gemini},
	{model: "gemini-2.5-pro", open: gemini.New, start: providers.Gemini},
}

func eachBackend(t *testing.T, test func(*testing.T, backend)) {
	for _, b := range backends {
		t.Run(b.model, func(t *testing.T) { test(t, b) })
	}
}

// eachWay runs a test with whole replies and with streamed ones.
func eachWay(t *testing.T, test func(t *testing.T, b backend, onToken func(string))) {
	t.Run("whole", func(t *testing.T) { eachBackend(t, func(t *testing.T, b backend) { test(t, b, nil) }) })
	t.Run("streamed", func(t *testing.T) { eachBackend(t, func(t *testing.T, b backend) { test(t, b, func(string) {}) }) })
}

func (b backend) connect(t *testing.T, script providers.Script) (llm.Model, *providers.Server) {
	server := b.start(t, script)
	return b.open(llm.Config{Model: b.model, URL: server.URL, Key: providers.Key}), server
}

// at returns the backend's model on a server that answers every request with handler.
func (b backend) at(t *testing.T, handler http.HandlerFunc) llm.Model {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return b.open(llm.Config{Model: b.model, URL: server.URL + "/v1", Key: providers.Key})
}

func ask(text string, more ...llm.Part) llm.Request {
	return llm.Request{Messages: []llm.Message{llm.User(text, more...)}}
}

func failureOf(t *testing.T, err error) *llm.Error {
	t.Helper()
	failure, ok := errors.AsType[*llm.Error](err)
	require.True(t, ok, "%v is not an *llm.Error", err)
	return failure
}

func roundTrip[T any](t *testing.T, value T) T {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	var again T
	require.NoError(t, json.Unmarshal(data, &again))
	return again
}

func TestProvidersReturnTextAndUsage(t *testing.T) {
	const prompt = "  <b>Grüße</b> & \"quotes\"\n\n日本語\n"
	eachWay(t, func(t *testing.T, b backend, onToken func(string)) {
		model, server := b.connect(t, nil)
		request := ask(prompt)
		request.System = "Be brief."
		var tokens []string
		if onToken != nil {
			request.OnToken = func(text string) { tokens = append(tokens, text) }
		}
		response, err := llm.Text(t.Context(), model, request)
		require.NoError(t, err)
		assert.Equal(t, prompt, response.Text())
		assert.Equal(t, llm.StopEnd, response.Stop)
		assert.Equal(t, b.model, response.Model)
		assert.Equal(t, []int{1, providers.InputTokens, providers.OutputTokens}, []int{response.Usage.Calls, response.Usage.InputTokens, response.Usage.OutputTokens})
		assert.Nil(t, response.Usage.CostUSD)
		assert.Equal(t, "Be brief.", server.Calls()[0].System)
		if onToken != nil {
			assert.Greater(t, len(tokens), 1)
			assert.Equal(t, prompt, strings.Join(tokens, ""))
		}
	})
}

func TestProvidersAcceptEverySetting(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		model, server := b.connect(t, nil)
		for _, effort := range []llm.Effort{"", llm.EffortNone, llm.EffortMinimal, llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax} {
			for _, limit := range []int{0, 500, 4000, 64_000} {
				request := ask("hello")
				request.Settings = llm.Settings{Temperature: new(0.2), TopP: new(0.9), Seed: new(int64(1) << 40), MaxTokens: limit, Effort: effort}
				if effort == "" {
					request.Settings.ReasoningBudget = limit / 2
				}
				_, err := model.Generate(t.Context(), request)
				require.NoError(t, err, "%s, %d", effort, limit)
			}
		}
		assert.LessOrEqual(t, len(server.Refusals()), b.refusals, server.Refusals())
	})
}

func TestSettingsReachTheProvider(t *testing.T) {
	wanted := map[string]map[string]string{
		"gpt-4o-mini":         {"temperature": "0", "max_completion_tokens": "30000", "reasoning_effort": ""},
		"gpt-5.6-terra":       {"temperature": "", "max_completion_tokens": "30000", "reasoning_effort": "high"},
		"gpt-5.5-pro":         {"max_output_tokens": "30000", "reasoning.effort": "high", "store": "false"},
		"deepseek-flash":      {"temperature": "0", "max_tokens": "30000", "reasoning_effort": "high"},
		"claude-sonnet-5-5":   {"max_tokens": "30000", "output_config.effort": "high", "thinking.type": "adaptive"},
		"claude-haiku-4-5":    {"thinking.budget_tokens": "16384"},
		"gemini-flash-latest": {"generationConfig.maxOutputTokens": "30000", "generationConfig.thinkingConfig.thinkingLevel": "HIGH"},
		"gemini-2.5-pro":      {"generationConfig.temperature": "0", "generationConfig.thinkingConfig.thinkingBudget": "16384"},
	}
	eachBackend(t, func(t *testing.T, b backend) {
		model, server := b.connect(t, nil)
		request := ask("hello")
		request.Settings = llm.Settings{Temperature: new(0.0), MaxTokens: 30_000, Effort: llm.EffortHigh}
		_, err := model.Generate(t.Context(), request)
		require.NoError(t, err)
		for path, value := range wanted[b.model] {
			assert.Equal(t, value, server.Calls()[0].Body.Get(path).String(), path)
		}
	})
}

const invoiceSchema = `{
	"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Invoice", "type": "object",
	"properties": {
		"supplier": {"type": "string", "minLength": 1, "description": "Who sent it"},
		"due": {"type": "string", "format": "date", "default": null},
		"site": {"type": "string", "format": "uri"},
		"lines": {"type": "array", "items": {"$ref": "#/$defs/Line", "description": "A line"}, "minItems": 3, "maxItems": 3},
		"kind": {"const": "invoice"},
		"amount": {"oneOf": [{"type": "number", "minimum": 0}, {"type": "null"}]}
	},
	"required": ["supplier", "lines", "kind"],
	"$defs": {"Line": {"type": "object", "properties": {"what": {"type": "string"}, "count": {"type": "integer", "default": 1}}, "required": ["what"]}}
}`

func TestProvidersAreSentASchemaThatTheyAcceptInOrder(t *testing.T) {
	eachWay(t, func(t *testing.T, b backend, onToken func(string)) {
		model, server := b.connect(t, nil)
		request := ask("Read it.")
		request.Schema, request.OnToken = &llm.Schema{Name: "billing.Invoice[3]", JSON: json.RawMessage(invoiceSchema)}, onToken
		for range 3 {
			value, _, err := llm.Structured(t.Context(), model, request, nil)
			require.NoError(t, err)
			assert.Equal(t, `["supplier","due","site","lines","kind","amount"]`, gjson.GetBytes(value, "@keys").Raw)
			assert.EqualValues(t, 3, gjson.GetBytes(value, "lines.#").Int())
		}
		assert.LessOrEqual(t, len(server.Refusals()), b.refusals, server.Refusals())
		call := server.Calls()[0]
		if b.textOnly {
			assert.Equal(t, "json_object", call.Body.Get("response_format.type").Str)
			return
		}
		assert.Equal(t, "Who sent it (minLength: 1)", call.Schema.Get("properties.supplier.description").Str)
		assert.NotContains(t, call.Body.Raw, `"strict":false`)
		assert.Empty(t, call.System)
	})
}

func TestProvidersCopeWithSchemasBeyondTheirStrictModes(t *testing.T) {
	schemas := map[string]string{
		"map":       `{"type":"object","properties":{"value":{"type":"object","additionalProperties":{"type":"number"}}},"required":["value"]}`,
		"open":      `{"type":"object","properties":{"value":{"type":"object"}},"required":["value"]}`,
		"anything":  `{"type":"object","properties":{"value":{}},"required":["value"]}`,
		"any list":  `{"type":"object","properties":{"value":{"type":"array"}},"required":["value"]}`,
		"recursive": `{"type":"object","properties":{"value":{"$ref":"#/$defs/N"}},"required":["value"],"$defs":{"N":{"type":"object","properties":{"next":{"$ref":"#/$defs/N"}}}}}`,
	}
	eachBackend(t, func(t *testing.T, b backend) {
		model, server := b.connect(t, nil)
		request := ask("Fill it.")
		for name, schema := range schemas {
			request.Schema = &llm.Schema{JSON: json.RawMessage(schema)}
			value, _, err := llm.Structured(t.Context(), model, request, nil)
			require.NoError(t, err, name)
			assert.True(t, gjson.GetBytes(value, "value").Exists(), name)
		}
		// One awkward schema does not cost the next its enforcement.
		request.Schema = &llm.Schema{JSON: json.RawMessage(invoiceSchema)}
		_, err := model.Generate(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, !b.textOnly, server.Calls()[len(schemas)].Schema.Exists())
	})
}

func TestProvidersAreSentImagesAndDocuments(t *testing.T) {
	image := llm.Part{Image: &llm.File{MIME: "image/png", Data: providers.Picture()}}
	pdf := llm.Part{Document: &llm.File{MIME: "application/pdf", Data: []byte("%PDF-1.7\n")}}
	notes := llm.Part{Document: &llm.File{Name: "notes.md", MIME: "text/markdown", Data: []byte("# Notes")}}
	archive := llm.Part{Document: &llm.File{Name: "a.docx", MIME: "application/zip", Data: []byte("PK\x03\x04\x00")}}
	eachBackend(t, func(t *testing.T, b backend) {
		model, server := b.connect(t, nil)
		_, err := model.Generate(t.Context(), ask("Look.", image, pdf, notes))
		if b.textOnly {
			require.ErrorIs(t, err, llm.ErrUnsupported)
			return
		}
		require.NoError(t, err)
		assert.Equal(t, []string{"image/png", "application/pdf"}, server.Calls()[0].Files)
		assert.Contains(t, server.Calls()[0].Prompt, "# Notes")

		_, err = model.Generate(t.Context(), ask("Look.", archive))
		assert.ErrorIs(t, err, llm.ErrUnsupported)
		assert.Len(t, server.Calls(), 1)
	})
}

var weather = []llm.Tool{
	{Name: "forecast", Description: "The weather", Parameters: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`)},
	{Name: "clock"},
}

// callTwice asks for two rounds of two tool calls, and then answers.
func callTwice(_ context.Context, call providers.Call) providers.Reply {
	if call.ToolResults < 4 {
		return providers.Reply{Text: "Checking.", Calls: []providers.ToolCall{{Name: "forecast", Arguments: `{"city":"São Paulo"}`}, {Name: "clock", Arguments: `{}`}}}
	}
	return providers.Reply{Text: `{"sky":"clear"}`}
}

// converse answers tool calls until there are none, storing the conversation between turns as a durable run does.
func converse(t *testing.T, request llm.Request, models ...llm.Model) *llm.Response {
	t.Helper()
	for round := 0; ; round++ {
		response, err := models[round%len(models)].Generate(t.Context(), request)
		require.NoError(t, err)
		if response.Stop != llm.StopToolCalls {
			assert.Equal(t, 2, round)
			return response
		}
		calls := response.Message.ToolCalls()
		require.Len(t, calls, 2)
		assert.JSONEq(t, `{"city":"São Paulo"}`, calls[0].Arguments)
		assert.JSONEq(t, `{}`, calls[1].Arguments)
		assert.NotEqual(t, calls[0].ID, calls[1].ID)
		request.Messages = roundTrip(t, append(request.Messages, response.Message, llm.User("",
			llm.Part{ToolResult: &llm.ToolResult{ID: calls[0].ID, Name: calls[0].Name, Content: "sunny"}},
			llm.Part{ToolResult: &llm.ToolResult{ID: calls[1].ID, Name: calls[1].Name, Content: "no clock", Failed: true}})))
	}
}

func TestProvidersCarryRoundsOfToolCalls(t *testing.T) {
	eachWay(t, func(t *testing.T, b backend, onToken func(string)) {
		model, server := b.connect(t, callTwice)
		request := ask("What is the weather?")
		request.Tools, request.OnToken, request.Settings.Effort = weather, onToken, llm.EffortLow
		request.Schema = &llm.Schema{JSON: json.RawMessage(`{"type":"object","properties":{"sky":{"type":"string"}},"required":["sky"]}`)}
		assert.JSONEq(t, `{"sky":"clear"}`, converse(t, request, model).Text())
		last := server.Calls()[2]
		assert.Equal(t, []string{"forecast", "clock"}, last.Tools)
		assert.Contains(t, last.Prompt, "no clock")
		assert.NotContains(t, last.Body.Raw, "c2tpcF90aG91Z2h0", "Gemini's own signature goes back")
	})
}

func TestAConversationCanChangeProvider(t *testing.T) {
	var models []llm.Model
	for _, i := range []int{1, 4, 6} {
		model, _ := backends[i].connect(t, callTwice)
		models = append(models, model)
	}
	request := ask("What is the weather?")
	request.Tools = weather
	for range models {
		models = append(models[1:], models[0])
		assert.JSONEq(t, `{"sky":"clear"}`, converse(t, request, models...).Text())
	}
}

func TestProvidersReportCutOffAndRefusedReplies(t *testing.T) {
	eachWay(t, func(t *testing.T, b backend, onToken func(string)) {
		request := ask("Go on.")
		request.OnToken = onToken
		for kind, reply := range map[llm.Kind]providers.Reply{llm.ErrTruncated: {Text: "Once upon", CutOff: true}, llm.ErrRefused: {Refused: true}, llm.ErrEmpty: {}} {
			model, _ := b.connect(t, providers.Always(reply))
			_, err := llm.Text(t.Context(), llm.Priced(model, &llm.Price{Input: 1, Output: 10}), request)
			require.ErrorIs(t, err, kind)
			assert.Equal(t, reply.Text, failureOf(t, err).Reply)
			assert.InDelta(t, 0.0003, *llm.Spent(nil, err).CostUSD, 1e-12, "it was paid for")
		}
	})
}

func TestProvidersFailOnceAndSayWhy(t *testing.T) {
	statuses := map[int]llm.Kind{400: llm.ErrRejected, 402: llm.ErrQuota, 404: llm.ErrUnknownModel, 429: llm.ErrRateLimited, 500: llm.ErrUnavailable, 529: llm.ErrUnavailable}
	eachWay(t, func(t *testing.T, b backend, onToken func(string)) {
		request := ask("hello")
		request.OnToken = onToken
		for status, kind := range statuses {
			model, server := b.connect(t, providers.Always(providers.Reply{Status: status, Text: "It went wrong.", Header: http.Header{"Retry-After": {"7"}}}))
			_, err := model.Generate(t.Context(), request)
			failure := roundTrip(t, failureOf(t, err))
			assert.Equal(t, kind, failure.Kind, status)
			assert.Equal(t, 7*time.Second, failure.RetryAfter)
			assert.Contains(t, failure.Error(), "It went wrong.")
			assert.Contains(t, failure.Error(), b.model)
			assert.Len(t, server.Calls(), 1, "the SDK does not retry")
		}
	})
}

func TestAWrongKeyIsRefusedAndNotRepeated(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		for _, key := range []string{"my-own-wrong-key", "my-own-wrong\nkey"} {
			_, err := b.open(llm.Config{Model: b.model, URL: b.start(t, nil).URL, Key: key}).Generate(t.Context(), ask("hello"))
			require.ErrorIs(t, err, llm.ErrCredential)
			recorded, _ := json.Marshal(err)
			assert.NotContains(t, string(recorded)+err.Error(), "my-own-wrong")
		}
	})
}

func TestSDKsTakeNothingFromTheEnvironment(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a call went to an address from the environment") }))
	defer elsewhere.Close()
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"} {
		t.Setenv(name, elsewhere.URL)
	}
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY", "GOOGLE_GENAI_API_VERSION"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	eachBackend(t, func(t *testing.T, b backend) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var sent strings.Builder
			assert.NoError(t, r.Write(&sent))
			assert.NotContains(t, sent.String(), "ambient")
			w.WriteHeader(http.StatusUnauthorized)
		}))
		defer server.Close()
		_, err := b.open(llm.Config{Model: b.model, URL: server.URL}).Generate(t.Context(), ask("hello"))
		assert.ErrorIs(t, err, llm.ErrCredential)
		assert.ErrorContains(t, err, "no key is set")
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		elsewhere := b.start(t, nil)
		_, err := b.at(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		}).Generate(t.Context(), ask("hello"))
		assert.ErrorIs(t, err, llm.ErrBadResponse)
		assert.ErrorContains(t, err, elsewhere.URL)
		assert.Zero(t, elsewhere.Connections())
	})
}

func TestAnAnswerInAnotherFormatIsAnError(t *testing.T) {
	eachWay(t, func(t *testing.T, b backend, onToken func(string)) {
		for _, body := range []string{"<html>Sign in to the network</html>", "", "{}", "null", "[]", `{"choices":[{"mess`} {
			request := ask("hello")
			request.OnToken = onToken
			_, err := b.at(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write([]byte(body))
			}).Generate(t.Context(), request)
			assert.Contains(t, []llm.Kind{llm.ErrBadResponse, llm.ErrUnavailable}, failureOf(t, err).Kind, body)
		}
	})
}

func TestALostConnectionIsTransient(t *testing.T) {
	eachWay(t, func(t *testing.T, b backend, onToken func(string)) {
		request := ask("hello")
		request.OnToken = onToken
		_, err := b.at(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			w.WriteHeader(http.StatusOK)
		}).Generate(t.Context(), request)
		assert.ErrorIs(t, err, llm.ErrUnavailable)
	})
}

func TestCallsEndAtTheTimeoutAndOnCancel(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		server := b.start(t, func(held context.Context, call providers.Call) providers.Reply {
			if call.Prompt == "cancel" {
				cancel()
			}
			<-held.Done()
			return providers.Reply{}
		})
		config := llm.Config{Model: b.model, URL: server.URL, Key: providers.Key}
		_, err := b.open(config).Generate(ctx, ask("cancel"))
		assert.Equal(t, context.Canceled, err)

		config.Timeout = 30 * time.Millisecond
		_, err = b.open(config).Generate(t.Context(), ask("wait"))
		assert.ErrorIs(t, err, llm.ErrTimeout)
	})
}

func TestAFullWindowReusesItsConnections(t *testing.T) {
	const rounds = 5
	eachBackend(t, func(t *testing.T, b backend) {
		var arrived sync.WaitGroup
		model, server := b.connect(t, func(context.Context, providers.Call) providers.Reply {
			arrived.Done()
			arrived.Wait()
			return providers.Reply{Text: "hello"}
		})
		for range rounds {
			arrived.Add(llm.DefaultWindow)
			var calls sync.WaitGroup
			for range llm.DefaultWindow {
				calls.Go(func() {
					_, err := model.Generate(t.Context(), ask("hello"))
					assert.NoError(t, err)
				})
			}
			calls.Wait()
		}
		assert.LessOrEqual(t, server.Connections(), 2*llm.DefaultWindow)
	})
}

func TestImageGenerators(t *testing.T) {
	for _, generator := range []struct {
		model, shapeAt, wide string
		open                 func(llm.Config) llm.ImageGenerator
		start                func(testing.TB, providers.Script) *providers.Server
	}{
		{"gpt-image-2", "size", "1360x768", openai.NewImageGenerator, providers.OpenAI},
		{"gpt-image-1.5", "size", "1536x1024", openai.NewImageGenerator, providers.OpenAI},
		{"gemini-3-pro-image", "generationConfig.imageConfig.aspectRatio", "16:9", gemini.NewImageGenerator, providers.Gemini},
	} {
		t.Run(generator.model, func(t *testing.T) {
			server := generator.start(t, func(_ context.Context, call providers.Call) providers.Reply {
				return providers.Reply{Refused: call.Prompt == "forbidden"}
			})
			model := generator.open(llm.Config{Model: generator.model, URL: server.URL, Key: providers.Key})
			picture := llm.File{MIME: "image/png", Data: providers.Picture()}
			for _, ratio := range []string{"16:9", "", "1:1", "9:21", "8:1", "1:8"} {
				for _, images := range [][]llm.File{nil, {picture, picture}} {
					response, err := model.GenerateImage(t.Context(), llm.ImageRequest{Prompt: "A cat", Avoid: "dogs", AspectRatio: ratio, Quality: "low", Images: images})
					require.NoError(t, err, ratio)
					assert.Equal(t, picture, response.Image)
					assert.Equal(t, providers.OutputTokens, response.Usage.OutputTokens)
				}
			}
			calls := server.Calls()
			assert.Equal(t, generator.wide, calls[0].Body.Get(generator.shapeAt).Str)
			assert.Contains(t, calls[0].Prompt, "dogs")
			assert.Len(t, calls[1].Files, 2)

			for _, ratio := range []string{"16:9", "1:1", "9:21", "8:1"} {
				_, err := model.GenerateImage(t.Context(), llm.ImageRequest{Prompt: "A cat", AspectRatio: ratio, SizeTier: "4k"})
				assert.Equal(t, generator.model == "gpt-image-1.5", errors.Is(err, llm.ErrUnsupported), err)
			}
			_, err := model.GenerateImage(t.Context(), llm.ImageRequest{Prompt: "A cat", Width: 1536, Height: 864})
			assert.Equal(t, generator.model != "gpt-image-2", errors.Is(err, llm.ErrUnsupported), err)
			assert.Empty(t, server.Refusals())

			_, err = model.GenerateImage(t.Context(), llm.ImageRequest{Prompt: "forbidden"})
			assert.ErrorIs(t, err, llm.ErrRefused)
			_, err = model.GenerateImage(t.Context(), llm.ImageRequest{Prompt: "A cat", AspectRatio: "wide"})
			assert.ErrorIs(t, err, llm.ErrUnsupported)
		})
	}
}

func TestAModelWithNoSystemRoleGetsItInTheFirstMessage(t *testing.T) {
	const answer = `{"choices":[{"finish_reason":"stop","message":{"content":"{}"}}],"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"{}"}]}}]}`
	for _, b := range []backend{{model: "gemma-3-27b-it", open: gemini.New}, {model: "google/gemma-3-27b-it", open: openai.New}} {
		var last gjson.Result
		model := b.at(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			last = gjson.ParseBytes(body)
			w.Header().Set("Content-Type", "application/json")
			switch {
			case last.Get("systemInstruction").Exists() || last.Get("messages.0.role").Str == "system":
				http.Error(w, `{"error":{"code":400,"message":"Developer instruction is not enabled for models/gemma-3-27b-it"}}`, http.StatusBadRequest)
			case last.Get("generationConfig.responseMimeType").Exists() || last.Get("response_format").Exists():
				http.Error(w, `{"error":{"code":400,"message":"JSON mode is not enabled for models/gemma-3-27b-it"}}`, http.StatusBadRequest)
			default:
				_, _ = io.WriteString(w, answer)
			}
		})
		request := ask("hello")
		request.System, request.Schema = "Be brief.", &llm.Schema{Name: "Any", JSON: json.RawMessage(`{"type":"object","properties":{"a":{"type":"string"}}}`)}
		_, err := model.Generate(t.Context(), request)
		require.NoError(t, err, b.model)
		assert.Regexp(t, `Be brief\..*JSON Schema.*hello`, last.Get("[contents.0,messages.0]").Raw, b.model)
	}
}
