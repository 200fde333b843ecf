// Package value holds the values that an MTHDS method computes with, and all
// that can be done to them without a model: reading, rendering, composing,
// describing and making samples. It does no I/O.
//
// Its errors are [*spec.Problem] values that carry their code at run time.
package value

import (
	"iter"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// A Content is one value of a concept, or a list of them. Nothing changes it once
// it is made. Its fields hold template values, other contents among them.
type Content struct {
	// Concept is the concept of the value or, in a list, of its items.
	Concept *ir.Concept

	// values are the fields' values in order, or a list's items.
	values []template.Value
	// names are the fields of an open concept, which declares none.
	names []string
	list  bool
	// prompt is set on the copy of a content that a prompt reads.
	prompt *Attachments
}

// Vars are the values in scope, by name. An absent value has no entry.
type Vars map[string]*Content

// listField is the one field of a list.
const listField = "items"

// Text returns a native Text.
func Text(text string) *Content {
	return &Content{Concept: ir.Native(ir.Text), values: []template.Value{template.String(text)}}
}

// ListOf returns the list of items.
func ListOf(concept *ir.Concept, items []*Content) *Content {
	values := make([]template.Value, len(items))
	for i, item := range items {
		values[i] = item
	}
	return &Content{Concept: concept, values: values, list: true}
}

// IsList reports whether c is a list.
func (c *Content) IsList() bool { return c.list }

// List returns the items of a list, or else c alone.
func (c *Content) List() []*Content {
	if !c.list {
		return []*Content{c}
	}
	items := make([]*Content, len(c.values))
	for i, item := range c.values {
		items[i] = item.(*Content)
	}
	return items
}

// Len is the length of what [Content.List] returns.
func (c *Content) Len() int {
	if !c.list {
		return 1
	}
	return len(c.values)
}

// Holds reports whether c is a single value with the content of that native concept.
func (c *Content) Holds(code ir.NativeCode) bool { return !c.list && c.Concept.Holds == code }

// All yields the fields and their values in order.
func (c *Content) All() iter.Seq2[string, template.Value] {
	return func(yield func(string, template.Value) bool) {
		if c.list {
			yield(listField, template.List(c.values))
			return
		}
		for i, v := range c.values {
			if !yield(c.name(i), v) {
				return
			}
		}
	}
}

// Get returns the value of a field, or None if there is no such field.
func (c *Content) Get(field string) template.Value {
	if v, ok := c.field(field); ok {
		return v
	}
	return template.None{}
}

// Str returns a field that holds text, or else "".
func (c *Content) Str(field string) string {
	text, _ := c.Get(field).(template.String)
	return string(text)
}

// With returns a copy of c in which a declared field holds text.
func (c *Content) With(field, text string) *Content {
	changed := *c
	changed.values = slices.Clone(c.values)
	changed.values[slices.Index(c.Fields(), field)] = template.String(text)
	return &changed
}

// MapFiles returns c with each image and document in it replaced by what change
// gives. Change is told where the file is, such as "rooms[2].photo".
func (c *Content) MapFiles(change func(file *Content, at string) (*Content, error)) (*Content, error) {
	var failure error
	changed, _ := rewrite(c, nil, func(inner *Content, at *place) *Content {
		if !inner.isFile() || failure != nil {
			return inner
		}
		file, err := change(inner, at.String())
		failure = err
		return file
	})
	if failure != nil {
		return nil, failure
	}
	return changed.(*Content), nil
}

// rewrite replaces each content in v, innermost first, and copies only what changes.
// It leaves the sources of a search alone: they are citations, not files.
func rewrite(v template.Value, at *place, change func(*Content, *place) *Content) (_ template.Value, changed bool) {
	each := func(values []template.Value, locate func(int) *place) []template.Value {
		for i, old := range values {
			if isScalar(old) {
				continue
			}
			if fresh, differs := rewrite(old, locate(i), change); differs {
				if !changed {
					values, changed = slices.Clone(values), true
				}
				values[i] = fresh
			}
		}
		return values
	}
	switch v := v.(type) {
	case template.List:
		items := each(v, at.item)
		return template.List(items), changed
	case *Content:
		if v.Holds(ir.SearchResult) {
			break
		}
		locate := at.item
		if !v.list {
			locate = func(i int) *place { return at.field(v.name(i)) }
		}
		inner := v
		if values := each(v.values, locate); changed {
			inner = new(*v)
			inner.values = values
		}
		inner = change(inner, at)
		return inner, inner != v
	}
	return v, false
}

func (c *Content) isFile() bool { return c.Holds(ir.Image) || c.Holds(ir.Document) }

func (c *Content) name(i int) string {
	if c.Concept.Open {
		return c.names[i]
	}
	return c.Concept.Fields[i].Name
}

func (c *Content) field(name string) (template.Value, bool) {
	for field, v := range c.All() {
		if field == name {
			return v, true
		}
	}
	return nil, false
}

// add gives an open content one more field, while it is being made.
func (c *Content) add(name string, v template.Value) {
	c.names, c.values = append(c.names, name), append(c.values, v)
}

// members returns the keys and values of a dict or a content.
func members(v template.Value) (iter.Seq2[string, template.Value], bool) {
	switch v := v.(type) {
	case *Content:
		return v.All(), true
	case *template.Dict:
		return func(yield func(string, template.Value) bool) {
			for key, member := range v.All() {
				if !yield(scalarText(key), member) {
					return
				}
			}
		}, true
	}
	return nil, false
}

// member returns one value of a dict or a content.
func member(v template.Value, name string) (template.Value, bool) {
	switch v := v.(type) {
	case *Content:
		return v.field(name)
	case *template.Dict:
		return v.Get(name)
	}
	return nil, false
}

func memberNames(v template.Value) []string {
	names := []string{}
	if all, ok := members(v); ok {
		for name := range all {
			names = append(names, name)
		}
	}
	return names
}

// elements returns the items of a list, raw or of contents.
func elements(v template.Value) ([]template.Value, bool) {
	switch v := v.(type) {
	case template.List:
		return v, true
	case *Content:
		return v.Items()
	}
	return nil, false
}

func isNone(v template.Value) bool { return v == template.Value(template.None{}) }

func isScalar(v template.Value) bool {
	switch v.(type) {
	case template.List, *template.Dict, *Content:
		return false
	}
	return true
}
