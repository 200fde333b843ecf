package capabilities

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A TestResult is the result of mthds_test.
type TestResult struct {
	Outcome
	RunHeader
	// Error is why the run gave no scores.
	Error *spec.Problem `json:"error,omitempty"`
	// Question is what a case waits on.
	Question *spec.Question `json:"question,omitempty"`
	// Passed is set once the run is scored. A case that is repeated counts each time.
	Passed   *int               `json:"passed,omitempty"`
	Total    int                `json:"total,omitempty"`
	Fields   []score.FieldScore `json:"fields,omitempty"`
	Failures []score.Failure    `json:"failures,omitzero"`
	Flags    []score.CaseFlag   `json:"flags,omitempty"`
	Unstable []string           `json:"unstable,omitempty"`
	// ModelLabelled counts the cases whose expected values no person has checked.
	ModelLabelled int `json:"model_labelled,omitempty"`

	Fixed     []score.Change `json:"fixed,omitzero"`
	Regressed []score.Change `json:"regressed,omitzero"`
	Baseline  *Baseline      `json:"baseline,omitempty"`

	CostUSD  *float64    `json:"cost_usd,omitempty"`
	Usage    *UsageTotal `json:"usage,omitempty"`
	Recorded string      `json:"recorded,omitempty"`
	// Omitted counts, by the name of a list, what it has no room for.
	Omitted map[string]int `json:"omitted,omitempty"`
}

// A Baseline is an earlier test, scored against today's cases.
type Baseline struct {
	RunID   string   `json:"run_id"`
	Passed  int      `json:"passed"`
	Total   int      `json:"total"`
	CostUSD *float64 `json:"cost_usd"`
	// Compared counts the cases that both have with the same inputs; Better and Worse those that gained and lost right values.
	Compared int `json:"compared"`
	Better   int `json:"better"`
	Worse    int `json:"worse"`
	// PValue is the sign test's. Significant means that it is below 0.05.
	PValue      float64 `json:"p_value"`
	Significant bool    `json:"significant"`
}

func readTest(ctx context.Context, runner spec.Runner, id, argument string) (*spec.Results, error) {
	results, err := readOutput(ctx, runner, id)
	if err != nil {
		return nil, spec.AsProblem(err).At(spec.Location{Field: argument})
	}
	if results.RunID = id; results.Each == nil || !results.Each.Test {
		return nil, spec.InvalidArgument(argument, "not_a_test", "Run %s is not a run of test cases.", id).Next("Give the run_id of an earlier test.")
	}
	return results, nil
}

// readBaseline comes before the run, so that a wrong id costs nothing.
func (w *Workshop) readBaseline(ctx context.Context, id *string) (*spec.Results, error) {
	if id == nil {
		return nil, nil
	}
	keeper, err := w.Router.Choose(ctx, spec.Subject{RunID: strings.TrimSpace(*id)})
	if err != nil {
		return nil, err
	}
	return readTest(ctx, keeper, strings.TrimSpace(*id), "baseline_run_id")
}

func (w *Workshop) reportUnscored(ctx context.Context, runner spec.Runner, run *spec.Run, req TestRequest, res *TestResult) {
	w.reportRun(run, progressOf(ctx, runner, run.ID), &res.Outcome)
	if res.Error = w.trimProblem(run.Error); run.Status.IsTerminal() {
		res.NextStep = cmp.Or(valueOf(res.Error).NextStep.Detail, res.NextStep)
	} else if res.Question = w.trimQuestion(run.Question); res.Question != nil {
		res.NextStep += " Once it has ended, mthds_test with this run_id scores it. A case that has answer = \"...\" asks nobody."
	} else if !run.Degraded {
		res.NextStep = "Call mthds_test with this run_id, and the same method_dir and baseline_run_id, for the scores. Do not start it again."
		if req.Record {
			res.NextStep += " Give record again to save the replies."
		}
	}
}

func scoreOf(suite *score.Suite, results *spec.Results) (*score.Report, error) {
	items, err := itemsOf(results)
	return suite.Score(items, results.Each.Digests), err
}

