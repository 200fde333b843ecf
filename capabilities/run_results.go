package capabilities

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/plural"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// RunResultsRequest holds the arguments of mthds_run_results.
type RunResultsRequest struct {
	RunArgument
	Path *string `json:"path,omitempty" doc:"Only this part of the output, or of steps: items[2].name, items[*].name, items[50:], text[9000:]."`
	Step *string `json:"step,omitempty" doc:"Show a step's prompt, reply and output instead, for a run in any state: a pipe code, a path from progress, or * for all."`
}

// RunResults is the result of mthds_run_results.
type RunResults struct {
	Outcome
	RunID             string         `json:"run_id"`
	RunStatus         spec.RunStatus `json:"run_status,omitempty"`
	DryRun            bool           `json:"dry_run,omitempty"`
	RetryAfterSeconds float64        `json:"retry_after_seconds,omitempty"`
	RunOutput
	// Steps is a list of [spec.Step], or the part of it that a path picked.
	Steps json.RawMessage `json:"steps,omitempty"`
	Views
}

// RunState is a run's status in brief.
type RunState string

// The states.
const (
	StateRunning   RunState = "running"
	StateFailed    RunState = "failed"
	StateCompleted RunState = "completed"
)

// RunOutput is what a run ended with.
type RunOutput struct {
	State     RunState        `json:"state,omitempty"`
	RunError  *spec.Problem   `json:"run_error,omitempty"`
	MainStuff json.RawMessage `json:"main_stuff,omitempty"`
	Truncated *bool           `json:"truncated,omitempty"`
	// Cuts give the paths that read what was left out.
	Cuts []Cut `json:"cuts,omitempty"`
	StoredFiles
	Verdicts
	Usage       *UsageTotal `json:"usage,omitempty"`
	UsageByPipe []PipeUsage `json:"usage_by_pipe,omitempty"`
	uncut       *spec.Results
}

// Annotations are a completed run's whole output, and what each pipe and each call used.
func (r *RunResults) Annotations() []Annotation {
	if r.uncut == nil {
		return nil
	}
	return []Annotation{
		{"usage_by_pipe", marshal(append([]PipeUsage{}, usageByPipe(r.uncut.Usage)...))},
		{"main_stuff", r.uncut.MainStuff},
		{"tokens_usages", marshal(r.uncut.Usage)},
	}
}

// RunResults returns a run's output, a part of it, or what one of its steps did.
func (w *Workshop) RunResults(ctx context.Context, req RunResultsRequest, res *RunResults) error {
	if err := cmp.Or(notBlank("path", req.Path), notBlank("step", req.Step)); err != nil {
		return err
	}
	path, err := parseOutputPath(valueOf(req.Path))
	if err != nil {
		return err
	}
	runner, id, err := w.runnerOf(ctx, req.RunArgument)
	if err != nil {
		return err
	}
	var run *spec.Run
	var results *spec.Results
	if req.Step != nil {
		run, err = runner.Status(ctx, id, 0)
	} else {
		run, results, err = readRun(ctx, runner, id)
	}
	if err != nil {
		return err
	}
	res.RunID, res.RunStatus, res.DryRun, res.State = run.ID, run.Status, run.DryRun, stateOf(run)
	switch res.State {
	case StateRunning:
		res.RetryAfterSeconds = cmp.Or(run.RetryAfter, defaultPollSeconds)
	case StateFailed:
		res.RunError = w.trimProblem(run.Error)
	}
	switch {
	case req.Step != nil:
		return w.reportSteps(ctx, runner, strings.TrimSpace(*req.Step), path, res)
	case res.State == StateCompleted:
		return w.reportOutput(run, results, path, &res.RunOutput, &res.Outcome)
	}
	w.reportRun(run, nil, &res.Outcome)
	return nil
}

func stateOf(run *spec.Run) RunState {
	switch {
	case run.Status == spec.Completed:
		return StateCompleted
	case run.Status.IsTerminal():
		return StateFailed
	}
	return StateRunning
}

