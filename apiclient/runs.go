package apiclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/pause"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	firstPoll = 250 * time.Millisecond
	lastPoll  = 2 * time.Second
	// longestHold is below the time after which proxies cut a silent request.
	longestHold = 20 * time.Second
)

// A wireRun is a run whose stored error is dropped if it is no problem document.
type wireRun struct {
	spec.Run
	Error json.RawMessage `json:"error"`
}

func (w wireRun) run() spec.Run {
	w.Run.Error = document(w.Error, "")
	return w.Run
}

func (a *answer) run(run *spec.Run, members ...string) *spec.Problem {
	var wire wireRun
	if problem := salvage(a, &wire, []string{"method_version", "method_provenance", "degradation"}, members...); problem != nil {
		return problem
	}
	if wire.ID == "" {
		return a.unreadable("it names no run")
	}
	*run = wire.run()
	run.RetryAfter = a.retryAfter()
	return nil
}

// doRun makes a call whose path is below the run's.
func (c *Client) doRun(ctx context.Context, runID string, call call, read func(*answer) *spec.Problem) error {
	if !spec.IsID(runID) {
		return spec.Problemf(spec.RunNotFound, "%.200q is not a run id.", runID)
	}
	call.path, call.absent = "runs/"+runID+"/"+call.path, spec.RunNotFound
	return c.onRunRoute(c.do(ctx, call, read))
}

// onRunRoute tells a server that keeps no runs from a run that is not there.
func (c *Client) onRunRoute(err error) error {
	if !errors.Is(err, spec.RequestNotFound) {
		return err
	}
	problem := c.unsupported("look up runs").Next("Check the run's id and PIPELEX_BASE_URL.")
	problem.Status = http.StatusNotFound
	return problem
}

// Status polls the run until it has ended or wait has passed, never sooner than the server asks.
func (c *Client) Status(ctx context.Context, runID string, wait time.Duration) (*spec.Run, error) {
	deadline := time.Now().Add(wait)
	var run spec.Run
	for interval := firstPoll; ; interval = min(2*interval, lastPoll) {
		err := c.doRun(ctx, runID, c.statusCall(time.Until(deadline)), func(a *answer) *spec.Problem {
			return a.run(&run, "pipeline_run_id", "status")
		})
		if err != nil {
			problem := spec.AsProblem(err)
			if run.ID == "" || problem.Retry != spec.RetryYes || ctx.Err() != nil {
				return nil, err
			}
			// A passing failure does not end the wait: the last status stands, marked as stale.
			run.Degraded, run.RetryAfter = true, problem.RetryAfter
			run.Degradation = &spec.Degradation{Reason: "status_unavailable", Message: problem.Detail}
		}
		left, asked := time.Until(deadline), seconds(run.RetryAfter)
		if run.Status.IsTerminal() || run.Question != nil || left <= 0 {
			return &run, nil
		}
		if err := pause.For(ctx, min(max(interval, asked), left)); err != nil {
			return nil, spec.AsProblem(err)
		}
		if asked > left {
			return &run, nil
		}
	}
}

// statusCall asks a server that is known to offer it to hold its answer until the run has ended.
func (c *Client) statusCall(wait time.Duration) call {
	status := call{method: http.MethodGet, path: "status"}
	if known := c.handshake.Load(); known != nil && known.info.Has(spec.ExtensionWait) && wait >= time.Millisecond {
		wait = min(wait, longestHold)
		status.query, status.wait = url.Values{"wait_ms": {count(int(wait.Milliseconds()))}}, wait+c.config.Patience
	}
	return status
}

// Answer answers the question that a run waits on, on a server whose runs can ask.
func (c *Client) Answer(ctx context.Context, runID, questionID, text string) (*spec.Run, error) {
	if err := c.need(ctx, spec.ExtensionAnswers, "take a person's answer", "Read the run's status; it is not waiting for one."); err != nil {
		return nil, err
	}
	return c.changeRun(ctx, runID, call{method: http.MethodPost, path: "answers", body: spec.AnswerBody{QuestionID: questionID, Answer: &text}})
}

