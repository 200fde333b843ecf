package crate

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

type concept struct {
	Description string `json:"description"`
	Refines     string `json:"refines,omitempty"`
	// Structure is its fields, or the name of the Python class that has them.
	Structure any               `json:"structure,omitempty"`
	Hints     map[string]string `json:"hints,omitempty"`
}

type field struct {
	Description string            `json:"description"`
	Type        string            `json:"type,omitempty"`
	KeyType     string            `json:"key_type,omitempty"`
	ValueType   string            `json:"value_type,omitempty"`
	ItemType    string            `json:"item_type,omitempty"`
	Concept     string            `json:"concept_ref,omitempty"`
	ItemConcept string            `json:"item_concept_ref,omitempty"`
	Choices     []string          `json:"choices,omitempty"`
	Default     json.RawMessage   `json:"default_value,omitempty"`
	Required    bool              `json:"required"`
	Hints       map[string]string `json:"hints,omitempty"`
}

// use returns a concept's ref, and adds the concept if it is a native one.
func (c *crate) use(used *ir.Concept) string {
	if used == nil {
		return ""
	}
	if used.IsNative() && c.Concepts[used.Ref()] == nil {
		c.Concepts[used.Ref()] = c.concept(used)
	}
	return used.Ref()
}

// concept spells out an inherited structure, unless it is a native concept's.
func (c *crate) concept(of *ir.Concept) *concept {
	out := &concept{Description: of.Description, Hints: map[string]string{}}
	for ancestor := of; ancestor != nil; ancestor = ancestor.Refines {
		nearer := out.Hints
		out.Hints = map[string]string{}
		maps.Copy(out.Hints, ancestor.Hints)
		maps.Copy(out.Hints, nearer)
	}
	switch {
	case of.Class != "" && of.Refines == nil:
		out.Structure = of.Class
	case len(of.Fields) > 0 && (of.IsNative() || of.Holds == "" && of.Root().Package == ""):
		var structure object
		for _, f := range of.Fields {
			structure = append(structure, member{f.Name, c.field(f)})
		}
		out.Structure = structure
	default:
		out.Refines = c.use(of.Refines)
	}
	return out
}

func (c *crate) field(f *ir.Field) field {
	out := field{Description: f.Description, Choices: f.Type.Element().Choices, Required: f.Required, Hints: f.Hints, Concept: c.use(f.Type.Concept)}
	if f.Type.Kind == spec.ShapeList {
		out.ItemConcept = c.use(f.Type.Item.Concept)
	}
	if f.Src != nil {
		if out.Type = f.Src.Get("type").Str(); out.Choices == nil {
			out.Type = cmp.Or(out.Type, string(f.Type.Kind))
		}
		out.KeyType, out.ValueType, out.ItemType = f.Src.Get("key_type").Str(), f.Src.Get("value_type").Str(), f.Src.Get("item_type").Str()
		if f.Default != nil {
			out.Default = f.Default.JSON()
		}
		return out
	}
	// A native concept's field, or one of a Python class, is written nowhere.
	out.Type, out.Required = typeName(f.Type), !f.MayBeEmpty()
	switch f.Type.Kind {
	case spec.ShapeList:
		out.ItemType = typeName(*f.Type.Item)
	case spec.ShapeDict:
		out.KeyType, out.ValueType = "text", typeName(*f.Type.Item)
	}
	return out
}

func typeName(t ir.Type) string {
	switch t.Kind {
	case spec.ShapeAny:
		return "Any"
	case spec.ShapeChoice:
		return string(spec.ShapeText)
	}
	return string(t.Kind)
}
