package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

const defaultPasses = 5

// ErrExhausted means that a [Loop] reached its limit with no result accepted.
var ErrExhausted = errors.New("no result was accepted")

// A Pass is one turn of a [Loop].
type Pass[T any] struct {
	// Index counts from 0.
	Index int
	// Previous is the result that the judge last turned down, and Feedback what it said. On the first pass they are zero.
	Previous T
	Feedback string
}

// A Verdict is a judge's word on a result. The zero Verdict turns it down without feedback.
type Verdict struct {
	Accepted bool
	Feedback string
}

// Loop is a step that repeats action until judge accepts its result, at most limit times, or 5 if that is 0.
// An error from either ends it. At the limit it returns [ErrExhausted], and no value.
func Loop[T any](ctx context.Context, title string, limit int,
	action func(context.Context, Pass[T]) (T, error), judge func(context.Context, T) (Verdict, error),
) (T, error) {
	return Step(ctx, title, func(ctx context.Context) (none T, _ error) {
		var pass Pass[T]
		for ; pass.Index < cmp.Or(limit, defaultPasses); pass.Index++ {
			result, err := action(ctx, pass)
			if err != nil {
				return none, err
			}
			verdict, err := judge(ctx, result)
			switch {
			case err != nil:
				return none, fmt.Errorf("judge: %w", err)
			case verdict.Accepted:
				return result, nil
			case ctx.Err() != nil:
				return none, ctx.Err()
			}
			pass.Previous, pass.Feedback = result, verdict.Feedback
		}
		return none, fmt.Errorf("%w in %d passes; the last feedback was %q", ErrExhausted, pass.Index, pass.Feedback)
	})
}
