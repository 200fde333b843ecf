//go:build peers && unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A cluster's processes have homes of their own, and share only the database.
type cluster struct {
	*team
	databaseURL, model string
}

func newCluster(t *testing.T, postgres *testkit.Postgres, model *testkit.Model) *cluster {
	c := &cluster{databaseURL: postgres.NewDatabase(), model: model.URL}
	c.team = newTeam(t, testkit.NewUser(t).UseModel(c.model).Setenv(c.databaseURL), "--concurrency", "0")
	return c
}

func (c *cluster) worker(args ...string) *testkit.Daemon {
	return testkit.NewUser(c.t).UseModel(c.model).Setenv(c.databaseURL).Worker(args...)
}

func TestPeerWorkers(t *testing.T) {
	postgres := testkit.StartPostgres(t)

	t.Run("processes that start together migrate once", func(t *testing.T) {
		operator := testkit.NewUser(t).Setenv(postgres.NewDatabase())
		var commands []*exec.Cmd
		for i := range 6 {
			commands = append(commands, operator.Command("serve", "keys", "add", fmt.Sprint("key", i)))
			require.NoError(t, commands[i].Start())
		}
		for _, cmd := range commands {
			assert.NoError(t, cmd.Wait())
		}
	})

	t.Run("the queue", func(t *testing.T) {
		testServeQueue(t, func(t testing.TB) *testkit.User { return testkit.NewUser(t).Setenv(postgres.NewDatabase()) })
	})

	t.Run("a folder pipeline waits for a worker with its disk", func(t *testing.T) {
		c := newCluster(t, postgres, newGate(t, "nothing").Model)
		machine := testkit.NewUser(t).UseModel(c.model).Setenv(c.databaseURL)
		first := machine.Worker("--lease", "1s")
		run := c.finish(c.begin(approvalOf()))
		require.NotNil(t, run.Question, run.Error)
		first.Kill()
		stranger := c.worker("--lease", "1s")
		_, err := c.Answer(t.Context(), run.ID, run.Question.ID, "yes")
		require.NoError(t, err)
		require.Eventually(t, func() bool { return strings.Contains(stranger.Log(), "taking over") }, servePatience, 10*time.Millisecond)
		run, err = c.Status(t.Context(), run.ID, time.Second)
		require.NoError(t, err)
		assert.Equal(t, spec.Running, run.Status)
		second := machine.Worker("--lease", "1s")
		assert.Equal(t, spec.Completed, c.finish(run.ID).Status)

		stranger.Kill()
		run = c.finish(c.begin(approvalOf()))
		second.Kill()
		c.worker("--lease", "1s")
		_, err = c.Cancel(t.Context(), run.ID)
		require.NoError(t, err)
		c.requireSwept() // though the disk never comes back
	})

	t.Run("each worker keeps to its own slots", func(t *testing.T) {
		model := newGate(t, "1 ")
		c := newCluster(t, postgres, model.Model)
		c.worker("--concurrency", "5", "--lease", "2s")
		c.worker("--concurrency", "2", "--lease", "2s")
		var runIDs []string
		for i := range 12 {
			runIDs = append(runIDs, c.begin(relayOf(fmt.Sprint(i))))
		}
		for range 5 + 2 {
			nextOf(t, model.held)
		}
		assert.Never(t, func() bool { return len(model.held) > 0 }, 300*time.Millisecond, 10*time.Millisecond)
		model.open()
		for i, runID := range runIDs {
			assert.JSONEq(t, fmt.Sprintf(`{"text":"3 2 1 %d"}`, i), c.output(runID))
		}
	})

	t.Run("starts that race with one key are one run", func(t *testing.T) {
		c := newCluster(t, postgres, newGate(t, "nothing").Model)
		req := relayOf("x")
		req.IdempotencyKey = "once"
		var starts errgroup.Group
		for range 12 {
			starts.Go(func() error {
				_, err := c.Start(t.Context(), req)
				return err
			})
		}
		require.NoError(t, starts.Wait())
		page, err := c.ListRuns(t.Context(), spec.RunQuery{})
		require.NoError(t, err)
		assert.Len(t, page.Items, 1)
	})

	t.Run("a batch spreads over workers, which keep to one cap", func(t *testing.T) {
		model := newGate(t, "1 ")
		c := newCluster(t, postgres, model.Model)
		for range 3 {
			c.worker()
		}
		req, want := teamsOf("b", 60)
		runID := c.begin(req)
		for range 3 * 16 { // each worker makes at most 16 of a run's calls at a time
			nextOf(t, model.held)
		}
		model.open()
		assert.JSONEq(t, want, c.output(runID))
		require.Len(t, model.Requests(), 180)

		// Behind a condition, the number of calls is not known beforehand.
		source := strings.Replace(relayRace, `branch_pipe_code = "relay"`, `branch_pipe_code = "maybe"`, 1) + `
[pipe.maybe]
type = "PipeCondition"
description = "Skip some"
inputs = { baton = "Text" }
output = "Text"
expression_template = "{{ baton.text }}"
outcomes = { skip = "stay" }
default_outcome = "relay"
[pipe.stay]
type = "PipeCompose"
description = "Stay"
inputs = { baton = "Text" }
output = "Text"
template = "$baton"
`
		req.Method.Tree, req.MaxCalls = spec.NewTree(spec.NewFile("main.mthds", []byte(source))), 70
		run := c.finish(c.begin(req))
		require.NotNil(t, run.Error)
		assert.Equal(t, spec.RunCapReached, run.Error.Code)
		assert.Len(t, model.Requests(), 180+70)
	})

	t.Run("a stalled worker that comes back does no harm", func(t *testing.T) {
		var asked atomic.Int32
		stalled, late, finish := make(chan string), make(chan struct{}), make(chan struct{})
		model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
			switch asked.Add(1) {
			case 2:
				stalled <- request.Prompt()
				<-late
				return testkit.ModelReply{Text: "stale"}
			case 4:
				stalled <- request.Prompt()
				<-finish
			}
			return testkit.Echo(ctx, request)
		})
		c := newCluster(t, postgres, model)
		sleeper, runID := c.worker("--lease", "2s"), c.begin(relayOf("x"))
		nextOf(t, stalled)
		require.NoError(t, sleeper.Process.Signal(syscall.SIGSTOP))
		close(late)
		successor := c.worker()
		assert.Equal(t, "3 2 1 x", nextOf(t, stalled))
		require.NoError(t, sleeper.Process.Signal(syscall.SIGCONT))
		// It is of use again, and by the time that it has done a run it has seen its stale reply.
		require.NoError(t, successor.Process.Signal(syscall.SIGTERM))
		require.Eventually(t, func() bool { return strings.Contains(successor.Log(), "draining") }, servePatience, 10*time.Millisecond)
		assert.JSONEq(t, `{"text":"3 2 1 y"}`, c.output(c.begin(relayOf("y"))))
		close(finish)
		assert.JSONEq(t, `{"text":"3 2 1 x"}`, c.output(runID))
		assert.Zero(t, successor.Wait())
		assert.Len(t, model.Requests(), 4+3)
	})
}

