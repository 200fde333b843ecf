package openai_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
)

const fine = `{"choices":[{"message":{"role":"assistant","content":"fine"},"finish_reason":"stop"}],"usage":{"prompt_tokens":3,"completion_tokens":1}}`

func hello() llm.Request { return llm.Request{Messages: []llm.Message{llm.User("hello")}} }

func serving(t *testing.T, answer func(request gjson.Result) (int, string)) llm.Model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		status, body := answer(gjson.ParseBytes(request))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return openai.New(llm.Config{Model: "local", URL: server.URL + "/v1"})
}

func always(t *testing.T, body string) llm.Model {
	return serving(t, func(gjson.Result) (int, string) { return http.StatusOK, body })
}

func TestTheAddressAsPeopleTypeIt(t *testing.T) {
	server := providers.OpenAI(t, nil)
	for _, address := range []string{server.URL + "/", server.URL + "/chat/completions", strings.TrimSuffix(server.URL, "/v1")} {
		_, err := openai.New(llm.Config{Model: "local", URL: address, Key: providers.Key + "\n"}).Generate(t.Context(), hello())
		assert.NoError(t, err, address)
	}
}

func TestAServerThatRefusesEveryOptionIsRefusedOnceForEach(t *testing.T) {
	var accepted gjson.Result
	refusals := 0
	model := serving(t, func(request gjson.Result) (int, string) {
		for _, option := range []string{"seed", "temperature", "reasoning_effort", "response_format"} {
			if request.Get(option).Exists() {
				refusals++
				return http.StatusUnprocessableEntity, `{"message":{"detail":[{"type":"extra_forbidden","loc":["body","` + option + `"]}]}}`
			}
		}
		accepted = request
		return http.StatusOK, fine
	})
	request := hello()
	request.Settings = llm.Settings{Seed: new(int64(1)), Temperature: new(0.5), Effort: llm.EffortLow, MaxTokens: 9}
	request.Schema = &llm.Schema{JSON: json.RawMessage(`{"type":"object","properties":{"mood":{"type":"string"}}}`)}
	for range 3 {
		_, err := model.Generate(t.Context(), request)
		require.NoError(t, err)
	}
	assert.Equal(t, 5, refusals)
	assert.Contains(t, accepted.Get("messages.0.content").Str, `"mood"`)
	assert.EqualValues(t, 9, accepted.Get("max_tokens").Int(), "a limit is never dropped")
}

func TestOneRefusedEffortDoesNotDropAnother(t *testing.T) {
	var sent string
	model := serving(t, func(request gjson.Result) (int, string) {
		if sent = request.Get("reasoning_effort").Str; sent == "none" {
			return http.StatusBadRequest, `{"error":{"message":"reasoning_effort must be low, medium or high"}}`
		}
		return http.StatusOK, fine
	})
	request := hello()
	for _, request.Settings.Effort = range []llm.Effort{llm.EffortNone, llm.EffortHigh} {
		_, err := model.Generate(t.Context(), request)
		require.NoError(t, err)
	}
	assert.Equal(t, "high", sent)
}

func TestOtherServersWaysOfAnswering(t *testing.T) {
	for _, message := range []string{
		`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]},{"type":"text","text":"fine"}]}`,
		`{"content":"<think>\nHm.\n</think>\n\nfine"}`,
		`{"content":"fine","reasoning_content":"Hm.","tool_calls":null,"refusal":null}`,
	} {
		response, err := always(t, `{"error":null,"choices":[{"message":`+message+`}]}`).Generate(t.Context(), hello())
		require.NoError(t, err)
		assert.Equal(t, "fine", response.Text())
	}

	response, err := always(t, `{"choices":[{"finish_reason":"stop","message":{"content":null,"tool_calls":[
		{"function":{"name":"a","arguments":{"x":1}}},{"function":{"name":"b"}}]}}]}`).Generate(t.Context(), hello())
	require.NoError(t, err)
	calls := response.Message.ToolCalls()
	require.Len(t, calls, 2)
	assert.Equal(t, llm.StopToolCalls, response.Stop)
	assert.Equal(t, []string{`{"x":1}`, `{}`}, []string{calls[0].Arguments, calls[1].Arguments})
	assert.NotEqual(t, calls[0].ID, calls[1].ID)
}

func TestAnErrorInsideASuccessfulAnswer(t *testing.T) {
	const failure = `{"error":{"code":429,"message":"Provider returned error","metadata":{"raw":"slow down"}}}`
	_, err := always(t, failure).Generate(t.Context(), hello())
	assert.ErrorIs(t, err, llm.ErrRateLimited)
	assert.ErrorContains(t, err, "slow down")

	request := hello()
	request.OnToken = func(string) {}
	const start = `data: {"choices":[{"delta":{"content":"Once"}}]}` + "\n\n"
	_, err = always(t, start+"data: "+failure+"\n\n").Generate(t.Context(), request)
	assert.ErrorIs(t, err, llm.ErrRateLimited)
	_, err = always(t, start).Generate(t.Context(), request)
	assert.ErrorIs(t, err, llm.ErrUnavailable, "half a reply is not a reply")
}

// instant answers every request from memory.
type instant struct{}

func (instant) RoundTrip(request *http.Request) (*http.Response, error) {
	_, _ = io.Copy(io.Discard, request.Body)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewBufferString(fine))}, nil
}

// BenchmarkCall compares a call through the bare SDK with one through a model that has a price, a window and retries.
func BenchmarkCall(b *testing.B) {
	const address = "http://127.0.0.1/v1"
	b.Run("sdk", func(b *testing.B) {
		chat := sdk.NewChatCompletionService(option.WithBaseURL(address), option.WithAPIKey("k"), option.WithHTTPClient(&http.Client{Transport: instant{}}))
		for b.Loop() {
			_, err := chat.New(b.Context(), sdk.ChatCompletionNewParams{Model: "m", Messages: []sdk.ChatCompletionMessageParamUnion{sdk.UserMessage("hello")}})
			require.NoError(b, err)
		}
	})
	model := openai.New(llm.Config{Model: "m", URL: address, Key: "k", Transport: instant{}})
	model = llm.Policy{Window: llm.NewWindow(0)}.Wrap(llm.Priced(model, &llm.Price{Input: 1, Output: 1}))
	structured := hello()
	structured.Schema = &llm.Schema{JSON: json.RawMessage(`{"type":"object","required":["supplier"],"properties":{"supplier":{"type":"string","description":"Who sent it"},
		"total":{"type":"number"},"lines":{"type":"array","items":{"type":"object","properties":{"what":{"type":"string"},"count":{"type":"integer"}}}}}}`)}
	for name, request := range map[string]llm.Request{"text": hello(), "schema": structured} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := model.Generate(b.Context(), request)
				require.NoError(b, err)
			}
		})
	}
}

func TestAnotherServersGrammarIsNotAskedToForceADate(t *testing.T) {
	var sent gjson.Result
	request := hello()
	request.Schema = &llm.Schema{Name: "Due", JSON: []byte(`{"type":"object","properties":{"day":{"type":"string","format":"date"}},"required":["day"]}`)}
	_, err := serving(t, func(request gjson.Result) (int, string) {
		sent = request.Get("response_format.json_schema.schema.properties.day")
		return http.StatusOK, fine
	}).Generate(t.Context(), request)
	require.NoError(t, err)
	assert.False(t, sent.Get("format").Exists())
	assert.JSONEq(t, `[{"type":"string","format":"date"},{"type":"string"}]`, sent.Get("anyOf").Raw)
	assert.Contains(t, sent.Get("description").Str, "date")
}
