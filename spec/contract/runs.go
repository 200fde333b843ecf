package contract

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func (s suite) runTests() []test {
	return []test{
		{"a run gives its output", s.completedRun},
		{"a large method runs", func(t *testing.T) { s.greets(t, spec.Method{Tree: Bulky("Hi")}, "Hi Ada") }},
		{"a failed run gives its cause", s.failedRun},
		{"a run that cannot work says why", s.hopelessRun},
		{"a repeated start is one run", s.repeatedStart},
		{"an unknown run is not found", s.unknownRun},
		{"an addition works or is refused", s.additions},
	}
}

func (s suite) start(t *testing.T, req spec.StartRequest) *spec.Run {
	t.Helper()
	run, err := s.runner.Start(t.Context(), req)
	require.NoError(t, err)
	require.True(t, spec.IsID(run.ID), run.ID)
	return run
}

func (s suite) finish(t *testing.T, runID string) *spec.Run {
	t.Helper()
	run, err := s.runner.Status(t.Context(), runID, patience)
	require.NoError(t, err)
	require.Equal(t, runID, run.ID)
	require.True(t, run.Status.IsTerminal(), run.Status)
	return run
}

// greets runs the method to its end and checks its output.
func (s suite) greets(t *testing.T, method spec.Method, want string) *spec.Run {
	t.Helper()
	run := s.finish(t, s.start(t, Greeting(method)).ID)
	require.Equal(t, spec.Completed, run.Status, run.Error)
	results, err := s.runner.Results(t.Context(), run.ID, spec.ArtifactMainStuff)
	require.NoError(t, err)
	assert.Equal(t, run.ID, results.RunID)
	assert.JSONEq(t, fmt.Sprintf(`{"text":%q}`, want), string(results.MainStuff))
	assert.Nil(t, results.WorkingMemory, "it was not asked for")
	return run
}

func (s suite) completedRun(t *testing.T) {
	run := s.greets(t, spec.Method{Tree: Greeter("Hello")}, "Hello Ada")
	assert.NotEmpty(t, run.CreatedAt)
	assert.NotEmpty(t, run.FinishedAt)
	assert.Nil(t, run.Error)

	results, err := s.runner.Results(t.Context(), run.ID, spec.ArtifactWorkingMemory, spec.ArtifactUsage, spec.ArtifactOutputForm)
	require.NoError(t, err)
	require.NotNil(t, results.WorkingMemory)
	assert.NotEmpty(t, results.WorkingMemory.Root)
	assert.Equal(t, []spec.Usage{}, results.Usage)
	assert.Contains(t, results.OutputForm, "demo.greet")

	progress, err := s.runner.Progress(t.Context(), run.ID)
	require.NoError(t, err)
	assert.Equal(t, spec.StepSucceeded, progress.Status)
}

func (s suite) failedRun(t *testing.T) {
	req := spec.StartRequest{Method: spec.Method{Tree: Greeter("Hello")}, Pipe: "admit", Inputs: json.RawMessage(`{"who":"Eve"}`)}
	run := s.finish(t, s.start(t, req).ID)
	assert.Equal(t, spec.Failed, run.Status)
	require.NotNil(t, run.Error)
	assert.Equal(t, spec.PipeConditionRefused, run.Error.Code)

	_, err := s.runner.Results(t.Context(), run.ID, spec.ArtifactMainStuff)
	problem := refused(t, err, spec.RunFailed)
	assert.Equal(t, "FAILED", problem.Params.Text("run_status"))
	require.NotNil(t, problem.RunError)
	assert.Equal(t, run.Error.Code, problem.RunError.Code)
}

// hopelessRun accepts either a refused start or a failed run, since a server may check after it answers.
func (s suite) hopelessRun(t *testing.T) {
	for code, req := range map[spec.Code]spec.StartRequest{
		spec.MethodInvalid:       Greeting(spec.Method{Tree: Misspelt()}),
		spec.InputMissing:        {Method: spec.Method{Tree: Greeter("Hello")}},
		spec.RequestPipeNotFound: {Method: spec.Method{Tree: Greeter("Hello")}, Pipe: "absent"},
	} {
		run, err := s.runner.Start(t.Context(), req)
		if err == nil {
			run = s.finish(t, run.ID)
			require.NotNil(t, run.Error, code)
			err = run.Error
		}
		refused(t, err, code)
	}
}

func (s suite) repeatedStart(t *testing.T) {
	req := Greeting(spec.Method{Tree: Greeter("Hello")})
	req.IdempotencyKey = rand.Text()
	first := s.start(t, req)
	assert.Equal(t, first.ID, s.start(t, req).ID)
	s.finish(t, first.ID)

	req.Inputs = json.RawMessage(`{"who":"Grace"}`)
	_, err := s.runner.Start(t.Context(), req)
	refused(t, err, spec.RequestIdempotencyConflict)
}

func (s suite) unknownRun(t *testing.T) {
	for _, id := range []string{"run_unknown", "../methods"} {
		_, err := s.runner.Status(t.Context(), id, 0)
		refused(t, err, spec.RunNotFound)
		_, err = s.runner.Results(t.Context(), id)
		refused(t, err, spec.RunNotFound)
	}
}

func (s suite) additions(t *testing.T) {
	offered := func(err error) bool {
		if err != nil {
			refused(t, err, spec.RuntimeUnsupported)
		}
		return err == nil
	}
	req := Greeting(spec.Method{Tree: Greeter("Hello")})
	ended := s.finish(t, s.start(t, req).ID)
	if steps, err := s.runner.Steps(t.Context(), ended.ID, spec.StepQuery{Step: "greet"}); offered(err) {
		require.Len(t, steps, 1)
		assert.Contains(t, string(steps[0].Output), "Hello Ada")
	}
	if run, err := s.runner.Cancel(t.Context(), ended.ID); offered(err) {
		assert.Equal(t, spec.Completed, run.Status, "a run that has ended stays as it is")
	}
	req.DryRun = true
	if run, err := s.runner.Start(t.Context(), req); offered(err) {
		assert.True(t, s.finish(t, run.ID).DryRun)
	}
}
