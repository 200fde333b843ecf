package layers

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

const (
	english = "en"
	unknown = "unknown"
	// mostRetries is how often a rejected reply is asked for again.
	mostRetries = 1
)

// Run takes a message through the layers. A translator that fails only
// degrades the run. If the brain or the validator fails, Run returns the error
// with a trace whose status is [Failed] and whose final text is an apology.
// There is no trace if the input is refused or ctx ends.
func (p *Pipeline) Run(ctx context.Context, input Input) (*Trace, error) {
	if err := input.check(); err != nil {
		return nil, err
	}
	input.Modality, input.Session = cmp.Or(input.Modality, "text"), cmp.Or(input.Session, rand.Text())
	trace := &Trace{ID: rand.Text(), Session: input.Session, Started: time.Now(), Payload: Payload{Input: input}, Status: OK}
	p.mu.Lock()
	r := &run{parts: p.parts, ctx: ctx, trace: trace, onEvent: p.OnEvent}
	p.mu.Unlock()

	r.translate("translation", Inbound, input.Text, english, &trace.Translation)
	err := r.decide()
	r.deliver()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	trace.Final.TraceID, trace.LatencyMS = trace.ID, milliseconds(time.Since(trace.Started))
	return trace, err
}

func (in Input) check() error {
	if strings.TrimSpace(in.Text) == "" {
		return errors.New("the message is empty")
	}
	if !slices.Contains([]string{"", "text", "voice", "image"}, in.Modality) {
		return fmt.Errorf("the modality %q is not text, voice or image", in.Modality)
	}
	for i, result := range in.ToolResults {
		if _, err := json.Marshal(result); err != nil || result.Tool == "" {
			return fmt.Errorf("tool result %d needs the tool's name, and an output that is JSON", i+1)
		}
	}
	return nil
}

type run struct {
	parts
	ctx     context.Context
	trace   *Trace
	onEvent event.Handler
	retry   int
}

func (r *run) translate(name string, direction Direction, text, target string, into **Translation) {
	r.observe(BeforeTranslation, direction)
	translation, _ := perform(r, name, func() (Translation, error) { return r.translator(r.ctx, text, target) })
	translation.Source, translation.Target = cmp.Or(translation.Source, unknown), target
	*into = translation
	r.note(translation.Meta)
	r.observe(AfterTranslation, direction)
}

// decide asks the brain and the validator, and leaves their outcome in the final output.
func (r *run) decide() (err error) {
	t := r.trace
	defer func() { r.retry = 0 }()
	for ; ; r.retry++ {
		r.observe(BeforeBrain, "")
		t.Brain, err = perform(r, "brain", r.think)
		r.note(t.Brain.Meta)
		r.observe(AfterBrain, "")
		if err != nil {
			r.withhold(Failed)
			return fmt.Errorf("brain: %w", err)
		}
		if t.Brain.Action == UseTool {
			t.Brain.Reply = "" // it has not been validated
			t.Final = Final{Action: UseTool, ActionRequired: true}
			return nil
		}

		r.observe(BeforeValidation, "")
		t.Validation, err = perform(r, "validation", r.judge)
		if err != nil || t.Validation.Action == Retry && r.retry == mostRetries {
			t.Validation.Action = Block
		}
		r.note(t.Validation.Meta)
		r.observe(AfterValidation, "")
		switch {
		case err != nil:
			r.withhold(Failed)
			return fmt.Errorf("validation: %w", err)
		case t.Validation.Action == Block:
			r.withhold(Blocked)
			return nil
		case t.Validation.Action != Retry:
			t.Final = Final{Text: t.Brain.Reply, Action: t.Brain.Action, Flagged: t.Validation.Action == Flag}
			return nil
		}
	}
}

func (r *run) think() (Decision, error) {
	decision, err := r.brain(r.ctx, r.trace.Payload)
	switch {
	case err != nil:
	case decision.Action == "":
		err = errors.New("it chose no action")
	case decision.Action == UseTool && decision.Tool == "":
		err = errors.New("it chose use_tool and named no tool")
	case len(decision.Params) > 0 && !json.Valid(decision.Params):
		err = errors.New("its tool_params are not JSON")
	}
	return decision, err
}

