// Package plainjson writes JSON that people and models read: <, > and & stay
// as they are, where encoding/json would escape them for HTML.
package plainjson

import (
	"bytes"
	"encoding/json"
	"io"
	"unsafe"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// NewEncoder is [json.NewEncoder] without the escapes.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Marshal is [json.Marshal] without the escapes.
func Marshal(value any) ([]byte, error) { return MarshalIndent(value, "", "") }

// MarshalIndent is [json.MarshalIndent] without the escapes.
func MarshalIndent(value any, prefix, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := NewEncoder(&text)
	encoder.SetIndent(prefix, indent)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := Marshal(text) // a string always encodes
	return string(quoted)
}

// Indent lays JSON out as [json.Indent] does with two spaces, and ends the line. It does
// not check the JSON, so it is several times quicker, and takes the mere start of a value.
func Indent(value []byte) []byte { return pretty.PrettyOptions(value, &pretty.Options{Indent: "  "}) }

// Parse is [gjson.ParseBytes] without the copy, for a value that may be large. The value must never change.
func Parse(value []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(value), len(value)))
}
