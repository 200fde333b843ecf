package capabilities

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// A JSONType is a type as JSON Schema names it.
type JSONType string

// The types. TypeAny stands for a value whose type varies.
const (
	TypeString  JSONType = "string"
	TypeInteger JSONType = "integer"
	TypeNumber  JSONType = "number"
	TypeBoolean JSONType = "boolean"
	TypeArray   JSONType = "array"
	TypeObject  JSONType = "object"
	TypeAny     JSONType = ""
)

// A Member is an argument of a request or a field of a result, as its struct declares it:
//
//	Limit int `json:"limit,omitempty" min:"1" max:"50" doc:"Rows a page, 1 to 50; default 20."`
//
// It is required unless it is omitempty or omitzero. The other tags are enum, a
// list with commas, and type, for a Go type that encodes itself.
type Member struct {
	Name     string
	Doc      string
	Required bool
	Enum     []string
	Min, Max json.Number
	Shape
	// Nullable marks a pointer that is written even when it is nil.
	Nullable bool
	index    []int
}

// A Shape is the JSON form of a Go type.
type Shape struct {
	Type JSONType
	// goType has no pointers around it.
	goType reflect.Type
}

// Item is the shape of an array's items.
func (s Shape) Item() Shape { return shapeOf(s.goType.Elem()) }

// Members are those of an object that is a struct.
func (s Shape) Members() []Member {
	if s.goType.Kind() != reflect.Struct {
		return nil
	}
	return Members(s.goType)
}

// Members lists the members of a struct type in order, with those of the structs that it embeds.
func Members(structType reflect.Type) []Member {
	return appendMembers(make([]Member, 0, 16), structType, nil)
}

func appendMembers(members []Member, structType reflect.Type, parent []int) []Member {
	for field := range structType.Fields() {
		field.Index = slices.Concat(parent, field.Index)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			members = appendMembers(members, shapeOf(field.Type).goType, field.Index)
		}
		if name == "" || name == "-" {
			continue
		}
		member := Member{
			Name: name, Doc: field.Tag.Get("doc"), Required: options == "", Shape: shapeOf(field.Type),
			Min: json.Number(field.Tag.Get("min")), Max: json.Number(field.Tag.Get("max")), index: field.Index,
		}
		member.Nullable = member.Required && field.Type.Kind() == reflect.Pointer
		if declared, ok := field.Tag.Lookup("type"); ok {
			member.Type = JSONType(declared)
		}
		if enum, ok := field.Tag.Lookup("enum"); ok {
			member.Enum = strings.Split(enum, ",")
		}
		members = append(members, member)
	}
	return members
}

func shapeOf(t reflect.Type) Shape {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	shape := Shape{goType: t}
	if t.Implements(reflect.TypeFor[json.Marshaler]()) {
		return shape
	}
	switch t.Kind() {
	case reflect.String:
		shape.Type = TypeString
	case reflect.Bool:
		shape.Type = TypeBoolean
	case reflect.Int, reflect.Int64:
		shape.Type = TypeInteger
	case reflect.Float64:
		shape.Type = TypeNumber
	case reflect.Slice:
		shape.Type = TypeArray
	case reflect.Struct, reflect.Map:
		shape.Type = TypeObject
	}
	return shape
}
