// Package schema derives JSON Schemas from Go types, and checks values against them.
package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Schema is a JSON Schema that is ready to judge values.
type Schema struct {
	JSON     json.RawMessage
	resolved *jsonschema.Resolved
	// derived means that values are decoded into a Go type, where a null is the same as an absent property.
	derived bool
}

// Parse reads a schema. It fetches nothing, so a reference to another document is an error.
func Parse(text json.RawMessage) (*Schema, error) {
	var tree any
	if err := json.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	dropForeignPatterns(tree)
	checkable, _ := json.Marshal(tree) // it was decoded from JSON
	var root jsonschema.Schema
	if err := json.Unmarshal(checkable, &root); err != nil {
		return nil, err
	}
	// The validator refuses every value under a dialect that it does not know by name.
	if root.Schema != "" && !strings.Contains(root.Schema, "/draft/") {
		root.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		root.Schema = ""
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Schema{JSON: text, resolved: resolved}, nil
}

// dropForeignPatterns leaves to the tool itself the patterns that Go cannot
// match, such as the lookaheads in Zod's for an email address.
func dropForeignPatterns(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			dropForeignPatterns(item)
		}
	case map[string]any:
		if pattern, ok := tree["pattern"].(string); ok {
			if _, err := regexp.Compile(pattern); err != nil {
				delete(tree, "pattern")
			}
		}
		for key, value := range tree {
			if key != "const" && key != "enum" {
				dropForeignPatterns(value)
			}
		}
	}
}

// Root returns the schema's tree, which must not be changed.
func (s *Schema) Root() *jsonschema.Schema { return s.resolved.Schema() }

// Check says why a value does not fit, or returns nil.
func (s *Schema) Check(value json.RawMessage) error {
	var instance any
	if err := json.Unmarshal(value, &instance); err != nil {
		return fmt.Errorf("it is not valid JSON: %w", err)
	}
	if s.derived {
		dropOptionalNulls(s.Root(), instance)
	}
	if err := s.resolved.Validate(instance); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return nil
}

// dropOptionalNulls removes the nulls by which models, in strict mode, leave a property out.
func dropOptionalNulls(s *jsonschema.Schema, instance any) {
	if s == nil {
		return
	}
	switch instance := instance.(type) {
	case []any:
		for _, item := range instance {
			dropOptionalNulls(s.Items, item)
		}
	case map[string]any:
		for name, value := range instance {
			if value == nil && s.Properties[name] != nil && !slices.Contains(s.Required, name) {
				delete(instance, name)
			}
			dropOptionalNulls(cmp.Or(s.Properties[name], s.AdditionalProperties), value)
		}
	}
}

var derived sync.Map // reflect.Type to *Schema

// For returns the schema of a type.
func For[T any]() (*Schema, error) {
	t := reflect.TypeFor[T]()
	if known, ok := derived.Load(t); ok {
		return known.(*Schema), nil
	}
	root, err := jsonschema.ForType(pointee(t), &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
	}})
	if err != nil {
		return nil, err
	}
	if err := refine(root, pointee(t)); err != nil {
		return nil, err
	}
	text, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, err
	}
	schema := &Schema{JSON: text, resolved: resolved, derived: true}
	derived.Store(t, schema)
	return schema, nil
}

// refine applies enum tags, asks for text where a type reads itself from text, and
// for an empty list where Go would allow null.
func refine(s *jsonschema.Schema, t reflect.Type) error {
	if s == nil {
		return nil
	}
	if p := reflect.PointerTo(pointee(t)); p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && !p.Implements(reflect.TypeFor[json.Unmarshaler]()) {
		*s = jsonschema.Schema{Type: "string", Title: pointee(t).String(), Description: s.Description}
		if t.Kind() == reflect.Pointer {
			s.Type, s.Types = "", []string{"null", "string"}
		}
		return nil
	}
	if t.Kind() == reflect.Slice && slices.Contains(s.Types, "array") {
		s.Type, s.Types = "array", nil
	}
	switch t = pointee(t); t.Kind() {
	case reflect.Slice, reflect.Array:
		return refine(s.Items, t.Elem())
	case reflect.Map:
		return refine(s.AdditionalProperties, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := s.Properties[cmp.Or(name, field.Name)]
			if property == nil || field.Anonymous || !field.IsExported() {
				continue
			}
			if err := cmp.Or(refine(property, field.Type), enumerate(property, field)); err != nil {
				return err
			}
		}
	}
	return nil
}

func enumerate(s *jsonschema.Schema, field reflect.StructField) error {
	choices, ok := field.Tag.Lookup("enum")
	if !ok {
		return nil
	}
	s = cmp.Or(s.Items, s)
	if s.Type != "string" && !slices.Contains(s.Types, "string") {
		return fmt.Errorf("field %s has an enum tag, which only strings and lists of them may have", field.Name)
	}
	for choice := range strings.SplitSeq(choices, ",") {
		s.Enum = append(s.Enum, strings.TrimSpace(choice))
	}
	if slices.Contains(s.Types, "null") {
		s.Enum = append(s.Enum, nil)
	}
	return nil
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// Decode reads a value that has passed [Schema.Check], and then calls [Validate].
func Decode[T any](value json.RawMessage) (T, error) {
	var decoded T
	if err := json.Unmarshal(value, &decoded); err != nil {
		return decoded, err
	}
	return decoded, Validate(&decoded)
}

// Validate calls the value's Validate method, if it has one.
func Validate[T any](value *T) error {
	if v := reflect.ValueOf(*value); v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	for _, candidate := range []any{value, *value} {
		if validator, ok := candidate.(interface{ Validate() error }); ok {
			return validator.Validate()
		}
	}
	return nil
}
