package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// defaultExpiry is longer than the library's, since a person comes back to a terminal or a coding agent after hours.
const defaultExpiry = 24 * time.Hour

// A run answers one message.
type run struct {
	*method
	message
	flow flow.Flow
	host kind.Host
	// ctx also ends when the engine cuts a step short, which the layers would take for a mere failure.
	ctx  context.Context
	halt context.CancelCauseFunc
}

// common is what every conversation's output starts with.
type common struct {
	Text    string `json:"text"`
	Session string `json:"session_id"`
	Earlier int    `json:"earlier_turns"`
}

func (m *method) Run(f flow.Flow, host kind.Host, task json.RawMessage) (outcome flow.Outcome, err error) {
	r := &run{method: m, flow: f, host: host}
	if err := json.Unmarshal(task, &r.message); err != nil {
		return outcome, fmt.Errorf("read a task: %w", err)
	}
	r.ctx, r.halt = context.WithCancelCause(f.Context())
	defer r.halt(nil)

	root := r.begin(m.description.Entry, m.description.Pipes[0])
	output, err := r.converse()
	if cut := context.Cause(r.ctx); cut != nil || errors.Is(err, tools.ErrInterrupted) {
		return outcome, cmp.Or(cut, err)
	}
	var value any = kind.Result{MainStuff: output}
	if r.end(root, output, err); err != nil {
		value, outcome.Failed = deck.Problem(err), true
	}
	outcome.Value, err = json.Marshal(value)
	return outcome, err
}

// A memory is a session as the host keeps it.
type memory struct {
	Turns []mesh.Turn `json:"turns"`
	// IDs are those of the latest messages.
	IDs []string `json:"ids"`
}

func decode(stored json.RawMessage) (m memory, err error) {
	if stored != nil {
		err = json.Unmarshal(stored, &m)
	}
	return m, err
}

func (r *run) converse() (json.RawMessage, error) {
	if len(r.History) > 0 {
		output, _, err := r.answer(r, r.History)
		if err != nil {
			return nil, err
		}
		return json.Marshal(output)
	}
	key := fmt.Sprintf("%q %q", r.scope, r.Session)
	history, err := step(r, "recall", func(ctx context.Context) ([]mesh.Turn, error) {
		stored, err := r.host.Session(ctx, key)
		m, unread := decode(stored)
		return r.limits.Trim(m.Turns), cmp.Or(err, unread)
	})
	if err != nil {
		return nil, err
	}
	output, turn, err := r.answer(r, history)
	if err == nil && turn != nil && !r.host.DryRun() {
		_, err = step(r, "remember", func(ctx context.Context) (struct{}, error) {
			return struct{}{}, r.host.UpdateSession(ctx, key, cmp.Or(r.limits.Expiry, defaultExpiry), func(stored json.RawMessage) (json.RawMessage, error) {
				return r.withTurn(stored, *turn)
			})
		})
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(output)
}

func (r *run) withTurn(stored json.RawMessage, turn mesh.Turn) (json.RawMessage, error) {
	m, err := decode(stored)
	if err != nil || slices.Contains(m.IDs, r.ID) {
		return stored, err
	}
	m.Turns, m.IDs = r.limits.Trim(append(m.Turns, turn)), append(m.IDs, r.ID)
	m.IDs = m.IDs[max(0, len(m.IDs)-len(m.Turns)):]
	return json.Marshal(m)
}

// step does work once, and records its result or its failure. If the engine cuts it short, the run is halted.
func step[T any](r *run, name string, work func(context.Context) (T, error)) (T, error) {
	type record struct {
		Value   T             `json:"value"`
		Failure *spec.Problem `json:"failure,omitempty"`
	}
	recorded, err := flow.Do(r.flow, name, func(ctx context.Context) (record, error) {
		value, err := work(ctx)
		if err != nil {
			return record{Failure: deck.Problem(err)}, ctx.Err()
		}
		return record{Value: value}, nil
	})
	if err != nil {
		r.halt(err)
	} else if recorded.Failure != nil {
		err = recorded.Failure
	}
	return recorded.Value, err
}

// model returns a model, with its preset's settings where a request has none. Site says who is calling.
func (r *run) model(ref deck.Ref, site func() kind.Site) llm.Model {
	return llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
		route, err := r.host.Route(ref)
		if err != nil {
			return nil, err
		}
		request.Settings.Temperature = cmp.Or(request.Settings.Temperature, route.Settings.Temperature)
		request.Settings.Effort = route.Settings.Effort
		return r.host.Model(site(), route).Generate(ctx, request)
	})
}

// recorded makes each call of a model a step.
func (r *run) recorded(name string, model llm.Model) llm.Model {
	return llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
		return step(r, name, func(ctx context.Context) (*llm.Response, error) { return model.Generate(ctx, request) })
	})
}

func invocation(path string, pipe spec.Pipe) spec.Invocation {
	return spec.Invocation{
		Path: path, PipeRef: pipe.Ref, PipeCode: pipe.Ref[strings.LastIndexByte(pipe.Ref, '.')+1:], PipeType: pipe.Type, Status: spec.StepRunning,
	}
}

func siteOf(at spec.Invocation) kind.Site { return kind.Site{Path: at.Path, PipeCode: at.PipeCode} }

func (r *run) begin(path string, pipe spec.Pipe) spec.Invocation {
	at := invocation(path, pipe)
	r.host.Report(spec.Step{Invocation: at})
	return at
}

// end reports how a step ended, unless it was cut short.
func (r *run) end(at spec.Invocation, output json.RawMessage, err error) {
	if r.ctx.Err() != nil || errors.Is(err, tools.ErrInterrupted) {
		return
	}
	if at.Status = spec.StepSucceeded; err != nil {
		at.Status, at.LastFailure, output = spec.StepFailed, &spec.Failure{Problem: deck.Problem(err)}, nil
	}
	r.host.Report(spec.Step{Invocation: at, Output: output})
}
