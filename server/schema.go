package server

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

// Schemas keep to what every host accepts: one type for each argument, no
// references, and no schema that is a bare true. They are written as text, since
// that keeps the order of the arguments and they are built on every start.

// inputSchema describes a request in full.
func inputSchema(request reflect.Type) json.RawMessage {
	return json.RawMessage("{" + closedObject(capabilities.Members(request)) + "}")
}

func closedObject(members []capabilities.Member) string {
	var properties, required []string
	for _, member := range members {
		properties = append(properties, quote(member.Name)+":{"+argumentSchema(member)+"}")
		if member.Required {
			required = append(required, member.Name)
		}
	}
	return objectSchema(properties, required) + `,"additionalProperties":false`
}

func argumentSchema(member capabilities.Member) string {
	schema := shapeSchema(member.Shape)
	if member.Doc != "" {
		schema += `,"description":` + quote(member.Doc)
	}
	if member.Enum != nil {
		schema += `,"enum":` + quoteAll(member.Enum)
	}
	if member.Min != "" {
		schema += `,"minimum":` + member.Min.String()
	}
	if member.Max != "" {
		schema += `,"maximum":` + member.Max.String()
	}
	return schema
}

func shapeSchema(shape capabilities.Shape) string {
	if shape.Type == capabilities.TypeArray {
		return `"type":"array","items":{` + shapeSchema(shape.Item()) + "}"
	}
	if members := shape.Members(); members != nil {
		return closedObject(members)
	}
	return typeSchema(shape.Type)
}

// outputSchema names a result's members and their types, and no deeper: Codex
// shows it to the model on every turn, and other hosts refuse a result that strays from it.
func outputSchema(result reflect.Type) json.RawMessage {
	var properties []string
	for _, member := range capabilities.Members(result) {
		schema := typeSchema(member.Type)
		switch {
		case member.Type == capabilities.TypeAny:
			continue // the schema is open, so the member is allowed
		case member.Nullable:
			schema = `"anyOf":[{` + schema + `},{"type":"null"}]`
		case member.Type == capabilities.TypeArray && member.Item().Type != capabilities.TypeAny:
			schema += `,"items":{` + typeSchema(member.Item().Type) + "}"
		}
		properties = append(properties, quote(member.Name)+":{"+schema+"}")
	}
	return json.RawMessage("{" + objectSchema(properties, []string{"status", "runner", "summary"}) + "}")
}

func objectSchema(properties, required []string) string {
	schema := `"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if required != nil {
		schema += `,"required":` + quoteAll(required)
	}
	return schema
}

func typeSchema(t capabilities.JSONType) string { return `"type":"` + string(t) + `"` }

// quote writes our own printable text, for which Go's quoting is JSON's.
func quote(text string) string { return strconv.Quote(text) }

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ",") + "]"
}
