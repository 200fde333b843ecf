package codegen

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dave/jennifer/jen"

	"github.com/pipelain/pipelain-mcp/spec"
)

// goTypes writes a method's types as Go.
type goTypes struct {
	*typeSet
	scope scope
	names map[string]string
}

func (g *goTypes) declare(file *jen.File) {
	for _, t := range g.ordered {
		name := g.names[t.Ref]
		goDoc(file.Group, name, t.Description)
		switch {
		case g.names[t.Refines] != "":
			file.Type().Id(name).Op("=").Id(g.names[t.Refines])
		case t.Open:
			file.Type().Id(name).Op("=").Any()
		default:
			g.structure(file, name, t.Fields)
		}
		file.Line()
	}
}

// structure declares a struct whose JSON form is checked against its members.
func (g *goTypes) structure(file *jen.File, name string, fields []spec.Field) {
	fieldNames := newScope("MarshalJSON", "UnmarshalJSON")
	var members, enums []jen.Code
	file.Type().Id(name).StructFunc(func(group *jen.Group) {
		for _, field := range fields {
			fieldName := fieldNames.claim(goName(field.Name))
			enum := ""
			if choices := innermost(field.Shape).Choices; len(choices) > 0 {
				enum = g.scope.claim(name + fieldName)
				enums = append(enums, g.enum(enum, choices))
			}
			goDoc(group, fieldName, field.Description)
			group.Id(fieldName).Add(g.typeOf(field.Shape, enum, !field.Required)).Tag(jsonTag(field))

			member := []jen.Code{jen.Id("name").Op(":").Lit(field.Name), jen.Id("value").Op(":").Op("&").Id("v").Dot(fieldName)}
			if field.Default != nil {
				member = append(member, jen.Id("fallback").Op(":").Lit(defaultOf(field)))
			} else if field.Required {
				member = append(member, jen.Id("required").Op(":").True())
			}
			members = append(members, jen.Values(member...))
		}
	})
	file.Line().Func().Params(jen.Id("v").Op("*").Id(name)).Id("members").Params().Index().Id("member").Block(
		jen.Return(jen.Index().Id("member").Custom(onePerLine, members...)))
	file.Line().Comment("MarshalJSON leaves out the optional fields that are nil.")
	file.Func().Params(jen.Id("v").Id(name)).Id("MarshalJSON").Params().Params(jen.Index().Byte(), jen.Error()).Block(
		jen.Return(jen.Id("encodeMembers").Call(jen.Id("v").Dot("members").Call())))
	file.Line().Comment("UnmarshalJSON refuses a missing or mistyped field, and fills in defaults.")
	file.Add(unmarshaler(name, jen.Id("decodeMembers").Call(jen.Id("data"), jen.Id("v").Dot("members").Call())))
	for _, enum := range enums {
		file.Line().Add(enum)
	}
}

var onePerLine = jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}

func (g *goTypes) enum(name string, choices []string) jen.Code {
	var constants, arguments []jen.Code
	for _, choice := range choices {
		constant := g.scope.claim(name + goWords(choice))
		constants = append(constants, jen.Id(constant).Id(name).Op("=").Lit(choice))
		arguments = append(arguments, jen.Id(constant))
	}
	return jen.Comment(name + " is one of the constants below.").Line().Type().Id(name).String().Line().Line().
		Comment("The values of " + name + ".").Line().Const().Defs(constants...).Line().Line().
		Comment("UnmarshalJSON refuses any other value.").Line().
		Add(unmarshaler(name, jen.Id("decodeChoice").Call(append([]jen.Code{jen.Id("data"), jen.Id("v")}, arguments...)...)))
}

func unmarshaler(name string, result jen.Code) jen.Code {
	return jen.Func().Params(jen.Id("v").Op("*").Id(name)).Id("UnmarshalJSON").Params(jen.Id("data").Index().Byte()).Error().Block(jen.Return(result))
}

// typeOf returns a shape's Go type. An optional one can be nil.
func (g *goTypes) typeOf(shape spec.Shape, enum string, optional bool) *jen.Statement {
	name := map[spec.ShapeKind]string{
		spec.ShapeText: "string", spec.ShapeInteger: "int64", spec.ShapeNumber: "float64", spec.ShapeBoolean: "bool",
		spec.ShapeDate: "ISODate", spec.ShapeDatetime: "ISODateTime", spec.ShapeTime: "ISOTime",
		spec.ShapeChoice: enum, spec.ShapeConcept: g.names[shape.Ref],
	}[shape.Kind]
	switch {
	case shape.Kind == spec.ShapeList:
		return jen.Index().Add(g.typeOf(itemOf(shape), enum, false))
	case shape.Kind == spec.ShapeDict:
		return jen.Map(jen.String()).Add(g.typeOf(itemOf(shape), enum, false))
	case name == "":
		return jen.Any()
	case optional && (shape.Kind != spec.ShapeConcept || !g.byRef[shape.Ref].Open):
		return jen.Op("*").Id(name)
	}
	return jen.Id(name)
}

func jsonTag(field spec.Field) map[string]string {
	if field.Required {
		return map[string]string{"json": field.Name}
	}
	return map[string]string{"json": field.Name + ",omitzero"}
}

// goName turns a name into an exported identifier.
func goName(name string) string {
	identifier := goWords(name)
	if first, _ := utf8.DecodeRuneInString(identifier); !unicode.IsUpper(first) {
		return "X" + identifier
	}
	return identifier
}

// goWords joins a name's words as Go spells them.
func goWords(name string) string {
	initialisms := []string{"API", "CSS", "CSV", "HTML", "HTTP", "ID", "JSON", "MIME", "PDF", "SKU", "SQL", "URI", "URL", "UUID", "VAT", "XML"}
	parts := words(name)
	for i, part := range parts {
		if parts[i] = strings.ToUpper(part); !slices.Contains(initialisms, parts[i]) {
			parts[i] = capitalize(part)
		}
	}
	return strings.Join(parts, "")
}

func goDoc(group *jen.Group, name, description string) {
	if description = oneLine(description); description != "" {
		group.Comment("// " + name + ": " + description)
	}
}
