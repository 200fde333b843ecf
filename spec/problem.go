package spec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// A Problem says why a question went unanswered or a run failed, and what to
// do about it. It is the run API's problem document.
type Problem struct {
	Type       string    `json:"type"`
	Title      string    `json:"title"`
	Detail     string    `json:"detail"`
	Code       Code      `json:"code"`
	Domain     Domain    `json:"domain"`
	Retry      Retry     `json:"retry"`
	NextStep   NextStep  `json:"next_step"`
	Status     int       `json:"status,omitempty"`
	RetryAfter float64   `json:"retry_after,omitempty"`
	Params     Params    `json:"params,omitempty"`
	Location   *Location `json:"location,omitempty"`
	Errors     []Item    `json:"errors,omitempty"`
	RunID      string    `json:"pipeline_run_id,omitempty"`
	RequestID  string    `json:"request_id,omitempty"`
	// RunError is the cause, on a run.failed problem.
	RunError *Problem `json:"run_error,omitempty"`
	// Message is the client's own explanation of a problem that it relays.
	Message string `json:"message,omitempty"`
	// Extra holds the members that have no field here, which are passed on.
	Extra Params `json:"-"`
}

// Domain says whose problem it is.
type Domain string

// The domains.
const (
	DomainInput    Domain = "input"
	DomainMethod   Domain = "method"
	DomainAccount  Domain = "account"
	DomainOperator Domain = "operator"
	DomainRuntime  Domain = "runtime"
)

// Retry says whether repeating the request can help.
type Retry string

// The answers to "may I retry?".
const (
	RetryNo  Retry = "no"
	RetryYes Retry = "yes"
	// RetryUnknown means that the action may have happened.
	RetryUnknown Retry = "outcome_unknown"
)

// NextStep is what the caller should do.
type NextStep struct {
	Kind   StepKind `json:"kind"`
	Detail string   `json:"detail"`
}

// StepKind classifies a [NextStep].
type StepKind string

// The kinds of next step.
const (
	StepRetry            StepKind = "retry"
	StepWait             StepKind = "wait"
	StepReadRun          StepKind = "read_run"
	StepRefresh          StepKind = "refresh"
	StepChangeInput      StepKind = "change_input"
	StepChangeMethod     StepKind = "change_method"
	StepChangeModel      StepKind = "change_model"
	StepCheckCredentials StepKind = "check_credentials"
	StepRequestAccess    StepKind = "request_access"
	StepCheckAccount     StepKind = "check_account"
	StepFixConfiguration StepKind = "fix_configuration"
	StepUpgrade          StepKind = "upgrade"
	StepContactOwner     StepKind = "contact_owner"
	StepReport           StepKind = "report"
)

// A Location places a problem. Line and Column count from 1, Column in code points.
type Location struct {
	Pipe    string   `json:"pipe,omitempty"`
	Path    []string `json:"path,omitempty"`
	Input   string   `json:"input,omitempty"`
	Field   string   `json:"field,omitempty"`
	Item    *int     `json:"item,omitempty"`
	Attempt int      `json:"attempt,omitempty"`
	File    string   `json:"file,omitempty"`
	Line    int      `json:"line,omitempty"`
	Column  int      `json:"column,omitempty"`
}

// An Item is one finding: a mistake in a method, or one of a problem's several faults.
type Item struct {
	Code        Code      `json:"code"`
	Detail      string    `json:"detail"`
	Params      Params    `json:"params,omitempty"`
	Location    *Location `json:"location,omitempty"`
	Suggestions []string  `json:"suggestions,omitempty"`
	// SuggestedFix is relayed from the run API untouched.
	SuggestedFix json.RawMessage `json:"suggested_fix,omitempty"`
	// SuggestionsOmitted and SuggestedFixOmitted say what a result had no room for.
	SuggestionsOmitted  int  `json:"suggestions_omitted,omitempty"`
	SuggestedFixOmitted bool `json:"suggested_fix_omitted,omitempty"`
}

// Params are the machine-readable facts of a problem. The keys depend on its code.
type Params map[string]json.RawMessage

// With returns the params with name set to the JSON form of value, which must have one.
func (p Params) With(name string, value any) Params {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("problem param %s: %v", name, err))
	}
	if p == nil {
		p = Params{}
	}
	p[name] = encoded
	return p
}

// Text returns the named param if it is a string, else "".
func (p Params) Text(name string) string {
	var text string
	if json.Unmarshal(p[name], &text) != nil {
		return ""
	}
	return text
}

// Problemf returns a problem with the domain, retry and next step of its code.
func Problemf(code Code, format string, args ...any) *Problem {
	class := code.class()
	return &Problem{
		Type:     code.typeURL(),
		Title:    code.title(),
		Detail:   fmt.Sprintf(format, args...),
		Code:     code,
		Domain:   class.domain,
		Retry:    class.retry,
		NextStep: NextStep{Kind: class.step, Detail: advice(class.step)},
	}
}

// InvalidArgument refuses a tool's argument, for a reason such as "outside_workspace".
func InvalidArgument(argument, reason, format string, args ...any) *Problem {
	return Problemf(ClientArgumentInvalid, format, args...).
		With("argument", argument).With("reason", reason).At(Location{Field: argument})
}

// InputProblem refuses one of a run's inputs, by name.
func InputProblem(code Code, input, format string, args ...any) *Problem {
	return Problemf(code, format, args...).With("input", input).At(Location{Input: input})
}

// Next words the problem's next step.
func (p *Problem) Next(format string, args ...any) *Problem {
	p.NextStep.Detail = fmt.Sprintf(format, args...)
	return p
}

// With sets one of the problem's params.
func (p *Problem) With(name string, value any) *Problem {
	p.Params = p.Params.With(name, value)
	return p
}

// At places the problem.
func (p *Problem) At(location Location) *Problem {
	p.Location = &location
	return p
}

// Item returns the problem as one fault among several.
func (p *Problem) Item() Item {
	return Item{Code: p.Code, Detail: strings.TrimSpace(p.Detail + " " + p.NextStep.Detail), Params: p.Params, Location: p.Location}
}

func (p *Problem) Error() string { return string(p.Code) + ": " + p.Detail }

// Is lets errors.Is match a problem by its [Code].
func (p *Problem) Is(target error) bool { return target == error(p.Code) }

// AsProblem returns the problem in err's chain, or else describes err as one.
func AsProblem(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Problemf(ClientTimeout, "There was no answer in time.")
	case errors.Is(err, context.Canceled):
		return Problemf(ClientAborted, "The call was cancelled.")
	}
	return Problemf(RuntimeUnexpected, "%v", err)
}
