package spec

import "encoding/json"

// A Description is a method of any kind as code generators and charts see it.
// For an invalid method it holds what could be read.
type Description struct {
	Name    string
	Summary string
	// Entry is the ref of the entry pipe, or empty.
	Entry string
	// Types holds the method's own types in the order written, then the native ones that they and the pipes use.
	Types []Type
	Pipes []Pipe
}

// A Span is a place in a method's source. Lines and columns count from 1.
type Span struct {
	File    string
	Line    int
	Column  int
	EndLine int
}

// A Type is a named kind of value: a concept, in MTHDS.
type Type struct {
	// Ref is qualified: "native.Text", "billing.Invoice".
	Ref         string
	Description string
	Native      bool
	// Refines is the ref of the parent type, or empty.
	Refines string
	// Fields are those of its content, inherited ones included.
	Fields []Field
	// Open marks a type whose members are known only at run time.
	Open bool
	Span Span
}

// A Field is one member of a [Type].
type Field struct {
	Name        string
	Description string
	Shape       Shape
	Required    bool
	Default     json.RawMessage
}

// A Shape is the type of a [Field].
type Shape struct {
	Kind ShapeKind
	// Choices are the values of a ShapeChoice.
	Choices []string
	// Ref names the [Type] of a ShapeConcept.
	Ref string
	// Item is the shape of a ShapeList's items or a ShapeDict's values.
	Item *Shape
}

// ShapeKind classifies a [Shape].
type ShapeKind string

// The kinds of shape.
const (
	ShapeText     ShapeKind = "text"
	ShapeInteger  ShapeKind = "integer"
	ShapeNumber   ShapeKind = "number"
	ShapeBoolean  ShapeKind = "boolean"
	ShapeDate     ShapeKind = "date"
	ShapeDatetime ShapeKind = "datetime"
	ShapeTime     ShapeKind = "time"
	ShapeChoice   ShapeKind = "choice"
	ShapeList     ShapeKind = "list"
	ShapeDict     ShapeKind = "dict"
	ShapeConcept  ShapeKind = "concept"
	ShapeAny      ShapeKind = "any"
)

// A Slot is a named, typed value that a pipe takes or gives.
type Slot struct {
	Name         string
	TypeRef      string
	Multiplicity Multiplicity
	ItemCount    int
	Presence     Presence
}

// Arrangement says how a pipe runs its children.
type Arrangement string

// The arrangements. A pipe that does its own work has none.
const (
	InSequence Arrangement = "sequence"
	InParallel Arrangement = "parallel"
	ByChoice   Arrangement = "choice"
	PerItem    Arrangement = "batch"
)

// A Pipe is one step of a method.
type Pipe struct {
	Ref string
	// Type is the name that the author wrote, such as "PipeLLM"; it is empty for a signature.
	Type        string
	Description string
	Inputs      []Slot
	Output      Slot
	Model       string
	// Texts are its prompts, templates and expressions, as written.
	Texts       []Text
	Arrangement Arrangement
	Children    []Child
	Span        Span
}

// A Text is a prompt, template or expression, under the key that holds it.
type Text struct {
	Key    string
	Source string
}

// A Child is one use of a pipe by another, or a binding.
type Child struct {
	// Segment is what the child adds to an [Invocation] path, such as "step_1" or
	// "outcome_urgent". It is empty under PerItem, where each item adds its own.
	Segment string
	// PipeRef is empty for a binding, and for the outcomes "fail" and "continue".
	PipeRef string
	// From is the path that a binding reads.
	From string
	// Outcome is the value that selects the child under ByChoice; Action is "fail" or "continue".
	Outcome string
	Action  string
	// Apart marks a child under InSequence that the one before it never leads to.
	Apart bool
	// BatchOver names the list whose items the pipe reads as BatchAs.
	BatchOver string
	BatchAs   string
	// Result is what the child writes; its Name may be empty.
	Result Slot
	Span   Span
}
