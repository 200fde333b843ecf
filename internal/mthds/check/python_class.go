package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Past these a class counts as unreadable, which keeps reading quick.
const (
	mostClasses, mostFields = 100, 1000
	mostBrackets            = 32
)

// A classReader reads the fields of Python classes that do nothing but declare
// them. It gives up on anything else, since code could change what a value is.
type classReader struct {
	*pass
	// concept is the one whose class is being read.
	concept *ir.Concept
	// read holds each class's fields, and nil for one that is unreadable or being read.
	read map[string][]*ir.Field
}

// fieldsOf returns nil if the class cannot be read without running it.
func (r classReader) fieldsOf(class string) []*ir.Field {
	if fields, seen := r.read[class]; seen {
		return fields
	}
	r.read[class] = nil
	base, body := r.unit.classNamed(class)
	if len(r.read) > mostClasses || len(body) > mostFields {
		return nil
	}
	fields := []*ir.Field{}
	if lastPart(base) != "StructuredContent" {
		if fields = slices.Clone(r.fieldsOf(base)); fields == nil {
			return nil
		}
	}
	for _, s := range body {
		if _, isDocstring := pythonString(s.source); isDocstring || s.source == "pass" {
			continue
		}
		field := r.field(s.source)
		if field == nil {
			return nil
		}
		if i := slices.IndexFunc(fields, func(f *ir.Field) bool { return f.Name == field.Name }); i >= 0 {
			fields[i] = field
		} else {
			fields = append(fields, field)
		}
	}
	if len(fields) > mostFields {
		return nil
	}
	r.read[class] = fields
	return fields
}

// classNamed returns what stands between a class's brackets, and its statements. It finds none that is decorated or declared twice.
func (u *unit) classNamed(class string) (base string, body []statement) {
	if u.declarations == nil {
		u.declarations = map[string][]statement{}
		for _, m := range u.modules() {
			for i, s := range m.statements {
				name, _ := s.defines("class")
				if _, twice := u.declarations[name]; twice || i > 0 && strings.HasPrefix(m.statements[i-1].text, "@") {
					u.declarations[name] = nil
				} else if name != "" {
					u.declarations[name] = m.statements[i:]
				}
			}
		}
	}
	from := u.declarations[class]
	if from == nil {
		return "", nil
	}
	_, rest := from[0].defines("class")
	base, body = strings.TrimSuffix(strings.TrimPrefix(rest, "("), "):"), from[1:]
	if end := slices.IndexFunc(body, func(s statement) bool { return !s.indented }); end >= 0 {
		body = body[:end]
	}
	return base, body
}

// field reads `name: type`, with a default or a call of Field after it.
func (r classReader) field(source string) *ir.Field {
	name, rest, _ := strings.Cut(source, ":")
	parts := splitPython(rest, '=')
	if name = strings.TrimSpace(name); !isIdentifier(name) || reservedFields.has(name) || name[0] == '_' || len(parts) == 0 || len(parts) > 2 {
		return nil
	}
	if strings.Count(parts[0], "[") > mostBrackets {
		return nil
	}
	typ, nullable := r.typeOf(parts[0])
	if typ == nil {
		return nil
	}
	field := &ir.Field{Name: name, Type: *typ, Required: !nullable, Src: r.concept.Src}
	arguments := parts[1:]
	if len(arguments) > 0 {
		if inside, isCall := enclosed(strings.TrimPrefix(parts[1], "pydantic."), "Field(", ")"); isCall {
			arguments = splitPython(inside, ',')
		}
	}
	for _, argument := range arguments {
		key, value := "default", argument
		if pair := splitPython(argument, '='); len(pair) == 2 {
			key, value = pair[0], pair[1]
		}
		if !setOption(field, key, value) {
			return nil
		}
	}
	return field
}

