package ir

import (
	"bytes"
	"slices"

	"github.com/pipelain/pipelain-mcp/spec"
)

// FitsStrictly reports whether a value of c is a value of target as it stands:
// by near kinship, or because the two have the same shape. A nil concept, which
// only an invalid method has, fits and takes anything.
func (c *Concept) FitsStrictly(target *Concept) bool {
	switch {
	case c == nil || target == nil || c == target || c.Is(Dynamic) || target.Is(Dynamic) || target.Is(Anything):
		return true
	case c.Is(Anything):
		return false
	case c.Refines == target, c.Refines != nil && c.Refines == target.Refines && !target.IsNative():
		return true
	case target.Is(Markdown):
		return c.DescendsFrom(target)
	}
	return c.sameShape(target)
}

// Fits reports whether c may be given where target is asked for: strictly, by
// descent, or because one of its own fields would do.
func (c *Concept) Fits(target *Concept) bool {
	if c.FitsStrictly(target) || c.DescendsFrom(target) {
		return true
	}
	return !target.Is(Markdown) && slices.ContainsFunc(c.Fields, func(field *Field) bool {
		held := field.Type.Concept
		return held != nil && (held.DescendsFrom(target) || held.sameShape(target))
	})
}

func (c *Concept) sameShape(other *Concept) bool {
	switch {
	case c.Root() == other.Root(), c.Class != "" && c.Class == other.Class:
		return true
	case c.Open || other.Open, len(c.Fields) != len(other.Fields):
		return false
	case (c.Holds == Number) != (other.Holds == Number):
		return false // no declared field keeps integers and floats apart as Number's does
	}
	for _, field := range c.Fields {
		if twin := other.Field(field.Name); twin == nil || !field.sameShape(twin) {
			return false
		}
	}
	return slices.Equal(c.requiredNames(), other.requiredNames())
}

func (c *Concept) requiredNames() (names []string) {
	for _, field := range c.Fields {
		if field.Required {
			names = append(names, field.Name)
		}
	}
	return names
}

func (f *Field) sameShape(other *Field) bool {
	if (f.Default == nil) != (other.Default == nil) || (f.Min == nil) != (other.Min == nil) {
		return false
	}
	if f.Type.Choices != nil && !f.Required && f.Default == nil { // the order of choices counts, except in a field that may be empty
		return slices.Equal(slices.Sorted(slices.Values(f.Type.Choices)), slices.Sorted(slices.Values(other.Type.Choices)))
	}
	return f.Type.Equal(other.Type) && (f.Default == nil || bytes.Equal(f.Default.JSON(), other.Default.JSON()))
}

// Equal reports whether two types admit the same values.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Concept == other.Concept && slices.Equal(t.Choices, other.Choices) &&
		(t.Item == nil || t.Item.Equal(*other.Item))
}

// CountFits reports whether as many values as s has may be given where target is asked for.
func (s Spec) CountFits(target Spec) bool {
	return s.SameCount(target) || target.Multiplicity == spec.Variable && s.IsList()
}

// SameCount reports whether s and other have the same multiplicity.
func (s Spec) SameCount(other Spec) bool {
	return s.Multiplicity == other.Multiplicity && s.Count == other.Count
}
