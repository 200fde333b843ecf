package value

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// bareKind returns the native concept as which a bare value of concept is read, or "".
func bareKind(concept *ir.Concept) ir.NativeCode {
	switch concept.Holds {
	case ir.Markdown:
		return ir.Text
	case ir.YesNo, ir.Date, ir.Time, ir.Number, ir.Image, ir.Document, ir.Text, ir.JSON:
		return concept.Holds
	case "":
		for _, code := range [...]ir.NativeCode{ir.Date, ir.Time, ir.Text} {
			if concept.FitsStrictly(ir.Native(code)) {
				return code
			}
		}
	}
	return ""
}

// longhand returns the fields for which a bare value stands.
func longhand(concept *ir.Concept, v template.Value) (*template.Dict, bool) {
	kind, ok := bareKind(concept), false
	switch v := v.(type) {
	case template.String:
		switch kind {
		case ir.Date:
			day, clock, ok := parseDateAndTime(strings.TrimSpace(string(v)))
			return object("date", day, "time", clock), ok
		case ir.Time:
			_, ok = parseTime(strings.TrimSpace(string(v)))
		default:
			ok = kind == ir.Text || kind == ir.Image || kind == ir.Document
		}
	case template.Int, template.Float:
		ok = kind == ir.Number
	case template.Bool:
		ok = kind == ir.YesNo
	}
	if !ok {
		return nil, false
	}
	return object(concept.Fields[0].Name, v), true
}

// standAlone returns a raw value as the native content that holds its kind. It
// reports false for None and for a list.
func standAlone(v template.Value) (*Content, bool) {
	native := func(code ir.NativeCode, values ...template.Value) (*Content, bool) {
		return &Content{Concept: ir.Native(code), values: values}, true
	}
	switch v := v.(type) {
	case *Content:
		return v, true
	case template.String:
		return native(ir.Text, v)
	case template.Int, template.Float:
		return native(ir.Number, v)
	case template.Bool:
		return native(ir.YesNo, v, template.None{})
	case template.Date:
		return native(ir.Date, v, template.None{})
	case template.DateTime:
		return native(ir.Date, template.Date{At: v.At}, template.Time(v))
	case template.Time:
		return native(ir.Time, v)
	case *template.Dict:
		return native(ir.JSON, v)
	}
	return nil, false
}

// slipFor returns a key of source that the concept lacks and that is one letter from field, or "".
func slipFor(field string, concept *ir.Concept, source template.Value) string {
	for _, key := range memberNames(source) {
		if concept.Field(key) != nil {
			continue
		}
		if a, b := foldName(key), foldName(field); a == b || len(b) > 3 && levenshtein.ComputeDistance(a, b) == 1 {
			return key
		}
	}
	return ""
}

// foldName makes "Unit Price", "unitPrice" and "unit_price" equal.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// wanted says how a value of concept is written.
func wanted(concept *ir.Concept, shorthand bool) string {
	if kind := bareKind(concept); shorthand && kind != "" {
		switch kind {
		case ir.Image, ir.Document:
			return `a file's path in the workspace, a URL, or an object with a "url"`
		case ir.Date:
			return wantedScalar(ir.Type{Kind: spec.ShapeDate}) + ", with or without a time"
		}
		return wantedScalar(concept.Fields[0].Type)
	}
	if concept.Open {
		return "an object"
	}
	return fmt.Sprintf("an object with the fields of %s (%s)", concept.Code, strings.Join(concept.FieldNames(), ", "))
}

func wantedScalar(typ ir.Type) string {
	switch typ.Kind {
	case spec.ShapeText:
		return "a string"
	case spec.ShapeChoice:
		return "one of " + quoted(typ.Choices)
	case spec.ShapeInteger:
		return "a whole number"
	case spec.ShapeNumber:
		return "a number"
	case spec.ShapeBoolean:
		return "true or false"
	case spec.ShapeDate:
		return "a date such as 2026-01-31"
	case spec.ShapeDatetime:
		return "a date and time such as 2026-01-31T14:30:00"
	case spec.ShapeTime:
		return "a time such as 14:30:00"
	}
	return "an object"
}

// describe names a value in a message.
func describe(v template.Value) string {
	switch v := v.(type) {
	case template.String:
		return "the string " + Excerpt(string(v))
	case template.List:
		return "a list"
	case *template.Dict:
		return "an object"
	case *Content:
		if v.list {
			return "a list of " + v.Concept.Code
		}
		return "a whole " + v.Concept.Code
	}
	return string(compactJSON(v))
}

// Excerpt quotes the start of a text for a message.
func Excerpt(text string) string {
	if start := clip.Runes(text, 80); start != text {
		return strconv.Quote(start + "…")
	}
	return strconv.Quote(text)
}

func quoted(texts []string) string {
	all := make([]string, len(texts))
	for i, text := range texts {
		all[i] = strconv.Quote(text)
	}
	return strings.Join(all, ", ")
}
