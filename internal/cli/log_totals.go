package cli

import (
	"context"
	"fmt"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

// showFailure prints why a run failed.
func (a *app) showFailure(ctx context.Context, runID string) error {
	runner, err := a.router.Choose(ctx, spec.Subject{RunID: runID})
	if err != nil {
		return err
	}
	progress, err := runner.Progress(ctx, runID) // unlike a status, this resumes nothing
	if err != nil {
		return err
	}
	report := struct {
		Error *spec.Problem `json:"error"`
	}{}
	if progress.Status != spec.StepFailed && progress.Status != spec.StepCanceled {
		return a.show(report, fmt.Sprintf("Run %s has not failed.", runID))
	}
	run, err := runner.Status(ctx, runID, 0)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Run %s ended as %s at %s.", runID, run.Status, run.FinishedAt)
	if report.Error = run.Error; run.Error != nil {
		text += "\n" + forPerson(capabilities.ProblemText(run.Error))
	}
	return a.show(report, text)
}

// showCost prints what the steps' calls consumed. The cost is unknown if any call's is.
func (a *app) showCost(steps []spec.Step) error {
	totals := struct {
		Calls  int      `json:"calls"`
		Input  int      `json:"prompt_tokens"`
		Output int      `json:"completion_tokens"`
		Cost   *float64 `json:"cost_usd"`
	}{Cost: new(0.0)}
	for _, step := range steps {
		for _, call := range step.Calls {
			if call.Error != "" && len(call.Usage.Tokens) == 0 {
				continue
			}
			totals.Calls, totals.Input, totals.Output = totals.Calls+1, totals.Input+call.Usage.Tokens["input"], totals.Output+call.Usage.Tokens["output"]
			if call.Usage.Cost == nil || totals.Cost == nil {
				totals.Cost = nil
			} else {
				*totals.Cost += *call.Usage.Cost
			}
		}
	}
	cost := "unknown, since a model has no price"
	if totals.Cost != nil {
		cost = fmt.Sprintf("$%.6f", *totals.Cost)
	}
	return a.show(totals, fmt.Sprintf("Calls: %d\nTokens: %d (%d in, %d out)\nCost: %s", totals.Calls, totals.Input+totals.Output, totals.Input, totals.Output, cost))
}
