package runner

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestRunRecordsItsStepsAndUsage(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	id := w.start(request(12, "a{}", "b{}"))
	assert.True(t, IsRunID(id))
	assert.Equal(t, numbers(12, "ba%d"), w.output(id))

	results, err := w.Results(t.Context(), id, spec.ArtifactUsage)
	require.NoError(t, err)
	assert.Nil(t, results.MainStuff)
	require.Len(t, results.Usage, 24)
	assert.Equal(t, map[string]int{"input": 10, "output": 5}, results.Usage[0].Tokens)
	assert.Equal(t, "test-model", results.Usage[0].Model)
	assert.Nil(t, results.Usage[0].Cost, "an unknown price is not zero")

	progress, err := w.Progress(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, spec.StepSucceeded, progress.Status)
	assert.Equal(t, &spec.BatchProgress{Total: 12, Done: 12}, progress.Invocations[0].Batch)

	steps, err := w.Steps(t.Context(), id, spec.StepQuery{Step: "line_2", Limit: 10})
	require.NoError(t, err)
	require.Len(t, steps, 10)
	last := steps[9]
	assert.Equal(t, "test.main/item_10/step_2", last.Path)
	assert.Equal(t, []string{"ba9", "ba9", `"ba9"`}, []string{last.Calls[0].Prompt, last.Calls[0].Reply, string(last.Output)})

	steps, err = w.Steps(t.Context(), id, spec.StepQuery{Step: "line_2", Shown: &spec.StepWindow{From: 9, Bytes: 40}})
	require.NoError(t, err)
	require.Len(t, steps, 12)
	assert.Equal(t, last, steps[9])
	for i, step := range steps {
		assert.Equal(t, i == 9 || i == 10, step.Calls != nil, "only what is shown is read: step %d", i)
	}
}

func TestFailedRunShowsWhatItAsked(t *testing.T) {
	w := newWorld(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Status: http.StatusUnauthorized, Text: "bad key"}
	})
	id := w.start(request(1, "ask {}"))
	w.failure(id, spec.ProviderCredentialRefused)

	_, err := w.Results(t.Context(), id)
	require.ErrorIs(t, err, spec.RunFailed)
	assert.ErrorIs(t, spec.AsProblem(err).RunError, spec.ProviderCredentialRefused)
	steps, err := w.Steps(t.Context(), id, spec.StepQuery{Step: "line_1"})
	require.NoError(t, err)
	assert.Equal(t, "ask 0", steps[0].Calls[0].Prompt)
	assert.Contains(t, steps[0].Calls[0].Error, "bad key")
}

func TestRefusedStartSpendsAndStoresNothing(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	with := func(options spec.RunOptions) spec.StartRequest {
		req := request(3, "{}")
		req.RunOptions = options
		return req
	}
	for name, test := range map[string]struct {
		runner *Runner
		req    spec.StartRequest
		want   spec.Code
	}{
		"no inputs":       {w.Runner, spec.StartRequest{Method: scriptOf("{}")}, spec.InputMissing},
		"no method":       {w.Runner, spec.StartRequest{Method: spec.Method{Tree: spec.NewTree()}}, spec.MethodPackageInvalid},
		"no model":        {w.another(settings.Provider+"=", settings.Model+"=", settings.APIURL+"="), request(1, "{}"), spec.ClientNotConfigured},
		"the default cap": {w.Runner, request(defaultMaxCalls+1, "{}"), spec.RunCapReached},
		"a given cap":     {w.Runner, with(spec.RunOptions{MaxCalls: 2}), spec.RunCapReached},
		"a negative cap":  {w.Runner, with(spec.RunOptions{MaxCalls: -1}), spec.RequestInvalid},
		"no known price":  {w.Runner, with(spec.RunOptions{MaxCostUSD: 1}), spec.RequestInvalid},
	} {
		_, err := test.runner.Start(t.Context(), test.req)
		assert.ErrorIs(t, err, test.want, name)
	}
	assert.NoDirExists(t, w.home)

	_, err := w.Start(t.Context(), with(spec.RunOptions{ReuseRunID: "run_local_absent"}))
	assert.ErrorIs(t, err, spec.RunNotFound)
	_, err = w.Start(t.Context(), requestOn([]string{spec.StorageScheme + "absent.pdf"}, "read"))
	assert.ErrorIs(t, err, spec.InputReferenceNotFound)
	assert.NoDirExists(t, filepath.Join(w.home, "runs"))
	assert.Zero(t, w.calls())
}