func TestPeerAThousandRunsOutlastKillsAPauseAndARestart(t *testing.T) {
	const runs, slots = 1000, 8
	var calls, held atomic.Int64
	var holding sync.RWMutex
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		calls.Add(1)
		held.Add(1)
		holding.RLock()
		defer holding.RUnlock()
		held.Add(-1)
		return testkit.Echo(ctx, request)
	})
	postgres := testkit.StartPostgres(t)
	c := newCluster(t, postgres, model)
	worker := func() *testkit.Daemon { return c.worker("--concurrency", fmt.Sprint(slots), "--lease", "4s") }
	workers := []*testkit.Daemon{worker(), worker(), worker()}

	// Clients keep starting runs through the faults, and repeat a start whose answer is lost.
	ctx, stop := context.WithTimeout(t.Context(), 3*servePatience)
	defer stop()
	runIDs, wants, needed := make([]string, runs), make([]string, runs), 0
	requests := make([]spec.StartRequest, runs)
	for i := range runs {
		if requests[i], wants[i], needed = relayOf(fmt.Sprint(i)), fmt.Sprintf(`{"text":"3 2 1 %d"}`, i), needed+3; i%100 == 0 {
			requests[i], wants[i] = teamsOf(fmt.Sprint(i), 10)
			needed += 27
		}
		requests[i].IdempotencyKey = fmt.Sprint(i)
	}
	var clients errgroup.Group
	for client := range 4 {
		clients.Go(func() error {
			for i := client; i < runs; {
				// They stay only a little ahead of the workers, so that every fault meets starts too.
				if int64(i-150)*3 > calls.Load() && ctx.Err() == nil {
					time.Sleep(20 * time.Millisecond)
				} else if run, err := c.Start(ctx, requests[i]); err == nil {
					runIDs[i], i = run.ID, i+4
				} else if ctx.Err() != nil || spec.AsProblem(err).Retry == spec.RetryNo {
					return errors.Join(ctx.Err(), err)
				}
			}
			return nil
		})
	}
	// Each fault comes after so many calls, while the model holds one for every slot of the workers that are awake,
	// but for the few that a batch leaves idle while its items are elsewhere.
	strike := func(after int64, awake int, fault func()) {
		require.Eventually(t, func() bool { return calls.Load() >= after }, servePatience, 5*time.Millisecond)
		holding.Lock()
		defer holding.Unlock()
		require.Eventually(t, func() bool { return held.Load() >= int64(awake*slots-3) }, servePatience, 5*time.Millisecond)
		fault()
	}
	strike(300, 3, workers[0].Kill)
	worker()
	strike(700, 3, c.Kill)
	c.restart("--concurrency", "0")
	strike(1100, 3, func() { require.NoError(t, workers[1].Process.Signal(syscall.SIGSTOP)) })
	strike(1500, 2, postgres.Crash)
	strike(1900, 2, workers[2].Kill)
	worker()
	strike(2400, 2, func() { require.NoError(t, workers[1].Process.Signal(syscall.SIGCONT)) })
	require.NoError(t, clients.Wait())

	for i, runID := range runIDs {
		require.JSONEq(t, wants[i], c.output(runID))
	}
	distinct := map[string]bool{}
	for _, request := range model.Requests() {
		distinct[request.Prompt()] = true
	}
	require.Len(t, distinct, needed)
	// Two kills and a pause each catch one worker's calls, and the restart those of the two that are not paused.
	repeats := len(model.Requests()) - needed
	assert.LessOrEqual(t, repeats, (3+2)*slots)
	t.Logf("%d calls, %d repeated", needed, repeats)
}
