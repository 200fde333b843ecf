package queue

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

// soonestRelay is the shortest pause between two looks for the outcomes of forked strands.
const soonestRelay = 5 * time.Millisecond

// relay hands dropped strands back and brings outcomes in, less often as nothing moves.
// DBOS's own way to wait would make a query for each strand.
func (w *worker) relay(ctx context.Context) {
	for pause, failing := slowPoll, false; ; {
		ended, err := w.collect()
		if err = errors.Join(err, w.handBack()); err != nil && !failing && ctx.Err() == nil {
			w.logger.Warn("cannot read the queue", "error", err)
		}
		if failing, pause = err != nil, min(pause+pause/2, slowPoll); ended > 0 {
			pause = soonestRelay
		}
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
			pause = soonestRelay
			time.Sleep(soonestRelay)
		case <-time.After(pause):
		}
	}
}

func (w *worker) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// expect returns what waits for the outcome of a forked strand.
func (w *worker) expect(ctx context.Context, strandID string) func() (string, error) {
	waiter := make(chan string, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaited[strandID] = waiter
	w.wake()
	return func() (string, error) {
		select {
		case outcome := <-waiter:
			return outcome, nil
		case <-ctx.Done():
			w.mu.Lock()
			defer w.mu.Unlock()
			delete(w.awaited, strandID)
			return "", ctx.Err()
		}
	}
}

func (w *worker) collect() (int, error) {
	w.mu.Lock()
	awaited := slices.Collect(maps.Keys(w.awaited))
	w.mu.Unlock()
	if len(awaited) == 0 {
		return 0, nil
	}
	ended, err := w.outcomes(awaited...)
	w.mu.Lock()
	defer w.mu.Unlock()
	for strandID, outcome := range ended {
		if waiter := w.awaited[strandID]; waiter != nil {
			waiter <- outcome
			delete(w.awaited, strandID)
		}
	}
	return len(ended), err
}

// drop has a strand handed back, to the queue if one is named. The caller holds the lock.
func (w *worker) drop(strandID, queue string) {
	w.dropped[strandID] = queue
	w.wake()
}

// handBack leaves out the strands that another worker has taken meanwhile.
func (w *worker) handBack() error {
	if w.isDraining() && !w.deaf.Load() { // it would only be given them again
		return nil
	}
	w.mu.Lock()
	dropped := w.dropped
	w.dropped = map[string]string{}
	w.mu.Unlock()
	if len(dropped) == 0 {
		return nil
	}
	strands, err := w.heldBy(w.id, dbos.WithFilterWorkflowIDs(slices.Collect(maps.Keys(dropped))...))
	if err != nil {
		return err // the audit finds them again
	}
	if w.isDraining() { // no run is to be tied to a disk that is about to go
		dropped = nil
	}
	return w.requeue(strands, dropped)
}
