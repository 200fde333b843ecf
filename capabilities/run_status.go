package capabilities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/spec"
)

// RunArgument names a run.
type RunArgument struct {
	RunID string `json:"run_id" doc:"From mthds_run or mthds_list_runs."`
}

// RunStatusRequest holds the arguments of mthds_run_status.
type RunStatusRequest struct {
	RunArgument
	WaitSeconds float64 `json:"wait_seconds,omitempty" min:"0" doc:"Wait up to this long, at most 240, and return the output if the run ends. Default 0."`
}

// RunStatus is the result of mthds_run_status.
type RunStatus struct {
	Outcome
	RunReport
}

// A RunHeader says where a run stands.
type RunHeader struct {
	RunID         string         `json:"run_id"`
	RunStatus     spec.RunStatus `json:"run_status,omitempty"`
	IsTerminal    bool           `json:"is_terminal"`
	DryRun        bool           `json:"dry_run,omitempty"`
	CreatedAt     string         `json:"created_at,omitempty"`
	FinishedAt    string         `json:"finished_at,omitempty"`
	MethodVersion spec.Version   `json:"method_version,omitempty"`
}

// A RunReport is a run's status and, if it ended while the call waited, its results.
type RunReport struct {
	RunHeader
	// Degraded marks a status that is stale, or a run that is not moving.
	Degraded           bool           `json:"degraded"`
	RetryAfterSeconds  float64        `json:"retry_after_seconds,omitempty"`
	Error              *spec.Problem  `json:"error,omitempty"`
	Progress           *spec.Progress `json:"progress,omitempty"`
	InvocationsOmitted int            `json:"progress_invocations_omitted,omitempty"`
	// Question is what the run waits for a person to answer.
	Question *spec.Question `json:"question,omitempty"`
	RunOutput
}

func headerOf(run *spec.Run) RunHeader {
	return RunHeader{
		RunID: run.ID, RunStatus: run.Status, IsTerminal: run.Status.IsTerminal(), DryRun: run.DryRun,
		CreatedAt: run.CreatedAt, FinishedAt: run.FinishedAt, MethodVersion: run.MethodVersion,
	}
}

// RunStatus says where a run stands, after waiting for its end if asked to.
func (w *Workshop) RunStatus(ctx context.Context, req RunStatusRequest, res *RunStatus) error {
	runner, id, err := w.runnerOf(ctx, req.RunArgument)
	if err != nil {
		return err
	}
	return w.follow(ctx, runner, id, req.WaitSeconds, &res.RunReport, &res.Outcome)
}

// runnerOf chooses the runner that has a run, and returns the run's id.
func (w *Workshop) runnerOf(ctx context.Context, run RunArgument) (spec.Runner, string, error) {
	if err := notBlank("run_id", &run.RunID); err != nil {
		return nil, "", err
	}
	id := strings.TrimSpace(run.RunID)
	runner, err := w.choose(ctx, spec.Subject{RunID: id})
	return runner, id, err
}

// follow reports on a run after waiting for it: with its output if that wait saw
// it complete, and otherwise with its progress.
func (w *Workshop) follow(ctx context.Context, runner spec.Runner, id string, waitSeconds float64, report *RunReport, outcome *Outcome) error {
	run, err := w.await(ctx, runner, id, waitSeconds)
	if err != nil {
		return err
	}
	report.RunHeader, report.Degraded = headerOf(run), run.Degraded
	if run.Status == spec.Completed && waitSeconds > 0 {
		// A server may have the results a moment after the status; the caller is then told to read them.
		if results, err := readOutput(ctx, runner, run.ID); err == nil {
			return w.reportOutput(run, results, nil, &report.RunOutput, outcome)
		} else if !errors.Is(err, spec.RunNotFinished) {
			return err
		}
	}
	report.Progress, report.InvocationsOmitted = w.trimProgress(progressOf(ctx, runner, id))
	w.reportRun(run, report.Progress, outcome)
	switch {
	case run.Question != nil:
		report.Question = w.trimQuestion(run.Question)
	case !run.Status.IsTerminal():
		report.RetryAfterSeconds = cmp.Or(run.RetryAfter, defaultPollSeconds)
	case run.Status != spec.Completed:
		report.Error = w.trimProblem(run.Error)
		if waitSeconds > 0 {
			report.State, report.RunError = StateFailed, report.Error
		}
	}
	return nil
}

