package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/spec"
)

// ReadInputs reads the JSON object that gives a pipe its inputs. An optional input
// that is left out has no entry.
func ReadInputs(pipe *ir.Pipe, inputs json.RawMessage) (Vars, error) {
	given, err := parseInputs(inputs)
	if err != nil {
		return nil, err
	}
	for _, name := range memberNames(given) {
		if pipe.Input(name) == nil {
			return nil, unexpectedInput(pipe, name)
		}
	}
	vars := Vars{}
	for _, input := range pipe.Inputs {
		v, found := given.Get(input.Name)
		if !found && input.IsOptional() {
			continue
		}
		r := inputReader{fitter: fitter{shorthand: true, typed: true}, pipe: pipe, input: input}
		if !found {
			return nil, r.problem(spec.InputMissing, "The input %q (%s) is missing.", input.Name, input.In(pipe.Bundle.Domain)).
				Next("Add %q to the inputs: %s.", input.Name, r.form())
		}
		if vars[input.Name], err = r.read(v); err != nil {
			return nil, err
		}
	}
	return vars, nil
}

func parseInputs(inputs json.RawMessage) (*template.Dict, error) {
	if len(bytes.TrimSpace(inputs)) == 0 {
		return &template.Dict{}, nil
	}
	for name, input := range gjson.ParseBytes(inputs).ForEach {
		if err := checkLimits(name.Str, input.Raw); err != nil {
			return nil, err
		}
	}
	v, err := template.FromJSON(inputs)
	if err != nil {
		return nil, spec.Problemf(spec.InputInvalid, "The inputs cannot be read: %v.", err).Next("Give them as one JSON object.")
	}
	if isNone(v) {
		return &template.Dict{}, nil
	}
	given, ok := v.(*template.Dict)
	if !ok {
		return nil, spec.Problemf(spec.InputInvalid, "The inputs must be an object, not %s.", describe(v)).Next("Give each input under its name.")
	}
	return given, nil
}

// maxNesting is how deep arrays and objects may be in an input.
const maxNesting = 100

// checkLimits refuses an input that is nested too deeply, or holds a number that would lose digits.
// It leaves malformed JSON to the parser.
func checkLimits(name, input string) error {
	refuse := func(format string, args ...any) *spec.Problem {
		return spec.InputProblem(spec.InputInvalid, name, "The input %s %s.", Excerpt(name), fmt.Sprintf(format, args...))
	}
	tokens := json.NewDecoder(strings.NewReader(input))
	tokens.UseNumber()
	depth := 0
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		switch token {
		case json.Delim('['), json.Delim('{'):
			if depth++; depth > maxNesting {
				return refuse("is nested more than %d deep", maxNesting).Next("Flatten it.")
			}
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if number, ok := token.(json.Number); ok && !isExact(number) {
			return refuse("holds the number %s, which is too large to keep exactly", Excerpt(string(number))).Next("Write it as a string.")
		}
	}
	return nil
}

// isExact reports whether a number is finite and, if it is whole, keeps its digits in an int64 or a float64.
func isExact(number json.Number) bool {
	if _, err := number.Int64(); err == nil {
		return true
	}
	float, err := number.Float64()
	return err == nil && (strings.ContainsAny(string(number), ".eE") || strconv.FormatFloat(float, 'f', -1, 64) == string(number))
}

func unexpectedInput(pipe *ir.Pipe, name string) error {
	problem := spec.InputProblem(spec.InputUnexpected, name, "The pipe %s has no input %s.", pipe.Code, Excerpt(name))
	names := pipe.InputNames()
	switch near := nearest.Name(name, names); {
	case near != "":
		return problem.Next("Did you mean %q? Its inputs are %s.", near, quoted(names))
	case len(names) == 0:
		return problem.Next("Run it with no inputs.")
	}
	return problem.Next("Leave it out. The pipe's inputs are %s.", quoted(names))
}

// An inputReader reads one input.
type inputReader struct {
	fitter
	pipe  *ir.Pipe
	input *ir.Input
}

