package runner

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

const window = llm.DefaultWindow

func TestRunOutlivesItsStarter(t *testing.T) {
	g := newGate(0)
	w := newWorld(t, g.reply)
	starter := exec.Command(os.Args[0], startCommand)
	starter.Env = w.env.Environ()
	output, err := starter.Output()
	require.NoError(t, err)
	w.awaitCalls(1)
	g.open()

	// Listing resumes nothing, so only the first process can have ended the run.
	require.Eventually(t, func() bool {
		page, err := w.ListRuns(t.Context(), spec.RunQuery{Statuses: []spec.RunStatus{spec.Completed}})
		return err == nil && len(page.Items) == 1
	}, patience, 5*time.Millisecond)
	assert.Equal(t, []string{"0"}, w.output(string(output)))
	assert.Equal(t, 1, w.calls())
}

func TestKilledBatchRepeatsOnlyCallsInFlight(t *testing.T) {
	g := newGate(90)
	w := newWorld(t, g.reply)
	id := w.start(request(200, "item {}"))
	w.awaitCalls(90 + window)
	w.kill()
	g.open()

	page, err := w.ListRuns(t.Context(), spec.RunQuery{})
	require.NoError(t, err)
	assert.True(t, page.Items[0].Degraded)
	progress, err := w.Progress(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, "interrupted", progress.Degradation.Reason)
	assert.False(t, w.dir(id).Attended(), "looking must not resume")

	assert.Equal(t, numbers(200, "item %d"), w.output(id))
	assert.Equal(t, 200+window, w.calls())
	progress, err = w.Progress(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, "Steps: 401 succeeded.", progress.Summary)
}

func TestBatchSurvivesKillsAtAnyMoment(t *testing.T) {
	const kills = 4
	w := newWorld(t, testkit.Echo)
	id := w.start(request(100, "a{}", "b{}"))
	for i := 1; i <= kills; i++ {
		w.awaitCalls(40 * i)
		w.kill()
		_, err := w.Status(t.Context(), id, 0)
		require.NoError(t, err)
	}
	assert.Equal(t, numbers(100, "ba%d"), w.output(id))
	assert.LessOrEqual(t, w.calls(), 200+kills*window)
}

func TestEightKilledRunsResumeFromTwoRunners(t *testing.T) {
	g := newGate(0)
	w := newWorld(t, g.reply)
	var ids []string
	for i := range 8 {
		ids = append(ids, w.start(request(20, strings.Repeat("x", i)+"{}")))
	}
	w.awaitCalls(8 * window)
	w.kill()
	g.open()

	var waits sync.WaitGroup
	for _, r := range []*Runner{w.another(), w.another()} {
		for _, id := range ids {
			waits.Go(func() {
				if run, err := r.Status(t.Context(), id, patience); assert.NoError(t, err) {
					assert.Equal(t, spec.Completed, run.Status, run.Error)
				}
			})
		}
	}
	waits.Wait()
	for i, id := range ids {
		assert.Equal(t, numbers(20, strings.Repeat("x", i)+"%d"), w.output(id))
	}
	assert.Equal(t, 8*(20+window), w.calls())
}

func TestResumeKeepsItsModelAndItsKeyToItsAddress(t *testing.T) {
	g := newGate(0)
	w := newWorld(t, g.reply, settings.APIKey+"=first")
	id := w.start(request(1, "{}"))
	w.awaitCalls(1)
	w.kill()
	g.open()

	elsewhere := w.another(settings.APIURL+"="+testkit.ScriptedModel(t, testkit.Echo).URL, settings.APIKey+"=second")
	run, err := elsewhere.Status(t.Context(), id, patience)
	require.NoError(t, err)
	assert.Contains(t, run.Degradation.Message, "cannot be resumed")
	_, err = elsewhere.Results(t.Context(), id)
	assert.ErrorIs(t, err, spec.RunInterrupted)
	assert.Equal(t, 1, w.calls())

	run, err = w.another(settings.Model+"=another-model").Status(t.Context(), id, patience)
	require.NoError(t, err)
	assert.Equal(t, spec.Completed, run.Status)
	assert.Equal(t, "test-model", w.model.Requests()[1].Get("model").Str)
}

