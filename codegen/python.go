package codegen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A pyModule is a module of pydantic classes being written.
type pyModule struct {
	strings.Builder
	classes map[string]string
	// structures says that the classes stand on the pipelex runtime's, which has the native ones.
	structures bool
	// A field's name hides any other use of that name in its class, and a class
	// hides an import or a builtin. Such names are written with a leading _.
	fieldNames, classNames scope
	imports                map[string]scope
}

// pydanticAttributes are the names that a field takes over from BaseModel.
const pydanticAttributes = " construct copy dict from_orm json parse_file parse_obj parse_raw schema schema_json update_forward_refs validate "

func python(types *typeSet, structures bool) string {
	m := &pyModule{structures: structures, fieldNames: scope{}, classNames: newScope("None", "True", "False"), imports: map[string]scope{}}
	m.classes = types.names(m.classNames, func(domain, code string) string {
		return strings.Join(pyDomain(domain), "·") + "__" + code
	})
	for _, t := range types.ordered {
		for _, field := range t.Fields {
			m.fieldNames[field.Name] = true
		}
	}
	for _, t := range types.ordered {
		if !structures || !t.Native {
			m.class(t)
		}
	}
	return "# " + notice + "\n" + m.importLines() + m.String()
}

// pyDomain splits a domain at its dots. A package's address may come before it.
func pyDomain(domain string) []string {
	return strings.FieldsFunc(domain, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// use returns the name by which the classes reach a module's symbol.
func (m *pyModule) use(module, symbol string) string {
	name, clause := symbol, symbol
	if m.fieldNames[symbol] || m.classNames[symbol] {
		name, clause = "_"+symbol, symbol+" as _"+symbol
		if m.classNames[symbol] {
			name, clause = name+"_", clause+"_"
		}
	} else if module == "builtins" {
		return name
	}
	if m.imports[module] == nil {
		m.imports[module] = scope{}
	}
	m.imports[module][clause] = true
	return name
}

// importLines lists the standard library's modules, then the others.
func (m *pyModule) importLines() string {
	var standard, others string
	for _, module := range slices.Sorted(maps.Keys(m.imports)) {
		line := "from " + module + " import " + strings.Join(slices.Sorted(maps.Keys(m.imports[module])), ", ") + "\n"
		if module == "pydantic" || strings.HasPrefix(module, "pipelex.") {
			others = cmp.Or(others, "\n") + line
		} else {
			standard = cmp.Or(standard, "\n") + line
		}
	}
	return standard + others
}

func (m *pyModule) class(t *spec.Type) {
	base, fields := m.base(t)
	name := m.classes[t.Ref]
	docstring := plainjson.Quote(oneLine(t.Description))
	fmt.Fprintf(m, "\n\nclass %s(%s):\n    \"\"%s\"\"\n", name, base, docstring)

	attributes := newScope("Config")
	lines := make([]string, len(fields))
	config := ""
	if t.Open && t.Refines == "" {
		config = `extra="allow"`
	}
	for i, field := range fields {
		// Python reads an identifier in its compatibility form, and pydantic keeps the name Config.
		attribute := attributes.claim(norm.NFKC.String(field.Name))
		lines[i] = m.field(attribute, field)
		if attribute != field.Name {
			config = "populate_by_name=True, serialize_by_alias=True"
		}
	}
	if config != "" {
		fmt.Fprintf(m, "\n    model_config = %s(%s)\n", m.use("pydantic", "ConfigDict"), config)
	}
	if len(lines) > 0 {
		m.WriteString("\n" + strings.Join(lines, ""))
	}
	if m.fieldNames[name] {
		fmt.Fprintf(m, "\n\n_%s = %[1]s\n", name)
	}
}

// base returns the class that a type's class derives from, and the fields that it must add.
func (m *pyModule) base(t *spec.Type) (string, []spec.Field) {
	switch isText := len(t.Fields) == 1 && t.Fields[0].Name == "text" && t.Fields[0].Shape.Kind == spec.ShapeText && t.Fields[0].Required; {
	case m.classes[t.Refines] != "":
		return m.className(t.Refines), nil
	case m.structures && isText:
		return m.className("native.Text"), nil
	case m.structures:
		return m.content("Structured"), t.Fields
	}
	return m.use("pydantic", "BaseModel"), t.Fields
}

func (m *pyModule) className(ref string) string {
	domain, code := splitRef(ref)
	switch name := m.classes[ref]; {
	case m.structures && domain == "native":
		return m.content(code)
	case m.fieldNames[name]:
		return "_" + name
	default:
		return name
	}
}

// content returns the pipelex runtime's class for a native concept.
func (m *pyModule) content(code string) string {
	if code == "Anything" || code == "Dynamic" || code == "Composite" {
		code = "Structured"
	}
	var module strings.Builder
	for i, r := range code {
		if i > 0 && unicode.IsUpper(r) && unicode.IsLower(rune(code[i-1])) {
			module.WriteByte('_')
		}
		module.WriteRune(unicode.ToLower(r))
	}
	return m.use("pipelex.core.stuffs."+module.String()+"_content", code+"Content")
}

func (m *pyModule) field(attribute string, field spec.Field) string {
	annotation := m.annotation(field.Shape)
	var arguments []string
	switch {
	case field.Default != nil:
		arguments = append(arguments, "default="+m.literal(gjson.Parse(defaultOf(field)), field.Shape))
	case !field.Required:
		annotation += " | None"
		arguments = append(arguments, "default=None")
	}
	if attribute != field.Name {
		arguments = append(arguments, "alias="+plainjson.Quote(field.Name))
	}
	if field.Description != "" {
		arguments = append(arguments, "description="+plainjson.Quote(field.Description))
	}
	line := fmt.Sprintf("    %s: %s = %s(%s)", attribute, annotation, m.use("pydantic", "Field"), strings.Join(arguments, ", "))
	if strings.Contains(pydanticAttributes, " "+attribute+" ") {
		line += "  # type: ignore[assignment]"
	}
	return line + "\n"
}

func (m *pyModule) annotation(shape spec.Shape) string {
	switch shape.Kind {
	case spec.ShapeText:
		return m.use("builtins", "str")
	case spec.ShapeInteger:
		return m.use("builtins", "int")
	case spec.ShapeNumber:
		return m.use("builtins", "float")
	case spec.ShapeBoolean:
		return m.use("builtins", "bool")
	case spec.ShapeDate, spec.ShapeDatetime, spec.ShapeTime:
		return m.use("datetime", string(shape.Kind))
	case spec.ShapeChoice:
		return m.use("typing", "Literal") + "[" + quotedList(shape.Choices) + "]"
	case spec.ShapeList:
		return m.use("builtins", "list") + "[" + m.annotation(itemOf(shape)) + "]"
	case spec.ShapeDict:
		return m.use("builtins", "dict") + "[" + m.use("builtins", "str") + ", " + m.annotation(itemOf(shape)) + "]"
	}
	if m.classes[shape.Ref] == "" {
		return m.use("typing", "Any")
	}
	return m.className(shape.Ref)
}

// literal writes a JSON value of the given shape as Python.
func (m *pyModule) literal(value gjson.Result, shape spec.Shape) string {
	switch value.Type {
	case gjson.Null:
		return "None"
	case gjson.True, gjson.False:
		return capitalize(value.Raw)
	case gjson.Number:
		return value.Raw
	case gjson.String:
		if shape.Kind == spec.ShapeDate || shape.Kind == spec.ShapeDatetime || shape.Kind == spec.ShapeTime {
			return m.annotation(shape) + ".fromisoformat(" + plainjson.Quote(value.Str) + ")"
		}
		return plainjson.Quote(value.Str)
	}
	var items []string
	for key, item := range value.ForEach {
		text := m.literal(item, itemOf(shape))
		if value.IsObject() {
			text = plainjson.Quote(key.Str) + ": " + text
		}
		items = append(items, text)
	}
	if value.IsObject() {
		return "{" + strings.Join(items, ", ") + "}"
	}
	return "[" + strings.Join(items, ", ") + "]"
}
