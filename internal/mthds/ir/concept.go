package ir

import (
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Concept is a named kind of value. Each exists once, so pointers compare.
type Concept struct {
	// Package is the address of the dependency that declares it, or empty.
	Package     string
	Domain      string
	Code        string
	Description string
	Refines     *Concept
	// Fields are those of its content in the order written, inherited ones
	// included. A concept with only a description has the fields of Text.
	Fields []*Field
	// Holds is the native concept whose content it holds: itself, its nearest
	// native ancestor, or Text if it has only a description. It is empty for a
	// structure and its refinements.
	Holds NativeCode
	// Class names the Python class that gives it its structure, if one does.
	Class string
	// Open marks a structure whose fields cannot be known without running code.
	Open  bool
	Hints map[string]string
	// Src is nil for a native concept.
	Src *syntax.Node

	fields index[Field]
}

// A Field is one member of a concept's content.
type Field struct {
	Name        string
	Description string
	Type        Type
	Required    bool
	// Default is nil if the field has none.
	Default *syntax.Node
	Hints   map[string]string
	// Min and Max bound a number, or a dict's numbers, in a native concept.
	Min, Max *float64
	// Src is nil in a native concept.
	Src *syntax.Node
}

// A Type is the type of a [Field].
type Type struct {
	Kind    spec.ShapeKind
	Choices []string
	Concept *Concept
	// Item is the type of a list's items or a dict's values, and is never nil for them.
	Item *Type
}

// Ref returns the qualified name, such as "native.Text" or "billing.Invoice".
func (c *Concept) Ref() string { return qualify(c.Package, c.Domain, c.Code) }

// IsNative reports whether the language itself declares c.
func (c *Concept) IsNative() bool { return c.Domain == nativeDomain && c.Src == nil }

// Is reports whether c is exactly that native concept.
func (c *Concept) Is(code NativeCode) bool { return c != nil && c.Holds == code && c.IsNative() }

// DescendsFrom reports whether c is ancestor or refines it at any depth.
func (c *Concept) DescendsFrom(ancestor *Concept) bool {
	for ; c != nil; c = c.Refines {
		if c == ancestor {
			return true
		}
	}
	return false
}

// Root returns the farthest ancestor of c, or c if it refines nothing.
func (c *Concept) Root() *Concept {
	for c.Refines != nil {
		c = c.Refines
	}
	return c
}

// Field returns the named field, or nil.
func (c *Concept) Field(name string) *Field { return c.fields.find(c.Fields, fieldName, name) }

// IndexFields makes [Concept.Field] quick, once the fields are known.
func (c *Concept) IndexFields() { c.fields = indexOf(c.Fields, fieldName) }

func fieldName(f *Field) string { return f.Name }

// FieldNames returns the names of the fields in order.
func (c *Concept) FieldNames() []string {
	names := make([]string, len(c.Fields))
	for i, field := range c.Fields {
		names[i] = field.Name
	}
	return names
}

// MayBeEmpty reports whether the field can hold null.
func (f *Field) MayBeEmpty() bool { return !f.Required && f.Default == nil }

// Element returns the type of a list's items, or t itself for any other type.
func (t Type) Element() Type {
	if t.Kind == spec.ShapeList {
		return *t.Item
	}
	return t
}

func qualify(address, domain, code string) string {
	if address != "" {
		return address + "->" + domain + "." + code
	}
	return domain + "." + code
}
