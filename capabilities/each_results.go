package capabilities

import (
	"encoding/json"
	"fmt"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Verdicts say how a run's items ended, and what the method's checks found.
type Verdicts struct {
	// Succeeded is set only for a run of items.
	Succeeded     *int         `json:"succeeded,omitempty"`
	Failed        []FailedItem `json:"failed,omitzero"`
	FailedOmitted int          `json:"failed_omitted,omitempty"`

	Flags           []ItemFlag      `json:"flags,omitempty"`
	FlagsOmitted    int             `json:"flags_omitted,omitempty"`
	Evidence        []spec.Evidence `json:"evidence,omitempty"`
	EvidenceOmitted int             `json:"evidence_omitted,omitempty"`
}

// A FailedItem names an item that gave no output, and says why.
type FailedItem struct {
	Item    string        `json:"item"`
	Step    string        `json:"step,omitempty"`
	Problem *spec.Problem `json:"problem"`
}

// An ItemFlag is a check that an output did not pass. Item is set in a run of items.
type ItemFlag struct {
	Item string `json:"item,omitempty"`
	spec.Flag
}

// itemsOf returns the items of a completed run. Any other run counts as one item with no source.
func itemsOf(results *spec.Results) ([]spec.ItemResult, error) {
	if results.Each == nil {
		return []spec.ItemResult{{Status: spec.StepSucceeded, Output: results.MainStuff, Review: valueOf(results.Review)}}, nil
	}
	var output spec.EachOutput
	err := json.Unmarshal(results.MainStuff, &output)
	return output.Items, err
}

// briefProblem is for a list of many problems, most of which are alike.
func (w *Workshop) briefProblem(problem *spec.Problem) *spec.Problem {
	if problem = w.trimProblem(problem); problem != nil && w.Bounds.Bytes > 0 {
		problem.Detail, problem.Params, problem.Errors = clip.Ellipsis(problem.Detail, 400), nil, nil
	}
	return problem
}

// reportVerdicts adds to the summary of a completed run.
func (w *Workshop) reportVerdicts(results *spec.Results, v *Verdicts, outcome *Outcome) error {
	items, err := itemsOf(results)
	if err != nil {
		return err
	}
	failed, succeeded, flagged := []FailedItem{}, 0, 0
	for _, item := range items {
		if item.Status == spec.StepSucceeded {
			succeeded++
		} else if item.Problem != nil {
			failed = append(failed, FailedItem{item.Source, item.Step, w.briefProblem(item.Problem)})
		}
		for _, flag := range item.Flags {
			flag.Detail = clip.Ellipsis(flag.Detail, 500)
			v.Flags = append(v.Flags, ItemFlag{item.Source, flag})
		}
		flagged += min(1, len(item.Flags))
	}
	v.Flags, v.FlagsOmitted = fitting(v.Flags, w.Bounds.share(8))
	if results.Each == nil {
		v.Evidence, v.EvidenceOmitted = fitting(items[0].Evidence, w.Bounds.share(6))
		if flagged > 0 {
			outcome.Summary += fmt.Sprintf(" Its checks raised %s.", plural.Count(len(items[0].Flags), "flag"))
			outcome.NextStep = "Show the flags to the user, who should compare those values with the source. Do not run it again to make them go away."
		}
		return nil
	}
	v.Succeeded = &succeeded
	v.Failed, v.FailedOmitted = fitting(failed, w.Bounds.share(4))
	outcome.Summary += fmt.Sprintf(" %d of %s succeeded", *v.Succeeded, plural.Count(len(items), "item"))
	if flagged > 0 {
		outcome.Summary += fmt.Sprintf(", %d of them flagged by a check", flagged)
	}
	outcome.NextStep = "mthds_download_artifacts with format xlsx or csv saves a row for each item."
	if outcome.Summary += "."; len(failed) > 0 {
		outcome.Summary += fmt.Sprintf(" %d failed, the first being %s.", len(failed), clip.Ellipsis(failed[0].Item, 200))
		outcome.NextStep += " Once the failed ones are mended, run it again with reuse_run_id to pay only for those."
	}
	if results.Each.Test {
		outcome.NextStep = "These are test cases: mthds_test with this run_id scores them."
	}
	return nil
}
