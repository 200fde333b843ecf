package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A place is a path into a value. The nil place is the value itself.
type place struct {
	parent *place
	name   string
	index  int
}

func (p *place) field(name string) *place { return &place{parent: p, name: name, index: -1} }
func (p *place) item(index int) *place    { return &place{parent: p, index: index} }

func (p *place) String() string {
	switch {
	case p == nil:
		return ""
	case p.index >= 0:
		return fmt.Sprintf("%s[%d]", p.parent, p.index)
	case p.parent == nil:
		return p.name
	}
	return p.parent.String() + "." + p.name
}

// A fitter makes raw values into values of a type, and notes each one that does not fit.
// What it returns may be used only if it has noted nothing.
type fitter struct {
	// shorthand lets a bare value stand for the content that holds it: "a" for {"text": "a"}.
	shorthand bool
	// typed refuses an unknown key that looks like a slip for a field left out. Other unknown keys are dropped.
	typed bool
	// copied takes a date as a document prints it, if it can be read in only one way.
	copied bool

	misfits []misfit
}

type misfit struct {
	at     *place
	reason string
}

func (f *fitter) note(at *place, format string, args ...any) template.Value {
	f.misfits = append(f.misfits, misfit{at, fmt.Sprintf(format, args...)})
	return template.None{}
}

func (f *fitter) refuse(at *place, want string, got template.Value) template.Value {
	return f.note(at, "must be %s, not %s", want, describe(got))
}

