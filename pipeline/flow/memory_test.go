package flow_test

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

// fork runs a root task that forks the group, with item as the i-th task.
func fork(ctx context.Context, width int, group flow.Group, item func(f flow.Flow, i int) (flow.Outcome, error)) ([]flow.Outcome, error) {
	group.Task = func(i int) (json.RawMessage, error) { return json.Marshal(i) }
	var outcomes []flow.Outcome
	_, err := flow.Memory{Width: width}.Run(ctx, func(f flow.Flow, task json.RawMessage) (_ flow.Outcome, err error) {
		if i, notItem := strconv.Atoi(string(task)); notItem == nil {
			return item(f, i)
		}
		outcomes, err = f.Fork(group)
		return flow.Outcome{}, err
	}, json.RawMessage(`"root"`))
	return outcomes, err
}

func TestForkKeepsOrderAndNeverWaitsOnASlowTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		outcomes, err := fork(t.Context(), 2, flow.Group{Size: 11}, func(_ flow.Flow, i int) (flow.Outcome, error) {
			if i == 0 {
				time.Sleep(9 * time.Second)
			}
			time.Sleep(time.Second)
			return flow.Outcome{Value: json.RawMessage(strconv.Itoa(i))}, nil
		})
		require.NoError(t, err)
		require.Len(t, outcomes, 11)
		for i, outcome := range outcomes {
			assert.Equal(t, strconv.Itoa(i), string(outcome.Value))
		}
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}

func TestForkStopsOnFailureOnlyWhenAsked(t *testing.T) {
	for stop, want := range map[bool]int32{true: 3, false: 10} {
		var started atomic.Int32
		outcomes, err := fork(t.Context(), 1, flow.Group{Size: 10, StopOnFailure: stop}, func(_ flow.Flow, i int) (flow.Outcome, error) {
			started.Add(1)
			return flow.Outcome{Failed: i == 2}, nil
		})
		require.NoError(t, err)
		assert.True(t, outcomes[2].Failed)
		assert.Equal(t, want, started.Load())
	}
}

func TestAPanicCutsItsSiblingsShort(t *testing.T) {
	_, err := fork(t.Context(), 0, flow.Group{Size: 2}, func(f flow.Flow, i int) (flow.Outcome, error) {
		if i == 1 {
			panic("out of tea")
		}
		<-f.Context().Done()
		return flow.Outcome{}, f.Context().Err()
	})
	assert.ErrorContains(t, err, "out of tea")
}

func TestACancelledRunTakesNoMoreSteps(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := fork(ctx, 1, flow.Group{Size: 5}, func(f flow.Flow, _ int) (flow.Outcome, error) {
		cancel()
		return flow.Do(f, "late", func(context.Context) (flow.Outcome, error) { return flow.Outcome{}, errors.New("it ran") })
	})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestDoReturnsWhatARecordWouldHold(t *testing.T) {
	type result struct {
		Kept int
		Lost int `json:"-"`
	}
	_, err := flow.Memory{}.Run(t.Context(), func(f flow.Flow, _ json.RawMessage) (flow.Outcome, error) {
		got, err := flow.Do(f, "count", func(context.Context) (result, error) { return result{Kept: 1, Lost: 2}, nil })
		assert.Equal(t, result{Kept: 1}, got)
		return flow.Outcome{}, err
	}, nil)
	require.NoError(t, err)
}
