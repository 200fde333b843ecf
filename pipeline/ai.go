package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
	"github.com/pipelain/pipelain-mcp/pipeline/skills"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// AI is a step that asks a model for a T, letting it use any tools and skills.
//
// For a string, the answer is the reply's text. For another type, it is JSON that
// is checked against the type's schema, made as by [tools.New], and then by its
// Validate method if it has one. An answer that fails goes back to the model with
// the reason, and the third fails the step with [llm.ErrSchemaMismatch].
func AI[T any](ctx context.Context, title string, p prompt.Prompt, options ...Option) (T, error) {
	s := enter(ctx, title)
	// A pipeline that one of this step's tools runs must not be given those tools in turn.
	own := s.with(options)
	s.handlers, s.debug = own.handlers, own.debug
	return observe(ctx, s, func(ctx context.Context) (T, error) {
		var want answer[T]
		request, extra, err := own.request(p)
		if err == nil {
			request.Schema, err = want.describe()
		}
		if err != nil {
			return want.value, err
		}
		debug := own.debug || s.run.debug
		if own.model == nil && !debug {
			return want.value, errors.New("there is no model: pass pipeline.WithModel")
		}
		offered, release, err := tools.Open(ctx, slices.Concat(own.sources, extra)...)
		if err != nil {
			return want.value, err
		}
		defer release()
		if debug {
			return want.sample(), s.writePrompt(request, offered)
		}
		loop := tools.Loop{Tools: offered, MaxRounds: own.rounds, OnEvent: s.emit}
		if request.Schema != nil {
			loop.Check = want.read
		}
		text, err := s.converse(ctx, own, loop, request)
		if err != nil {
			return *new(T), err
		}
		return want.result(text), nil
	})
}

// request returns the first request of a step, and the tools that its prompt and skills bring.
func (c config) request(p prompt.Prompt) (llm.Request, []tools.Source, error) {
	rendered, err := p.Render()
	if err != nil {
		return llm.Request{}, nil, err
	}
	request := llm.Request{System: rendered.System, Messages: []llm.Message{rendered.Message}, Settings: c.settings}
	var extra []tools.Source
	for _, tool := range rendered.Tools {
		extra = append(extra, tool)
	}
	if len(c.skills) > 0 {
		section, tool, err := skills.Offer(c.skills...)
		if err != nil {
			return request, nil, err
		}
		request.System, extra = strings.TrimSpace(section+"\n\n"+request.System), append(extra, tool)
	}
	return request, extra, nil
}

// converse runs the loop on the model and then on each fallback, and returns the text of the answer.
func (s *scope) converse(ctx context.Context, c config, loop tools.Loop, request llm.Request) (string, error) {
	if c.streaming {
		request.OnToken = func(text string) { s.emit(event.Event{Kind: event.Token, Text: text}) }
	}
	var failures []error
	for i, model := range append([]llm.Model{c.model}, c.fallbacks...) {
		if i > 0 {
			s.emit(event.Event{Kind: event.Fallback, Err: failures[i-1]})
		}
		loop.Model = model
		result, err := loop.Run(ctx, request)
		s.spend(result.Usage)
		switch {
		case result.Stopped:
			return "", errors.New("a tool stopped the step before the model had answered")
		case err == nil:
			return result.Text(), nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		}
		failures = append(failures, err)
		if c.strategy == Continue {
			request.Messages = result.Messages
		}
	}
	return "", errors.Join(failures...)
}
