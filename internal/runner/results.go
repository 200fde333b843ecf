package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// readJournal returns what one query of a run's journal gives.
func readJournal[T any](r *Runner, runID string, query func(*journal.Journal) (T, error)) (result T, err error) {
	j, closeJournal, err := r.venue.openJournal(runID)
	if err == nil {
		defer closeJournal()
		result, err = query(j)
	}
	if _, unreadable := errors.AsType[*json.SyntaxError](err); unreadable {
		err = store.ErrDamaged
	}
	return result, r.venue.explain(runID, err)
}

// Results returns the given artifacts of a completed run, or all of them. Like
// [Runner.Status], it resumes an interrupted run.
func (r *Runner) Results(ctx context.Context, runID string, artifacts ...spec.Artifact) (*spec.Results, error) {
	run, err := r.Status(ctx, runID, 0)
	switch {
	case err != nil:
		return nil, err
	case run.Status == spec.Completed:
		return readJournal(r, runID, func(j *journal.Journal) (*spec.Results, error) { return j.Results(artifacts...) })
	case run.Degraded:
		return nil, continuable(runID, spec.RunInterrupted, "%s", run.Degradation.Message)
	case run.Question != nil:
		return nil, notFinished(runID).Next("It waits for a person: mthds_run_status shows the question.")
	case !run.Status.IsTerminal():
		return nil, notFinished(runID)
	}
	problem := spec.Problemf(spec.RunFailed, "Run %s has no results: it ended as %s.", runID, run.Status).
		With("pipeline_run_id", runID).With("run_status", run.Status)
	problem.RunID, problem.RunError = runID, run.Error
	return nil, problem
}

func notFinished(runID string) *spec.Problem {
	problem := spec.Problemf(spec.RunNotFinished, "Run %s has not ended.", runID).With("pipeline_run_id", runID)
	problem.RunID, problem.RetryAfter = runID, 1
	return problem
}

// Progress returns where each step of a run stands. It does not resume the run.
func (r *Runner) Progress(ctx context.Context, runID string) (*spec.Progress, error) {
	run, err := r.run(ctx, runID)
	if err == nil {
		run, err = r.observe(ctx, run)
	}
	if err != nil {
		return nil, err
	}
	invocations, err := readJournal(r, runID, func(j *journal.Journal) ([]spec.Invocation, error) { return j.Invocations(run.Status.IsTerminal()) })
	if err != nil {
		return nil, err
	}
	counts := map[spec.StepStatus]int{}
	for _, invocation := range invocations {
		counts[invocation.Status]++
	}
	return &spec.Progress{
		RunID:  runID,
		Mode:   "live",
		Status: stepStatus(run.Status),
		// This grows whenever a step begins or ends.
		Version:     2*len(invocations) - counts[spec.StepRunning],
		AssembledAt: store.Timestamp(time.Now()),
		Summary:     summarize(counts),
		Invocations: invocations,
		Degradation: run.Degradation,
	}, nil
}

func stepStatus(status spec.RunStatus) spec.StepStatus {
	switch status {
	case spec.Completed:
		return spec.StepSucceeded
	case spec.Failed:
		return spec.StepFailed
	case spec.Cancelled:
		return spec.StepCanceled
	}
	return spec.StepRunning
}

func summarize(counts map[spec.StepStatus]int) string {
	var parts []string
	for _, status := range []spec.StepStatus{spec.StepSucceeded, spec.StepRunning, spec.StepSkipped, spec.StepFailed, spec.StepCanceled} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if len(parts) == 0 {
		return "No step has begun."
	}
	return "Steps: " + strings.Join(parts, ", ") + "."
}

// Steps returns the selected steps of a run in any state, with their prompts,
// replies and outputs. It does not resume the run.
func (r *Runner) Steps(ctx context.Context, runID string, query spec.StepQuery) ([]spec.Step, error) {
	run, err := r.run(ctx, runID)
	if err != nil {
		return nil, err
	}
	return readJournal(r, runID, func(j *journal.Journal) ([]spec.Step, error) {
		invocations, err := j.Invocations(run.Status.IsTerminal())
		if err != nil {
			return nil, err
		}
		invocations = slices.DeleteFunc(invocations, func(invocation spec.Invocation) bool {
			return !slices.Contains([]string{"", invocation.Path, invocation.PipeRef, invocation.PipeCode}, query.Step)
		})
		if query.Limit > 0 {
			invocations = invocations[:min(len(invocations), query.Limit)]
		}
		if query.Pick != nil {
			return pickedSteps(j, invocations, query.Pick)
		}
		return shownSteps(j, invocations, *cmp.Or(query.Shown, &spec.StepWindow{Bytes: math.MaxInt}))
	})
}

func pickedSteps(j *journal.Journal, invocations []spec.Invocation, pick func([]spec.Step) map[string]bool) ([]spec.Step, error) {
	steps, err := j.Outline(invocations)
	if err != nil {
		return nil, err
	}
	picked := pick(steps)
	for i := 0; i < len(steps) && err == nil; i++ {
		if picked[steps[i].Path] {
			steps[i], err = j.Step(steps[i].Invocation)
		}
	}
	return steps, err
}

func shownSteps(j *journal.Journal, invocations []spec.Invocation, shown spec.StepWindow) (steps []spec.Step, err error) {
	steps = make([]spec.Step, len(invocations))
	for i, invocation := range invocations {
		if steps[i].Invocation = invocation; i < shown.From || shown.Bytes < 0 {
			continue
		}
		if steps[i], err = j.Step(invocation); err != nil {
			return nil, err
		}
		shown.Bytes -= leastSize(steps[i])
	}
	return steps, nil
}

// leastSize is no more than the size of a step as JSON, however that is escaped.
func leastSize(step spec.Step) int {
	size := len(step.Path) + len(step.Output)/len(`\u003c`)
	for _, call := range step.Calls {
		size += len(call.System) + len(call.Prompt) + len(call.Reply)
	}
	return size
}
