package spec

import "encoding/json"

// An InputForm lists a pipe's inputs in the order that they were written.
type InputForm struct {
	Fields []Node `json:"fields"`
}

// An OutputForm describes a pipe's output.
type OutputForm struct {
	Field Node `json:"field"`
}

// NodeKind is the shape of a value in a form.
type NodeKind string

// The shapes.
const (
	NodeText     NodeKind = "text"
	NodeProse    NodeKind = "prose"
	NodeNumber   NodeKind = "number"
	NodeBoolean  NodeKind = "boolean"
	NodeDate     NodeKind = "date"
	NodeEnum     NodeKind = "enum"
	NodeObject   NodeKind = "object"
	NodeList     NodeKind = "list"
	NodeDocument NodeKind = "document"
	NodeImage    NodeKind = "image"
	NodeUnknown  NodeKind = "unknown"
)

// A Node describes one value in a form.
type Node struct {
	Kind         NodeKind          `json:"kind"`
	Name         string            `json:"name,omitempty"`
	Required     bool              `json:"required"`
	Title        string            `json:"title,omitempty"`
	Description  string            `json:"description,omitempty"`
	ConceptRef   string            `json:"concept_ref,omitempty"`
	Refines      []string          `json:"refines,omitempty"`
	DefaultValue json.RawMessage   `json:"default_value,omitempty"`
	Hints        map[string]string `json:"hints,omitempty"`

	// Only a top-level input has these two.
	Presence Presence `json:"presence,omitempty"`
	Gating   *bool    `json:"gating,omitempty"`

	Format    string   `json:"format,omitempty"`     // text, prose
	Integer   *bool    `json:"integer,omitempty"`    // number
	Datetime  *bool    `json:"datetime,omitempty"`   // date
	Choices   []string `json:"choices,omitempty"`    // enum
	Fields    []Node   `json:"fields,omitzero"`      // object
	Item      *Node    `json:"item,omitempty"`       // list
	ItemCount int      `json:"item_count,omitempty"` // list
}
