package value

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A schemaWriter writes one JSON Schema.
type schemaWriter struct {
	// forModel leaves out titles, defaults, and the fields that a model could only make up.
	forModel bool

	defs template.Dict
	keys map[*ir.Concept]string
}

// inputSchema is the schema of a pipe's input, where a list is an array.
func inputSchema(of ir.Spec) json.RawMessage {
	var w schemaWriter
	schema := w.finish(w.concept(of.Concept, of.Concept.Ref()))
	if of.IsList() {
		schema = counted(object("type", "array", "items", schema), of)
	}
	return compactJSON(schema)
}

// output is the schema of a pipe's output, where a list is {"items": [...]}.
func (w *schemaWriter) output(of ir.Spec) json.RawMessage {
	if !of.IsList() {
		return compactJSON(w.finish(w.concept(of.Concept, of.Concept.Ref())))
	}
	item, title := of.Concept, "ListContent["+ClassName(of.Concept)+"]"
	if item.Is(ir.Anything) {
		item, title = &ir.Concept{Class: "StuffContent"}, "ListContent" // any content at all
	}
	items := counted(object("type", "array", "items", w.reference(item)), of)
	schema := object("type", "object", "properties", object(listField, items), "required", template.List{template.String(listField)})
	w.title(items, "Items")
	w.title(schema, title)
	return compactJSON(w.finish(schema))
}

func counted(array *template.Dict, of ir.Spec) *template.Dict {
	if of.Count > 0 {
		array.Set("minItems", template.Int(of.Count))
		array.Set("maxItems", template.Int(of.Count))
	}
	return array
}

func (w *schemaWriter) finish(schema *template.Dict) *template.Dict {
	if w.defs.Len() > 0 {
		schema.Set("$defs", &w.defs)
	}
	return schema
}

func (w *schemaWriter) title(schema *template.Dict, title string) {
	if !w.forModel {
		schema.Set("title", template.String(title))
	}
}

func (w *schemaWriter) concept(concept *ir.Concept, title string) *template.Dict {
	schema := &template.Dict{}
	if concept.Description != "" {
		schema.Set("description", template.String(concept.Description))
	}
	w.title(schema, title)
	if concept.Is(ir.Anything) {
		schema.Set("not", object("type", template.List{template.String("array"), template.String("null")}))
		return schema
	}
	properties, required := &template.Dict{}, template.List{}
	for _, field := range concept.Fields {
		if w.forModel && isMeasure(concept, field) {
			continue
		}
		properties.Set(field.Name, w.field(concept, field))
		if field.Required {
			required = append(required, template.String(field.Name))
		}
	}
	schema.Set("type", template.String("object"))
	schema.Set("properties", properties)
	if len(required) > 0 {
		schema.Set("required", required)
	}
	if concept.Open && !concept.Is(ir.Dynamic) {
		schema.Set("additionalProperties", template.Bool(true))
	}
	return schema
}

// isMeasure reports whether the field is a verdict's probability or position, which a chat model does not measure.
func isMeasure(owner *ir.Concept, field *ir.Field) bool {
	return field.Min != nil && !field.Required && (owner.Holds == ir.YesNo || owner.Holds == ir.Choice || owner.Holds == ir.Rating)
}

func (w *schemaWriter) field(owner *ir.Concept, field *ir.Field) *template.Dict {
	schema := w.typ(field.Type, field)
	if owner.Holds == ir.Number && !w.forModel {
		schema = object("anyOf", template.List{object("type", "integer"), schema})
	}
	_, isReference := schema.Get("$ref")
	if field.MayBeEmpty() {
		schema = object("anyOf", template.List{schema, object("type", "null")})
	}
	schema.Set("description", template.String(field.Description))
	if !isReference {
		w.title(schema, titleCase(field.Name))
	}
	switch {
	case w.forModel:
	case field.MayBeEmpty():
		schema.Set("default", template.None{})
	case field.Default != nil && owner.Holds == "":
		schema.Set("default", literal(field.Default))
	}
	return schema
}

// typ writes a type, with the bounds of its field on each number.
func (w *schemaWriter) typ(typ ir.Type, field *ir.Field) *template.Dict {
	switch typ.Kind {
	case spec.ShapeText:
		return object("type", "string")
	case spec.ShapeChoice:
		if len(typ.Choices) == 1 && !w.forModel {
			return object("type", "string", "const", typ.Choices[0])
		}
		return object("type", "string", "enum", stringList(typ.Choices))
	case spec.ShapeInteger, spec.ShapeNumber:
		schema := object("type", string(typ.Kind))
		if field.Min != nil && *field.Min == 1 {
			schema.Set("exclusiveMinimum", template.Int(0))
		} else if field.Min != nil {
			schema.Set("minimum", template.Int(*field.Min))
		}
		if field.Max != nil {
			schema.Set("maximum", template.Int(*field.Max))
		}
		return schema
	case spec.ShapeBoolean:
		return object("type", "boolean")
	case spec.ShapeDate, spec.ShapeTime:
		return object("type", "string", "format", string(typ.Kind))
	case spec.ShapeDatetime:
		return object("type", "string", "format", "date-time")
	case spec.ShapeList:
		return object("type", "array", "items", w.typ(*typ.Item, field))
	case spec.ShapeDict:
		if values := w.typ(*typ.Item, field); values.Len() > 0 {
			return object("type", "object", "additionalProperties", values)
		}
		return object("type", "object", "additionalProperties", template.Bool(true))
	case spec.ShapeConcept:
		if !typ.Concept.Is(ir.Anything) {
			return w.reference(typ.Concept)
		}
	}
	return &template.Dict{}
}

// reference refers to a concept's definition, which it writes on first use.
func (w *schemaWriter) reference(concept *ir.Concept) *template.Dict {
	key, written := w.keys[concept]
	if !written {
		key = strings.ReplaceAll(ClassName(concept), "·", "_")
		if _, taken := w.defs.Get(key); taken {
			key += "_" + strconv.Itoa(len(w.keys))
		}
		if w.keys == nil {
			w.keys = map[*ir.Concept]string{}
		}
		w.keys[concept] = key
		w.defs.Set(key, template.None{})
		w.defs.Set(key, w.concept(concept, ClassName(concept)))
	}
	return object("$ref", "#/$defs/"+key)
}

// titleCase turns "unit_price" into "Unit Price".
func titleCase(name string) string {
	inWord := false
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		starts := !inWord
		switch inWord = unicode.IsLetter(r); {
		case r == '_':
			return ' '
		case starts:
			return unicode.ToTitle(r)
		}
		return unicode.ToLower(r)
	}, name))
}

func stringList(texts []string) template.List {
	list := make(template.List, len(texts))
	for i, text := range texts {
		list[i] = template.String(text)
	}
	return list
}
