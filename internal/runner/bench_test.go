package runner

import (
	"testing"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// BenchmarkRun times a run from its start to its output, with an instant model.
func BenchmarkRun(b *testing.B) {
	for _, size := range []struct {
		name string
		req  spec.StartRequest
	}{
		{"steps=1", mthdsChain("$text")},
		{"steps=20", mthdsChain(numbers(20, "%d $text")...)},
		{"items=200", mthdsBatch(200, "Text")},
		{"items=10000", mthdsBatch(10_000, "Text")},
	} {
		b.Run(size.name, func(b *testing.B) {
			w := newWorld(b, testkit.Echo)
			w.completed(w.start(mthdsChain("$text")))
			size.req.MaxCalls = 10_000
			for b.Loop() {
				w.completed(w.start(size.req))
			}
		})
	}
}
