package engine

import (
	"context"
	"sync"
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

// Ask is a step that lasts until the answer comes. If the engine closes first, recovery asks again.
func (s *strand) Ask(question string) (string, error) {
	if s.job.Ask == nil {
		return "", flow.ErrNobodyToAsk
	}
	id := s.nextStep()
	return s.record.Wait("ask", func(ctx context.Context) (string, error) {
		defer s.job.count(&s.job.asking)()
		return s.job.Ask(ctx, id, question)
	})
}

// activity counts a job's steps that are under way.
type activity struct {
	mu              sync.Mutex
	working, asking int
	changed         time.Time
}

func (a *activity) work() (done func()) { return a.count(&a.working) }

func (a *activity) count(steps *int) (done func()) {
	add := func(n int) {
		a.mu.Lock()
		defer a.mu.Unlock()
		*steps, a.changed = *steps+n, time.Now()
	}
	add(1)
	return func() { add(-1) }
}

// OnlyAsking reports whether the job has for a while done nothing but wait for answers.
func (a *activity) OnlyAsking(while time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.asking > 0 && a.working == 0 && time.Since(a.changed) >= while
}
