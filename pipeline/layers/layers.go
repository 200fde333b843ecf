// Package layers answers a message in three layers: a translator puts it into
// English, a brain decides what to do, and a validator judges the reply, which
// is then put back into the user's language. Every run leaves a [Trace].
//
// The pipeline runs no tools. When the brain wants one, the run returns early,
// and the caller runs it again with the tool's result.
//
// The gate fails closed. If the validator crashes, blocks a reply, or rejects
// it twice, the user gets an apology, and the trace does not hold the reply.
//
// A pipeline is made in code by [New], or from a YAML manifest by [Open].
package layers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
)

// A Layer is a [Translator], a [Brain] or a [Validator]. Each must be safe for
// concurrent use, and must not change what it is given.
type Layer interface {
	// install reports false if the layer is nil.
	install(into *parts) bool
}

// A Translator puts text into the target language: "en" on the way in, and the
// language that it found there on the way out.
type Translator func(ctx context.Context, text, target string) (Translation, error)

// A Brain classifies a message, reasons and decides, in one pass.
type Brain func(ctx context.Context, payload Payload) (Decision, error)

// A Validator judges the reply in payload.Brain.
type Validator func(ctx context.Context, payload Payload) (Verdict, error)

func (t Translator) install(into *parts) bool { into.translator = t; return t != nil }
func (b Brain) install(into *parts) bool      { into.brain = b; return b != nil }
func (v Validator) install(into *parts) bool  { into.validator = v; return v != nil }

// parts are what one run keeps from its start to its end.
type parts struct {
	translator Translator
	brain      Brain
	validator  Validator
	hooks      []Hook
}

// ErrFrozen is the error of a change to a pipeline after [Pipeline.Freeze].
var ErrFrozen = errors.New("the pipeline is frozen")

// A Pipeline is three layers and their hooks. It is safe for concurrent use,
// and a run keeps the layers and hooks that it started with.
type Pipeline struct {
	// OnEvent is told as each layer and hook starts and ends, by its name in the
	// trace. Set it before the first run.
	OnEvent event.Handler

	mu     sync.Mutex
	parts  parts
	frozen bool
}

// New returns a pipeline of the layers. One that is not given, or is nil, is the offline one.
func New(layers ...Layer) *Pipeline {
	p := &Pipeline{parts: parts{translator: offlineTranslator(Spec{}), brain: offlineBrain(Spec{}), validator: offlineValidator(Spec{})}}
	for _, layer := range layers {
		_ = p.Swap(layer) // a nil layer changes nothing
	}
	return p
}

// Swap puts a layer in the place of the one of its type.
func (p *Pipeline) Swap(layer Layer) error {
	return p.change(func(next *parts) error {
		if layer == nil || !layer.install(next) {
			return errors.New("the layer is nil")
		}
		return nil
	})
}

// AddHook adds a hook, which runs after the others at its point.
func (p *Pipeline) AddHook(hook Hook) error {
	return p.change(func(next *parts) error {
		if err := hook.check(); err != nil {
			return err
		}
		if slices.ContainsFunc(next.hooks, func(other Hook) bool { return other.Name == hook.Name }) {
			return fmt.Errorf("two hooks are named %q", hook.Name)
		}
		next.hooks = append(slices.Clip(next.hooks), hook)
		return nil
	})
}

// Freeze makes every later Swap and AddHook fail with [ErrFrozen].
func (p *Pipeline) Freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = true
}

func (p *Pipeline) change(edit func(next *parts) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.frozen {
		return ErrFrozen
	}
	next := p.parts
	if err := edit(&next); err != nil {
		return err
	}
	p.parts = next
	return nil
}
