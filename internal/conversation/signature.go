package conversation

import (
	"encoding/json"
	"slices"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	entryCode = "chat"
	textRef   = "native.Text"
)

func field(name string, shape spec.ShapeKind, required bool, description string) spec.Field {
	return spec.Field{Name: name, Shape: spec.Shape{Kind: shape}, Required: required, Description: description}
}

var toolResultFields = []spec.Field{
	field("tool_name", spec.ShapeText, true, "The tool that was run"),
	field("tool_params", spec.ShapeAny, false, "What it was run with"),
	field("status", spec.ShapeText, false, "ok, unless it failed"),
	field("output", spec.ShapeAny, false, "What it gave"),
}

// describe returns a method's description with its entry pipe, whose signature it fills in.
// The reply has the given fields, beside those that every conversation has.
func describe(name string, entry spec.Pipe, own ...spec.Field) spec.Description {
	domain := domainOf(name)
	reply := spec.Type{Ref: domain + ".Reply", Description: "The answer to a message", Span: entry.Span, Fields: slices.Concat([]spec.Field{
		field("text", spec.ShapeText, true, "The reply"),
		field("session_id", spec.ShapeText, true, "Continues the conversation"),
		field("earlier_turns", spec.ShapeInteger, true, "How many turns the session remembered"),
	}, own, []spec.Field{field("trace", spec.ShapeAny, true, "How the reply came about")})}
	result := spec.Type{Ref: domain + ".ToolResult", Description: "What came of a tool that the caller ran", Span: entry.Span, Fields: toolResultFields}
	earlier := spec.Type{Ref: domain + ".Message", Description: "An earlier message, from a caller that keeps the history itself", Span: entry.Span, Fields: []spec.Field{
		{Name: "role", Shape: spec.Shape{Kind: spec.ShapeChoice, Choices: []string{"user", "assistant"}}, Required: true, Description: "Who wrote it"},
		field("content", spec.ShapeText, true, "Its text"),
	}}
	text := spec.Type{Ref: textRef, Description: "A text", Native: true, Fields: []spec.Field{field("text", spec.ShapeText, true, "The text")}}

	entry.Ref, entry.Output = domain+"."+entryCode, single("", reply.Ref)
	entry.Inputs = []spec.Slot{
		single("text", textRef),
		{Name: "session_id", TypeRef: textRef, Multiplicity: spec.Single, Presence: spec.Optional},
		{Name: "tool_results", TypeRef: result.Ref, Multiplicity: spec.Variable, Presence: spec.Optional},
		{Name: "history", TypeRef: earlier.Ref, Multiplicity: spec.Variable, Presence: spec.Optional},
	}
	return spec.Description{Name: name, Summary: entry.Description, Entry: entry.Ref, Types: []spec.Type{reply, result, earlier, text}, Pipes: []spec.Pipe{entry}}
}

func single(name, typeRef string) spec.Slot {
	return spec.Slot{Name: name, TypeRef: typeRef, Multiplicity: spec.Single, Presence: spec.Plain}
}

// add makes a pipe, which reads a text and gives one, a child of the entry pipe.
func add(d *spec.Description, use spec.Child, pipe spec.Pipe) {
	pipe.Inputs, pipe.Output = []spec.Slot{single("text", textRef)}, single("", textRef)
	use.PipeRef, use.Result, use.Span = pipe.Ref, pipe.Output, pipe.Span
	d.Pipes[0].Children = append(d.Pipes[0].Children, use)
	d.Pipes = append(d.Pipes, pipe)
}

// texts pairs keys with their texts, and leaves out the empty ones.
func texts(all ...spec.Text) []spec.Text {
	return slices.DeleteFunc(all, func(text spec.Text) bool { return text.Source == "" })
}

// ioMaps returns the contract and forms of a description's entry pipe.
func ioMaps(d *spec.Description) spec.IOMaps {
	entry := d.Pipes[0]
	var form spec.InputForm
	contract := spec.Contract{Inputs: map[string]spec.InputContract{}}
	for _, slot := range entry.Inputs {
		node, schema := shapeOf(d, slot)
		node.Name, node.Required, node.Presence = slot.Name, slot.Presence == spec.Plain, slot.Presence
		node.Gating = new(node.Required)
		form.Fields = append(form.Fields, node)
		contract.Inputs[slot.Name] = spec.InputContract{ConceptRef: slot.TypeRef, Presence: slot.Presence, Multiplicity: slot.Multiplicity, JSONSchema: schema}
	}
	output, schema := shapeOf(d, entry.Output)
	output.Name = "output"
	contract.Output = spec.OutputContract{ConceptRef: entry.Output.TypeRef, Multiplicity: spec.Single, JSONSchema: schema}
	return spec.IOMaps{
		Contracts:  map[string]spec.Contract{entry.Ref: contract},
		InputForm:  map[string]spec.InputForm{entry.Ref: form},
		OutputForm: map[string]spec.OutputForm{entry.Ref: {Field: output}},
	}
}

type jsonSchema struct {
	Type        string                `json:"type,omitempty"`
	Description string                `json:"description,omitempty"`
	Properties  map[string]jsonSchema `json:"properties,omitempty"`
	Enum        []string              `json:"enum,omitempty"`
	Required    []string              `json:"required,omitempty"`
	Items       *jsonSchema           `json:"items,omitempty"`
}

func shapeOf(d *spec.Description, slot spec.Slot) (spec.Node, json.RawMessage) {
	t := d.Types[slices.IndexFunc(d.Types, func(t spec.Type) bool { return t.Ref == slot.TypeRef })]
	node := spec.Node{Kind: spec.NodeObject, Required: true, ConceptRef: t.Ref, Description: t.Description}
	schema := jsonSchema{Type: "object", Description: t.Description, Properties: map[string]jsonSchema{}}
	for _, f := range t.Fields {
		member, property := spec.Node{Kind: spec.NodeUnknown, Name: f.Name, Required: f.Required, Description: f.Description}, jsonSchema{Description: f.Description}
		switch f.Shape.Kind {
		case spec.ShapeText:
			member.Kind, property.Type = spec.NodeText, "string"
		case spec.ShapeChoice:
			member.Kind, member.Choices, property.Type, property.Enum = spec.NodeEnum, f.Shape.Choices, "string", f.Shape.Choices
		case spec.ShapeBoolean:
			member.Kind, property.Type = spec.NodeBoolean, "boolean"
		case spec.ShapeInteger:
			member.Kind, member.Integer, property.Type = spec.NodeNumber, new(true), "integer"
		}
		if node.Fields, schema.Properties[f.Name] = append(node.Fields, member), property; f.Required {
			schema.Required = append(schema.Required, f.Name)
		}
	}
	if t.Native {
		node.Kind, node.Fields = spec.NodeProse, nil
	}
	if slot.Multiplicity == spec.Variable {
		node = spec.Node{Kind: spec.NodeList, Item: new(node), ConceptRef: t.Ref, Description: t.Description}
		schema = jsonSchema{Type: "array", Items: new(schema)}
	}
	encoded, _ := json.Marshal(schema) // it holds only text
	return node, encoded
}