// reasons words the first few misfits.
func (f *fitter) reasons() string {
	const most = 5
	var reasons []string
	for _, m := range f.misfits[:min(len(f.misfits), most)] {
		subject := "the value"
		if m.at != nil {
			subject = m.at.String()
		}
		reasons = append(reasons, subject+" "+m.reason)
	}
	if more := len(f.misfits) - most; more > 0 {
		reasons = append(reasons, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(reasons, "; ")
}

// content fits v to a concept.
func (f *fitter) content(concept *ir.Concept, v template.Value, at *place) *Content {
	given, isContent := v.(*Content)
	if isContent && !given.list && given.Concept.DescendsFrom(concept) {
		return given
	}
	if _, isObject := members(v); !isObject && f.shorthand {
		if fields, ok := longhand(concept, v); ok {
			v = fields
		}
	}
	_, isObject := members(v)
	switch {
	case !isObject || isContent && given.list:
		f.refuse(at, wanted(concept, f.shorthand), v)
		return &Content{Concept: concept}
	case concept.Open:
		content, _ := openContent(concept, v)
		return content
	}
	content := &Content{Concept: concept, values: make([]template.Value, len(concept.Fields))}
	for i, field := range concept.Fields {
		content.values[i] = f.field(field, concept, v, at)
	}
	if concept.Holds == ir.Image && isNone(content.Get("width")) != isNone(content.Get("height")) {
		f.note(at, "must have both a width and a height, or neither")
	}
	return content
}

func (f *fitter) field(field *ir.Field, owner *ir.Concept, source template.Value, at *place) template.Value {
	v, given := member(source, field.Name)
	if !given && f.typed {
		if slip := slipFor(field.Name, owner, source); slip != "" {
			return f.note(at.field(slip), "is not a field of %s (did you mean %s?)", owner.Code, field.Name)
		}
	}
	at = at.field(field.Name)
	switch {
	case given && !isNone(v):
	case field.Default != nil:
		// The items of a default are not checked when the method is, so one that does not fit stays as written.
		written, trial := literal(field.Default), fitter{}
		if fitted := trial.value(field.Type, written, nil); len(trial.misfits) == 0 {
			return fitted
		}
		return written
	case field.Required:
		return f.note(at, "is required")
	default:
		return template.None{}
	}
	if owner.Holds == ir.Number {
		if whole, ok := v.(template.Int); ok {
			return whole
		} else if text, ok := v.(template.String); ok {
			if whole, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				return template.Int(whole)
			}
		}
	}
	if !f.shorthand && convertsVerdict(owner, field, v) {
		return f.refuse(at, wantedScalar(field.Type), v)
	}
	v = f.value(field.Type, v, at)
	f.bound(field, v, at)
	return v
}

// convertsVerdict reports whether v would need converting to be the answer or a measure of a verdict, which takes only its own type.
func convertsVerdict(owner *ir.Concept, field *ir.Field, v template.Value) bool {
	if owner.Holds != ir.YesNo && owner.Holds != ir.Choice && owner.Holds != ir.Rating {
		return false
	}
	_, isBool := v.(template.Bool)
	_, isInt := v.(template.Int)
	_, isText := v.(template.String)
	kind := field.Type.Kind
	return kind == spec.ShapeBoolean && !isBool || kind == spec.ShapeInteger && !isInt || kind == spec.ShapeNumber && isText
}

// value fits v to the type of a field.
func (f *fitter) value(typ ir.Type, v template.Value, at *place) template.Value {
	switch typ.Kind {
	case spec.ShapeAny:
		return v
	case spec.ShapeConcept:
		if typ.Concept.Is(ir.Anything) {
			return v
		}
		return f.content(typ.Concept, v, at)
	case spec.ShapeList:
		items, ok := elements(v)
		if !ok {
			return f.refuse(at, "a list", v)
		}
		list := make(template.List, len(items))
		for i, item := range items {
			list[i] = f.value(*typ.Item, item, at.item(i))
		}
		return list
	case spec.ShapeDict:
		given, ok := v.(*template.Dict)
		if !ok {
			return f.refuse(at, "an object", v)
		}
		dict := &template.Dict{}
		for key, inner := range given.All() {
			name := scalarText(key)
			dict.Set(name, f.value(*typ.Item, inner, at.field(name)))
		}
		return dict
	}
	if scalar, ok := toScalar(typ, v); ok {
		return scalar
	}
	if text, isText := v.(template.String); isText && f.copied && typ.Kind == spec.ShapeDate {
		if day, ok := parseDate(datafile.Day(string(text))); ok {
			return day
		}
	}
	return f.refuse(at, wantedScalar(typ), v)
}

func (f *fitter) bound(field *ir.Field, v template.Value, at *place) {
	if field.Min == nil {
		return
	}
	if all, ok := members(v); ok {
		for name, inner := range all {
			f.bound(field, inner, at.field(name))
		}
	}
	switch number, ok := toFloat(v); {
	case ok && field.Max != nil && (number < *field.Min || number > *field.Max):
		f.refuse(at, fmt.Sprintf("from %v to %v", *field.Min, *field.Max), v)
	case ok && number < *field.Min:
		f.refuse(at, fmt.Sprintf("at least %v", *field.Min), v)
	}
}

// toScalar converts v where no meaning is lost: "3" to 3, 2 to 2.0, "yes" to true, ISO text to dates.
func toScalar(typ ir.Type, v template.Value) (template.Value, bool) {
	if !isScalar(v) || isNone(v) {
		return nil, false
	}
	exact, isText := v.(template.String)
	if typ.Kind == spec.ShapeText || typ.Kind == spec.ShapeChoice {
		return exact, isText && (typ.Kind == spec.ShapeText || slices.Contains(typ.Choices, string(exact)))
	}
	text := strings.TrimSpace(scalarText(v))
	switch typ.Kind {
	case spec.ShapeInteger:
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return template.Int(whole), true
		}
		number, ok := toFloat(v)
		return template.Int(number), ok && number == math.Trunc(number) && math.Abs(number) <= 1<<53
	case spec.ShapeNumber:
		number, ok := toFloat(v)
		return template.Float(number), ok
	case spec.ShapeBoolean:
		switch strings.ToLower(text) {
		case "true", "t", "yes", "y", "on", "1", "1.0":
			return template.Bool(true), true
		case "false", "f", "no", "n", "off", "0", "0.0":
			return template.Bool(false), true
		}
	case spec.ShapeDate:
		moment, ok := parseDateTime(text)
		day, _ := parseDate(moment.At.Format("2006-01-02"))
		return day, ok && moment.At.Format("15:04:05.999999") == "00:00:00"
	case spec.ShapeDatetime:
		return parseDateTime(text)
	case spec.ShapeTime:
		return parseTime(text)
	}
	return nil, false
}

func toFloat(v template.Value) (float64, bool) {
	switch v := v.(type) {
	case template.Bool:
		if v {
			return 1, true
		}
		return 0, true
	case template.Int:
		return float64(v), true
	case template.Float:
		return float64(v), isFinite(v)
	case template.String:
		number, err := strconv.ParseFloat(strings.TrimSpace(string(v)), 64)
		return number, err == nil && isFinite(template.Float(number))
	}
	return 0, false
}

// literal returns a value that is written in the method.
func literal(node *syntax.Node) template.Value {
	v, err := template.FromJSON(node.JSON())
	if err != nil {
		return template.None{}
	}
	return v
}
