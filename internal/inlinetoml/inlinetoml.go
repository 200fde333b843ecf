// Package inlinetoml writes JSON values as TOML on one line, keeping the order
// of their keys and the digits of their numbers.
package inlinetoml

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Value writes a value. TOML has no null, so a null member is left out, and a null item is an empty table.
func Value(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "[" + strings.Join(Entries(value), ", ") + "]"
	case value.Raw == "{}":
	case value.IsObject():
		return "{ " + strings.Join(Entries(value), ", ") + " }"
	case value.Type == gjson.String:
		return String(value.Str)
	}
	return value.Raw
}

// Entries writes each item of an array, or each member of an object as key = value.
func Entries(value gjson.Result) (written []string) {
	for key, inner := range value.ForEach {
		switch {
		case value.IsArray() && inner.Type == gjson.Null:
			written = append(written, "{}")
		case value.IsArray():
			written = append(written, Value(inner))
		case inner.Type != gjson.Null:
			written = append(written, Key(key.Str)+" = "+Value(inner))
		}
	}
	return written
}

// Key writes a key, bare if it can be.
func Key(key string) string {
	if spec.IsID(key) {
		return key
	}
	return String(key)
}

// String writes JSON's string, which TOML reads alike but for a raw DEL.
func String(text string) string {
	return strings.ReplaceAll(plainjson.Quote(text), "\x7f", `\u007f`)
}
