package ir

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Path is a name in working memory followed by the fields that lead into it.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// A PathError says which segment of a binding's path cannot be followed.
type PathError struct {
	// Index is the segment's place in the path.
	Index int
	// Owner is the concept in which it was looked for; nil inside a scalar or a dict.
	Owner *Concept
	// Available are the fields that could stand there.
	Available []string
	// Untyped means that the segment exists, but is a list with no item type.
	Untyped bool
}

// Bind returns what a binding step gets by following path into a value of
// root, which path[0] names. The result is optional if a field on the way may be empty.
func Bind(root Spec, path Path) (Spec, *PathError) {
	if len(path) == 1 {
		root.Presence = spec.Plain
		return root, nil
	}
	concept, list, empty, leaf := root.Concept, root.IsList(), false, false
	for i := 1; i < len(path); i++ {
		switch {
		case leaf:
			return Spec{}, &PathError{Index: i}
		case concept == nil || concept.Open && concept.Holds == "":
			return One(nil), nil
		case !concept.canBeEntered():
			return Spec{}, &PathError{Index: i, Owner: concept}
		}
		field := concept.Field(path[i])
		if field == nil {
			return Spec{}, &PathError{Index: i, Owner: concept, Available: concept.FieldNames()}
		}
		typ := field.Type.Element()
		if typ.Kind == spec.ShapeAny || typ.Kind == spec.ShapeList {
			return Spec{}, &PathError{Index: i, Owner: concept, Untyped: true}
		}
		list, empty = list || field.Type.Kind == spec.ShapeList, empty || field.MayBeEmpty()
		concept, leaf = typ.AsConcept(), typ.Kind != spec.ShapeConcept
	}
	if list {
		return Many(concept), nil
	}
	bound := One(concept)
	if empty {
		bound.Presence = spec.Optional
	}
	return bound, nil
}

func (c *Concept) canBeEntered() bool {
	return c.Holds == "" || len(c.Fields) > 1
}

// AsConcept returns the concept that a value of the type has once it stands alone
// in working memory, or nil for a list or an untyped value.
func (t Type) AsConcept() *Concept {
	switch t.Kind {
	case spec.ShapeText, spec.ShapeChoice:
		return Native(Text)
	case spec.ShapeInteger, spec.ShapeNumber:
		return Native(Number)
	case spec.ShapeBoolean:
		return Native(YesNo)
	case spec.ShapeDate, spec.ShapeDatetime:
		return Native(Date)
	case spec.ShapeTime:
		return Native(Time)
	case spec.ShapeDict:
		return Native(JSON)
	}
	return t.Concept
}
