package ir

import (
	"strconv"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Spec is the type of an input, an output or a result: "Invoice[]", "Text?".
type Spec struct {
	Concept      *Concept
	Multiplicity spec.Multiplicity
	// Count is the N of [N], from 2; otherwise it is 0.
	Count    int
	Presence spec.Presence
}

// One returns the spec of a single value that is always there.
func One(concept *Concept) Spec {
	return Spec{Concept: concept, Multiplicity: spec.Single, Presence: spec.Plain}
}

// Many returns the spec of a list of any length.
func Many(concept *Concept) Spec {
	return Spec{Concept: concept, Multiplicity: spec.Variable, Presence: spec.Plain}
}

// Exactly returns the spec of count values, which is a single one for 1.
func Exactly(count int, concept *Concept) Spec {
	if count == 1 {
		return One(concept)
	}
	return Spec{Concept: concept, Multiplicity: spec.Fixed, Count: count, Presence: spec.Plain}
}

// IsList reports whether the spec has brackets.
func (s Spec) IsList() bool { return s.Multiplicity == spec.Variable || s.Multiplicity == spec.Fixed }

// IsOptional reports whether the spec has a question mark.
func (s Spec) IsOptional() bool { return s.Presence == spec.Optional }

// String returns the spec with its concept qualified: "native.Text[]".
func (s Spec) String() string {
	if s.Concept == nil {
		return "?"
	}
	return s.Concept.Ref() + s.suffix()
}

// In returns the spec as an author would write it in a bundle of that domain.
func (s Spec) In(domain string) string {
	if c := s.Concept; c != nil && c.Package == "" && (c.IsNative() || c.Domain == domain) {
		return c.Code + s.suffix()
	}
	return s.String()
}

func (s Spec) suffix() string {
	switch {
	case s.Multiplicity == spec.Variable:
		return "[]"
	case s.Multiplicity == spec.Fixed:
		return "[" + strconv.Itoa(s.Count) + "]"
	case s.Presence == spec.Optional:
		return "?"
	case s.Presence == spec.Force:
		return "!"
	}
	return ""
}
