// Package llmtest gives tests a model whose replies are decided in advance.
package llmtest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A Reply is one turn of a [Model].
type Reply struct {
	Text string
	// Calls are given IDs where they have none.
	Calls []llm.ToolCall
	// CutOff stops the reply at the limit of tokens.
	CutOff bool
	// Err, if set, fails the call.
	Err error
}

// Say is a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// Call is a reply that calls one tool, with arguments in JSON.
func Call(tool, arguments string) Reply {
	return Reply{Calls: []llm.ToolCall{{Name: tool, Arguments: arguments}}}
}

// A Model is an [llm.Model] that remembers what it was asked. It streams word by word.
type Model struct {
	reply func(turn int, request llm.Request) Reply

	mu       sync.Mutex
	requests []llm.Request
}

// Script returns a model that gives the replies in order, and then fails.
func Script(replies ...Reply) *Model {
	return &Model{reply: func(turn int, _ llm.Request) Reply {
		if turn >= len(replies) {
			return Reply{Err: fmt.Errorf("llmtest: call %d is past the end of the script", turn+1)}
		}
		return replies[turn]
	}}
}

// Func returns a model that answers with reply, which may be called concurrently.
func Func(reply func(llm.Request) Reply) *Model {
	return &Model{reply: func(_ int, request llm.Request) Reply { return reply(request) }}
}

// Requests returns what the model has been asked, in order of arrival.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Generate gives the next reply.
func (m *Model) Generate(ctx context.Context, request llm.Request) (*llm.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	turn := len(m.requests)
	m.requests = append(m.requests, request)
	m.mu.Unlock()

	reply := m.reply(turn, request)
	if reply.Err != nil {
		return nil, reply.Err
	}
	response := &llm.Response{Message: llm.Assistant(reply.Text), Stop: llm.StopEnd, Model: "llmtest", Usage: llm.Usage{Calls: 1}}
	for i, call := range reply.Calls {
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", turn+1, i+1)
		}
		response.Message.Parts, response.Stop = append(response.Message.Parts, llm.Part{ToolCall: &call}), llm.StopToolCalls
	}
	if reply.CutOff {
		response.Stop = llm.StopLength
	}
	if request.OnToken != nil && reply.Text != "" {
		for word := range strings.SplitAfterSeq(reply.Text, " ") {
			request.OnToken(word)
		}
	}
	return response, nil
}
