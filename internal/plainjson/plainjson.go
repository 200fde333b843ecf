// Package plainjson writes JSON that people and models read: <, > and & stay
// as they are, where encoding/json would escape them for HTML.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Marshal is [json.Marshal] without the escapes.
func Marshal(value any) ([]byte, error) { return MarshalIndent(value, "", "") }

// MarshalIndent is [json.MarshalIndent] without the escapes.
func MarshalIndent(value any, prefix, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := Marshal(text) // a string always encodes
	return string(quoted)
}