func TestRacingStartsWithOneKeyAreOneRun(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	req := request(1, "{}")
	req.IdempotencyKey = "once"
	ids := make([]string, 4)
	var starts sync.WaitGroup
	for i := range ids {
		starts.Go(func() {
			if run, err := w.another().Start(t.Context(), req); assert.NoError(t, err) {
				ids[i] = run.ID
			}
		})
	}
	starts.Wait()
	assert.Equal(t, []string{ids[0], ids[0], ids[0], ids[0]}, ids)
	w.output(ids[0])
	assert.Equal(t, 1, w.calls())
	folders, _ := filepath.Glob(filepath.Join(w.home, "runs", "run_*"))
	assert.Len(t, folders, 1)

	req.MaxCalls = 7
	_, err := w.Start(t.Context(), req)
	assert.ErrorIs(t, err, spec.RequestIdempotencyConflict)
}

func TestDryRunCallsNothingAndHasNoCap(t *testing.T) {
	w := newWorld(t, testkit.Echo, settings.Provider+"=", settings.Model+"=", settings.APIURL+"=")
	req := request(2, "{}")
	req.DryRun, req.MaxCalls = true, 1
	id := w.start(req)
	assert.Equal(t, []string{"sample", "sample"}, w.output(id))
	assert.True(t, w.wait(id).DryRun)
}

func TestRunIsBoundToItsSnapshot(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	req := request(1, "{}")
	req.Method.Dependencies = map[string]*spec.Tree{"example.com/a/b": scriptOf("other").Tree}
	id := w.start(req)
	source, err := w.Source(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, req.Method, source)
	assert.Equal(t, req.Method.Tree.Digest(), w.wait(id).SourceDigest)
}

func TestFaultsFailOnlyTheirRun(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	assert.Contains(t, w.failure(w.start(request(1, "panic")), spec.RuntimeUnexpected).Detail, "boom")
	assert.Contains(t, w.failure(w.start(request(1, "crash")), spec.RunLost).Detail, "without getting further")
	w.failure(w.start(request(1, "code")), spec.SecurityCodeUntrusted)
}

func TestUnusableHomeIsRefusedBeforeAnyCall(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	testkit.WriteFiles(t, w.home, map[string]string{"index.db": "This is not a database, though it has the name of one."})
	_, err := w.Start(t.Context(), request(1, "{}"))
	assert.ErrorContains(t, err, "index.db is damaged")

	require.NoError(t, os.Remove(filepath.Join(w.home, "index.db")))
	testkit.WriteFiles(t, w.home, map[string]string{"runs": "a file where the folder should be"})
	_, err = w.Start(t.Context(), request(1, "{}"))
	assert.ErrorIs(t, err, spec.ClientWriteFailed)
	assert.Zero(t, w.calls())
}

func TestDamagedRunSaysSo(t *testing.T) {
	w := newWorld(t, newGate(1).reply)
	completed := w.start(request(1, "{}"))
	w.output(completed)
	interrupted := w.start(request(1, "{}"))
	w.awaitCalls(2)
	w.kill()
	for _, id := range []string{completed, interrupted} {
		_, err := w.dir(id).Remove()
		require.NoError(t, err)
	}
	_, err := w.Results(t.Context(), completed)
	assert.ErrorContains(t, err, "run.db is damaged")
	w.failure(interrupted, spec.RunLost)
}
