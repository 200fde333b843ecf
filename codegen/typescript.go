package codegen

import (
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// zodTime is an ISO 8601 time of day. Zod's own check refuses an offset.
const zodTime = `z.string().regex(/^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?$/)`

// typeScript writes a Zod schema and a type for each type, and functions that apply them. It suits Zod 3.23 and 4.
func typeScript(types *typeSet) []spec.GeneratedFile {
	names := types.names(newScope(), func(domain, code string) string { return pascalCase(domain) + code })
	var schemas, binder strings.Builder
	fmt.Fprintf(&schemas, "// %s\n\nimport { z } from \"zod\";\n", notice)
	fmt.Fprintf(&binder, "// %s\n\nimport * as types from \"./types\";\n", notice)
	for _, t := range types.ordered {
		name := names[t.Ref]
		fmt.Fprintf(&schemas, "\n%sexport const %sSchema = %s;\n", jsDoc("", t.Description), name, zodType(t, names))
		fmt.Fprintf(&schemas, "%sexport type %s = z.infer<typeof %[2]sSchema>;\n", jsDoc("", t.Description), name)
		fmt.Fprintf(&binder, `
/** Checks a run's output against %[1]s, filling in defaults. Throws if it does not fit. */
export function parse%[1]s(wire: unknown): types.%[1]s {
  return types.%[1]sSchema.parse(wire);
}

/** Checks a value against %[1]s before it is sent. Throws if it does not fit. */
export function serialize%[1]s(value: types.%[1]s): types.%[1]s {
  return types.%[1]sSchema.parse(value);
}
`, name)
	}
	return []spec.GeneratedFile{{Path: "types.ts", Content: schemas.String()}, {Path: "binder.ts", Content: binder.String()}}
}

func zodType(t *spec.Type, names map[string]string) string {
	if parent := names[t.Refines]; parent != "" {
		return parent + "Schema"
	}
	if t.Open {
		return "z.unknown()"
	}
	var object strings.Builder
	object.WriteString("z.object({\n")
	for _, field := range t.Fields {
		schema := zodShape(field.Shape, names)
		switch {
		case field.Default != nil:
			schema += ".default(" + defaultOf(field) + ")"
		case !field.Required:
			schema += ".nullish()"
		}
		fmt.Fprintf(&object, "%s  %s: %s,\n", jsDoc("  ", field.Description), jsKey(field.Name), schema)
	}
	return object.String() + "})"
}

func zodShape(shape spec.Shape, names map[string]string) string {
	switch shape.Kind {
	case spec.ShapeText:
		return "z.string()"
	case spec.ShapeInteger:
		return "z.number().int()"
	case spec.ShapeNumber:
		return "z.number()"
	case spec.ShapeBoolean:
		return "z.boolean()"
	case spec.ShapeDate:
		return "z.string().date()"
	case spec.ShapeDatetime:
		return "z.string().datetime({ offset: true, local: true })"
	case spec.ShapeTime:
		return zodTime
	case spec.ShapeChoice:
		return "z.enum([" + quotedList(shape.Choices) + "])"
	case spec.ShapeList:
		return "z.array(" + zodShape(itemOf(shape), names) + ")"
	case spec.ShapeDict:
		return "z.record(z.string(), " + zodShape(itemOf(shape), names) + ")"
	}
	if name := names[shape.Ref]; name != "" {
		return name + "Schema"
	}
	return "z.unknown()"
}

// jsKey leaves a plain ASCII name bare, and quotes any other.
func jsKey(name string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if strings.Trim(name, letters+"0123456789") == "" && strings.IndexAny(name, letters) == 0 {
		return name
	}
	return plainjson.Quote(name)
}

func jsDoc(indent, description string) string {
	if description = oneLine(description); description == "" {
		return ""
	}
	return indent + "/** " + strings.ReplaceAll(description, "*/", `*\/`) + " */\n"
}
