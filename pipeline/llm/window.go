package llm

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"
)

// DefaultWindow is how many calls may be under way at a time, unless set.
const DefaultWindow = 16

// A Window limits how many calls are under way at a time; the rest wait their
// turn, in order. It halves when the provider reports a rate limit, and widens
// by one after each windowful of successes. A nil Window has no limit.
type Window struct {
	slots *semaphore.Weighted
	size  int

	mu        sync.Mutex
	width     int
	surplus   int // slots in use that a narrowing took away
	streak    int // successes since the width last changed
	succeeded int64
	// era counts narrowings, so that the calls of one burst narrow it once.
	era int
}

// NewWindow returns a window of the given size, or of [DefaultWindow] if that is not positive.
func NewWindow(size int) *Window {
	if size <= 0 {
		size = DefaultWindow
	}
	return &Window{slots: semaphore.NewWeighted(int64(size)), size: size, width: size}
}

// Width returns how many calls the window admits at present.
func (w *Window) Width() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.width
}

func (w *Window) successes() int64 {
	if w == nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.succeeded
}

// through makes one call in its turn.
func through[T any](ctx context.Context, w *Window, call func(context.Context) (T, error)) (result T, err error) {
	if w == nil {
		return call(ctx)
	}
	era, err := w.enter(ctx)
	if err != nil {
		return result, err
	}
	defer func() { w.leave(era, err) }()
	return call(ctx)
}

func (w *Window) enter(ctx context.Context) (era int, err error) {
	if err := w.slots.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.era, nil
}

func (w *Window) leave(era int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.succeeded++
	}
	switch {
	case errors.Is(err, ErrRateLimited) && era == w.era:
		w.narrow()
	case err == nil && w.width < w.size:
		if w.streak++; w.streak >= w.width {
			w.width, w.streak = w.width+1, 0
			w.release()
		}
	}
	w.release()
}

// narrow takes idle slots out of use now, and busy ones as their calls end.
func (w *Window) narrow() {
	half := max(1, w.width/2)
	w.surplus += w.width - half
	w.width, w.streak, w.era = half, 0, w.era+1
	for w.surplus > 0 && w.slots.TryAcquire(1) {
		w.surplus--
	}
}

func (w *Window) release() {
	if w.surplus > 0 {
		w.surplus--
		return
	}
	w.slots.Release(1)
}