// readOutput returns a completed run's whole output and its usage.
func readOutput(ctx context.Context, runner spec.Runner, id string, more ...spec.Artifact) (*spec.Results, error) {
	results, err := runner.Results(ctx, id, append([]spec.Artifact{spec.ArtifactMainStuff, spec.ArtifactUsage}, more...)...)
	if err != nil {
		return nil, err
	}
	if len(results.MainStuff) == 0 {
		return nil, spec.Problemf(spec.ClientResponseUnreadable, "Run %s completed, but the runner sent no output for it.", id)
	}
	results.MainStuff = plain(results.MainStuff)
	return results, nil
}

func (w *Workshop) reportOutput(run *spec.Run, results *spec.Results, path outputPath, output *RunOutput, outcome *Outcome) (err error) {
	whole := plainjson.Parse(results.MainStuff)
	output.State, output.StoredFiles = StateCompleted, w.storedFiles(whole)
	output.Usage, output.uncut = usageTotal(results), results
	output.UsageByPipe, _ = fitting(usageByPipe(results.Usage), w.Bounds.share(16))

	outcome.Summary = fmt.Sprintf("Run %s completed%s.", run.ID, output.Usage.clause())
	switch {
	case run.DryRun:
		outcome.Summary = fmt.Sprintf("Dry run %s completed. No model was called, so its output holds sample values.", run.ID)
		outcome.NextStep = "Run it without dry_run for real output."
	case whole.Type == gjson.Null:
		outcome.Summary += " It has no output: its last step was skipped, or chose to give none."
	case len(output.ImageCandidates) > 0:
		outcome.NextStep = "mthds_show_images shows its images, and mthds_download_artifacts saves its files."
	case output.ImageCandidates != nil:
		outcome.NextStep = "Its output refers to stored files or texts, which mthds_download_artifacts saves."
	}
	if err := w.reportVerdicts(results, &output.Verdicts, outcome); err != nil {
		return err
	}
	if output.MainStuff, err = w.excerpt(whole, path, output); len(output.Cuts) > 0 && (results.Each == nil || path != nil) {
		outcome.NextStep = fmt.Sprintf("The output is cut at each …. Read on with mthds_run_results and path %s (see cuts), "+
			"or save all of it with mthds_download_artifacts.", output.Cuts[0].Path)
	}
	return err
}

func (w *Workshop) reportSteps(ctx context.Context, runner spec.Runner, step string, path outputPath, res *RunResults) error {
	query := spec.StepQuery{Step: step}
	if step == "*" {
		query.Step = ""
	}
	if first, ok := path.firstItem(); ok {
		query.Shown = &spec.StepWindow{From: first, Bytes: w.Bounds.share(1)}
	}
	steps, err := runner.Steps(ctx, res.RunID, query)
	if err != nil {
		return err
	}
	if len(steps) == 0 && query.Step != "" {
		return spec.InvalidArgument("step", "not_found", "Run %s has no step %q.", res.RunID, clip.Ellipsis(step, 200)).
			Next("Give a pipe code or a path that mthds_run_status lists under progress.")
	}
	res.Summary = fmt.Sprintf("%s of run %s, which is %s.", plural.Count(len(steps), "step"), res.RunID, res.RunStatus)
	if res.Steps, err = w.excerpt(gjson.ParseBytes(plain(marshal(append([]spec.Step{}, steps...)))), path, &res.RunOutput); len(res.Cuts) > 0 {
		res.NextStep = fmt.Sprintf("The steps are cut at each …. Read on with the same step and path %s (see cuts).", res.Cuts[0].Path)
	}
	return err
}

// excerpt returns as much as fits of the part of value at path, and notes in output what was cut.
func (w *Workshop) excerpt(value gjson.Result, path outputPath, output *RunOutput) (json.RawMessage, error) {
	part, at, err := path.pick(value)
	if err != nil {
		return nil, err
	}
	text, cuts := shrinkAt(part, w.Bounds.share(1)-len(marshal(output)), at)
	output.Truncated = new(len(cuts) > 0)
	output.Cuts, _ = fitting(cuts, w.Bounds.share(16))
	return json.RawMessage(text), nil
}
