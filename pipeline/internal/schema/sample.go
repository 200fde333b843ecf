package schema

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Sample returns a value of the type that [For] made the schema from, always the same.
func (s *Schema) Sample() json.RawMessage {
	text, _ := json.Marshal(sample(s.Root(), "text")) // holds only JSON's own types
	return text
}

func sample(s *jsonschema.Schema, name string) any {
	is := func(kind string) bool { return s.Type == kind || slices.Contains(s.Types, kind) }
	switch {
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.Title != "": // a type that parses its own text, and would refuse ours
		return nil
	case is("object"):
		object := map[string]any{}
		for name, property := range s.Properties {
			object[name] = sample(property, name)
		}
		return object
	case is("array"):
		return slices.Repeat([]any{sample(s.Items, name)}, *cmp.Or(s.MinItems, new(1)))
	case is("boolean"):
		return true
	case is("integer"), is("number"):
		return 1
	case s.Format == "date-time":
		return "2000-01-01T00:00:00Z"
	case s.ContentEncoding == "base64":
		return []byte("sample " + name)
	}
	return "sample " + name
}
