// Package providers runs loopback stand-ins for model and search providers.
// Each speaks its provider's wire format, and refuses what the provider's
// documentation says that it refuses, so a request that one accepts has the
// right shape. They import no SDK and none of the code that they test.
package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// Key is the key that every stand-in accepts.
const Key = "stand-in-key"

// The tokens that every reply reports.
const (
	InputTokens  = 100
	OutputTokens = 20
)

// A Call is a request that a stand-in has accepted, in terms common to all providers.
type Call struct {
	Path   string
	Header http.Header
	Body   gjson.Result

	Model, System string
	// Prompt is the text of the last message, or else its last tool result.
	Prompt string
	// Schema is that of the reply, if one was sent as a format.
	Schema gjson.Result
	Tools  []string
	// Files lists the media types of the images and documents that were attached.
	Files []string
	// ToolResults counts those in the whole conversation.
	ToolResults int
}

// A Reply is how a stand-in answers a [Call].
type Reply struct {
	Text  string
	Calls []ToolCall
	// CutOff stops the reply at the limit of tokens, and Refused withholds it.
	CutOff, Refused bool
	// Status, if set, makes the reply an error in the provider's format, whose message is Text.
	Status int
	Header http.Header
}

// A ToolCall is a tool's name and its arguments as JSON.
type ToolCall struct{ Name, Arguments string }

// A Script decides the replies. It may be called concurrently, and may block until its context ends.
type Script func(context.Context, Call) Reply

// Echo replies with a value that fits the schema, if there is one, and otherwise with the prompt.
func Echo(_ context.Context, call Call) Reply {
	schema := call.Schema
	if start := strings.LastIndex(call.System, "JSON Schema:\n"); !schema.Exists() && start >= 0 {
		schema = gjson.Parse(call.System[start+len("JSON Schema:\n"):])
	}
	if schema.Exists() {
		return Reply{Text: sample(schema, schema, 0)}
	}
	return Reply{Text: call.Prompt}
}

// Always replies in the same way to every call.
func Always(reply Reply) Script { return func(context.Context, Call) Reply { return reply } }

// A Server is a stand-in that listens until the test ends.
type Server struct {
	// URL is the base address to configure.
	URL string

	script Script
	// fail writes an error in the provider's format.
	fail func(status int, message string) any

	mu          sync.Mutex
	calls       []Call
	refusals    []string
	connections int
}

// Calls returns the requests that were accepted, in order of arrival.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Refusals returns why each of the other requests was refused.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// Connections counts the connections that have been opened to the server.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connections
}

// An exchange is one request being read and answered.
type exchange struct {
	Call
	request *http.Request
	writer  http.ResponseWriter
	status  int
	refusal string
}

// A route reads a request into its exchange, and then writes a reply to it.
type route struct {
	read  func(*exchange)
	write func(*exchange, Reply)
}

func start(t testing.TB, base string, script Script, fail func(int, string) any, routes map[string]route) *Server {
	t.Helper()
	s := &Server{script: script, fail: fail}
	if script == nil {
		s.script = Echo
	}
	mux := http.NewServeMux()
	for pattern, r := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) { s.serve(w, request, r) })
	}
	server := httptest.NewUnstartedServer(mux)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.connections++
		}
	}
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + base
	return s
}

func (s *Server) serve(w http.ResponseWriter, request *http.Request, r route) {
	x := &exchange{request: request, writer: w, Call: Call{Path: request.URL.Path, Header: request.Header}}
	if strings.HasPrefix(request.Header.Get("Content-Type"), "application/json") {
		body, err := io.ReadAll(request.Body)
		x.need(err == nil && gjson.ValidBytes(body), "the body is not JSON")
		x.Body = gjson.ParseBytes(body)
	}
	r.read(x)
	s.mu.Lock()
	if x.status != 0 {
		s.refusals = append(s.refusals, x.refusal)
	} else {
		s.calls = append(s.calls, x.Call)
	}
	s.mu.Unlock()

	reply := Reply{Status: x.status, Text: x.refusal}
	if x.status == 0 {
		reply = s.script(request.Context(), x.Call)
	}
	maps.Copy(w.Header(), reply.Header)
	if reply.Status == 0 {
		r.write(x, reply)
		return
	}
	x.send(reply.Status, s.fail(reply.Status, reply.Text))
}

// need refuses the request unless ok. The first refusal stands.
func (x *exchange) need(ok bool, format string, args ...any) {
	x.needOr(http.StatusBadRequest, ok, format, args...)
}

func (x *exchange) needOr(status int, ok bool, format string, args ...any) {
	if !ok && x.status == 0 {
		x.status, x.refusal = status, fmt.Sprintf(format, args...)
	}
}

// needBearer refuses a wrong key, and repeats it as some providers do.
func (x *exchange) needBearer() {
	key := strings.TrimPrefix(x.Header.Get("Authorization"), "Bearer ")
	x.needOr(http.StatusUnauthorized, key == Key, "Incorrect API key provided: %s", key)
}

// only refuses an object with a member that is not among the space-separated names.
func (x *exchange) only(object gjson.Result, names string) {
	for name := range object.Map() {
		x.need(among(name, names), "%s: Extra inputs are not permitted", name)
	}
}

// oneOf refuses a value that is present and is not among the space-separated choices.
func (x *exchange) oneOf(object gjson.Result, path, choices string) {
	value := object.Get(path)
	x.need(!value.Exists() || among(value.String(), choices), "Unsupported value: '%s' does not support '%s'", path, value)
}

func among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

// An object is a JSON object in an answer.
type object = map[string]any

func (x *exchange) send(status int, body any) {
	x.writer.Header().Set("Content-Type", "application/json")
	x.writer.WriteHeader(cmp.Or(status, http.StatusOK))
	_ = json.NewEncoder(x.writer).Encode(body) // the client may have gone
}

// event sends one server-sent event, which is named if it has a type.
func (x *exchange) event(data object) {
	x.writer.Header().Set("Content-Type", "text/event-stream")
	if name, ok := data["type"]; ok {
		fmt.Fprintf(x.writer, "event: %s\n", name)
	}
	fmt.Fprint(x.writer, "data: ")
	_ = json.NewEncoder(x.writer).Encode(data) // the client may have gone
	fmt.Fprint(x.writer, "\n")
	_ = http.NewResponseController(x.writer).Flush()
}

// pieces cuts text as a stream would.
func pieces(text string) []string {
	var cut []string
	for runes := range slices.Chunk([]rune(text), 5) {
		cut = append(cut, string(runes))
	}
	return cut
}

// pick returns how a provider spells the reason that a reply stopped.
func (r Reply) pick(end, calls, cutOff, refused string) string {
	switch {
	case r.Refused:
		return refused
	case r.CutOff:
		return cutOff
	case len(r.Calls) > 0:
		return calls
	}
	return end
}

func callID(i int) string { return fmt.Sprintf("call_%d", i+1) }
