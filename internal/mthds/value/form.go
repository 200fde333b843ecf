package value

import (
	"maps"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// IOMaps returns the contracts and forms of pipes, which belong to a valid method.
func IOMaps(pipes ...*ir.Pipe) spec.IOMaps {
	io := spec.IOMaps{Contracts: map[string]spec.Contract{}, InputForm: map[string]spec.InputForm{}, OutputForm: map[string]spec.OutputForm{}}
	for _, pipe := range pipes {
		output := slotNode("output", pipe.Output, nil)
		output.Required = true
		io.Contracts[pipe.Ref()], io.InputForm[pipe.Ref()], io.OutputForm[pipe.Ref()] = contract(pipe), inputForm(pipe), spec.OutputForm{Field: output}
	}
	return io
}

func contract(pipe *ir.Pipe) spec.Contract {
	count := func(of ir.Spec) *int {
		if of.Count == 0 {
			return nil
		}
		return &of.Count
	}
	inputs := map[string]spec.InputContract{}
	for _, in := range pipe.Inputs {
		inputs[in.Name] = spec.InputContract{
			ConceptRef: in.Concept.Ref(), Presence: in.Presence, Multiplicity: in.Multiplicity, ItemCount: count(in.Spec), JSONSchema: inputSchema(in.Spec),
		}
	}
	out := pipe.Output
	return spec.Contract{Inputs: inputs, Output: spec.OutputContract{
		ConceptRef: out.Concept.Ref(), Multiplicity: out.Multiplicity, ItemCount: count(out), Optional: out.IsOptional(), JSONSchema: new(schemaWriter).output(out),
	}}
}

func inputForm(pipe *ir.Pipe) spec.InputForm {
	fields := make([]spec.Node, len(pipe.Inputs))
	for i, in := range pipe.Inputs {
		node := slotNode(in.Name, in.Spec, in.Hints)
		node.Required, node.Presence = !in.IsOptional(), in.Presence
		node.Gating = new(node.Required && in.Multiplicity != spec.Variable)
		fields[i] = node
	}
	return spec.InputForm{Fields: fields}
}

// slotNode describes an input or an output.
func slotNode(name string, of ir.Spec, hints map[string]string) spec.Node {
	node := conceptNode(of.Concept, hints)
	if of.IsList() {
		node = listNode(node)
		node.ItemCount = of.Count
	}
	node.Name = name
	return node
}

func listNode(item spec.Node) spec.Node {
	item.Required = true
	return spec.Node{Kind: spec.NodeList, Item: &item, ConceptRef: item.ConceptRef, Refines: item.Refines, Description: item.Description, Hints: item.Hints}
}

// conceptNode describes a concept at a site, whose hints override those of the concept and its ancestors.
func conceptNode(concept *ir.Concept, site map[string]string) spec.Node {
	node := spec.Node{ConceptRef: concept.Ref(), Description: concept.Description, Hints: inherit(site, concept.Hints)}
	for parent := concept.Refines; parent != nil && !concept.IsNative(); parent = parent.Refines {
		node.Refines, node.Hints = append(node.Refines, parent.Ref()), inherit(node.Hints, parent.Hints)
		if parent.IsNative() {
			break
		}
	}
	switch concept.Holds {
	case ir.Text, ir.Markdown:
		node.Kind = textKind(spec.NodeProse, node.Hints)
	case ir.Number:
		node.Kind, node.Integer = spec.NodeNumber, new(false)
	case ir.YesNo:
		node.Kind = spec.NodeBoolean
	case ir.Time:
		node.Kind, node.Format = spec.NodeText, "time"
	case ir.Image:
		node.Kind = spec.NodeImage
	case ir.Document:
		node.Kind = spec.NodeDocument
	default:
		if node.Kind = spec.NodeUnknown; concept.Open {
			break
		}
		node.Kind, node.Fields = spec.NodeObject, make([]spec.Node, len(concept.Fields))
		for i, field := range concept.Fields {
			node.Fields[i] = fieldNode(concept, field)
		}
	}
	return node
}

func fieldNode(owner *ir.Concept, field *ir.Field) spec.Node {
	node := typeNode(field.Type.Element(), field.Hints)
	if field.Type.Kind == spec.ShapeList {
		node = listNode(node)
	}
	node.Name, node.Description, node.Required = field.Name, field.Description, field.Required
	switch {
	case field.Default == nil:
	case owner.Holds == "":
		node.DefaultValue = field.Default.JSON()
	default:
		node.Required = true // the standard requires what a native concept fills in here
	}
	return node
}

func typeNode(typ ir.Type, hints map[string]string) spec.Node {
	node := spec.Node{Kind: spec.NodeUnknown, Hints: hints}
	switch typ.Kind {
	case spec.ShapeConcept:
		return conceptNode(typ.Concept, hints)
	case spec.ShapeText:
		node.Kind = textKind(spec.NodeText, hints)
	case spec.ShapeTime:
		node.Kind, node.Format = spec.NodeText, "time"
	case spec.ShapeChoice:
		node.Kind, node.Choices = spec.NodeEnum, typ.Choices
	case spec.ShapeInteger, spec.ShapeNumber:
		node.Kind, node.Integer = spec.NodeNumber, new(typ.Kind == spec.ShapeInteger)
	case spec.ShapeBoolean:
		node.Kind = spec.NodeBoolean
	case spec.ShapeDate, spec.ShapeDatetime:
		node.Kind, node.Datetime = spec.NodeDate, new(typ.Kind == spec.ShapeDatetime)
	}
	return node
}

func textKind(usual spec.NodeKind, hints map[string]string) spec.NodeKind {
	switch hints["intent"] {
	case "prose":
		return spec.NodeProse
	case "label":
		return spec.NodeText
	}
	return usual
}

// inherit returns own, with the hints of from that it does not set.
func inherit(own, from map[string]string) map[string]string {
	if len(from) == 0 {
		return own
	}
	merged := maps.Clone(from)
	maps.Copy(merged, own)
	return merged
}