func setOption(field *ir.Field, key, value string) (understood bool) {
	text, isText := pythonString(value)
	switch key {
	case "title", "examples":
		return true
	case "description":
		field.Description = text
		return isText
	case "ge", "le":
		bound, err := strconv.ParseFloat(value, 64)
		*map[string]**float64{"ge": &field.Min, "le": &field.Max}[key] = &bound
		return err == nil
	case "default_factory":
		value = map[string]string{"list": "[]", "dict": "{}"}[value]
	case "default":
	default:
		return false
	}
	switch {
	case value == "...":
		return true
	case value == "None":
		field.Required = false
		return true
	case isText:
		value = plainjson.Quote(text)
	case strings.Contains(value, `\`): // TOML would read it otherwise
		return false
	case value == "True", value == "False":
		value = strings.ToLower(value)
	}
	file, mistakes := syntax.Parse("", "value = "+value) // what is left is written as TOML writes it
	field.Required, field.Default = false, file.Root.Get("value")
	return len(mistakes) == 0 && field.Type.Kind != spec.ShapeConcept
}

// typeOf returns nil for an annotation that the language has no type for.
func (r classReader) typeOf(annotation string) (typ *ir.Type, nullable bool) {
	if quoted, is := pythonString(annotation); is {
		annotation = quoted
	}
	if members := splitPython(annotation, '|'); len(members) == 2 && slices.Contains(members, "None") {
		typ, _ = r.typeOf(members[1-slices.Index(members, "None")])
		return typ, true
	}
	head, rest, _ := strings.Cut(annotation, "[")
	inside, closed := strings.CutSuffix(rest, "]")
	arguments := splitPython(inside, ',')
	if head = lastPart(strings.TrimSpace(head)); !isIdentifier(head) || rest != "" && !closed {
		return nil, false
	}
	switch {
	case head == "Optional" && len(arguments) == 1:
		typ, _ = r.typeOf(inside)
		return typ, true
	case head == "Union":
		return r.typeOf(strings.Join(arguments, "|"))
	case head == "Literal":
		return choicesOf(arguments), false
	case strings.EqualFold(head, "list") && len(arguments) <= 1:
		return r.holding(spec.ShapeList, arguments), false
	case strings.EqualFold(head, "dict") && (len(arguments) == 0 || len(arguments) == 2 && arguments[0] == "str"):
		return r.holding(spec.ShapeDict, arguments), false
	case len(arguments) > 0:
		return nil, false
	}
	return r.namedType(head), false
}

func choicesOf(literals []string) *ir.Type {
	typ := &ir.Type{Kind: spec.ShapeChoice}
	for _, literal := range literals {
		choice, isText := pythonString(literal)
		if !isText {
			return nil
		}
		typ.Choices = append(typ.Choices, choice)
	}
	return typ
}

// holding returns a list or a dict of what the last of its arguments names.
func (r classReader) holding(kind spec.ShapeKind, arguments []string) *ir.Type {
	item, nullable := &ir.Type{Kind: spec.ShapeAny}, false
	if len(arguments) > 0 {
		item, nullable = r.typeOf(arguments[len(arguments)-1])
	}
	if item == nil || nullable || kind == spec.ShapeDict && item.Concept != nil || item.Item != nil && item.Item.Concept != nil {
		return nil
	}
	return &ir.Type{Kind: kind, Item: item}
}

func (r classReader) namedType(name string) *ir.Type {
	if kind, plain := map[string]spec.ShapeKind{
		"str": spec.ShapeText, "int": spec.ShapeInteger, "float": spec.ShapeNumber, "bool": spec.ShapeBoolean,
		"date": spec.ShapeDate, "datetime": spec.ShapeDatetime, "time": spec.ShapeTime, "Any": spec.ShapeAny,
	}[name]; plain {
		return &ir.Type{Kind: kind}
	}
	concept := nativeOfClass(name)
	// A value has a concept, so another class must be that of one.
	if own := r.unit.ConceptIn(r.concept.Domain, name); own != nil && own.Src.Get("refines") == nil &&
		(own.Src.Get("structure") == nil || own.Src.Get("structure").Str() == name) && r.fieldsOf(name) != nil {
		concept = own
	}
	if concept == nil {
		return nil
	}
	return &ir.Type{Kind: spec.ShapeConcept, Concept: concept}
}
