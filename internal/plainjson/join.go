package plainjson

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Join returns an object with the members of own, and then those of shared that own lacks.
func Join(own, shared json.RawMessage) json.RawMessage {
	if len(shared) == 0 {
		return own
	}
	joined, taken := []byte("{"), map[string]bool{}
	for i, object := range []json.RawMessage{own, shared} {
		for name, value := range gjson.ParseBytes(object).ForEach {
			if i == 1 && taken[name.Str] {
				continue
			}
			if taken[name.Str] = true; len(joined) > 1 {
				joined = append(joined, ',')
			}
			joined = append(append(append(joined, name.Raw...), ':'), value.Raw...)
		}
	}
	return append(joined, '}')
}
