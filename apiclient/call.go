package apiclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/pause"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxAnswerBytes  = 128 << 20
	maxProblemBytes = 4 << 20
	// slowWait is the wait for a route that loads a method, and perhaps fetches it first.
	slowWait = 5 * time.Minute
	// transferTime bounds a call that keeps moving, but too slowly to be of use.
	transferTime = 10 * time.Minute

	maxAttempts = 3
	firstPause  = 200 * time.Millisecond
	// maxPause is the longest that a call sleeps in all. A longer Retry-After is the caller's to wait for.
	maxPause = 5 * time.Second
)

// A call is a request to a route under /v1.
type call struct {
	method, path string
	query        url.Values
	body         any
	// wait replaces the client's patience for the answer's first byte.
	wait           time.Duration
	idempotencyKey string
	// once marks a call that must not be repeated.
	once bool
	// unsure, on a call that changes something, is the next step when it may or may not have done so.
	unsure *spec.NextStep
	// pending, if set, picks out the answers that mean "not yet", whatever their body.
	pending func(*answer) *spec.Problem
	// absent is the code for a path that names nothing.
	absent spec.Code
	// members are the paths that a readable answer has.
	members []string
}

// ask makes the call and decodes its answer.
func ask[T any](ctx context.Context, c *Client, call call) (*T, error) {
	var value T
	if err := c.do(ctx, call, func(a *answer) *spec.Problem { return a.decode(&value, call.members...) }); err != nil {
		return nil, err
	}
	return &value, nil
}

// do makes the call, repeating it where that is safe and may help, and hands a 2xx answer to read.
func (c *Client) do(ctx context.Context, call call, read func(*answer) *spec.Problem) error {
	if c.config.Key == "" && c.Origin() == DefaultBaseURL {
		return c.explain(spec.Problemf(spec.AuthMissingCredential, "The hosted service needs a key."))
	}
	var body []byte
	if call.body != nil {
		var err error
		if body, err = json.Marshal(call.body); err != nil {
			return spec.Problemf(spec.RequestMalformed, "The request cannot be written as JSON: %v.", err)
		}
	}
	var doubt *spec.Problem // the failure that leaves the outcome open, until an answer settles it
	problem := repeat(ctx, func() (*spec.Problem, bool) {
		problem, unsettled := c.attempt(ctx, call, body, read)
		if unsettled && call.unsure != nil || problem != nil && problem.Code == spec.RequestIdempotencyKeyInUse {
			doubt = problem
			return problem, !call.once
		}
		return problem, problem != nil && !call.once && mayHelp(problem, unsettled)
	})
	switch {
	case problem == nil:
		return nil
	case doubt != nil && call.unsure != nil:
		problem = outcomeUnknown(doubt, *call.unsure)
	}
	return c.explain(problem)
}

// attempt makes the call once. A failure is unsettled if the server may have acted all the same.
func (c *Client) attempt(ctx context.Context, call call, body []byte, read func(*answer) *spec.Problem) (problem *spec.Problem, unsettled bool) {
	target := *c.origin
	target.Path, target.RawQuery = "/v1/"+call.path, call.query.Encode()
	e := &exchange{method: call.method, url: &target, header: c.header(call), body: body, wait: cmp.Or(call.wait, c.config.Patience)}
	ctx, cancel := context.WithTimeout(ctx, e.wait+transferTime)
	defer cancel()
	response, err := c.send(ctx, e)
	if err != nil {
		return spec.AsProblem(err), e.connected.Load()
	}
	defer response.Body.Close()

	a := &answer{status: response.StatusCode, header: response.Header}
	if call.pending != nil {
		if problem := call.pending(a); problem != nil {
			return problem, false
		}
	}
	if a.status/100 != 2 {
		// If the body breaks off, the status still says enough.
		a.body, _ = io.ReadAll(io.LimitReader(response.Body, maxProblemBytes))
		return c.withoutKey(a).refusal(call.absent)
	}
	if a.body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1)); err != nil {
		return spec.AsProblem(err), true
	}
	if len(a.body) > maxAnswerBytes {
		return a.unreadable("it is larger than 128 MiB"), true
	}
	problem = read(a)
	return problem, problem != nil && problem.Code == spec.ClientResponseUnreadable
}

func (c *Client) header(call call) http.Header {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {c.config.Agent.header()}}
	if call.body != nil {
		header.Set("Content-Type", "application/json")
	}
	if c.config.Key != "" {
		header.Set("Authorization", "Bearer "+c.config.Key)
	}
	if call.idempotencyKey != "" {
		header.Set("Idempotency-Key", call.idempotencyKey)
	}
	return header
}

// withoutKey blanks the key in a refusal that quotes it.
func (c *Client) withoutKey(a *answer) *answer {
	const shortestKey = 8 // blanking a shorter text would hit ordinary words
	if len(c.config.Key) >= shortestKey {
		a.body = bytes.ReplaceAll(a.body, []byte(c.config.Key), []byte("[key]"))
	}
	return a
}

// mayHelp reports whether repeating a request at once can end differently.
func mayHelp(problem *spec.Problem, connected bool) bool {
	switch problem.Code {
	case spec.ClientUnreachable:
		return connected
	case spec.ClientTimeout, spec.ClientAborted, spec.RunNotFinished, spec.RunCancelled, spec.RunInterrupted:
		return false
	}
	return problem.Retry == spec.RetryYes
}

// repeat calls try until it succeeds, asks for no more, or has used its attempts or its pauses.
func repeat(ctx context.Context, try func() (problem *spec.Problem, again bool)) *spec.Problem {
	var paused time.Duration
	for attempt := 1; ; attempt++ {
		problem, again := try()
		if problem == nil || !again || attempt == maxAttempts {
			return problem
		}
		wait := max(seconds(problem.RetryAfter), firstPause<<(attempt-1)+rand.N(firstPause))
		if paused += wait; paused > maxPause || pause.For(ctx, wait) != nil {
			return problem
		}
	}
}

func seconds(count float64) time.Duration {
	const day = 24 * 60 * 60
	return time.Duration(min(count, day) * float64(time.Second))
}
