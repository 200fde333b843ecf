package testkit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// A Model is a chat-completions server on loopback whose replies a test decides.
type Model struct {
	Server
	mu       sync.Mutex
	requests []ModelRequest
}

// A ModelRequest is the body of one request to a [Model].
type ModelRequest struct {
	gjson.Result
}

// Prompt returns the text of the last message.
func (r ModelRequest) Prompt() string {
	content := r.Get("messages|@reverse|0.content")
	if !content.IsArray() {
		return content.String()
	}
	var text strings.Builder
	for _, part := range content.Array() {
		text.WriteString(part.Get("text").String())
	}
	return text.String()
}

// A ModelReply answers a [ModelRequest].
type ModelReply struct {
	Text  string
	Calls []ToolCall
	// FinishReason is "stop" if empty.
	FinishReason string
	// Status, if set, makes the reply an error whose message is Text.
	Status int
	Header http.Header
}

// A ToolCall is a call of a tool in a [ModelReply], with its arguments in JSON.
type ToolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Echo replies with the prompt.
func Echo(_ context.Context, request ModelRequest) ModelReply {
	return ModelReply{Text: request.Prompt()}
}

// ScriptedModel starts a model that answers with reply, which may be called
// concurrently and may block until its context, the request's, ends.
func ScriptedModel(t testing.TB, reply func(context.Context, ModelRequest) ModelReply) *Model {
	t.Helper()
	model := &Model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			http.NotFound(w, r)
			return
		}
		request := ModelRequest{gjson.ParseBytes(body)}
		model.mu.Lock()
		model.requests = append(model.requests, request)
		model.mu.Unlock()
		reply(r.Context(), request).write(w)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	model.URL = server.URL
	return model
}

// Requests returns what the model has been asked so far, in order of arrival.
func (m *Model) Requests() []ModelRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (r ModelReply) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.Header)
	w.Header().Set("Content-Type", "application/json")
	text, _ := json.Marshal(r.Text)
	if r.Status != 0 {
		w.WriteHeader(r.Status)
		fmt.Fprintf(w, `{"error":{"message":%s}}`, text)
		return
	}
	if r.FinishReason == "" {
		r.FinishReason = "stop"
	}
	var calls []string
	for i, call := range r.Calls {
		function, _ := json.Marshal(call)
		calls, r.FinishReason = append(calls, fmt.Sprintf(`{"id":"call_%d","type":"function","function":%s}`, i+1, function)), "tool_calls"
	}
	if calls != nil {
		text = fmt.Appendf(text, `,"tool_calls":[%s]`, strings.Join(calls, ","))
	}
	fmt.Fprintf(w, `{"id":"chat_1","object":"chat.completion","created":0,"model":"scripted",
		"choices":[{"index":0,"finish_reason":%q,"message":{"role":"assistant","content":%s}}],
		"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}}`, r.FinishReason, text)
}
