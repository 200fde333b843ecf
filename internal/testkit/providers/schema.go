package providers

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// walk visits a schema and every schema inside it.
func walk(schema gjson.Result, visit func(gjson.Result)) {
	if !schema.Exists() {
		return
	}
	visit(schema)
	walk(schema.Get("items"), visit)
	for _, keyword := range []string{"properties", "$defs", "definitions", "anyOf"} {
		schema.Get(keyword).ForEach(func(_, inner gjson.Result) bool {
			walk(inner, visit)
			return true
		})
	}
}

// closedSchema refuses a schema unless it uses only the given keywords, types every value and closes every object.
func (x *exchange) closedSchema(schema gjson.Result, keywords, formats string) {
	x.need(schema.Get("type").Str == "object", "Invalid schema: the root must have type 'object'")
	walk(schema, func(node gjson.Result) {
		members := node.Map()
		for keyword := range members {
			x.need(among(keyword, "type enum const anyOf properties required additionalProperties items $ref $defs definitions title description "+keywords),
				"Invalid schema: '%s' is not permitted", keyword)
		}
		format, ref := members["format"], members["$ref"]
		x.need(!format.Exists() || among(format.Str, formats), "Invalid schema: '%s' is not a valid format", format)
		x.need(!ref.Exists() || len(members) == 1, "Invalid schema: $ref cannot have other keywords")
		x.need(ref.Exists() || members["type"].Exists() || members["anyOf"].Exists() || members["enum"].Exists(), "Invalid schema: it must have a 'type' key")
		x.need(members["type"].Str != "object" || members["additionalProperties"].Type == gjson.False, "Invalid schema: 'additionalProperties' must be false")
		x.need(members["type"].Str != "array" || members["items"].Exists(), "Invalid schema: array schema missing items")
	})
}

func definition(root gjson.Result, ref string) gjson.Result {
	for _, name := range strings.Split(ref, "/")[1:] {
		root = root.Get(gjson.Escape(name))
	}
	return root
}

// recursive reports whether a schema refers back to one of the references on the trail to it.
func recursive(schema, root gjson.Result, trail []string) (found bool) {
	if ref := schema.Get("$ref").Str; ref != "" {
		return slices.Contains(trail, ref) || recursive(definition(root, ref), root, append(slices.Clip(trail), ref))
	}
	for _, inner := range slices.Concat(schema.Get("properties.@values").Array(), schema.Get("anyOf").Array(), schema.Get("items").Array()) {
		found = found || recursive(inner, root, trail)
	}
	return found
}

// sample returns a value that fits a schema. Deep down it takes the emptiest choice, so that a recursive one ends.
func sample(schema, root gjson.Result, depth int) string {
	deep := depth > 12
	switch choices := schema.Get("anyOf").Array(); {
	case schema.Get("$ref").Exists():
		return sample(definition(root, schema.Get("$ref").Str), root, depth+1)
	case len(choices) > 0 && deep:
		return sample(choices[len(choices)-1], root, depth)
	case len(choices) > 0:
		return sample(choices[0], root, depth)
	case schema.Get("enum").Exists():
		return schema.Get("enum.0").Raw
	}
	var values []string
	switch cmp.Or(schema.Get("type.0").Str, schema.Get("type").Str) {
	case "object":
		schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
			if !deep || strings.Contains(schema.Get("required").Raw, name.Raw) {
				values = append(values, name.Raw+":"+sample(property, root, depth+1))
			}
			return true
		})
		return "{" + strings.Join(values, ",") + "}"
	case "array":
		// A count that the provider cannot enforce is asked for in the description.
		_, hint, _ := strings.Cut(schema.Get("description").Str, "minItems: ")
		count := max(schema.Get("minItems").Int(), gjson.Parse(strings.ReplaceAll(hint, ")", "")).Int())
		if count == 0 && !deep {
			count = 2
		}
		for range count {
			values = append(values, sample(schema.Get("items"), root, depth+1))
		}
		return "[" + strings.Join(values, ",") + "]"
	case "integer", "number":
		return cmp.Or(schema.Get("minimum").Raw, "1")
	case "boolean":
		return "true"
	case "null":
		return "null"
	}
	formats := map[string]string{"date": "2026-01-02", "date-time": "2026-01-02T03:04:05Z", "time": "03:04:05"}
	return `"` + cmp.Or(formats[schema.Get("format").Str], "sample") + `"`
}

// attach notes a file, and refuses one whose content is not of an allowed type, or not of the type that it claims.
func (x *exchange) attach(mediaType, encoded, allowed string) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	x.need(err == nil, "the file is not valid base64")
	x.need(among(mediaType, allowed) && http.DetectContentType(data) == mediaType, "the file is not a valid %q", mediaType)
	x.Files = append(x.Files, mediaType)
}

func (x *exchange) attachURL(url, allowed string) {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	x.attach(mediaType, encoded, allowed)
}

const (
	imageTypes = "image/png image/jpeg image/gif image/webp"
	pdfType    = "application/pdf"
)

// Picture returns a small PNG file, which is what the stand-ins draw.
func Picture() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 16, 16))) // a buffer takes every write
	return file.Bytes()
}
