//go:build peers && unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

var (
	chaosSeed   = flag.Uint64("chaos-seed", 1, "chooses the faults of TestPeerChaos")
	chaosFaults = flag.Int("chaos-faults", 8, "how many faults TestPeerChaos causes")
)

// foremanOf is a folder pipeline of two steps. In each, [foreman] dispatches two tasks, which both ask a person.
func foremanOf() spec.StartRequest {
	return spec.StartRequest{Method: spec.Method{Tree: spec.NewTree(
		spec.NewFile("pipeline.yaml", []byte("name: site\nsteps:\n  - id: a\n    next: b\n  - id: b\n    terminal: true\n")),
		spec.NewFile("a/SKILL.md", []byte("Lead shift-a.")),
		spec.NewFile("b/SKILL.md", []byte("Lead shift-b.")),
	)}}
}

func foreman(request testkit.ModelRequest) testkit.ModelReply {
	told := fmt.Sprint(request.Get(`messages.#(role=="tool")#.content`).Value())
	switch prompt := request.Prompt(); {
	case strings.HasPrefix(prompt, "Begin this step"):
		return testkit.ModelReply{Calls: []testkit.ToolCall{{Name: "dispatch_task", Arguments: `{"task":"dig"}`}, {Name: "dispatch_task", Arguments: `{"task":"lay"}`}}}
	case told == "[]":
		return testkit.ModelReply{Calls: []testkit.ToolCall{{Name: "ask_human", Arguments: `{"question":"` + prompt + `"}`}}}
	}
	return testkit.ModelReply{Text: fmt.Sprint("done", strings.Count(told, "done"), strings.Count(told, "granted"))}
}

// TestPeerChaos strikes at random while forks within forks, and pipelines with tasks and questions, are at work.
func TestPeerChaos(t *testing.T) {
	var calm atomic.Bool
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if !calm.Load() {
			time.Sleep(rand.N(100 * time.Millisecond))
		}
		if request.Get("tools").Exists() {
			return foreman(request)
		}
		return testkit.Echo(ctx, request)
	})
	postgres := testkit.StartPostgres(t)
	c, wire := newWiredCluster(t, postgres, model)
	machines, workers := make([]*testkit.User, 3), make([]*testkit.Daemon, 3)
	boot := func(i int) { workers[i] = machines[i].Worker("--concurrency", "6", "--lease", "1s", "--drain", "1s") }
	for i := range machines {
		machines[i] = testkit.NewUser(t).UseModel(c.model).Setenv(c.databaseURL)
		boot(i)
	}

	batches, pipelines, unfinished := map[string]string{}, []string{}, []string{}
	answer := func() {
		unfinished = slices.DeleteFunc(unfinished, func(runID string) bool {
			run, err := c.Status(t.Context(), runID, 0)
			require.NoError(t, err)
			if run.Question != nil {
				_, err = c.Answer(t.Context(), runID, run.Question.ID, "granted")
				require.NoError(t, err)
			}
			return run.Status.IsTerminal()
		})
	}
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	while := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	for round := range *chaosFaults {
		req, want := teamsOf(fmt.Sprint(round), 8)
		req.Method.Tree, req.Pipe = spec.NewTree(spec.NewFile("main.mthds", []byte(relayRace+leagues))), "leagues"
		if runID := c.begin(req); random.IntN(4) > 0 {
			batches[runID] = strings.ReplaceAll(want, "3 2 1", "2 1")
		} else {
			while(300 * time.Millisecond)
			_, err := c.Cancel(t.Context(), runID)
			require.NoError(t, err)
		}
		pipelines = append(pipelines, c.begin(foremanOf()))
		unfinished = append(unfinished, pipelines[round])
		answer()
		while(600 * time.Millisecond)
		switch i := random.IntN(len(workers)); random.IntN(6) {
		case 0:
			workers[i].Kill()
			boot(i)
		case 1:
			terminate(t, workers[i])
			boot(i)
		case 2:
			require.NoError(t, workers[i].Process.Signal(syscall.SIGSTOP))
			while(2 * time.Second)
			require.NoError(t, workers[i].Process.Signal(syscall.SIGCONT))
		case 3:
			wire.outage(t)()
		case 4:
			mend := wire.outage(t)
			while(2 * time.Second)
			mend()
		case 5:
			thaw := wire.freeze(t)
			while(2 * time.Second)
			thaw()
		}
	}
	calm.Store(true)

	for deadline := time.Now().Add(time.Minute); len(unfinished) > 0; time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "%s hang", unfinished)
		answer()
	}
	for _, runID := range pipelines {
		assert.Contains(t, c.output(runID), "done2 0")
		steps, err := c.Steps(t.Context(), runID, spec.StepQuery{})
		require.NoError(t, err)
		assert.Len(t, steps, 1+2*5)
		for _, step := range steps {
			assert.Equal(t, spec.StepSucceeded, step.Status, step.Path)
			assert.Contains(t, string(step.Output), []string{"done2 0", "done2 0", "done0 1", "granted"}[strings.Count(step.Path, "/")], step.Path)
		}
	}
	for runID, want := range batches {
		assert.JSONEq(t, want, c.output(runID))
		progress, err := c.Progress(t.Context(), runID)
		require.NoError(t, err)
		for _, step := range progress.Invocations {
			assert.Equal(t, spec.StepSucceeded, step.Status, step.Path)
		}
	}
	c.requireSwept()
	db, _ := c.database()
	var twice int
	require.NoError(t, db.QueryRow(`SELECT count(*) - count(DISTINCT step_id) FROM run_calls WHERE state = 'answered'`).Scan(&twice))
	t.Logf("%d calls, of which %d had been answered before", len(model.Requests()), twice)
}
