package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

// From this protocol version on, a server cannot send requests. It ends the
// call with its question, and the host repeats the call with the answer.
const repeatsCallsSince = "2026-07-28"

// errAsked unwinds a tool whose call will be repeated with an answer.
var errAsked = errors.New("waiting for the host's answer")

// A visit is one tool call as seen from the host's side, across its repeats.
type visit struct {
	server  *server
	request *mcp.CallToolRequest
	// answers are by question, so a yes holds only for the words that the person read.
	answers map[string]mcp.InputResponse
	// question is the key of input, which the host must answer before the call can go on.
	question string
	input    mcp.InputRequest
}

// Ask puts a question to the person through the host.
func (v *visit) Ask(ctx context.Context, question string) (capabilities.Answer, error) {
	if _, allowed := v.server.allowed.Load(question); allowed {
		return capabilities.Yes, nil
	}
	offered := v.request.ClientCapabilities()
	if offered == nil || offered.Elicitation == nil || (offered.Elicitation.Form == nil && offered.Elicitation.URL != nil) {
		return capabilities.Unasked, nil
	}
	// An empty form is not used, so that a host which accepts by default has still not said yes.
	params := &mcp.ElicitParams{Mode: "form", Message: question, RequestedSchema: json.RawMessage(
		`{"type":"object","properties":{"allow":{"type":"boolean","title":"Allow","default":false}},"required":["allow"]}`)}
	result, err := exchange(v, "ask:"+question, params, func() (*mcp.ElicitResult, error) { return v.request.Session.Elicit(ctx, params) })
	switch {
	case err != nil:
		return capabilities.Unasked, err
	case result == nil || result.Action == "cancel":
		return capabilities.Unasked, nil
	case result.Action == "accept" && result.Content["allow"] == true:
		v.server.allowed.Store(question, true)
		return capabilities.Yes, nil
	}
	return capabilities.No, nil
}

// roots returns the URIs of the folders that the host has opened, if it tells.
//
//nolint:staticcheck // roots are deprecated, but they are how Claude Code and Cursor name the project
func (v *visit) roots(ctx context.Context) ([]string, error) {
	if offered := v.request.ClientCapabilities(); offered == nil || offered.RootsV2 == nil {
		return nil, nil
	}
	result, err := exchange(v, "roots", &mcp.ListRootsParams{}, func() (*mcp.ListRootsResult, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return v.request.Session.ListRoots(ctx, nil)
	})
	if result == nil {
		return nil, err
	}
	var uris []string
	for _, root := range result.Roots {
		if root != nil {
			uris = append(uris, root.URI)
		}
	}
	return uris, nil
}

// exchange gets the host's answer to input in the way of its protocol generation:
// by send, or by failing with errAsked. The answer is nil if the host gave none.
func exchange[R mcp.InputResponse](v *visit, question string, input mcp.InputRequest, send func() (R, error)) (R, error) {
	if _, asked := v.answers[question]; !asked {
		if v.request.ProtocolVersion() >= repeatsCallsSince {
			if v.input == nil {
				v.question, v.input = question, input
			}
			return *new(R), errAsked
		}
		v.answers[question] = nil
		if answer, err := send(); err == nil {
			v.answers[question] = answer
		}
	}
	answer, _ := v.answers[question].(R)
	return answer, nil
}

// A waitingRoom keeps the calls that ended with a question, each under a random
// ticket. An answer counts only with the ticket of its question, and only once.
type waitingRoom struct {
	mu      sync.Mutex
	waiting map[string]waiter
}

type waiter struct {
	tool, question string
	answers        map[string]mcp.InputResponse
	since          time.Time
}

const (
	answerKey = "answer"
	patience  = time.Hour
)

// leave ends a call with its question.
func (r *waitingRoom) leave(v *visit) *mcp.CallToolResult {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting == nil {
		r.waiting = map[string]waiter{}
	}
	for ticket, w := range r.waiting {
		if time.Since(w.since) > patience {
			delete(r.waiting, ticket)
		}
	}
	ticket := rand.Text()
	r.waiting[ticket] = waiter{v.request.Params.Name, v.question, v.answers, time.Now()}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{answerKey: v.input}, RequestState: ticket}
}

// answers returns what the host has answered so far in the call that params repeats.
func (r *waitingRoom) answers(params *mcp.CallToolParamsRaw) map[string]mcp.InputResponse {
	r.mu.Lock()
	defer r.mu.Unlock()
	w, ok := r.waiting[params.RequestState]
	if !ok || w.tool != params.Name {
		return map[string]mcp.InputResponse{}
	}
	delete(r.waiting, params.RequestState)
	w.answers[w.question] = params.InputResponses[answerKey]
	return w.answers
}
