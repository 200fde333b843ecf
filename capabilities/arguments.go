package capabilities

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/spec"
)

// decodeArguments reads a call's arguments into the struct that request points to.
func decodeArguments(arguments json.RawMessage, request any) error {
	given := gjson.ParseBytes(arguments)
	if given.Type == gjson.Null {
		given = gjson.Parse("{}")
	}
	conformed, err := conform(given, shapeOf(reflect.TypeOf(request)), "")
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(conformed), request); err != nil {
		return spec.InvalidArgument("arguments", "wrong_type", "The arguments cannot be read: %v.", err)
	}
	return nil
}

// conform checks a value against a shape. Models often send an object, a list
// or a number as a string, so such a string is decoded, once.
func conform(value gjson.Result, shape Shape, at string) (string, error) {
	if value.Type == gjson.String && shape.Type != TypeString && shape.Type != TypeAny && json.Valid([]byte(value.Str)) {
		value = gjson.Parse(strings.TrimSpace(value.Str))
	}
	if !hasType(value, shape.Type) {
		at = cmp.Or(at, "arguments")
		return "", spec.InvalidArgument(at, "wrong_type", "%s must be %s, not %s.", at, withArticle(shape.Type), describeType(value)).
			Next("Send %s as %s.", at, withArticle(shape.Type))
	}
	switch {
	case shape.Type == TypeInteger && strings.ContainsAny(value.Raw, ".eE"):
		return strconv.FormatInt(value.Int(), 10), nil
	case shape.Type == TypeArray:
		items := make([]string, 0)
		for i, item := range value.Array() {
			conformed, err := conform(item, shape.Item(), fmt.Sprintf("%s[%d]", at, i))
			if err != nil {
				return "", err
			}
			items = append(items, conformed)
		}
		return arrayOf(items), nil
	case shape.Type == TypeObject && shape.goType.Kind() == reflect.Struct:
		return conformMembers(value, shape.Members(), at)
	}
	return value.Raw, nil
}

func conformMembers(value gjson.Result, members []Member, at string) (string, error) {
	if at != "" {
		at += "."
	}
	var conformed object
	for key, given := range value.ForEach {
		i := slices.IndexFunc(members, func(m Member) bool { return m.Name == key.Str })
		if i < 0 {
			return "", unknownArgument(at, key.Str, members)
		}
		if given.Type == gjson.Null {
			continue
		}
		text, err := conform(given, members[i].Shape, at+key.Str)
		if err != nil {
			return "", err
		}
		conformed.add(key.Str, text)
	}
	for _, member := range members {
		if member.Required && memberOf(value, member.Name).Type == gjson.Null {
			return "", spec.InvalidArgument(at+member.Name, "missing", "%s is required.", at+member.Name).Next("Give %s. %s", member.Name, member.Doc)
		}
	}
	return conformed.String(), nil
}

func unknownArgument(at, name string, members []Member) error {
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.Name
	}
	name = clip.Ellipsis(name, 100)
	problem := spec.InvalidArgument(at+name, "unknown", "There is no argument %q.", at+name)
	if meant := nearest.Name(name, names); meant != "" {
		return problem.With("suggestion", meant).Next("Did you mean %s? The arguments are: %s.", meant, strings.Join(names, ", "))
	}
	return problem.Next("The arguments are: %s.", strings.Join(names, ", "))
}

func hasType(value gjson.Result, want JSONType) bool {
	switch want {
	case TypeString:
		return value.Type == gjson.String
	case TypeInteger:
		return value.Type == gjson.Number && value.Num == math.Trunc(value.Num) && math.Abs(value.Num) < 1<<53
	case TypeNumber:
		return value.Type == gjson.Number
	case TypeBoolean:
		return value.IsBool()
	case TypeArray:
		return value.IsArray()
	case TypeObject:
		return value.IsObject()
	}
	return true
}

func describeType(value gjson.Result) string {
	for _, t := range []JSONType{TypeString, TypeNumber, TypeBoolean, TypeArray, TypeObject} {
		if hasType(value, t) {
			return withArticle(t)
		}
	}
	return "null"
}

func withArticle(t JSONType) string {
	if t == TypeInteger || t == TypeArray || t == TypeObject {
		return "an " + string(t)
	}
	return "a " + string(t)
}

// checkArguments holds a request to its enum, min and max tags. A zero counts as
// absent, so an argument whose zero must be refused is a pointer.
func checkArguments(request reflect.Value) error {
	for _, member := range Members(request.Type()) {
		value := request.FieldByIndex(member.index)
		if value.IsZero() {
			continue
		}
		switch value = reflect.Indirect(value); {
		case member.Enum != nil && value.Kind() == reflect.String && !slices.Contains(member.Enum, value.String()):
			return spec.InvalidArgument(member.Name, "out_of_range", "%s cannot be %q.", member.Name, clip.Ellipsis(value.String(), 100)).
				Next("Use one of: %s.", strings.Join(member.Enum, ", "))
		case value.CanInt() && !member.admits(float64(value.Int())), value.CanFloat() && !member.admits(value.Float()):
			return spec.InvalidArgument(member.Name, "out_of_range", "%s cannot be %v.", member.Name, value).Next("Give %s.", member.bounds())
		}
	}
	return nil
}

func (m Member) admits(n float64) bool {
	low, lowErr := m.Min.Float64()
	high, highErr := m.Max.Float64()
	return !math.IsNaN(n) && !math.IsInf(n, 0) && (lowErr != nil || n >= low) && (highErr != nil || n <= high)
}

func (m Member) bounds() string {
	switch {
	case m.Min != "" && m.Max != "":
		return fmt.Sprintf("a number from %s to %s", m.Min, m.Max)
	case m.Min != "":
		return fmt.Sprintf("%s or more", m.Min)
	case m.Max != "":
		return fmt.Sprintf("%s or less", m.Max)
	}
	return "a finite number"
}

// notBlank refuses an argument that is given but holds only white space.
func notBlank(argument string, value *string) error {
	if value != nil && strings.TrimSpace(*value) == "" {
		return spec.InvalidArgument(argument, "empty", "%s is blank.", argument).Next("Give %s a value, or leave it out.", argument)
	}
	return nil
}

// exclusive refuses argument for being given together with other.
func exclusive(argument, other string) error {
	return spec.InvalidArgument(argument, "mutually_exclusive", "%s and %s cannot be given together.", argument, other).Next("Give only one of them.")
}

// valueOf returns what an optional argument holds, or its zero.
func valueOf[T any](argument *T) T {
	if argument == nil {
		return *new(T)
	}
	return *argument
}
