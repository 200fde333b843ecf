package meter

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/pause"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// sharedPoll is how often a call that waits for room looks at a shared ledger.
const sharedPoll = 100 * time.Millisecond

// admit has the budget grant a call, and enters what sent makes of the grant in the ledger.
func (m *Meter) admit(ctx context.Context, target deck.Target, n need, sent func(grant) *journal.Call) (granted grant, err error) {
	if m.shared {
		return m.admitShared(ctx, target, n, sent)
	}
	if granted, err = m.budget.admit(ctx, target, n); err != nil {
		return granted, err
	}
	if err = m.journal.AddCall(sent(granted)); err != nil {
		m.budget.settle(granted, llm.Usage{})
	}
	return granted, err
}

// admitShared goes by the ledger, so that the caps hold for all of a run's processes together.
func (m *Meter) admitShared(ctx context.Context, target deck.Target, n need, sent func(grant) *journal.Call) (granted grant, err error) {
	for b := &m.budget; ; {
		var wait, admitted bool
		var refusal error
		err = m.journal.AddCallWithin(func(spent journal.Spending) *journal.Call {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.calls, b.spent, b.inLedger = spent.Calls, spent.Charge-b.setAside, spent.UnderWay
			if granted, wait, refusal = b.tryAdmit(target, n); wait || refusal != nil {
				return nil
			}
			admitted = true
			return sent(granted)
		})
		if err != nil && admitted {
			b.settle(granted, llm.Usage{})
		}
		if err != nil || !wait {
			return granted, cmp.Or(err, refusal)
		}
		if err := pause.For(ctx, sharedPoll); err != nil {
			return grant{}, err
		}
	}
}

// endCall enters in the ledger how a call that was admitted has ended.
func (m *Meter) endCall(call *journal.Call, granted grant) error {
	if m.shared {
		return m.journal.EndCallWithin(call, granted.estimate)
	}
	return m.journal.EndCall(call)
}

// Resume offers a strand that was cut short all the replies that it has had, however often it has had them.
func (m *Meter) Resume(strandID string) error {
	entries, err := m.journal.Entries()
	m.replies.mu.Lock()
	defer m.replies.mu.Unlock()
	for _, entry := range entries {
		if step, ok := strings.CutPrefix(entry.StepID, strandID+"/"); ok && !strings.Contains(step, "/") {
			m.replies.addOwn(m.journal, entry)
		}
	}
	return err
}
