package runner

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/pause"
	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxAnswerBytes    = 1 << 20
	slowestAnswerPoll = 2 * time.Second
	// answerPatience is how long an idle process stays for an answer that none of its steps has taken.
	answerPatience = 10 * time.Second
)

// errWaiting stops the process of a run that has nothing to do until a person answers.
var errWaiting = errors.New("the run waits for a person")

// ask enters a question in the journal, and waits there for its answer.
func (w *worker) ask(ctx context.Context, stepID, question string) (string, error) {
	id := "q_" + fingerprint(stepID)[:12]
	if err := w.journal.Ask(id, question); err != nil {
		return "", err
	}
	for wait := heartbeat; ; wait = min(wait+wait/4, slowestAnswerPoll) {
		if answer, err := w.journal.AnswerTo(id); err != nil {
			return "", err
		} else if answer != nil {
			w.answersTaken.Add(1)
			return *answer, nil
		}
		if err := pause.For(ctx, wait); err != nil {
			return "", err
		}
	}
}

// untilWaiting returns a context that [errWaiting] ends once the job only waits for answers that have not come.
func (w *worker) untilWaiting(ctx context.Context, job *engine.Job) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	dir := w.dir(w.run.ID)
	earlier, _ := dir.Parked()
	go func() {
		for range pause.Every(ctx, heartbeat/2) {
			taken := earlier + int(w.answersTaken.Load())
			if !job.OnlyAsking(heartbeat) {
				continue
			}
			given, err := w.journal.Answers()
			if err != nil || given <= taken || job.OnlyAsking(answerPatience) {
				stop(cmp.Or(err, dir.Park(given), errWaiting))
				return
			}
		}
	}()
	return ctx, stop
}

// hasNewAnswer reports whether a run has had an answer since its process last ended to wait.
func (r *Runner) hasNewAnswer(runID string) bool {
	given, _ := readJournal(r, runID, (*journal.Journal).Answers)
	taken, _ := r.dir(runID).Parked()
	return given > taken
}

// waits gives an unfinished run its open question, and reports whether it has one.
func (r *Runner) waits(run *spec.Run) bool {
	run.Question, _ = readJournal(r, run.ID, (*journal.Journal).OpenQuestion) // whoever reads the journal next tells of its damage
	return run.Question != nil
}

// Answer records a person's answer, and starts the run again. The run is returned with its next question, if it has one.
func (r *Runner) Answer(ctx context.Context, runID, questionID, answer string) (*spec.Run, error) {
	refuse := func(field, format string, args ...any) *spec.Problem {
		return spec.Problemf(spec.RequestInvalid, format, args...).At(spec.Location{Field: field}).With("pipeline_run_id", runID)
	}
	if len(answer) > maxAnswerBytes || strings.ContainsRune(answer, 0) {
		return nil, refuse("answer", "An answer is text of at most %d MiB.", maxAnswerBytes>>20).Next("Give a shorter one.")
	}
	run, err := r.run(ctx, runID)
	if err != nil {
		return nil, err
	}
	recorded, err := readJournal(r, runID, func(j *journal.Journal) (*string, error) {
		if !run.Status.IsTerminal() {
			if err := j.Answer(questionID, answer); err != nil {
				return nil, err
			}
		}
		return j.AnswerTo(questionID)
	})
	switch {
	case err != nil:
		return nil, err
	case recorded == nil && run.Status.IsTerminal():
		return nil, refuse("run_id", "Run %s has ended as %s, so it takes no answer.", runID, run.Status).Next("Start a new run.")
	case recorded == nil:
		return nil, refuse("question_id", "Run %s has not asked the question %.40q.", runID, questionID).Next("mthds_run_status shows the open question, if there is one.")
	case *recorded != answer:
		return nil, refuse("question_id", "The question %s has had its answer, and this one was not recorded.", questionID).Next("mthds_run_status shows the open question, if there is one.")
	}
	return r.Status(ctx, runID, 0)
}
