package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Dialect is the part of JSON Schema that a provider can enforce.
type Dialect struct {
	// Constraints are the keywords that it takes besides those of shape, and Formats the formats of strings.
	Constraints, Formats []string
	// Suggested are formats that it could enforce, but is to offer beside any other string.
	Suggested []string
	// Closed means that every value has a type and every object lists all its properties.
	Closed bool
	// AllRequired means that an optional property must be written as a required one that may be null.
	AllRequired bool
}

// Fit rewrites a schema in the dialect, keeping the order of properties. A
// constraint that the dialect lacks is moved to the description, where the model
// still reads it. Fit reports false if the schema's shape cannot be expressed.
func (d Dialect) Fit(schema json.RawMessage) (json.RawMessage, bool) {
	root := gjson.ParseBytes(schema)
	f := fitter{Dialect: d, ok: root.Get("type").Str == "object"}
	fitted := f.schema(root)
	return json.RawMessage(fitted), f.ok
}

type fitter struct {
	Dialect
	ok bool
}

// members builds a JSON object from raw keys and values.
type members []string

func (m *members) add(key, value string) { *m = append(*m, key+":"+value) }
func (m members) object() string         { return "{" + strings.Join(m, ",") + "}" }
func array(values []string) string       { return "[" + strings.Join(values, ",") + "]" }

func (f *fitter) schema(node gjson.Result) string {
	if !node.IsObject() {
		f.ok = f.ok && !f.Closed
		return node.Raw
	}
	var out members
	var notes []string
	var description, reference string
	var typed, isObject, isArray, hasItems, hasProperties bool
	node.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "$ref":
			reference = value.Raw
		case "description":
			description = value.Str
		case "type":
			typed, isObject, isArray = true, strings.Contains(value.Raw, `"object"`), strings.Contains(value.Raw, `"array"`)
			out.add(key.Raw, value.Raw)
		case "enum":
			typed = true
			out.add(key.Raw, value.Raw)
		case "const":
			typed = true
			out.add(`"enum"`, "["+value.Raw+"]")
		case "items":
			hasItems = true
			out.add(key.Raw, f.schema(value))
		case "anyOf", "oneOf":
			typed = true
			var choices []string
			for _, choice := range value.Array() {
				choices = append(choices, f.schema(choice))
			}
			out.add(`"anyOf"`, array(choices))
		case "$defs", "definitions":
			var definitions members
			value.ForEach(func(name, definition gjson.Result) bool {
				definitions.add(name.Raw, f.schema(definition))
				return true
			})
			out.add(key.Raw, definitions.object())
		case "properties":
			hasProperties = f.properties(&out, value, node.Get("required"))
		case "additionalProperties":
			f.additional(&out, value)
		case "allOf", "prefixItems", "patternProperties":
			f.ok = false
		case "required", "title", "$schema", "$id", "$comment":
		default:
			if f.enforces(key.Str, value) {
				out.add(key.Raw, value.Raw)
			} else if value.Type != gjson.Null {
				notes = append(notes, key.Str+": "+value.Raw)
			}
		}
		return true
	})
	if reference != "" {
		// No provider allows a reference to have anything beside it.
		return `{"$ref":` + reference + `}`
	}
	if f.Closed {
		f.ok = f.ok && typed && isArray == hasItems && isObject == hasProperties
		if isObject {
			out.add(`"additionalProperties"`, "false")
		}
	}
	if format := node.Get("format"); slices.Contains(f.Suggested, format.Str) {
		formatted := slices.Clone(out)
		formatted.add(`"format"`, format.Raw)
		out = members{`"anyOf":` + array([]string{formatted.object(), out.object()})}
	}
	if len(notes) > 0 {
		description = strings.TrimSpace(description + " (" + strings.Join(notes, ", ") + ")")
	}
	if description != "" {
		out.add(`"description"`, string(gjson.AppendJSONString(nil, description)))
	}
	return out.object()
}

func (f *fitter) enforces(keyword string, value gjson.Result) bool {
	if keyword == "format" {
		return slices.Contains(f.Formats, value.Str) && !slices.Contains(f.Suggested, value.Str)
	}
	return slices.Contains(f.Constraints, keyword)
}

func (f *fitter) additional(out *members, value gjson.Result) {
	switch {
	case !f.Closed:
		out.add(`"additionalProperties"`, f.schema(value))
	case value.Type != gjson.False:
		f.ok = false
	}
}

// properties adds an object's properties and the list of those required, and reports whether it has any.
func (f *fitter) properties(out *members, properties, required gjson.Result) bool {
	var fitted members
	var names []string
	given := required.Array()
	properties.ForEach(func(name, property gjson.Result) bool {
		schema := f.schema(property)
		isRequired := slices.ContainsFunc(given, func(r gjson.Result) bool { return r.Str == name.Str })
		if f.AllRequired && !isRequired && !nullable(property) {
			schema = `{"anyOf":[` + schema + `,{"type":"null"}]}`
		}
		if f.AllRequired || isRequired {
			names = append(names, name.Raw)
		}
		fitted.add(name.Raw, schema)
		return true
	})
	out.add(`"properties"`, fitted.object())
	out.add(`"required"`, array(names))
	return len(fitted) > 0
}

func nullable(schema gjson.Result) bool {
	return strings.Contains(schema.Get("type").Raw, `"null"`) && !schema.Get("enum").Exists() ||
		slices.ContainsFunc(schema.Get("anyOf").Array(), nullable)
}
