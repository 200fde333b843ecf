package capabilities

import (
	"context"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// ValidateRequest holds the arguments of mthds_validate.
type ValidateRequest struct {
	Selector
	GraphPage *bool `json:"graph_page,omitempty" doc:"Write the flowchart method-graph.html beside the method; default true."`
}

// A Validation is the result of mthds_validate.
type Validation struct {
	Outcome
	IsValid           bool     `json:"is_valid"`
	IsRunnable        bool     `json:"is_runnable"`
	PendingSignatures []string `json:"pending_signatures"`
	Findings
	MainPipe      *Signature   `json:"main_pipe,omitempty"`
	GraphPage     *GraphPage   `json:"graph_page,omitempty"`
	MethodVersion spec.Version `json:"method_version,omitempty"`
	Views
	// Method is what was checked, for a caller that quotes its source.
	Method *bundle.Method `json:"-"`
}

// Annotations name the entry pipe of a valid method.
func (v *Validation) Annotations() []Annotation {
	if v.MainPipe == nil {
		return nil
	}
	return []Annotation{{"main_pipe_ref", marshal(v.MainPipe.PipeRef)}}
}

// Findings are a verdict's errors and warnings, as many as fit.
type Findings struct {
	Errors          []spec.Item `json:"errors,omitempty"`
	ErrorsOmitted   int         `json:"errors_omitted,omitempty"`
	Warnings        []spec.Item `json:"warnings,omitempty"`
	WarningsOmitted int         `json:"warnings_omitted,omitempty"`
}

// Views is the member by which Pipelex's tools offer interactive views. There are none here.
type Views struct {
	AvailableViewSpecs []string `json:"available_view_specs"`
}

// Validate checks a method. An invalid method is an answer, not an error.
func (w *Workshop) Validate(ctx context.Context, req ValidateRequest, res *Validation) error {
	method, runner, err := w.openMethod(ctx, req.Selector)
	if err != nil {
		return err
	}
	res.Method = method
	w.sendToRun(method) // the runner checks the test cases on this machine
	verdict, err := runner.Validate(ctx, method.Method)
	if req.GraphPage == nil || *req.GraphPage {
		res.GraphPage = w.graphPage(ctx, method, verdict)
	}
	if err != nil {
		return err
	}
	res.IsValid, res.IsRunnable, res.MethodVersion = verdict.IsValid, verdict.IsRunnable, req.versionNamed(verdict.MethodVersion)
	res.PendingSignatures, _ = fitting(verdict.PendingSignatures, w.Bounds.share(4))
	if !verdict.IsValid {
		w.reportInvalid(verdict, &res.Findings, &res.Outcome)
		return nil
	}
	res.Warnings, res.WarningsOmitted = w.trimItems(verdict.Warnings, w.Bounds.share(2))
	res.MainPipe = signatureOf(verdict.IOMaps, verdict.DefaultPipeRef)

	res.Summary = "The method is valid"
	if len(verdict.Warnings) > 0 {
		res.Summary += ", with " + plural.Count(len(verdict.Warnings), "warning")
	}
	switch {
	case len(verdict.PendingSignatures) > 0:
		res.Summary += fmt.Sprintf(", but cannot run until these pipes are written: %s.", clip.Ellipsis(strings.Join(verdict.PendingSignatures, ", "), 300))
		res.NextStep = "Give each pending signature a type and a body, then validate again."
	case !verdict.IsRunnable:
		res.Summary += ", but this runner cannot run it."
	case res.MainPipe == nil:
		res.Summary += ". It names no entry pipe."
		res.NextStep = "Set main_pipe in the method, or give pipe_ref to mthds_inputs_template and mthds_run."
	default:
		res.Summary += ": " + res.MainPipe.String()
		res.NextStep = "Run it with mthds_run; mthds_inputs_template shows the shape of its inputs."
	}
	return nil
}

func (w *Workshop) reportInvalid(verdict *spec.Verdict, findings *Findings, outcome *Outcome) {
	findings.Errors, findings.ErrorsOmitted = w.trimItems(verdict.Errors, w.Bounds.share(1))
	outcome.Summary = fmt.Sprintf("The method is invalid: %s.", plural.Count(len(verdict.Errors), "error"))
	outcome.NextStep = "Correct the errors, then validate again."
	if findings.ErrorsOmitted > 0 {
		outcome.NextStep = fmt.Sprintf("Correct these errors, then validate again to see the other %d.", findings.ErrorsOmitted)
	}
	if verdict.Repairable {
		outcome.Summary += " Some or all can be repaired with mthds_fix."
		outcome.NextStep = "Call mthds_fix, then correct any errors that it leaves."
	}
}
