// Package meter stands between a run and its models. It holds the run to its
// caps, enters every attempt in the ledger, and answers a request from a
// recorded reply where there is one.
package meter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Config sets up a [Meter].
type Config struct {
	// Journal is the run's own. What it holds from before an interruption counts towards the caps.
	Journal *journal.Journal
	Caps    Caps
	// Earlier are the runs whose replies may be reused, newest first.
	Earlier []*journal.Journal
	// Unchanged says that they had the same method and inputs, so that no step has moved.
	Unchanged bool
	// Shared says that other processes may be making calls of the run too.
	Shared bool
	// Replay, if set, answers every request, given its step's path and its digest. No model is called.
	Replay func(path, digest string) (json.RawMessage, error)
}

// A Meter is one run's. It is safe for concurrent use.
type Meter struct {
	journal *journal.Journal
	budget  budget
	replies replies
	shared  bool
	replay  func(path, digest string) (json.RawMessage, error)
}

// New returns a meter that goes on from where the run's journal ends.
func New(config Config) (*Meter, error) {
	m := &Meter{
		journal: config.Journal,
		replay:  config.Replay,
		shared:  config.Shared,
		budget:  budget{runID: config.Journal.RunID(), caps: config.Caps, settled: make(chan struct{}), habits: map[string]habits{}},
		replies: replies{loosest: anywhere, at: map[place][]*reply{}, own: map[string]*reply{}},
	}
	if config.Unchanged {
		m.replies.loosest = samePath
	}
	entries, err := m.journal.Entries()
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for _, entry := range entries {
		taken[entry.Source] = true
		if entry.Source == "" && entry.State != journal.Declined {
			m.budget.calls++
			m.budget.spent += entry.Charge
		}
		m.replies.addOwn(m.journal, entry)
	}
	return m, m.replies.addEarlier(config.Earlier, taken)
}

// A service is one sort of model, whose requests are Q and whose answers are A.
type service[Q, A any] struct {
	category spec.ModelCategory
	// asked describes a request.
	asked func(Q) (system, prompt string, n need)
	// lower, if the service can, limits the tokens of a request's reply.
	lower func(request Q, maxTokens int) Q
	// answered describes an answer.
	answered func(Q, *A) answer
}

type answer struct {
	text string
	// usage points into the answer.
	usage    *llm.Usage
	doubtful bool
	cutOff   bool
}

// A question is a step's request, on its way to one or more attempts.
type question struct {
	call journal.Call
	need need
}

type questionKey struct{}

// ask answers a request from a record or else through send, whose attempts must pass through [service.attempt].
func (s service[Q, A]) ask(ctx context.Context, m *Meter, site kind.Site, route deck.Route, request Q, send func(context.Context, Q) (*A, error)) (*A, error) {
	digest, err := digestOf(s.category, route, request)
	if err != nil {
		return nil, err
	}
	var q question
	q.call.Entry = journal.Entry{Path: site.Path, StepID: engine.StepID(ctx), Digest: digest}
	q.call.Usage = spec.Usage{Category: s.category, Model: route.Targets[0].Model, PipeCode: site.PipeCode}
	q.call.System, q.call.Prompt, q.need = s.asked(request)
	if m.replay != nil {
		return s.replayed(m, q.call, request)
	}
	if recorded := m.replies.take(q.call.Entry); recorded != nil {
		return s.reuse(m, q.call, request, recorded)
	}
	return send(context.WithValue(ctx, questionKey{}, &q), request)
}

// digestOf leaves out addresses, so that a run can go on once a wrong one is mended.
func digestOf(category spec.ModelCategory, route deck.Route, request any) (string, error) {
	parts := []any{category, request}
	for _, target := range route.Targets {
		parts = append(parts, target.String())
	}
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(parts)
	return hex.EncodeToString(hash.Sum(nil)[:16]), err
}

func (s service[Q, A]) reuse(m *Meter, call journal.Call, request Q, recorded *reply) (*A, error) {
	response, err := recorded.from.Response(recorded.Entry)
	if err != nil {
		return nil, err
	}
	result := new(A)
	if err := json.Unmarshal(response, result); err != nil {
		return nil, err
	}
	if recorded.from == m.journal {
		return result, nil
	}
	call.Source, call.State, call.Response = recorded.ID, recorded.State, response
	return result, s.enterFree(m, call, request, result)
}

