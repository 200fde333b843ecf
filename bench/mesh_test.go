//go:build peers

package bench

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
)

var instantAgent = llm.ModelFunc(func(context.Context, llm.Request) (*llm.Response, error) {
	return &llm.Response{Message: llm.Assistant(strings.Repeat("A reply. ", 50))}, nil
})

func BenchmarkKeywordRouting(b *testing.B) {
	agents := make([]mesh.Agent, 100)
	for i := range agents {
		agents[i].Name = fmt.Sprint("agent", i)
		for k := range 5 {
			agents[i].Keywords = append(agents[i].Keywords, fmt.Sprintf("topic%d_%d", i, k), fmt.Sprintf("about item%d_%d", i, k))
		}
	}
	team, err := mesh.New(mesh.Config{Model: instantAgent}, agents...)
	require.NoError(b, err)
	message := strings.Repeat("Hello, I wrote to you two weeks ago and have heard nothing since. ", 3) + "It is about item99_4."

	const calls = 1000
	var route mesh.Route
	took := median(21, timed(func() {
		for range calls {
			route, _ = team.Route(b.Context(), nil, message)
		}
	})) / calls
	require.Equal(b, "agent99", route.Agent)
	report("Route a 220-character message among 100 agents and 1,000 keywords", took)
	require.Less(b, took, 50*time.Microsecond)
}

func BenchmarkExpiredSessions(b *testing.B) {
	heap := func() mebibytes {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return mebibytes(stats.HeapAlloc) / (1 << 20)
	}
	const expiry = 10 * time.Second
	team, err := mesh.New(mesh.Config{Model: instantAgent, Sessions: mesh.Limits{Expiry: expiry}}, mesh.Agent{Name: "only"})
	require.NoError(b, err)
	before := heap()
	for range 100_000 {
		_, err := team.Run(b.Context(), "", "Hello")
		require.NoError(b, err)
	}
	report("Memory of 100,000 live sessions", heap()-before)
	time.Sleep(expiry + time.Second)
	left := max(0, heap()-before)
	report("Memory of the same, expired, with no further call", left)
	require.Less(b, left, mebibytes(1))
	runtime.KeepAlive(team)
}
