package llm_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// failing returns a model that fails so many times and then answers, and its count of calls.
func failing(times int, failure llm.Error) (llm.Model, *int) {
	calls := new(int)
	return llm.ModelFunc(func(context.Context, llm.Request) (*llm.Response, error) {
		if *calls++; *calls <= times {
			return nil, new(failure)
		}
		return &llm.Response{Message: llm.Assistant("fine"), Usage: llm.Usage{Calls: 1}}, nil
	}), calls
}

func TestPolicyRetriesOnlyWhatMayPass(t *testing.T) {
	attempts := map[llm.Kind]int{
		llm.ErrUnavailable: 4, llm.ErrRateLimited: 6, llm.ErrTimeout: 2,
		llm.ErrCredential: 1, llm.ErrQuota: 1, llm.ErrRejected: 1, llm.ErrContextExceeded: 1, llm.ErrRefused: 1,
	}
	synctest.Test(t, func(t *testing.T) {
		for kind, want := range attempts {
			model, calls := failing(1000, llm.Error{Kind: kind})
			_, err := llm.Policy{Window: llm.NewWindow(0)}.Wrap(model).Generate(t.Context(), ask("hello"))
			assert.ErrorIs(t, err, kind)
			assert.Equal(t, want, *calls, kind)

			model, calls = failing(1000, llm.Error{Kind: kind})
			_, _ = llm.Policy{Attempts: 1}.Wrap(model).Generate(t.Context(), ask("hello"))
			assert.Equal(t, 1, *calls, kind)
		}
	})
}

func TestPolicyHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, _ := failing(1, llm.Error{Kind: llm.ErrRateLimited, RetryAfter: 40 * time.Second})
		start := time.Now()
		_, err := llm.Policy{}.Wrap(model).Generate(t.Context(), ask("hello"))
		require.NoError(t, err)
		assert.WithinRange(t, time.Now(), start.Add(40*time.Second), start.Add(50*time.Second))

		model, calls := failing(1, llm.Error{Kind: llm.ErrRateLimited, RetryAfter: time.Hour})
		_, err = llm.Policy{}.Wrap(model).Generate(t.Context(), ask("hello"))
		assert.Equal(t, time.Hour, failureOf(t, err).RetryAfter)
		assert.Equal(t, 1, *calls)
	})
}

func TestCancellingEndsAWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, _ := failing(1, llm.Error{Kind: llm.ErrRateLimited, RetryAfter: time.Minute})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := llm.Policy{}.Wrap(model).Generate(ctx, ask("hello"))
		assert.Equal(t, context.DeadlineExceeded, err)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestAStreamThatHasBegunIsNotStartedAgain(t *testing.T) {
	breaks := llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
		request.OnToken("Once")
		return nil, llm.Errorf(llm.ErrUnavailable, "lost")
	})
	var tokens []string
	request := ask("hello")
	request.OnToken = func(text string) { tokens = append(tokens, text) }
	_, err := llm.Fallback(llm.Policy{}.Wrap(breaks), breaks).Generate(t.Context(), request)
	assert.ErrorIs(t, err, llm.ErrUnavailable)
	assert.Equal(t, []string{"Once"}, tokens)
}

// batch makes count calls at once, and returns how many failed and the most that were under way together.
func batch(ctx context.Context, policy llm.Policy, count int, call func(underWay int64) error) (failed, peak int64) {
	var underWay, failures atomic.Int64
	var mu sync.Mutex
	var calls sync.WaitGroup
	for range count {
		calls.Go(func() {
			_, err := llm.Do(ctx, policy, func(context.Context) (struct{}, error) {
				now := underWay.Add(1)
				defer underWay.Add(-1)
				mu.Lock()
				peak = max(peak, now)
				mu.Unlock()
				return struct{}{}, call(now)
			})
			if err != nil {
				failures.Add(1)
			}
		})
	}
	calls.Wait()
	return failures.Load(), peak
}

func takeASecond(int64) error {
	time.Sleep(time.Second)
	return nil
}

func TestWindowStaysFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		failed, peak := batch(t.Context(), llm.Policy{Window: llm.NewWindow(0)}, 160, takeASecond)
		assert.Zero(t, failed)
		assert.EqualValues(t, 16, peak)
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}

func TestWindowHalvesOnceForABurstAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := llm.Policy{Window: llm.NewWindow(16), Attempts: 1}
		batch(t.Context(), policy, 16, func(int64) error {
			time.Sleep(time.Second)
			return llm.Errorf(llm.ErrRateLimited, "slow down")
		})
		assert.Equal(t, 8, policy.Window.Width())
		_, peak := batch(t.Context(), policy, 9, takeASecond)
		assert.EqualValues(t, 8, peak)
		_, peak = batch(t.Context(), policy, 200, takeASecond)
		assert.EqualValues(t, 16, peak)
	})
}

func TestABatchFinishesUnderATightRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var next time.Time
		failed, _ := batch(t.Context(), llm.Policy{Window: llm.NewWindow(0)}, 64, func(int64) error {
			mu.Lock()
			defer mu.Unlock()
			if wait := time.Until(next); wait > 0 {
				return &llm.Error{Kind: llm.ErrRateLimited, RetryAfter: wait}
			}
			next = time.Now().Add(time.Second)
			return nil
		})
		assert.Zero(t, failed)
	})
}

func TestWindowLosesNoSlotWhateverHappens(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			size := 1 + r.IntN(20)
			policy := llm.Policy{Window: llm.NewWindow(size)}
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(r.IntN(20))*time.Second)
			defer cancel()
			var mu sync.Mutex
			_, peak := batch(ctx, policy, 100, func(int64) error {
				mu.Lock()
				pause, outcome := r.IntN(1000), r.IntN(4)
				mu.Unlock()
				time.Sleep(time.Duration(pause) * time.Millisecond)
				return []error{nil, nil, llm.Errorf(llm.ErrRateLimited, "slow down"), errors.New("broken")}[outcome]
			})
			assert.LessOrEqual(t, peak, int64(size))
			_, peak = batch(t.Context(), policy, 300, takeASecond)
			assert.EqualValues(t, size, peak)
		})
	}
}

func TestFallback(t *testing.T) {
	refuses, _ := failing(100, llm.Error{Kind: llm.ErrRefused, Model: "first", Message: "no", Usage: llm.Usage{Calls: 1}})
	down, _ := failing(100, llm.Error{Kind: llm.ErrUnavailable, Model: "second", Message: "down"})
	works, calls := failing(0, llm.Error{})

	response, err := llm.Fallback(refuses, down, works, works).Generate(t.Context(), ask("hello"))
	require.NoError(t, err)
	assert.Equal(t, "fine", response.Text())
	assert.Equal(t, 2, response.Usage.Calls, "the refusal was paid for")

	_, err = llm.Fallback(refuses, down).Generate(t.Context(), ask("hello"))
	assert.ErrorIs(t, err, llm.ErrUnavailable)
	assert.EqualError(t, err, "second: down (tried first: first: no)")

	capped := errors.New("the cap is reached")
	stops := llm.ModelFunc(func(context.Context, llm.Request) (*llm.Response, error) { return nil, capped })
	_, err = llm.Fallback(llm.Policy{}.Wrap(stops), works).Generate(t.Context(), ask("hello"))
	assert.Equal(t, capped, err)
	assert.Equal(t, 1, *calls)
}

func TestAConfigDoesNotPrintItsKey(t *testing.T) {
	config := llm.Config{Model: "m", Key: "hidden"}
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v", config, &config, config), "hidden")
}