// age makes all that a run did seem to have happened two hours ago.
func (w *world) age(runID string) {
	db, err := w.dir(runID).OpenDatabase()
	require.NoError(w.t, err)
	defer db.Close()
	for _, table := range []string{"run_steps", "run_calls"} {
		_, err = db.Exec(`UPDATE `+table+` SET ended_at = $1 WHERE ended_at <> ''`, store.Timestamp(time.Now().Add(-2*time.Hour)))
		require.NoError(w.t, err)
	}
}

func TestOldInterruptionIsReportedAndCanBeContinued(t *testing.T) {
	g := newGate(1)
	w := newWorld(t, g.reply)
	req := request(1, "a{}", "b{}")
	req.ReuseRunID = w.start(req)
	w.awaitCalls(2)
	w.kill()
	g.open()
	w.age(req.ReuseRunID)

	assert.Contains(t, w.failure(req.ReuseRunID, spec.RunInterrupted).NextStep.Detail, "reuse_run_id")
	assert.Equal(t, 2, w.calls())
	assert.Equal(t, []string{"ba0"}, w.output(w.start(req)))
	assert.Equal(t, 3, w.calls())
}

func TestCancelStopsCallsAndKeepsWork(t *testing.T) {
	g := newGate(10)
	w := newWorld(t, g.reply)
	req := request(100, "{}")
	id := w.start(req)
	w.awaitCalls(10 + window)
	run, err := w.Status(t.Context(), id, time.Millisecond)
	require.NoError(t, err)
	assert.Equal(t, spec.Running, run.Status)
	req.ReuseRunID = id
	_, err = w.Start(t.Context(), req)
	assert.ErrorIs(t, err, spec.RunNotFinished)

	run, err = w.another().Cancel(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, spec.Cancelled, run.Status)
	require.Eventually(t, func() bool { return g.hanging.Load() == 0 && !w.dir(id).Working() }, 10*time.Second, time.Millisecond)
	assert.Equal(t, 10+window, w.calls())
	progress, err := w.Progress(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, spec.StepCanceled, progress.Invocations[0].Status)
	assert.Equal(t, &spec.BatchProgress{Total: 100, Done: 10}, progress.Invocations[0].Batch)

	g.open()
	assert.Equal(t, numbers(100, "%d"), w.output(w.start(req)))
	assert.Equal(t, 100+window, w.calls())
}

// The quickest of a few tries counts, since a loaded machine can delay any one of them.
func TestCancelStopsARunWithinASecond(t *testing.T) {
	g := newGate(0)
	w := newWorld(t, g.reply)
	quickest := time.Hour
	for try := 1; try <= 5 && quickest >= time.Second; try++ {
		id := w.start(request(100, "{}"))
		w.awaitCalls(try * window)
		began := time.Now()
		_, err := w.another().Cancel(t.Context(), id)
		require.NoError(t, err)
		require.Eventually(t, func() bool { return g.hanging.Load() == 0 }, patience, time.Millisecond)
		quickest = min(quickest, time.Since(began))
		w.dir(id).AwaitIdle()
		assert.Equal(t, try*window, w.calls(), "no call starts in the place of one that was cut off")
	}
	assert.Less(t, quickest, time.Second)
}

// relayToModel stands in for a server's /v1/execute: it posts once, and gives the inputs back.
func relayToModel(_ context.Context, origin string, req spec.StartRequest) (*spec.Results, error) {
	response, err := http.Post(origin+"/chat/completions", "application/json", nil)
	if err != nil {
		return nil, err
	}
	return &spec.Results{MainStuff: req.Inputs}, response.Body.Close()
}

func TestRelayedRunIsNeverResent(t *testing.T) {
	w := newWorld(t, newGate(1).reply)
	req := spec.StartRequest{Method: scriptOf(), Inputs: toJSON([]string{"hello"})}
	run, err := w.StartRelayed(t.Context(), w.model.URL, req)
	require.NoError(t, err)
	assert.True(t, IsRelayed(run.ID))
	assert.Equal(t, []string{"hello"}, w.output(run.ID))

	run, err = w.StartRelayed(t.Context(), w.model.URL, req)
	require.NoError(t, err)
	w.awaitCalls(2)
	w.kill()
	w.failure(run.ID, spec.RunLost)
	assert.Equal(t, 2, w.calls())
}
