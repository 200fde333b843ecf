// Package pipeline builds typed AI pipelines out of ordinary Go functions.
//
// A pipeline is a function from an input to an output, and its steps are calls:
// [AI] asks a model for a value of a Go type, [Step] does local work, [Swarm] and
// [Each] do things at the same time, and [Loop] tries until a judge is content.
// State is the function's own variables, so the compiler checks it, and no run
// sees another's.
//
// The context carries the options and the place in the run, as it carries a span
// in tracing. So a step needs no other handle, a pipeline that is run inside
// another inherits from it, and cancelling stops every call and child process.
package pipeline

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/dotenv"
	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/internal/schema"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A Pipeline turns an In into an Out. It may run many times at once.
type Pipeline[In, Out any] struct {
	title   string
	body    func(context.Context, In) (Out, error)
	options []Option
}

// New makes a pipeline of a function. Its options apply to all of its steps.
func New[In, Out any](title string, body func(context.Context, In) (Out, error), options ...Option) *Pipeline[In, Out] {
	return &Pipeline[In, Out]{title: title, body: body, options: options}
}

// Run runs the pipeline, with options that outrank those given to [New]. If the
// input has a method Validate() error, that is called first. Called from inside
// a run, it is a step of that run.
func (p *Pipeline[In, Out]) Run(ctx context.Context, input In, options ...Option) (Out, error) {
	return observe(ctx, enter(ctx, p.title, p.options, options), func(ctx context.Context) (Out, error) {
		if err := schema.Validate(&input); err != nil {
			return *new(Out), fmt.Errorf("invalid input: %w", err)
		}
		return p.body(ctx, input)
	})
}

// Step runs local work under a title, for events and errors. Its options apply to the steps inside it.
func Step[T any](ctx context.Context, title string, work func(context.Context) (T, error), options ...Option) (T, error) {
	return observe(ctx, enter(ctx, title, options), work)
}

// Logf emits an [event.Log] from the current step.
func Logf(ctx context.Context, format string, args ...any) {
	if s, ok := ctx.Value(scopeKey{}).(*scope); ok {
		s.emit(event.Event{Kind: event.Log, Text: fmt.Sprintf(format, args...)})
	}
}

// A run is what all the steps below one outermost call share.
type run struct {
	id      string
	started time.Time
	// debug is what PIPELAIN_FLAGS_DEBUG says, and unread why .env could not be asked.
	debug  bool
	unread error

	mu sync.Mutex // guards each scope's usage
}

func newRun() *run {
	env, unread := dotenv.Read()
	debug, _ := strconv.ParseBool(env.Getenv("PIPELAIN_FLAGS_DEBUG"))
	return &run{id: strings.ToLower(rand.Text()[:12]), started: time.Now(), debug: debug, unread: unread}
}

type scopeKey struct{}

// A scope is one step of a run, with the options in force there.
type scope struct {
	config
	run         *run
	parent      *scope
	title, path string
	usage       llm.Usage
}

func enter(ctx context.Context, title string, options ...[]Option) *scope {
	s := &scope{title: title, path: title}
	if parent, ok := ctx.Value(scopeKey{}).(*scope); ok {
		s.config, s.run, s.parent, s.path = parent.config, parent.run, parent, parent.path+"/"+title
	} else {
		s.run = newRun()
	}
	for _, list := range options {
		s.config = s.with(list)
	}
	return s
}

// observe does a scope's work between its two events, and puts its title before an error.
func observe[T any](ctx context.Context, s *scope, work func(context.Context) (T, error)) (result T, err error) {
	began, ended := event.StepStart, event.StepEnd
	if s.parent == nil {
		began, ended = event.RunStart, event.RunEnd
	}
	s.emit(event.Event{Kind: began})
	if s.parent == nil && s.run.unread != nil {
		s.emit(event.Event{Kind: event.Warning, Text: s.run.unread.Error()})
	}
	start := time.Now()
	if err = ctx.Err(); err == nil {
		result, err = work(context.WithValue(ctx, scopeKey{}, s))
	}
	s.emit(event.Event{Kind: ended, Duration: time.Since(start), Usage: s.spent(), Err: err})
	if err != nil {
		return result, fmt.Errorf("%s: %w", s.title, err)
	}
	return result, nil
}

func (s *scope) emit(e event.Event) {
	e.Run, e.Step = s.run.id, s.path
	for _, handler := range s.handlers {
		handler(e)
	}
}

// spend counts usage for the step and all those around it.
func (s *scope) spend(usage llm.Usage) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	for at := s; at != nil; at = at.parent {
		at.usage = at.usage.Add(usage)
	}
}

func (s *scope) spent() llm.Usage {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	return s.usage
}