// replayed enters a request that has no answer too, so that its prompt can be read.
func (s service[Q, A]) replayed(m *Meter, call journal.Call, request Q) (_ *A, err error) {
	result := new(A)
	if call.Response, err = m.replay(call.Path, call.Digest); err == nil {
		err = json.Unmarshal(call.Response, result)
	}
	if err != nil {
		call.State, call.Error = journal.Declined, err.Error()
		return nil, cmp.Or(m.journal.AddCall(&call), err)
	}
	call.Source, call.State = "recording", journal.Answered
	return result, s.enterFree(m, call, request, result)
}

// enterFree enters a call whose answer cost this run nothing.
func (s service[Q, A]) enterFree(m *Meter, call journal.Call, request Q, result *A) error {
	got := s.answered(request, result)
	*got.usage = llm.Usage{CostUSD: new(0.0)}
	now := store.Timestamp(time.Now())
	call.Reply = got.text
	call.Usage.Reused, call.Usage.Cost, call.Usage.StartedAt, call.Usage.CompletedAt = true, new(0.0), now, now
	return m.journal.AddCall(&call)
}

// errAllowance says that a call failed only on the limit that the budget gave its reply.
var errAllowance = errors.New("the limit that kept the reply within the cost cap did not suit, so it was asked for again")

// attempt makes one attempt at a target, within the caps. Each repeat has a
// longer limit or none, until the budget has no more to give.
func (s service[Q, A]) attempt(ctx context.Context, m *Meter, target deck.Target, request Q, send func(context.Context, Q) (*A, error)) (*A, error) {
	for {
		if result, err := s.call(ctx, m, target, request, send); !errors.Is(err, errAllowance) {
			return result, err
		}
	}
}

// call is in the ledger before it is sent, so that a kill cannot hide it from the caps.
func (s service[Q, A]) call(ctx context.Context, m *Meter, target deck.Target, request Q, send func(context.Context, Q) (*A, error)) (*A, error) {
	q, ok := ctx.Value(questionKey{}).(*question)
	if !ok {
		return nil, errors.New("a model was called without its meter")
	}
	call := q.call
	granted, err := m.admit(ctx, target, q.need, func(granted grant) *journal.Call {
		call.State, call.Charge = journal.Sent, granted.estimate
		call.Usage.Model, call.Usage.StartedAt = target.Model, store.Timestamp(time.Now())
		call.Usage.Unanswered, call.Usage.EstimatedCost = true, granted.estimate
		return &call
	})
	if err != nil {
		return nil, err
	}
	if granted.lowered > 0 {
		request = s.lower(request, granted.lowered)
	}

	result, err := send(ctx, request)
	if err != nil && ctx.Err() != nil {
		m.budget.settle(granted, llm.Usage{Calls: 1})
		return nil, err
	}
	used := llm.Spent(nil, err)
	if err == nil {
		got := s.answered(request, result)
		used, call.Reply = *got.usage, got.text
		used.Calls = max(1, used.Calls)
		if call.State = journal.Answered; got.doubtful {
			call.State = journal.Doubtful
		}
		if call.Response, err = json.Marshal(result); got.cutOff && granted.lowered > 0 {
			switch {
			case granted.last:
				err = m.budget.costReached()
			case used.OutputTokens > granted.lowered/2: // else something other than the limit cut it off
				err = errAllowance
			}
		}
	} else if granted.lowered > 0 && refusesLimit(err) {
		m.budget.noteCeiling(granted)
		err = errAllowance
	}
	if err != nil {
		result, call.Error, call.Response = nil, err.Error(), nil
		if call.State = journal.Declined; used.Calls > 0 {
			call.State = journal.Wasted
		}
	}
	call.Charge = m.budget.settle(granted, used)
	call.Usage.Unanswered, call.Usage.EstimatedCost = false, 0
	call.Usage.Tokens, call.Usage.Cost, call.Usage.CompletedAt = tokens(used), used.CostUSD, store.Timestamp(time.Now())
	if err := m.endCall(&call, granted); err != nil {
		return nil, err
	}
	return result, err
}

// refusesLimit reports whether a server turned a request down for its max_tokens, by whatever name.
func refusesLimit(err error) bool {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || failure.Kind != llm.ErrRejected {
		return false
	}
	message := strings.ToLower(failure.Message)
	return strings.Contains(message, "max") && strings.Contains(message, "tokens")
}

func tokens(used llm.Usage) map[string]int {
	counts := map[string]int{
		"input": used.InputTokens, "input_cached": used.CachedTokens,
		"output": used.OutputTokens, "output_reasoning": used.ReasoningTokens,
	}
	for category, count := range counts {
		if count == 0 {
			delete(counts, category)
		}
	}
	return counts
}
