package capabilities

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// PageArguments select a page of a listing.
type PageArguments struct {
	Limit  *int    `json:"limit,omitempty" min:"1" max:"50" doc:"Rows a page, 1 to 50; default 20."`
	Cursor *string `json:"cursor,omitempty" doc:"The next_cursor of the previous page."`
}

func (p PageArguments) paging() (spec.Paging, error) {
	return spec.Paging{Limit: cmp.Or(valueOf(p.Limit), 20), Cursor: valueOf(p.Cursor)}, notBlank("cursor", p.Cursor)
}

// PageInfo says where a page stands in its listing. Only a nil NextCursor ends it.
type PageInfo struct {
	ReturnedCount int     `json:"returned_count"`
	NextCursor    *string `json:"next_cursor"`
}

// ListRunsRequest holds the arguments of mthds_list_runs.
type ListRunsRequest struct {
	MethodID *string  `json:"method_id,omitempty" doc:"Only the runs of this saved method. Hosted runs are listed only by it."`
	State    RunState `json:"state,omitempty" enum:"running,completed,failed" doc:"Only runs in this state; failed includes cancelled."`
	PageArguments
}

// A RunList is the result of mthds_list_runs.
type RunList struct {
	Outcome
	Runs []RunRow `json:"runs"`
	PageInfo
	// OnlyLocal marks a list of this machine's runs, given because the hosted runner cannot list its own.
	OnlyLocal bool `json:"only_local,omitempty"`
}

// A RunRow is a run as a listing shows it.
type RunRow struct {
	RunID      string         `json:"run_id"`
	RunStatus  spec.RunStatus `json:"run_status"`
	PipeCode   string         `json:"pipe_code,omitempty"`
	MethodID   string         `json:"method_id,omitempty"`
	DryRun     bool           `json:"dry_run,omitempty"`
	CreatedAt  string         `json:"created_at"`
	FinishedAt string         `json:"finished_at,omitempty"`
	ErrorCode  spec.Code      `json:"error_code,omitempty"`
	// Stalled says why an unfinished run is not moving.
	Stalled string `json:"stalled,omitempty"`
	// QuestionID is set while the run waits for a person.
	QuestionID string `json:"question_id,omitempty"`
}

// ListRuns lists runs, newest first. It resumes none.
func (w *Workshop) ListRuns(ctx context.Context, req ListRunsRequest, res *RunList) error {
	paging, err := req.paging()
	if err := cmp.Or(err, notBlank("method_id", req.MethodID)); err != nil {
		return err
	}
	query := spec.RunQuery{MethodID: strings.TrimSpace(valueOf(req.MethodID)), Statuses: req.State.statuses(), Paging: paging}
	if strings.Contains(query.MethodID, "@") {
		return spec.InvalidArgument("method_id", "version_suffix", "Runs are listed for a method, not for one version.").Next("Drop the suffix.")
	}
	runner, err := w.choose(ctx, spec.Subject{MethodID: query.MethodID})
	if err != nil {
		return err
	}
	page, err := runner.ListRuns(ctx, query)
	// This machine's runs stay findable after a login, although the hosted runner cannot list all of its own.
	onlyLocal := errors.Is(err, spec.RuntimeUnsupported) && query.MethodID == "" && w.runner == spec.Hosted
	if onlyLocal {
		if runner, err = w.choose(ctx, spec.Subject{LinkHost: string(spec.Local)}); err == nil {
			page, err = runner.ListRuns(ctx, query)
		}
	}
	if err != nil {
		return err
	}
	for _, run := range page.Items {
		res.Runs = append(res.Runs, RunRow{
			RunID: run.ID, RunStatus: run.Status, PipeCode: clip.Ellipsis(run.PipeCode, 100), MethodID: run.MethodID, DryRun: run.DryRun,
			CreatedAt: run.CreatedAt, FinishedAt: run.FinishedAt, ErrorCode: valueOf(run.Error).Code, Stalled: valueOf(run.Degradation).Reason,
			QuestionID: valueOf(run.Question).ID,
		})
	}
	res.PageInfo = PageInfo{len(res.Runs), page.NextCursor}
	res.Summary, res.NextStep = plural.Count(len(res.Runs), "run")+", newest first.", "mthds_run_results reads one."
	switch {
	case page.NextCursor != nil:
		res.NextStep += " There are more: pass next_cursor as cursor."
	case len(res.Runs) == 0:
		res.Summary, res.NextStep = "There are no such runs.", "mthds_run starts one."
	}
	if onlyLocal {
		res.Summary += " Only this machine's runs were looked at: hosted runs are listed by method_id."
		res.NextStep = "Give method_id to see hosted runs. " + res.NextStep
	}
	res.OnlyLocal = onlyLocal
	return nil
}

func (s RunState) statuses() []spec.RunStatus {
	switch s {
	case StateRunning:
		return []spec.RunStatus{spec.Pending, spec.Started, spec.Running}
	case StateCompleted:
		return []spec.RunStatus{spec.Completed}
	case StateFailed:
		return []spec.RunStatus{spec.Failed, spec.Cancelled, spec.Terminated, spec.TimedOut}
	}
	return nil
}
