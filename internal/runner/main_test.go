package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	patience = 2 * time.Minute
	// startCommand has the test binary start a run, print its id and exit.
	startCommand = "start"
	// pidsVariable names a folder where each run's process leaves its id.
	pidsVariable = "TEST_PIDS"
)

// TestMain lets the test binary be a run's process, as the real one is.
func TestMain(m *testing.M) {
	env := settings.FromProcess()
	var err error
	switch os.Args[len(os.Args)-1] {
	case WorkCommand:
		pid := filepath.Join(env.Get(pidsVariable), strconv.Itoa(os.Getpid()))
		_ = os.WriteFile(pid, nil, 0o600)
		err = newRunner(env).Work(context.Background(), os.Stdin, os.Stdout)
		_ = os.Remove(pid)
	case startCommand:
		var run *spec.Run
		if run, err = newRunner(env).Start(context.Background(), request(1, "{}")); err == nil {
			fmt.Print(run.ID)
		}
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func newRunner(env settings.Env) *Runner {
	return New(Options{Env: env, Kinds: []kind.Kind{scripts{}, mthds.Kind{Env: env}}, Relay: relayToModel})
}

// A world is a user with a home folder, a scripted model and a runner.
type world struct {
	*Runner
	t     testing.TB
	env   settings.Env
	home  string
	model *testkit.Model
}

type replier = func(context.Context, testkit.ModelRequest) testkit.ModelReply

func newWorld(t testing.TB, reply replier, variables ...string) *world {
	user := testkit.NewUser(t)
	w := &world{t: t, home: filepath.Join(user.Home, ".pipelain"), model: testkit.ScriptedModel(t, reply)}
	w.env = settings.New(user.UseModel(w.model.URL).Setenv(settings.Home+"="+w.home, pidsVariable+"="+t.TempDir()).Env...).With(variables...)
	w.Runner = w.another()
	t.Cleanup(w.kill)
	return w
}

// another returns a second runner on the same home.
func (w *world) another(variables ...string) *Runner {
	r := newRunner(w.env.With(variables...))
	w.t.Cleanup(func() { assert.NoError(w.t, r.Close()) })
	return r
}

// kill ends the processes of this world's runs as kill -9 does, and waits until they are gone.
func (w *world) kill() {
	pids := w.env.Get(pidsVariable)
	entries, err := os.ReadDir(pids)
	require.NoError(w.t, err)
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if process, err := os.FindProcess(pid); err == nil && os.Remove(filepath.Join(pids, entry.Name())) == nil {
			_ = process.Kill()
		}
	}
	runs, _ := filepath.Glob(filepath.Join(w.home, "runs", "run_*"))
	for _, run := range runs {
		w.dir(filepath.Base(run)).AwaitIdle()
	}
}

// numbers returns format filled in with each of 0 to count-1.
func numbers(count int, format string) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return texts
}

// request runs a script on the numbers below count.
func request(count int, lines ...string) spec.StartRequest {
	return requestOn(numbers(count, "%d"), lines...)
}

func requestOn(items []string, lines ...string) spec.StartRequest {
	return spec.StartRequest{Method: scriptOf(lines...), Inputs: toJSON(scriptTask{Items: items})}
}

func (w *world) start(req spec.StartRequest) string {
	w.t.Helper()
	run, err := w.Start(w.t.Context(), req)
	require.NoError(w.t, err)
	return run.ID
}

func (w *world) wait(runID string) *spec.Run {
	w.t.Helper()
	run, err := w.Status(w.t.Context(), runID, patience)
	require.NoError(w.t, err)
	return run
}

// completed waits for a run to complete, and returns its main output.
func (w *world) completed(runID string) json.RawMessage {
	w.t.Helper()
	run := w.wait(runID)
	require.Equal(w.t, spec.Completed, run.Status, run.Error)
	results, err := w.Results(w.t.Context(), runID, spec.ArtifactMainStuff)
	require.NoError(w.t, err)
	return results.MainStuff
}

// output is completed for a script, whose output is a list of texts.
func (w *world) output(runID string) (texts []string) {
	w.t.Helper()
	require.NoError(w.t, json.Unmarshal(w.completed(runID), &texts))
	return texts
}

// failure waits for a run to fail with the given code.
func (w *world) failure(runID string, code spec.Code) spec.Problem {
	w.t.Helper()
	run := w.wait(runID)
	require.Equal(w.t, spec.Failed, run.Status)
	require.ErrorIs(w.t, run.Error, code)
	return *run.Error
}

func (w *world) calls() int { return len(w.model.Requests()) }

func (w *world) awaitCalls(count int) {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return w.calls() >= count }, patience, time.Millisecond)
}

// A gate is a model that echoes some requests, and then hangs until it is opened.
type gate struct {
	left    atomic.Int64
	hanging atomic.Int64
	opened  chan struct{}
}

func newGate(answers int64) *gate {
	g := &gate{opened: make(chan struct{})}
	g.left.Store(answers)
	return g
}

func (g *gate) open() { close(g.opened) }

func (g *gate) reply(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
	if g.left.Add(-1) < 0 {
		g.hanging.Add(1)
		defer g.hanging.Add(-1)
		select {
		case <-g.opened:
		case <-ctx.Done():
		}
	}
	return testkit.Echo(ctx, request)
}
