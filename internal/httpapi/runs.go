package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/runner/catalog"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	artifactGraph = spec.Artifact("graph_spec")
	mainStuff     = string(spec.ArtifactMainStuff)
)

func (c *call) begin() (*spec.Run, error) {
	var body spec.RunBody
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	key, err := c.idempotencyKey()
	if err != nil {
		return nil, err
	}
	method, err := c.method(body.WireMethod)
	if err != nil {
		return nil, err
	}
	return c.startRun(spec.StartRequest{Method: method, Pipe: body.PipeCode, Inputs: body.Inputs, IdempotencyKey: key, RunOptions: body.RunOptions})
}

func (c *call) startRun(req spec.StartRequest) (*spec.Run, error) {
	run, err := c.Backend.Start(c.ctx, req)
	if err == nil {
		c.runID = run.ID
	}
	return run, err
}

func (c *call) start() (any, error) {
	run, err := c.begin()
	if err == nil {
		_ = c.Backend.ShowPending(c.ctx, run) // the run has started, whether or not this can be read
	}
	return reply{http.StatusAccepted, run}, err
}

// await returns a run once it has ended, or as it stands when wait has passed or the server is stopping.
func (c *call) await(runID string, wait time.Duration) (*spec.Run, error) {
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	defer context.AfterFunc(c.stopping, stop)()
	run, err := c.Backend.Status(ctx, runID, wait)
	if err != nil && c.stopping.Err() != nil {
		run, err = c.Backend.Status(c.ctx, runID, 0)
	}
	if err == nil {
		c.runID = run.ID
	}
	return run, err
}

// outcome waits for the results of a run that has started. They are nil if it goes on: the
// caller must then be told its id, and not an error that invites a second run.
func (c *call) outcome(started *spec.Run, artifacts ...spec.Artifact) (*spec.Results, error) {
	var results *spec.Results
	run, err := c.await(started.ID, executeWait)
	if err == nil && run.Error != nil {
		return nil, run.Error
	} else if err == nil && run.Status.IsTerminal() {
		results, err = c.Backend.Results(c.ctx, run.ID, artifacts...)
	}
	if errors.Is(err, spec.RuntimeUnavailable) {
		return nil, nil
	}
	return results, err
}

func (c *call) execute() (any, error) {
	run, err := c.begin()
	if err != nil {
		return nil, err
	}
	results, err := c.outcome(run)
	if err != nil {
		return nil, err
	} else if results == nil {
		return reply{http.StatusAccepted, run}, nil
	}
	memory := results.WorkingMemory
	if memory == nil { // only MTHDS has one
		memory = &spec.WorkingMemory{Root: map[string]spec.Stuff{mainStuff: {Concept: "native.JSON", Content: results.MainStuff}}, Aliases: map[string]string{}}
	}
	type output struct {
		spec.ExecutionOutput
		Graph      *graph `json:"graph_spec"`
		GraphError string `json:"graph_assembly_error,omitempty"`
	}
	made := output{ExecutionOutput: spec.ExecutionOutput{
		RunID: run.ID, WorkingMemory: memory, Usage: results.Usage, UsageError: results.UsageError, IOMaps: results.IOMaps,
	}}
	if made.Graph, err = c.graphOf(run); err != nil { // the output is worth more than its graph
		made.GraphError = c.forClient(spec.AsProblem(err)).Detail
	}
	return struct {
		spec.Execution
		Output     output           `json:"pipe_output"`
		Version    spec.Version     `json:"method_version,omitempty"`
		Provenance *spec.Provenance `json:"method_provenance,omitempty"`
	}{
		spec.Execution{RunID: run.ID, State: spec.Completed, MainStuffName: cmp.Or(memory.Aliases[mainStuff], mainStuff)},
		made, run.MethodVersion, run.Provenance,
	}, nil
}

func (c *call) pathID() string { return c.request.PathValue("id") }

func (c *call) status() (any, error) {
	wait, err := c.number("wait_ms")
	if err != nil {
		return nil, err
	}
	return c.shown(min(time.Duration(wait)*time.Millisecond, longestWait))
}

// shown returns the path's run as a client sees it.
func (c *call) shown(wait time.Duration) (*spec.Run, error) {
	run, err := c.await(c.pathID(), wait)
	if err != nil {
		return nil, err
	}
	return run, c.Backend.ShowPending(c.ctx, run)
}