func (w *Workshop) reportScores(ctx context.Context, runner spec.Runner, suite *score.Suite, results, baseline *spec.Results, res *TestResult) error {
	report, err := scoreOf(suite, results)
	if err != nil {
		return err
	} else if report.Total == 0 {
		return spec.InvalidArgument("run_id", "other_cases", "Run %s has none of the cases in %s.", res.RunID, score.CasesFile).Next("Test again without run_id.")
	}
	if len(report.Failures) > 0 {
		steps, _ := runner.Steps(ctx, res.RunID, spec.StepQuery{}) // the scores stand without them
		report.Blame(steps)
	}
	for i := range report.Failures {
		failure := &report.Failures[i]
		failure.Problem, failure.Expected, failure.Got = w.briefProblem(failure.Problem), w.briefValue(failure.Expected), w.briefValue(failure.Got)
	}
	res.Passed, res.Total, res.ModelLabelled, res.Usage = &report.Passed, report.Total, report.ModelLabelled, usageTotal(results)
	res.CostUSD = res.Usage.CostUSD
	res.Fields = listed(res, "fields", report.Fields, w.Bounds.share(6))
	res.Failures = listed(res, "failures", append([]score.Failure{}, report.Failures...), w.Bounds.share(2))
	res.Flags = listed(res, "flags", report.Flags, w.Bounds.share(12))
	res.Unstable = listed(res, "unstable", report.Unstable, w.Bounds.share(24))

	res.Summary = fmt.Sprintf("%d of %d passed%s.", report.Passed, report.Total, res.Usage.clause())
	for _, note := range []struct {
		n    int
		text string
	}{
		{len(report.Unstable), " The repeats of %s disagree."},
		{report.NotRun, " The run leaves out %s."},
		{report.ModelLabelled, " A model labelled %s, so passing shows only that the answer is unchanged."},
	} {
		if note.n > 0 {
			res.Summary += fmt.Sprintf(note.text, plural.Count(note.n, "case"))
		}
	}
	res.NextStep = "After an edit, test again with this run_id as baseline_run_id."
	if slices.ContainsFunc(report.Failures, func(f score.Failure) bool { return f.Step != "" }) && w.runner == spec.Local {
		res.NextStep = "Read a failure's prompt and reply: mthds_run_results with step. " + res.NextStep
	}
	if baseline == nil {
		return nil
	}
	earlier, err := scoreOf(suite, baseline)
	if err == nil {
		w.reportComparison(report.Against(earlier), Baseline{RunID: baseline.RunID, Passed: earlier.Passed, Total: earlier.Total, CostUSD: usageTotal(baseline).CostUSD}, res)
	}
	return err
}

func (w *Workshop) reportComparison(c *score.Comparison, baseline Baseline, res *TestResult) {
	baseline.Compared, baseline.Better, baseline.Worse, baseline.PValue, baseline.Significant = c.Compared, c.Better, c.Worse, c.P, c.Significant()
	res.Baseline = &baseline
	res.Fixed, res.Regressed = listed(res, "fixed", c.Fixed, w.Bounds.share(12)), listed(res, "regressed", c.Regressed, w.Bounds.share(12))
	if c.Compared == 0 {
		res.Summary += " The baseline has none of these cases with the same inputs, so nothing is compared."
		return
	}
	res.Summary += fmt.Sprintf(" The baseline passed %d of %d. Of %s in both, %d got better and %d worse", baseline.Passed, baseline.Total, plural.Count(c.Compared, "case"), c.Better, c.Worse)
	switch {
	case c.Significant():
		res.Summary += fmt.Sprintf(", which is more than noise (p = %.2g).", c.P)
	case c.Better+c.Worse > 0:
		res.Summary += fmt.Sprintf(", which is too small a difference to tell from noise (p = %.2g); more cases would tell.", c.P)
	default:
		res.Summary += "."
	}
}

// listed returns as much of a list as fits, and notes what does not.
func listed[T any](res *TestResult, name string, items []T, room int) []T {
	kept, omitted := fitting(items, room)
	if omitted > 0 {
		if res.Omitted == nil {
			res.Omitted = map[string]int{}
		}
		res.Omitted[name] = omitted
	}
	return kept
}

func (w *Workshop) briefValue(value json.RawMessage) json.RawMessage {
	if value == nil || w.Bounds.Bytes == 0 {
		return value
	}
	brief, _ := shrink(string(value), 300)
	return json.RawMessage(brief)
}
