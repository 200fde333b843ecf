package runner

import (
	"fmt"
	"testing"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// BenchmarkRun times a run from its start to its output, with an instant model.
func BenchmarkRun(b *testing.B) {
	for _, size := range []struct{ items, steps int }{{1, 1}, {1, 20}, {200, 1}, {10_000, 1}} {
		b.Run(fmt.Sprintf("items=%d/steps=%d", size.items, size.steps), func(b *testing.B) {
			w := newWorld(b, testkit.Echo)
			w.output(w.start(request(1, "{}")))
			req := request(size.items, numbers(size.steps, "%d {}")...)
			req.MaxCalls = size.items * size.steps
			for b.Loop() {
				w.output(w.start(req))
			}
		})
	}
}
