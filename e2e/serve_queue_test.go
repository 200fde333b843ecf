package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// leagues has forks within forks: a batch, each of whose items runs two lanes at once.
const leagues = `
[pipe.leagues]
type = "PipeBatch"
description = "Many heats"
inputs = { batons = "Text[]" }
output = "Text[]"
branch_pipe_code = "heat"
input_list_name = "batons"
input_item_name = "baton"

[pipe.heat]
type = "PipeSequence"
description = "Two lanes, and a final"
inputs = { baton = "Text" }
output = "Text"
steps = [{ pipe = "lanes", result = "both" }, { pipe = "second", result = "final" }]

[pipe.lanes]
type = "PipeParallel"
description = "Two lanes"
inputs = { baton = "Text" }
output = "Composite"
add_each_output = true
branches = [{ pipe = "first", result = "a" }, { pipe = "relay", result = "other" }]
`

// approvalOf is a folder pipeline that asks a person, and has no code.
func approvalOf() spec.StartRequest {
	return spec.StartRequest{Method: spec.Method{Tree: spec.NewTree(
		spec.NewFile("pipeline.yaml", []byte("name: review\nsteps:\n  - id: a\n    terminal: true\n    human_input: {prompt: 'Approve?'}\n")),
		spec.NewFile("a/SKILL.md", []byte("Do as the person says.")),
	)}}
}

func (s *team) database() (db *sql.DB, schema string) {
	s.t.Helper()
	env := settings.New(s.operator.Env...)
	home, err := env.Home("serve")
	require.NoError(s.t, err)
	shared := store.NewShared(home, env.Get(settings.DatabaseURL), journal.Migrations()...)
	s.t.Cleanup(func() { _ = shared.Close() })
	db, err = shared.Work(s.t.Context())
	require.NoError(s.t, err)
	return db, map[bool]string{true: "dbos."}[shared.OnPostgres()]
}

// requireSwept waits until DBOS's tables hold nothing.
func (s *team) requireSwept() {
	s.t.Helper()
	db, schema := s.database()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		for _, table := range []string{"workflow_status", "workflow_input", "workflow_output", "operation_outputs"} {
			left, err := store.Collect(db, store.Column[string], `SELECT workflow_uuid FROM `+schema+table)
			require.NoError(t, err)
			assert.Empty(t, left, table)
		}
	}, time.Minute, 50*time.Millisecond)
}

func TestServeQueue(t *testing.T) { testServeQueue(t, testkit.NewUser) }

