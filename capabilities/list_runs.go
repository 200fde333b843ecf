package capabilities

import (
	"cmp"
	"context"
	"strings"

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
	MethodID *string  `json:"method_id,omitempty" doc:"Only the runs of this saved method. The hosted runner needs it."`
	State    RunState `json:"state,omitempty" enum:"running,completed,failed" doc:"Only runs in this state; failed includes cancelled."`
	PageArguments
}

// A RunList is the result of mthds_list_runs.
type RunList struct {
	Outcome
	Runs []RunRow `json:"runs"`
	PageInfo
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
	if err != nil {
		return err
	}
	for _, run := range page.Items {
		res.Runs = append(res.Runs, RunRow{
			RunID: run.ID, RunStatus: run.Status, PipeCode: ellipsis(run.PipeCode, 100), MethodID: run.MethodID, DryRun: run.DryRun,
			CreatedAt: run.CreatedAt, FinishedAt: run.FinishedAt, ErrorCode: valueOf(run.Error).Code, Stalled: valueOf(run.Degradation).Reason,
		})
	}
	res.PageInfo = PageInfo{len(res.Runs), page.NextCursor}
	res.Summary, res.NextStep = count(len(res.Runs), "run")+", newest first.", "mthds_run_results reads one."
	switch {
	case page.NextCursor != nil:
		res.NextStep += " There are more: pass next_cursor as cursor."
	case len(res.Runs) == 0:
		res.Summary, res.NextStep = "There are no such runs.", "mthds_run starts one."
	}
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
