package llm

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/pause"
)

const (
	defaultAttempts = 4
	// rateLimitAttempts are added at a rate limit, which is expected in a batch, and passes.
	rateLimitAttempts = 2
	// timeoutAttempts is low because each may take minutes, and may be charged for.
	timeoutAttempts = 2
	// mostTurns bounds the attempts of a call that others keep getting ahead of.
	mostTurns      = 100
	defaultBackoff = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	defaultMaxWait = 2 * time.Minute
)

// A Policy says when a call is made and whether it is made again. The zero
// Policy retries, and has no window.
type Policy struct {
	// Window is shared by all the calls that count towards one limit. A call
	// that waits to be retried holds no place in it.
	Window *Window
	// Attempts is the most that are made at a transient failure: 4 if zero.
	// Unless it is 1, a rate limit gets two more, and one does not count while
	// other calls in the window are getting through. A timeout is retried once.
	Attempts int
	// Backoff is the first wait, which then doubles: half a second if zero. A
	// server's Retry-After takes its place.
	Backoff time.Duration
	// MaxWait is the longest Retry-After that is waited for: two minutes if
	// zero. A longer one fails the call at once.
	MaxWait time.Duration
}

// Wrap returns a model that follows the policy. A reply that has begun to
// stream is not retried, since its start cannot be taken back.
func (p Policy) Wrap(model Model) Model {
	return ModelFunc(func(ctx context.Context, request Request) (*Response, error) {
		streamed := watchStream(&request)
		return retry(ctx, p, streamed, func(ctx context.Context) (*Response, error) { return model.Generate(ctx, request) })
	})
}

// Do makes a call of any sort under a policy. Only an [*Error] is retried.
func Do[T any](ctx context.Context, p Policy, call func(context.Context) (T, error)) (T, error) {
	return retry(ctx, p, new(bool), call)
}

func retry[T any](ctx context.Context, p Policy, final *bool, call func(context.Context) (T, error)) (T, error) {
	var successes int64
	for attempt, counted := 1, 0; ; attempt++ {
		result, err := through(ctx, p.Window, call)
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			return result, err
		}
		before := successes
		if successes = p.Window.successes(); attempt == 1 || failure.Kind != ErrRateLimited || successes == before {
			counted++
		}
		wait, again := p.wait(failure, counted)
		if !again || *final || attempt == mostTurns {
			if attempt > 1 {
				failure.Attempts = attempt
			}
			return result, err
		}
		if err := pause.For(ctx, wait); err != nil {
			return result, err
		}
	}
}

// wait says whether another attempt follows the one that failed, and after how long.
func (p Policy) wait(failure *Error, attempt int) (time.Duration, bool) {
	attempts := cmp.Or(p.Attempts, defaultAttempts)
	switch {
	case failure.Kind == ErrRateLimited && attempts > 1:
		attempts += rateLimitAttempts
	case failure.Kind == ErrTimeout:
		attempts = min(attempts, timeoutAttempts)
	}
	if !failure.Kind.transient() || attempt >= attempts || failure.RetryAfter > cmp.Or(p.MaxWait, defaultMaxWait) {
		return 0, false
	}
	wait := failure.RetryAfter
	if wait <= 0 {
		wait = min(cmp.Or(p.Backoff, defaultBackoff)<<min(attempt-1, 16), longestBackoff)
	}
	// Jitter keeps calls that failed together from returning together.
	return wait + rand.N(wait/4+1), true
}

// watchStream returns a flag that is set once the request's OnToken has been called.
func watchStream(request *Request) *bool {
	streamed := new(bool)
	if onToken := request.OnToken; onToken != nil {
		request.OnToken = func(text string) {
			*streamed = true
			onToken(text)
		}
	}
	return streamed
}
