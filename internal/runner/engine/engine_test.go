package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

func open(t testing.TB, dir string, handler flow.Handler) *Engine {
	db, err := store.OpenSQLite(filepath.Join(dir, "run.db"), "journal_mode(WAL)", "synchronous(NORMAL)")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	engine, err := New(Config{SQLite: db, Logger: slog.New(slog.DiscardHandler), Carry: NewJob(handler).Carry})
	require.NoError(t, err)
	require.NoError(t, engine.Launch())
	t.Cleanup(func() { assert.NoError(t, errors.Join(engine.Close(), db.Close())) })
	return engine
}

const root = `"root"`

func numbered(size int) flow.Group {
	return flow.Group{Name: "items", Size: size, Task: func(i int) (json.RawMessage, error) { return json.Marshal(i) }}
}

// batch forks the group from the root, and gives each numbered task one step.
func batch(group flow.Group, item func(ctx context.Context, i int) error) flow.Handler {
	return func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
		if string(task) == root {
			outcomes, err := f.Fork(group)
			value, _ := json.Marshal(outcomes)
			return flow.Outcome{Value: value}, err
		}
		i, _ := strconv.Atoi(string(task))
		value, err := f.Step("item", func(ctx context.Context) (json.RawMessage, error) { return task, item(ctx, i) })
		return flow.Outcome{Value: value}, err
	}
}

func requireInOrder(t testing.TB, engine *Engine, size int) {
	outcome, err := engine.Run(t.Context(), "r", json.RawMessage(root))
	require.NoError(t, err)
	var outcomes []flow.Outcome
	require.NoError(t, json.Unmarshal(outcome.Value, &outcomes))
	require.Len(t, outcomes, size)
	for i, outcome := range outcomes {
		require.Equal(t, strconv.Itoa(i), string(outcome.Value))
	}
}

func TestSlowTaskHoldsUpNoOther(t *testing.T) {
	const size = 3 * flow.DefaultWidth
	var others sync.WaitGroup
	others.Add(size - 1)
	requireInOrder(t, open(t, t.TempDir(), batch(numbered(size), func(_ context.Context, i int) error {
		if i == 0 {
			others.Wait()
		} else {
			others.Done()
		}
		return nil
	})), size)
}

func TestRecoveryRepeatsOnlyStepsCutShort(t *testing.T) {
	const size, done = 200, 90
	dir := t.TempDir()
	var waiting sync.WaitGroup
	waiting.Add(flow.DefaultWidth)
	first := open(t, dir, batch(numbered(size), func(ctx context.Context, i int) error {
		if i >= done {
			waiting.Done()
			<-ctx.Done()
		}
		return ctx.Err()
	}))
	go first.Run(t.Context(), "r", json.RawMessage(root)) //nolint:errcheck // it is cut short
	waiting.Wait()
	require.NoError(t, first.Close())

	var ran atomic.Int32
	requireInOrder(t, open(t, dir, batch(numbered(size), func(context.Context, int) error { ran.Add(1); return nil })), size)
	assert.EqualValues(t, size-done, ran.Load())
}

func TestStoppedForkIsRecalledAsItEnded(t *testing.T) {
	dir := t.TempDir()
	forked := make(chan []flow.Outcome)
	handler := func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
		if string(task) != root {
			return flow.Outcome{Value: task, Failed: string(task) >= "3"}, nil
		}
		group := numbered(5000)
		group.StopOnFailure = true
		outcomes, err := f.Fork(group)
		forked <- outcomes
		<-f.Context().Done()
		return flow.Outcome{}, err
	}
	first := open(t, dir, handler)
	go first.Run(t.Context(), "r", json.RawMessage(root)) //nolint:errcheck // it is cut short
	before := <-forked
	require.NoError(t, first.Close())
	assert.True(t, before[3].Failed)
	assert.Zero(t, before[4999])

	open(t, dir, handler)
	assert.Equal(t, before, <-forked)
}

func TestNestedForksStayBounded(t *testing.T) {
	sizes := []int{70, 3, 2}
	var mu sync.Mutex
	var now, most, leaves int
	engine := open(t, t.TempDir(), func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
		depth, _ := strconv.Atoi(string(task))
		mu.Lock()
		now++
		most, leaves = max(most, now), leaves+depth/len(sizes)
		mu.Unlock()
		defer func() { mu.Lock(); now--; mu.Unlock() }()
		if depth == len(sizes) {
			return flow.Outcome{}, nil
		}
		_, err := f.Fork(flow.Group{Size: sizes[depth], Task: func(int) (json.RawMessage, error) { return json.Marshal(depth + 1) }})
		return flow.Outcome{}, err
	})
	_, err := engine.Run(t.Context(), "r", json.RawMessage("0"))
	require.NoError(t, err)
	assert.Equal(t, 70*3*2, leaves)
	assert.LessOrEqual(t, most, 1+len(sizes)*flow.DefaultWidth)
}

func TestPanicInATaskFailsTheRun(t *testing.T) {
	engine := open(t, t.TempDir(), batch(numbered(3), func(_ context.Context, i int) error { panic(fmt.Sprint("boom ", i)) }))
	_, err := engine.Run(t.Context(), "r", json.RawMessage(root))
	assert.ErrorContains(t, err, "boom")
}

func BenchmarkForkedStep(b *testing.B) {
	engine := open(b, b.TempDir(), batch(numbered(b.N), func(context.Context, int) error { return nil }))
	b.ResetTimer()
	requireInOrder(b, engine, b.N)
}