func (w *Workshop) trimQuestion(question *spec.Question) *spec.Question {
	if most := w.Bounds.share(4); question != nil && most > 0 {
		question = new(*question)
		question.Text = clip.Ellipsis(question.Text, most)
	}
	return question
}

const defaultPollSeconds = 2

// await returns a run once it has ended, is stalled, or the time is up.
func (w *Workshop) await(ctx context.Context, runner spec.Runner, id string, seconds float64) (*spec.Run, error) {
	const watchInterval = 250 * time.Millisecond
	wait := time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	if w.Bounds.Wait > 0 {
		wait = min(wait, w.Bounds.Wait)
	}
	if w.Watch == nil || wait == 0 {
		return runner.Status(ctx, id, wait)
	}
	for deadline, interval := time.Now().Add(wait), watchInterval; ; {
		slice := min(interval, time.Until(deadline))
		began := time.Now()
		run, err := runner.Status(ctx, id, max(slice, 0))
		// A runner that answers early with a degradation has nothing to wait for: the run is stalled.
		if err != nil || ctx.Err() != nil || run.Status.IsTerminal() || run.Question != nil || slice < interval || (run.Degradation != nil && time.Since(began) < slice) {
			// A terminal, whose waits have no bound, shows the last steps too.
			if err == nil && w.Bounds.Wait == 0 {
				if progress := progressOf(ctx, runner, id); progress != nil {
					w.Watch(progress)
				}
			}
			return run, err
		}
		began = time.Now()
		if progress := progressOf(ctx, runner, id); progress != nil {
			w.Watch(progress)
		}
		// Watching takes no more than a tenth of the time, however large the run.
		interval = max(watchInterval, 10*time.Since(began), time.Duration(run.RetryAfter*float64(time.Second)))
	}
}

// progressOf returns nil if progress cannot be had soon: a status is an answer without it.
func progressOf(ctx context.Context, runner spec.Runner, id string) *spec.Progress {
	ctx, cancel := context.WithTimeout(ctx, asideTime)
	defer cancel()
	progress, err := runner.Progress(ctx, id)
	if err != nil {
		return nil
	}
	return progress
}

// reportRun words a run's status.
func (w *Workshop) reportRun(run *spec.Run, progress *spec.Progress, outcome *Outcome) {
	switch {
	case run.Status == spec.Completed:
		outcome.Summary, outcome.NextStep = fmt.Sprintf("Run %s completed.", run.ID), "Read its output with mthds_run_results."
	case run.Status.IsTerminal():
		outcome.Summary = fmt.Sprintf("Run %s ended as %s.", run.ID, run.Status)
		if run.Error != nil {
			outcome.Summary += " " + clip.Ellipsis(run.Error.Detail, 400)
			outcome.NextStep = clip.Ellipsis(run.Error.NextStep.Detail, 400) + " "
		}
		if w.runner == spec.Local && !strings.Contains(outcome.NextStep, "reuse_run_id") {
			outcome.NextStep += "Its finished model calls are kept: to go on from them, call mthds_run with the same inputs and its id as reuse_run_id. " +
				"mthds_run_results with step shows a step's prompt and reply."
		}
		outcome.NextStep = strings.TrimSpace(outcome.NextStep)
	case run.Question != nil:
		outcome.Summary = fmt.Sprintf("Run %s waits for a person, who is asked: %q", run.ID, clip.Ellipsis(run.Question.Text, 400))
		outcome.NextStep = fmt.Sprintf("Put the question to the user, then give their words to mthds_answer_run with question_id %q. Do not answer for them.", run.Question.ID)
	default:
		outcome.Summary = fmt.Sprintf("Run %s is %s.", run.ID, run.Status)
		outcome.NextStep = "Call mthds_run_status with wait_seconds to wait for its output. Do not start it again."
		if progress != nil {
			outcome.Summary += " Progress: " + progress.Summary
		}
		if stall := run.Degradation; stall != nil && stall.Reason != "status_unavailable" {
			outcome.Summary += " It is not moving: " + stall.Reason + "."
			outcome.NextStep = cmp.Or(clip.Ellipsis(stall.Message, 2000), outcome.NextStep)
		}
	}
}