func (r *inputReader) read(v template.Value) (*Content, error) {
	concept, v, enveloped, err := r.open(v)
	if err != nil {
		return nil, err
	}
	if isNone(v) {
		problem := r.problem(spec.InputInvalid, "The input %q is null.", r.input.Name)
		if r.input.IsOptional() {
			return nil, problem.Next("Leave the key out to give no value.")
		}
		return nil, problem.Next("Give it as %s.", r.form())
	}
	at := (*place)(nil).field(r.input.Name)
	items, isList := listItems(concept, v)
	var content *Content
	switch want := r.input; {
	case isList && !want.IsList():
		return nil, r.wrongCount(len(items), "The input %q takes one value, but was given a list.", want.Name)
	case !want.IsList():
		content = r.one(concept, v, enveloped, at)
	case !isList && enveloped:
		return nil, r.wrongCount(1, "The input %q takes a list, but its content is one value.", want.Name)
	default:
		if !isList {
			items = []template.Value{v}
		}
		if want.Count > 0 && len(items) != want.Count {
			return nil, r.wrongCount(len(items), "The input %q takes exactly %d values, but was given %d.", want.Name, want.Count, len(items))
		}
		content = &Content{Concept: concept, list: true, values: make([]template.Value, len(items))}
		for i, item := range items {
			content.values[i] = r.one(concept, item, enveloped, at.item(i))
		}
	}
	if len(r.misfits) == 0 {
		return content, nil
	}
	if _, isText := v.(template.String); isText && !enveloped && concept.Holds == ir.HTML {
		return nil, r.wrongConcept(ir.Native(ir.Text).Ref())
	}
	problem := r.problem(spec.InputInvalid, "The input %q does not fit %s: %s.", r.input.Name, r.input.In(r.pipe.Bundle.Domain), r.reasons()).
		Next("Correct that value. The inputs template shows the form of each input.")
	if field := strings.TrimPrefix(strings.TrimPrefix(r.misfits[0].at.String(), r.input.Name), "."); field != "" {
		problem.With("field", field).Location.Field = field
	}
	return nil, problem
}

// open takes a value out of its {concept, content} envelope, if it is in one.
func (r *inputReader) open(v template.Value) (_ *ir.Concept, content template.Value, enveloped bool, err error) {
	declared := r.input.Concept
	ref, _ := member(v, "concept")
	name, named := ref.(template.String)
	content, filled := member(v, "content")
	if !named || !filled || len(memberNames(v)) != 2 {
		return declared, v, false, nil
	}
	library := r.pipe.Bundle.Library
	concept := library.ConceptIn(r.pipe.Bundle.Domain, string(name))
	if concept == nil {
		concept = library.Concept(string(name))
	}
	switch {
	case concept != nil && concept.Fits(declared):
		return concept, content, true, nil
	case declared.Field("concept") != nil && declared.Field("content") != nil:
		return declared, v, false, nil
	case concept != nil:
		name = template.String(concept.Ref())
	}
	return nil, nil, false, r.wrongConcept(string(name))
}

// listItems returns the items of an array, or of the {"items": [...]} that a run gives for a list.
func listItems(concept *ir.Concept, v template.Value) ([]template.Value, bool) {
	literal := concept.Open || concept.Holds == ir.JSON || concept.Field(listField) != nil
	if !literal && slices.Equal(memberNames(v), []string{listField}) {
		v, _ = member(v, listField)
	}
	return elements(v)
}

func (r *inputReader) one(concept *ir.Concept, v template.Value, enveloped bool, at *place) *Content {
	names := memberNames(v)
	_, isObject := v.(*template.Dict)
	switch {
	case concept.Is(ir.Anything), concept.Is(ir.Dynamic) && !enveloped:
		content, ok := standAlone(v)
		if !ok {
			r.refuse(at, "a string, a number, a boolean or an object", v)
		}
		return content
	case concept.Is(ir.Dynamic) && !isObject:
		concept = ir.Native(ir.Text)
	case concept.Holds == ir.JSON && isObject && (!enveloped || !slices.Equal(names, concept.FieldNames())):
		v = object(concept.Fields[0].Name, v)
	case isObject && concept.Holds != "" && !concept.Open && !slices.ContainsFunc(names, func(name string) bool { return concept.Field(name) != nil }):
		r.refuse(at, wanted(concept, true), v)
		return nil
	}
	return r.content(concept, v, at)
}

// form says how the input is written.
func (r *inputReader) form() string {
	form := wanted(r.input.Concept, true)
	switch {
	case r.input.Concept.Is(ir.Anything), r.input.Concept.Is(ir.Dynamic):
		form = "any value"
	case r.input.Concept.Holds == ir.JSON:
		form = "an object"
	}
	if r.input.IsList() {
		return "a list, each item " + form
	}
	return form
}

func (r *inputReader) problem(code spec.Code, format string, args ...any) *spec.Problem {
	return spec.InputProblem(code, r.input.Name, format, args...)
}

func (r *inputReader) wrongConcept(provided string) error {
	expected := r.input.Concept.Ref()
	return r.problem(spec.InputWrongConcept, "The input %q takes %s, but was given %s.", r.input.Name, expected, Excerpt(provided)).
		With("expected", expected).With("provided", provided).Next("Give it as %s.", r.form())
}

func (r *inputReader) wrongCount(provided int, format string, args ...any) error {
	problem := r.problem(spec.InputWrongMultiplicity, format, args...).With("provided_count", provided).Next("Give it as %s.", r.form())
	switch r.input.Multiplicity {
	case spec.Fixed:
		return problem.With("expected", "fixed").With("expected_count", r.input.Count).Next("Give a list of %d.", r.input.Count)
	case spec.Variable:
		return problem.With("expected", "list")
	}
	return problem.With("expected", "single")
}
