package journal

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/spill"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Report notes where a step stands, for the next [Journal.Flush] to write. A
// step keeps the time of its first report, and once it has ended it stays so.
func (j *Journal) Report(step spec.Step) {
	now := store.Timestamp(time.Now())
	step.StartedAt, step.EndedAt = &now, nil
	if !slices.Contains([]spec.StepStatus{spec.StepPending, spec.StepScheduled, spec.StepRunning}, step.Status) {
		step.EndedAt = &now
		j.prompts.forget(step.Path)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if earlier, ok := j.pending[step.Path]; ok {
		if earlier.EndedAt != nil {
			return
		}
		step.StartedAt = earlier.StartedAt
	} else if j.pending == nil {
		j.pending = map[string]spec.Step{}
	}
	j.pending[step.Path] = step
}

// Flush returns once every report made so far is written. Callers that arrive
// together share a transaction.
func (j *Journal) Flush() error {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	steps, items := j.pending, j.items
	j.pending, j.items = nil, nil
	j.mu.Unlock()
	if len(steps)+len(items) == 0 {
		return nil
	}
	err := j.transact(func(tx *sql.Tx) error {
		for _, step := range steps {
			if err := j.writeStep(tx, step); err != nil {
				return err
			}
		}
		return j.writeItems(tx, items)
	})
	if err != nil {
		j.putBack(steps)
		for index, result := range items {
			j.ReportItem(index, result)
		}
	}
	return err
}

// putBack leaves for the next flush the reports that one could not write.
func (j *Journal) putBack(steps map[string]spec.Step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if steps == nil {
		return
	}
	for path, later := range j.pending {
		if steps[path].EndedAt == nil {
			steps[path] = later
		}
	}
	j.pending = steps
}

func (j *Journal) writeStep(tx *sql.Tx, step spec.Step) error {
	started, ended, failure := *step.StartedAt, "", spec.Code("")
	if step.EndedAt != nil {
		ended = *step.EndedAt
	}
	if step.Status == spec.StepFailed {
		failure = spec.RuntimeUnexpected
		if step.LastFailure != nil && step.LastFailure.Problem != nil {
			failure = step.LastFailure.Problem.Code
			step.LastFailure = &spec.Failure{Problem: step.LastFailure.Problem, At: ended}
		}
	}
	step.StartedAt, step.EndedAt = nil, nil
	invocation, err := json.Marshal(step.Invocation)
	if err != nil {
		return err
	}
	calls, err := json.Marshal(step.Calls)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`
		INSERT INTO run_steps (run_id, path, started_at, ended_at, failure, invocation, calls, output) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (run_id, path) DO UPDATE
		SET ended_at = excluded.ended_at, failure = excluded.failure, invocation = excluded.invocation, calls = excluded.calls, output = excluded.output
		WHERE run_steps.ended_at = ''`,
		j.runID, step.Path, started, ended, string(failure), string(invocation), spill.Value(j.large, calls), spill.Value(j.large, step.Output))
	return err
}

// Invocations returns every step so far, parents first and items in order. In
// a run that is over, those that never ended are given as canceled.
func (j *Journal) Invocations(over bool) ([]spec.Invocation, error) {
	invocations, err := store.Collect(j.db, func(row store.Row) (invocation spec.Invocation, err error) {
		var started, ended string
		var document sql.RawBytes
		if err := row.Scan(&started, &ended, &document); err != nil {
			return invocation, err
		}
		err = json.Unmarshal(document, &invocation)
		invocation.StartedAt = &started
		if ended != "" {
			invocation.EndedAt = &ended
		} else if over {
			invocation.Status = spec.StepCanceled
		}
		return invocation, err
	}, `SELECT started_at, ended_at, invocation FROM run_steps WHERE run_id = $1`, j.runID)
	slices.SortFunc(invocations, func(a, b spec.Invocation) int { return comparePaths(a.Path, b.Path) })
	countItems(invocations)
	return invocations, err
}

// comparePaths orders paths segment by segment, with item_9 before item_10.
func comparePaths(a, b string) int {
	for a != "" || b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, "/")
		y, b, _ = strings.Cut(b, "/")
		if x != y {
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
		}
	}
	return 0
}

// countItems fills in each batch's counts from its items, which follow it.
func countItems(invocations []spec.Invocation) {
	batches := map[string]*spec.BatchProgress{}
	for _, invocation := range invocations {
		if batch := invocation.Batch; batch != nil {
			*batch = spec.BatchProgress{Total: batch.Total}
			batches[invocation.Path] = batch
		}
		batch := batches[invocation.Path[:max(0, strings.LastIndexByte(invocation.Path, '/'))]]
		if batch == nil {
			continue
		}
		switch invocation.Status {
		case spec.StepSucceeded, spec.StepSkipped:
			batch.Done++
		case spec.StepFailed:
			batch.Failed++
		case spec.StepRunning:
			batch.Running++
		}
	}
}

// Step returns an invocation with its calls and its output.
func (j *Journal) Step(invocation spec.Invocation) (spec.Step, error) {
	step := spec.Step{Invocation: invocation}
	var calls []byte
	err := j.db.QueryRow(`SELECT calls, output FROM run_steps WHERE run_id = $1 AND path = $2`, j.runID, step.Path).
		Scan(spill.Into(j.large, &calls), spill.Into(j.large, &step.Output))
	if err != nil {
		return step, err
	}
	if err = json.Unmarshal(calls, &step.Calls); err == nil && step.Calls == nil {
		step.Calls, err = j.callsAt(step.Path)
	}
	return step, err
}

// Outline returns the steps of invocations with what their calls used, and with no prompt, reply or output.
func (j *Journal) Outline(invocations []spec.Invocation) ([]spec.Step, error) {
	calls := map[string][]spec.Call{}
	_, err := store.Collect(j.db, func(row store.Row) (path string, err error) {
		var document []byte
		if err := row.Scan(&path, spill.Into(j.large, &document)); err != nil {
			return path, err
		}
		var rehearsed []struct{ Usage spec.Usage }
		err = json.Unmarshal(document, &rehearsed)
		for _, call := range rehearsed {
			calls[path] = append(calls[path], spec.Call{Usage: call.Usage})
		}
		return path, err
	}, `SELECT path, calls FROM run_steps WHERE run_id = $1 AND calls <> 'null'`, j.runID)
	if err != nil {
		return nil, err
	}
	_, err = store.Collect(j.db, func(row store.Row) (path string, err error) {
		var call spec.Call
		var usage sql.RawBytes
		if err = row.Scan(&path, &usage); err == nil {
			err = json.Unmarshal(usage, &call.Usage)
		}
		calls[path] = append(calls[path], call)
		return path, err
	}, `SELECT path, usage FROM run_calls WHERE run_id = $1 ORDER BY path, id`, j.runID)
	steps := make([]spec.Step, len(invocations))
	for i, invocation := range invocations {
		steps[i] = spec.Step{Invocation: invocation, Calls: calls[invocation.Path]}
	}
	return steps, err
}
