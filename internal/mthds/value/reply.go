package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// ReplySchema returns the JSON Schema that a model is asked to fill. Its root is an object.
func ReplySchema(of ir.Spec) json.RawMessage { return (&schemaWriter{forModel: true}).output(of) }

// ReplyGuide describes [ReplySchema] for a prompt, since many servers hold a model
// to a schema without showing it the descriptions.
//
// Choices stand first, and before their field's name: a small model that has
// read a name and then a value in quotes answers with that value.
func ReplyGuide(of ir.Spec) string {
	var choices, text strings.Builder
	switch code := of.Concept.Code; {
	case of.Count > 0:
		fmt.Fprintf(&text, "Answer with one JSON object whose key %q holds a list of exactly %d %s objects.\n", listField, of.Count, code)
	case of.IsList():
		fmt.Fprintf(&text, "Answer with one JSON object whose key %q holds a list of %s objects.\n", listField, code)
	default:
		fmt.Fprintf(&text, "Answer with one JSON object, a %s.\n", code)
	}
	concepts, nullable := []*ir.Concept{of.Concept}, false
	for described := 0; described < len(concepts); { // the list grows as fields name more concepts
		concept := concepts[described]
		described++
		fmt.Fprintf(&text, "\n%s: %s\n", concept.Code, strings.TrimSpace(concept.Description))
		for _, field := range concept.Fields {
			if isMeasure(concept, field) {
				continue
			}
			if listed := choicesOf(field.Type); listed != "" && concept == of.Concept {
				fmt.Fprintf(&choices, "%s are the choices for %s.\n", listed, field.Name)
			} else if listed != "" {
				fmt.Fprintf(&choices, "%s are the choices for %s in a %s.\n", listed, field.Name, concept.Code)
			}
			typ := typeWords(field.Type, &concepts)
			if field.MayBeEmpty() {
				typ, nullable = typ+", or null", true
			} else if field.Default != nil {
				typ += fmt.Sprintf(", by default %s", field.Default.JSON())
			}
			fmt.Fprintf(&text, "- %s (%s): %s\n", field.Name, typ, strings.TrimSpace(field.Description))
		}
	}
	if nullable {
		text.WriteString("\nWhere a field may be null and you have no grounds for a value, give null instead of making one up.\n")
	}
	return strings.Trim(choices.String()+"\n"+text.String(), "\n")
}

// choicesOf lists, in quotes, what a value of the type or each item of one may be.
func choicesOf(typ ir.Type) string {
	for typ.Item != nil {
		typ = *typ.Item
	}
	return quoted(typ.Choices)
}

// typeWords names a type, and adds each concept in it to those that need describing.
func typeWords(typ ir.Type, concepts *[]*ir.Concept) string {
	switch typ.Kind {
	case spec.ShapeText:
		return "string"
	case spec.ShapeChoice:
		return "a choice"
	case spec.ShapeDate:
		return "date, YYYY-MM-DD"
	case spec.ShapeDatetime:
		return "date and time, YYYY-MM-DDTHH:MM:SS"
	case spec.ShapeTime:
		return "time, HH:MM:SS"
	case spec.ShapeList:
		return "list of " + typeWords(*typ.Item, concepts)
	case spec.ShapeDict:
		return "object whose values are " + typeWords(*typ.Item, concepts)
	case spec.ShapeConcept:
		if !slices.Contains(*concepts, typ.Concept) {
			*concepts = append(*concepts, typ.Concept)
		}
		return typ.Concept.Code
	}
	return string(typ.Kind)
}

// Read returns the value of that spec which a model or a function wrote as JSON.
// Its error is no problem, but the reason in words that a model can act on.
func Read(of ir.Spec, data json.RawMessage) (*Content, error) {
	v, err := template.FromJSON(data)
	if err != nil {
		return nil, err
	}
	f := fitter{shorthand: true, typed: true, copied: true}
	var content *Content
	if of.IsList() {
		content = f.list(of, v)
	} else if content = f.content(of.Concept, v, nil); len(f.misfits) == 0 && missesEveryField(of.Concept, v) {
		f.note(nil, "has none of the fields of %s (%s)", of.Concept.Code, strings.Join(of.Concept.FieldNames(), ", "))
	}
	if len(f.misfits) > 0 {
		return nil, errors.New(f.reasons())
	}
	return content, nil
}

func (f *fitter) list(of ir.Spec, v template.Value) *Content {
	at := (*place)(nil).field(listField)
	if inner, wrapped := member(v, listField); wrapped {
		v = inner
	} else if _, bare := elements(v); !bare {
		f.note(at, "is required")
		return nil
	}
	items, ok := f.value(ir.Type{Kind: spec.ShapeList, Item: &ir.Type{Kind: spec.ShapeAny}}, v, at).(template.List)
	if ok && of.Count > 0 && len(items) != of.Count {
		f.note(at, "must have exactly %d items, not %d", of.Count, len(items))
	}
	for i, item := range items {
		if items[i] = f.content(of.Concept, item, at.item(i)); missesEveryField(of.Concept, item) {
			f.note(at.item(i), "has none of the fields of %s", of.Concept.Code)
		}
	}
	return &Content{Concept: of.Concept, list: true, values: items}
}

// missesEveryField reports whether v says something, but nothing that the concept asks
// for. Where every field is optional, such an object would pass as a row of nulls.
func missesEveryField(concept *ir.Concept, v template.Value) bool {
	names := memberNames(v)
	return len(names) > 0 && !concept.Open && !slices.ContainsFunc(names, func(name string) bool { return concept.Field(name) != nil })
}
