package each

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestItemsOnAServerStayUnderTheCostCapEvenIfSomeFail(t *testing.T) {
	gate := newItemGate("r", meter.Caps{Calls: 1000, CostUSD: 5}, false)
	var sent atomic.Int32
	var items sync.WaitGroup
	for item := range 40 {
		items.Go(func() {
			refusal, err := gate.enter(t.Context(), item)
			if assert.NoError(t, err); refusal != nil {
				assert.ErrorIs(t, refusal, spec.RunCapReached)
			} else if sent.Add(1)%3 == 0 {
				gate.note(item, new(failedItem("id", spec.Problemf(spec.RunFailed, "no"))))
			} else {
				gate.note(item, &serverItem{RunID: "id", Result: &spec.ItemResult{}, Usage: []spec.Usage{{Cost: new(0.7)}}})
			}
		})
	}
	items.Wait()
	assert.EqualValues(t, 7, sent.Load())
}