// Progress returns a snapshot of the run's steps.
func (c *Client) Progress(ctx context.Context, runID string) (*spec.Progress, error) {
	var progress spec.Progress
	err := c.doRun(ctx, runID, call{method: http.MethodGet, path: "progress"}, func(a *answer) *spec.Problem {
		return a.decode(&progress, "pipeline_run_id", "status", "invocations")
	})
	if err != nil {
		return nil, err
	}
	return &progress, nil
}

// Results returns the named artifacts of a completed run, or all of them if none is named.
func (c *Client) Results(ctx context.Context, runID string, artifacts ...spec.Artifact) (*spec.Results, error) {
	query := withoutBlanks(url.Values{"artifacts": {strings.Join(texts(artifacts), ",")}})
	var results spec.Results
	err := c.doRun(ctx, runID, call{method: http.MethodGet, path: "results", query: query, pending: notFinished(runID)}, func(a *answer) *spec.Problem {
		problem := salvage(a, &results, append(ioMapNames(), "tokens_usages", "working_memory"), "pipeline_run_id")
		wantsMain := len(artifacts) == 0 || slices.Contains(artifacts, spec.ArtifactMainStuff)
		if problem == nil && wantsMain && !gjson.GetBytes(a.body, "main_stuff").Exists() {
			return a.unreadable("it lacks main_stuff")
		}
		return problem
	})
	if err != nil {
		return nil, err
	}
	return &results, nil
}

// notFinished reads the two statuses by which the results route says "not yet".
func notFinished(runID string) func(*answer) *spec.Problem {
	return func(a *answer) *spec.Problem {
		if a.status != http.StatusAccepted && a.status != http.StatusServiceUnavailable {
			return nil
		}
		problem := spec.Problemf(spec.RunNotFinished, "Run %s has no results yet.", runID)
		problem.RunID, problem.RetryAfter = runID, cmp.Or(a.retryAfter(), 5)
		return problem
	}
}

// Steps returns what the run's steps did, from a server that keeps that.
func (c *Client) Steps(ctx context.Context, runID string, query spec.StepQuery) ([]spec.Step, error) {
	if err := c.need(ctx, spec.ExtensionSteps, "show a step's prompt or output",
		"Read the run's results whole, or set PIPELAIN_RUNNER=local and run the method on this machine."); err != nil {
		return nil, err
	}
	filters := withoutBlanks(url.Values{"step": {query.Step}, "limit": {count(query.Limit)}})
	var page spec.Page[spec.Step]
	err := c.doRun(ctx, runID, call{method: http.MethodGet, path: "steps", query: filters}, func(a *answer) *spec.Problem {
		return a.decode(&page, "items")
	})
	return page.Items, err
}

// Cancel stops a run, on a server that can.
func (c *Client) Cancel(ctx context.Context, runID string) (*spec.Run, error) {
	if err := c.need(ctx, spec.ExtensionCancel, "cancel a run", "Let the run end; it is still going and may still cost."); err != nil {
		return nil, err
	}
	return c.changeRun(ctx, runID, call{method: http.MethodPost, path: "cancel"})
}

func (c *Client) changeRun(ctx context.Context, runID string, call call) (*spec.Run, error) {
	var run spec.Run
	err := c.doRun(ctx, runID, call, func(a *answer) *spec.Problem {
		return a.run(&run, "pipeline_run_id", "status")
	})
	if err != nil {
		return nil, err
	}
	return &run, nil
}

// ListRuns returns a page of runs. The hosted service lists them only by method.
func (c *Client) ListRuns(ctx context.Context, query spec.RunQuery) (*spec.Page[spec.Run], error) {
	if query.MethodID == "" {
		if err := c.need(ctx, spec.ExtensionAllRuns, "list runs except those of one saved method",
			"Give a method_id, or set PIPELAIN_RUNNER=local to list the runs on this machine."); err != nil {
			return nil, err
		}
	}
	filters := url.Values{"method_id": {query.MethodID}, "status": texts(query.Statuses)}
	rows, err := list[wireRun](ctx, c, "runs", filters, query.Paging, "pipeline_run_id", "status")
	if err != nil {
		return nil, c.onRunRoute(err)
	}
	page := &spec.Page[spec.Run]{Items: make([]spec.Run, len(rows.Items)), NextCursor: rows.NextCursor}
	for i, row := range rows.Items {
		row.MethodID = cmp.Or(row.MethodID, query.MethodID)
		page.Items[i] = row.run()
	}
	return page, nil
}
