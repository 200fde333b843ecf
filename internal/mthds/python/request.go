package python

import (
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A request is what harness.py reads. With no Function, it only looks for pipelex.
type request struct {
	Function string  `json:"function"`
	Seconds  float64 `json:"seconds"`
	// Concepts are by ref.
	Concepts map[string]concept `json:"concepts"`
	Inputs   map[string]input   `json:"inputs"`
}

type input struct {
	Concept string          `json:"concept"`
	IsList  bool            `json:"is_list"`
	Content json.RawMessage `json:"content"`
}

type concept struct {
	Domain      string        `json:"domain"`
	Code        string        `json:"code"`
	Description string        `json:"description"`
	Class       string        `json:"class"`
	Holds       ir.NativeCode `json:"holds"`
	Refines     string        `json:"refines"`
	Open        bool          `json:"open"`
	Fields      []field       `json:"fields"`
}

type field struct {
	Name     string          `json:"name"`
	Shape    shape           `json:"shape"`
	Required bool            `json:"required"`
	Default  json.RawMessage `json:"default"`
}

type shape struct {
	Kind    spec.ShapeKind `json:"kind"`
	Concept string         `json:"concept,omitempty"`
	Item    *shape         `json:"item,omitempty"`
}

func newRequest(pipe *ir.Pipe, vars value.Vars) request {
	r := request{Function: pipe.Body.(*ir.Func).Name, Concepts: map[string]concept{}, Inputs: map[string]input{}}
	for _, c := range pipe.Bundle.Library.Concepts {
		r.declare(c)
	}
	for name, content := range vars {
		r.Inputs[name] = input{Concept: r.declare(content.Concept), IsList: content.IsList(), Content: content.JSON()}
	}
	return r
}

// declare describes a concept and those that it uses, and returns its ref.
func (r request) declare(c *ir.Concept) string {
	if c == nil {
		return ""
	}
	if _, declared := r.Concepts[c.Ref()]; !declared {
		fields := make([]field, len(c.Fields))
		for i, f := range c.Fields {
			if fields[i] = (field{Name: f.Name, Shape: r.shape(f.Type), Required: f.Required}); f.Default != nil {
				fields[i].Default = f.Default.JSON()
			}
		}
		r.Concepts[c.Ref()] = concept{
			Domain: c.Domain, Code: c.Code, Description: c.Description, Class: value.ClassName(c),
			Holds: c.Holds, Refines: r.declare(c.Refines), Open: c.Open, Fields: fields,
		}
	}
	return c.Ref()
}

func (r request) shape(t ir.Type) shape {
	s := shape{Kind: t.Kind, Concept: r.declare(t.Concept)}
	if t.Item != nil {
		s.Item = new(r.shape(*t.Item))
	}
	return s
}
