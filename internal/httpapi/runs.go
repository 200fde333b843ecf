package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	artifactGraph = spec.Artifact("graph_spec")
	mainStuff     = string(spec.ArtifactMainStuff)
)

func (c *call) begin() (*spec.Run, error) {
	var body spec.RunBody
	if err := c.decode(&body, "output_name", "output_multiplicity", "dynamic_output_concept_ref"); err != nil {
		return nil, err
	}
	key := c.request.Header.Get("Idempotency-Key")
	if len(key) > 255 || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, invalid("Idempotency-Key", "An idempotency key is 1 to 255 visible ASCII characters.")
	} else if key != "" {
		key = c.key.Name + " " + key // two callers may choose the same
	}
	if body.Files != nil && body.ID != "" {
		if _, err := c.Backend.GetMethod(c.ctx, body.ID); err != nil {
			return nil, err
		}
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
	return spec.Execution{RunID: run.ID, State: spec.Completed, MainStuffName: mainStuff, Output: spec.ExecutionOutput{
		RunID: run.ID, WorkingMemory: memory, Usage: results.Usage, UsageError: results.UsageError, IOMaps: results.IOMaps,
	}}, nil
}

func (c *call) pathID() string { return c.request.PathValue("id") }

func (c *call) status() (any, error) {
	wait, err := c.number("wait_ms")
	if err != nil {
		return nil, err
	}
	return c.await(c.pathID(), min(time.Duration(wait)*time.Millisecond, longestWait))
}

func (c *call) progress() (any, error) { return c.Backend.Progress(c.ctx, c.pathID()) }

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
		Graph json.RawMessage `json:"graph_spec,omitempty"`
	}{Results: results}
	if wanted == nil || slices.Contains(wanted, artifactGraph) {
		answer.Graph = json.RawMessage("null")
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
	paging, err := c.paging("created_from", "created_to", "created_by")
	if err != nil {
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
	return c.Backend.ListRuns(c.ctx, query)
}