func testServeQueue(t *testing.T, newOperator func(testing.TB) *testkit.User) {
	t.Run("forks within forks need only one slot", func(t *testing.T) {
		s := newTeam(t, newOperator(t).UseModel(newGate(t, "nothing").URL), "--concurrency", "1")
		req, want := teamsOf("n", 40)
		req.Method.Tree, req.Pipe = spec.NewTree(spec.NewFile("main.mthds", []byte(relayRace+leagues))), "leagues"
		assert.JSONEq(t, strings.ReplaceAll(want, "3 2 1", "2 1"), s.output(s.begin(req)))
		s.requireSwept()
	})

	t.Run("runs that wait for a person leave room for others", func(t *testing.T) {
		s := newTeam(t, newOperator(t).UseModel(newGate(t, "nothing").URL), "--concurrency", "1")
		var waiting []*spec.Run
		for range 3 {
			waiting = append(waiting, s.finish(s.begin(approvalOf())))
		}
		assert.JSONEq(t, `{"text":"3 2 1 x"}`, s.output(s.begin(relayOf("x"))))
		for i, run := range waiting {
			require.NotNil(t, run.Question, run.Error)
			_, err := s.Answer(t.Context(), run.ID, run.Question.ID, fmt.Sprint("answer ", i))
			require.NoError(t, err)
			assert.Equal(t, spec.Completed, s.finish(run.ID).Status)
		}
		s.requireSwept()
	})

	t.Run("a pipeline that cancels itself is cancelled", func(t *testing.T) {
		model := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
			return testkit.ModelReply{Calls: []testkit.ToolCall{{Name: "cancel_pipeline", Arguments: `{"reason":"no need"}`}}}
		})
		s := newTeam(t, newOperator(t).UseModel(model.URL))
		run := s.finish(s.begin(approvalOf()))
		_, err := s.Answer(t.Context(), run.ID, run.Question.ID, "no")
		require.NoError(t, err)
		assert.Equal(t, spec.Cancelled, s.finish(run.ID).Status)
	})

	t.Run("a run that is deleted at work leaves no record", func(t *testing.T) {
		model := newGate(t, "2 ")
		s := newTeam(t, newOperator(t).UseModel(model.URL))
		req, _ := teamsOf("d", 200)
		method, err := s.CreateMethod(t.Context(), "race", req.Method.Tree)
		require.NoError(t, err)
		req.Method = spec.Method{ID: method.ID + "@draft"}
		s.begin(req)
		nextOf(t, model.held)
		model.open()
		status, answer := s.send(s.key, "DELETE /v1/methods/"+method.ID, "")
		require.Less(t, status, http.StatusMultipleChoices, answer.Raw)
		s.requireSwept()
		db, _ := s.database()
		left, err := store.Collect(db, store.Column[string], `SELECT run_id FROM run_calls UNION SELECT run_id FROM run_steps UNION SELECT run_id FROM run_spending`)
		require.NoError(t, err)
		assert.Empty(t, left)
	})

	t.Run("a batch that is cancelled or fails leaves nothing queued", func(t *testing.T) {
		model := newGate(t, "2 1 c-")
		s := newTeam(t, newOperator(t).UseModel(model.URL))
		req, _ := teamsOf("c", 200)
		runID := s.begin(req)
		for range 16 {
			nextOf(t, model.held)
		}
		_, err := s.Cancel(t.Context(), runID)
		require.NoError(t, err)
		s.requireSwept()
		assert.Len(t, model.Requests(), 2*16)

		refusing := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
			return testkit.ModelReply{Status: 400}
		})
		s = newTeam(t, newOperator(t).UseModel(refusing.URL))
		assert.Equal(t, spec.Failed, s.finish(s.begin(req)).Status)
		s.requireSwept()
	})
}

func TestServeGivesUpARunThatOutlastsTenWorkers(t *testing.T) {
	var deadly atomic.Bool
	deaths := make(chan string, 1)
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if prompt := request.Prompt(); prompt == "2 1 x" && deadly.Load() {
			deaths <- prompt
			<-ctx.Done()
		} else if prompt == "1 bystander" { // it takes longer than a worker lives
			time.Sleep(500 * time.Millisecond)
		}
		return testkit.Echo(ctx, request)
	})
	deadly.Store(true)
	s := newTeam(t, testkit.NewUser(t).UseModel(model.URL))
	patient := s.finish(s.begin(approvalOf()))
	req := relayOf("x")
	bystander, runID := s.begin(relayOf("bystander")), s.begin(req)
	for range 10 {
		nextOf(t, deaths)
		s.Kill()
		s.restart()
	}
	assert.JSONEq(t, `{"text":"3 2 1 bystander"}`, s.output(bystander))
	run := s.finish(runID)
	require.NotNil(t, run.Error)
	assert.Equal(t, spec.RunLost, run.Error.Code)

	deadly.Store(false)
	req.ReuseRunID = runID
	assert.JSONEq(t, `{"text":"3 2 1 x"}`, s.output(s.begin(req)))
	assert.Len(t, slices.DeleteFunc(model.Requests(), func(request testkit.ModelRequest) bool { return request.Prompt() != "1 x" }), 1, "what was paid for is kept")
	_, err := s.Answer(t.Context(), patient.ID, patient.Question.ID, "yes")
	require.NoError(t, err)
	assert.Equal(t, spec.Completed, s.finish(patient.ID).Status, "a run that only waited is not blamed")
}
