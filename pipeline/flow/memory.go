package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// DefaultWidth is how many tasks of one group are open at a time.
const DefaultWidth = 64

// Memory is the engine that records nothing: a run lives as long as the call
// that started it. The zero value is ready to use.
type Memory struct {
	// Width is how many tasks of one group are open at a time; zero means [DefaultWidth].
	Width int
	// Ask, if set, answers [Flow.Ask]. Several strands may call it at once.
	Ask func(ctx context.Context, question string) (string, error)
}

// Run carries out task, and every task that it forks, through handler.
func (m Memory) Run(ctx context.Context, handler Handler, task json.RawMessage) (Outcome, error) {
	return strand{ctx: ctx, handler: handler, width: cmp.Or(m.Width, DefaultWidth), ask: m.Ask}.run(task)
}

type strand struct {
	ctx     context.Context
	handler Handler
	width   int
	ask     func(context.Context, string) (string, error)
}

// run turns a panic into an error, since in a forked strand no caller could recover it.
func (s strand) run(task json.RawMessage) (outcome Outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("task panicked: %v", cause)
		}
	}()
	return s.handler(s, task)
}

func (s strand) Context() context.Context { return s.ctx }

func (s strand) Step(_ string, do func(context.Context) (json.RawMessage, error)) (json.RawMessage, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	return do(s.ctx)
}

func (s strand) Ask(question string) (string, error) {
	if s.ask == nil {
		return "", ErrNobodyToAsk
	}
	return s.ask(s.ctx, question)
}

func (s strand) Fork(group Group) ([]Outcome, error) {
	running, ctx := errgroup.WithContext(s.ctx)
	child := s
	child.ctx = ctx
	outcomes := make([]Outcome, group.Size)
	// A place is taken before the look at failed, so that no task starts after a failure.
	places := make(chan struct{}, min(s.width, cmp.Or(max(group.Width, 0), s.width)))
	var failed atomic.Bool
	for i := range group.Size {
		places <- struct{}{}
		if ctx.Err() != nil || group.StopOnFailure && failed.Load() {
			break
		}
		task, err := group.Task(i)
		running.Go(func() error {
			defer func() { <-places }()
			if err != nil {
				return fmt.Errorf("build task %d of %s: %w", i, group.Name, err)
			}
			if outcomes[i], err = child.run(task); outcomes[i].Failed {
				failed.Store(true)
			}
			return err
		})
	}
	if err := cmp.Or(running.Wait(), s.ctx.Err()); err != nil {
		return nil, err
	}
	return outcomes, nil
}