func (c *call) getRun() (any, error) {
	run, err := c.shown(0)
	if err != nil {
		return nil, err
	}
	record, err := c.Backend.Record(c.ctx, run)
	return struct {
		*spec.Run
		runner.RunRecord
		Organization string `json:"org_id"`
		TreeDigest   string `json:"tree_digest"`
	}{run, record, catalog.Organization, run.SourceDigest}, err
}

// updateRun takes the one change that leaves a run's record true.
func (c *call) updateRun() (any, error) {
	var body struct {
		Status spec.RunStatus `json:"status"`
	}
	if err := c.decode(&body, "result_url", "finished_at"); err != nil {
		return nil, err
	} else if body.Status != spec.Cancelled {
		return nil, spec.Problemf(spec.RequestUnsupported, "A run's status says what happened to it, so the only one that can be set is %s.", spec.Cancelled).
			At(spec.Location{Field: "status"}).Next("Set that to stop the run.")
	}
	run, err := c.Backend.Cancel(c.ctx, c.pathID())
	if err == nil && run.Status != spec.Cancelled {
		return nil, invalid("status", "The run has ended as %s, and stays so.", run.Status).Next("Leave it as it is.")
	}
	return noContent, err
}

func (c *call) progress() (any, error) {
	progress, err := c.Backend.Progress(c.ctx, c.pathID())
	if err != nil || progress.Status != spec.StepRunning || len(progress.Invocations) > 0 {
		return progress, err
	}
	run, err := c.shown(0)
	if err == nil && run.Status == spec.Pending {
		progress.Status = spec.StepPending
	}
	return progress, err
}

func (c *call) cancel() (any, error) { return c.Backend.Cancel(c.ctx, c.pathID()) }

func (c *call) answer() (any, error) {
	var body spec.AnswerBody
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if body.Answer == nil {
		return nil, invalid("answer", "answer is required.")
	}
	return c.Backend.Answer(c.ctx, c.pathID(), body.QuestionID, *body.Answer)
}

func (c *call) results() (any, error) {
	known := []spec.Artifact{
		artifactGraph, spec.ArtifactMainStuff, spec.ArtifactWorkingMemory, spec.ArtifactUsage,
		spec.ArtifactContracts, spec.ArtifactInputForm, spec.ArtifactOutputForm,
	}
	var wanted []spec.Artifact
	for _, list := range c.request.URL.Query()["artifacts"] {
		for name := range strings.SplitSeq(list, ",") {
			if wanted = append(wanted, spec.Artifact(name)); !slices.Contains(known, spec.Artifact(name)) {
				return nil, invalid("artifacts", "artifacts lists some of %v, with commas between them.", known)
			}
		}
	}
	results, err := c.Backend.Results(c.ctx, c.pathID(), wanted...)
	answer := struct {
		*spec.Results
		Graph *graph `json:"graph_spec,omitempty"`
	}{Results: results}
	if err != nil || wanted != nil && !slices.Contains(wanted, artifactGraph) {
		return answer, err
	}
	run, err := c.await(c.pathID(), 0)
	if err == nil {
		answer.Graph, err = c.graphOf(run)
	}
	return answer, err
}

func (c *call) steps() (any, error) {
	limit, err := c.number("limit")
	if err != nil {
		return nil, err
	}
	steps, err := c.Backend.Steps(c.ctx, c.pathID(), spec.StepQuery{Step: c.query("step"), Limit: limit})
	return spec.Page[spec.Step]{Items: steps}, err
}

func (c *call) listRuns() (any, error) {
	paging, pagingErr := c.paging()
	creation, creationErr := c.creation()
	if err := cmp.Or(pagingErr, creationErr); err != nil {
		return nil, err
	}
	query := spec.RunQuery{MethodID: c.query("method_id"), Paging: paging}
	if strings.Contains(query.MethodID, "@") {
		return nil, invalid("method_id", "method_id must be bare, without a version.")
	}
	for _, text := range c.request.URL.Query()["status"] {
		status := spec.RunStatus(text)
		if !status.IsTerminal() && !slices.Contains([]spec.RunStatus{spec.Pending, spec.Started, spec.Running}, status) {
			return nil, invalid("status", "%.40q is not a run's status, such as RUNNING or COMPLETED.", text)
		}
		query.Statuses = append(query.Statuses, status)
	}
	return c.Backend.FindRuns(c.ctx, query, creation)
}
