package capabilities

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
)

// Inputs and outputs pass through as JSON text, which keeps the order of their
// keys and the digits of their numbers. These helpers build such text.

// marshal encodes a value of one of our own types, compactly and without HTML escapes.
func marshal(value any) json.RawMessage {
	encoded, err := plainjson.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding %T: %v", value, err))
	}
	return encoded
}

// plain compacts JSON and undoes the HTML escapes that some encoders add, which are hard to read.
func plain(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return json.RawMessage("null")
	}
	compact := pretty.Ugly(value)
	if !bytes.Contains(compact, []byte(`\u00`)) {
		return compact
	}
	return json.RawMessage(strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(compact)))
}

func quote(text string) string { return plainjson.Quote(text) }

// An object collects members whose values are JSON text.
type object []string

func (o *object) add(name, value string) { *o = append(*o, quote(name)+":"+value) }

func (o object) String() string { return "{" + strings.Join(o, ",") + "}" }

func objectOf(name, value string) string { return "{" + quote(name) + ":" + value + "}" }

func arrayOf(items []string) string { return "[" + strings.Join(items, ",") + "]" }

// memberOf looks a name up literally, where gjson's Get would read it as a path.
func memberOf(value gjson.Result, name string) gjson.Result {
	if value.IsObject() {
		for key, member := range value.ForEach {
			if key.Str == name {
				return member
			}
		}
	}
	return gjson.Result{}
}

func keysOf(value gjson.Result) []string {
	var keys []string
	if value.IsObject() {
		for key := range value.ForEach {
			keys = append(keys, key.Str)
		}
	}
	return keys
}

// mapMembers returns an object with each member's value replaced.
func mapMembers(value gjson.Result, replace func(name string, member gjson.Result) (string, error)) (string, error) {
	var mapped object
	for key, member := range value.ForEach {
		replaced, err := replace(key.Str, member)
		if err != nil {
			return "", err
		}
		mapped.add(key.Str, replaced)
	}
	return mapped.String(), nil
}

// mapItems returns an array with each item replaced.
func mapItems(value gjson.Result, replace func(index int, item gjson.Result) (string, error)) (string, error) {
	var mapped []string
	for i, item := range value.Array() {
		replaced, err := replace(i, item)
		if err != nil {
			return "", err
		}
		mapped = append(mapped, replaced)
	}
	return arrayOf(mapped), nil
}
