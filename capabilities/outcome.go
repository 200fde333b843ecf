package capabilities

import (
	"context"
	"encoding/json"
	"log"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Status says whether a question was answered. A bad answer, such as an invalid
// method or a failed run, is still an answer.
type Status string

// The statuses.
const (
	OK    Status = "ok"
	Error Status = "error"
)

// An Outcome is embedded in every result. A tool words Summary and NextStep,
// and [Call] fills in the rest.
type Outcome struct {
	Status Status          `json:"status"`
	Runner spec.RunnerName `json:"runner"`
	// Summary and NextStep let the result stand alone, since some hosts show a model nothing else.
	Summary   string        `json:"summary"`
	NextStep  string        `json:"next_step,omitempty"`
	Problem   *spec.Problem `json:"problem,omitempty"`
	FilesSent []string      `json:"files_sent,omitempty"`
	// FilesSentOmitted counts the files that FilesSent has no room for.
	FilesSentOmitted int `json:"files_sent_omitted,omitempty"`
}

// A Result is a pointer to a struct that embeds an [Outcome].
type Result interface {
	Head() *Outcome
}

// Head returns the part that all results share.
func (o *Outcome) Head() *Outcome { return o }

// ResultOf is the constraint that makes *Res a [Result].
type ResultOf[Res any] interface {
	*Res
	Result
}

// A Picture is an image that accompanies a result.
type Picture struct {
	URI       string
	MediaType string
	Data      []byte
}

// Illustrated is implemented by a result that has pictures.
type Illustrated interface {
	Pictures() []Picture
}

// Verbatim is implemented by a result with a member of many lines, which a text shows unescaped.
type Verbatim interface {
	VerbatimMember() string
}

// Annotated is implemented by a result that has more for the host than for the model.
type Annotated interface {
	// Annotations are in the order in which they are kept if not all fit.
	Annotations() []Annotation
}

// An Annotation is a named JSON value.
type Annotation struct {
	Name  string
	Value json.RawMessage
}

// A Tool is a method of [Workshop]. It fills in its result as it goes, so what
// it had done before an error is still reported.
type Tool[Req, Res any] func(*Workshop, context.Context, Req, *Res) error

// Call runs a tool on its own copy of the workshop. It always returns a result:
// an error or a panic becomes the result's problem.
func Call[Req, Res any, P ResultOf[Res]](ctx context.Context, w Workshop, tool Tool[Req, Res], req Req) P {
	result := new(Res)
	err := guard(func() error {
		if err := checkArguments(reflect.ValueOf(req)); err != nil {
			return err
		}
		return tool(&w, ctx, req, result)
	})
	w.conclude(ctx, P(result).Head(), err)
	fillEmptyLists(reflect.ValueOf(result).Elem())
	return result
}

// CallJSON is [Call] for arguments that are still JSON.
func CallJSON[Req, Res any, P ResultOf[Res]](ctx context.Context, w Workshop, tool Tool[Req, Res], arguments json.RawMessage) P {
	var req Req
	if err := decodeArguments(arguments, &req); err != nil {
		tool = func(*Workshop, context.Context, Req, *Res) error { return err }
		req = *new(Req)
	}
	return Call[Req, Res, P](ctx, w, tool, req)
}

func guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("panic: %v\n%s", cause, debug.Stack())
			err = spec.Problemf(spec.RuntimeUnexpected, "The call failed on a fault in pipelain-mcp: %v", cause).
				Next("Other calls are not affected. Report this, with the trace from standard error.")
		}
	}()
	return do()
}

func (w *Workshop) conclude(ctx context.Context, outcome *Outcome, err error) {
	outcome.Status, outcome.Runner = OK, w.runnerName(ctx)
	outcome.FilesSent, outcome.FilesSentOmitted = fitting(w.filesSent, w.Bounds.share(8))
	if err != nil {
		problem := w.trimProblem(spec.AsProblem(err))
		outcome.Status, outcome.Problem = Error, problem
		outcome.Summary, outcome.NextStep = clip.Ellipsis(problem.Detail, 300), problem.NextStep.Detail
	}
}

// fillEmptyLists keeps a result's lists from being encoded as null.
func fillEmptyLists(result reflect.Value) {
	for _, member := range Members(result.Type()) {
		value, err := result.FieldByIndexErr(member.index)
		if err == nil && member.Required && member.Type == TypeArray && value.Kind() == reflect.Slice && value.IsNil() {
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		}
	}
}

// Encode returns a result's structure. An error's leaves out the members that
// the tool never reached, whose zero values would read as facts.
func Encode(result Result) json.RawMessage {
	encoded := marshal(result)
	if result.Head().Status == OK {
		return encoded
	}
	alwaysKept := []string{"is_valid", "is_runnable", "pending_signatures", "available_view_specs"}
	var kept object
	for name, value := range gjson.ParseBytes(encoded).ForEach {
		if slices.Contains(alwaysKept, name.Str) || !slices.Contains([]string{`""`, "0", "false", "null", "[]"}, value.Raw) {
			kept.add(name.Str, value.Raw)
		}
	}
	return json.RawMessage(kept.String())
}