// judge returns a verdict whose action is one of the four, and agrees with Passed.
func (r *run) judge() (Verdict, error) {
	verdict, err := r.validator(r.ctx, r.trace.Payload)
	switch {
	case verdict.Passed && cmp.Or(verdict.Action, Release) == Release:
		verdict.Action = Release
	case verdict.Action != Flag && verdict.Action != Retry:
		verdict.Action = Block
	}
	verdict.Passed, verdict.Quality = verdict.Action == Release || verdict.Action == Flag, unit(verdict.Quality)
	return verdict, err
}

// withhold answers with an apology, and takes what may quote the reply out of
// the trace. Of the brain's actions only a call for a person stands.
func (r *run) withhold(status Status) {
	t := r.trace
	t.Status, t.Final = status, Final{Text: apology, Action: Respond}
	if t.Brain.Action == Escalate {
		t.Final.Action = Escalate
	}
	t.Brain.Reply, t.Brain.Reasoning, t.Brain.Params = "", "", nil
	for name, output := range t.Hooks {
		t.Hooks[name] = HookOutput{Meta: output.Meta}
	}
}

// deliver puts the reply into the user's language. If that fails, the English goes out.
func (r *run) deliver() {
	t := r.trace
	if t.Final.ActionRequired {
		return
	}
	source := t.Translation.Source
	t.Final.Language = english
	if t.Translation.Native && t.Brain.Reply != "" {
		t.Final.Language = source
	}
	if t.Translation.Native || source == unknown || isEnglish(source) {
		return
	}
	r.translate("outbound_translation", Outbound, t.Final.Text, source, &t.Outbound)
	if strings.TrimSpace(t.Outbound.Text) != "" {
		t.Final.Text, t.Final.Language = t.Outbound.Text, source
	}
}

func isEnglish(language string) bool {
	base, _, _ := strings.Cut(strings.ToLower(language), "-")
	return base == english || base == "eng" || base == "english"
}

// note lets a layer's status count towards the run's.
func (r *run) note(meta Meta) {
	if meta.Status != OK && r.trace.Status == OK {
		r.trace.Status = Degraded
	}
}

// perform runs a layer or hook, and enters it in the trace. Of one that fails, only the Meta is kept.
func perform[T any, P interface {
	*T
	meta() *Meta
}](r *run, name string, do func() (T, error)) (P, error) {
	r.onEvent.Emit(event.Event{Kind: event.StepStart, Run: r.trace.ID, Step: name})
	start := time.Now()
	output, err := guarded(r.ctx, do)
	meta := P(&output).meta()
	if err == nil && meta.Status == Failed {
		err = errors.New(cmp.Or(meta.Error, "it failed"))
	}
	if err != nil {
		failed := Meta{Model: cmp.Or(meta.Model, "fallback"), Status: Failed, Error: describe(err), Usage: llm.Spent(nil, err)}
		output = *new(T)
		*meta = failed
	}
	took := time.Since(start)
	meta.LatencyMS, meta.Status, meta.Confidence = milliseconds(took), cmp.Or(meta.Status, OK), unit(meta.Confidence)
	r.trace.Entries = append(r.trace.Entries, Entry{Name: name, Meta: *meta, Retry: r.retry})
	r.onEvent.Emit(event.Event{Kind: event.StepEnd, Run: r.trace.ID, Step: name, Model: meta.Model, Duration: took, Usage: meta.Usage, Err: err})
	return &output, err
}

// describe words an error for the trace, without the unvalidated reply that it may quote.
func describe(err error) string {
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Reply != "" {
		return "the model's reply cannot be used: " + string(failure.Kind)
	}
	return err.Error()
}

func guarded[T any](ctx context.Context, do func() (T, error)) (output T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it panicked: %v", cause)
		}
	}()
	if err := ctx.Err(); err != nil {
		return output, err
	}
	return do()
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// unit keeps a score from 0 to 1, even if it is not a number.
func unit(score float64) float64 {
	if score > 0 {
		return min(score, 1)
	}
	return 0
}
