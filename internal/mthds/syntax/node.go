// Package syntax reads TOML 1.1 into a tree that keeps the order in which keys
// were written and the place of every key, value and table.
package syntax

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a TOML value.
type Kind uint8

// The kinds of value.
const (
	Table Kind = iota
	Array
	String
	Integer
	Float
	Bool
	Date
	Time
	// DateTime has a date and a time, with or without an offset.
	DateTime
)

// String names the kind as a message would: "a table", "an integer".
func (k Kind) String() string {
	return [...]string{"a table", "an array", "a string", "an integer", "a float", "a boolean", "a date", "a time", "a datetime"}[k]
}

// Form says how a table or an array was written.
type Form uint8

// The forms.
const (
	// Inline is the form of whatever stands to the right of an equals sign.
	Inline Form = iota
	// Header is a [table], an [[array]] of tables, or one item of such an array.
	Header
	// Dotted is a table made by a dotted key, as a is by a.b = 1.
	Dotted
	// Implied is the document, or a table named only on the way to another, as a is by [a.b].
	Implied
)

// A Node is a TOML value. Get, Has, Members and Str may be called on a nil Node.
type Node struct {
	Kind Kind
	Form Form
	// Key is the node's name in its table; it is empty in an array.
	Key string
	// Text is a string's decoded content, or any other scalar as written.
	Text string
	// Items are a table's members or an array's elements, in the order written.
	Items  []*Node
	Parent *Node
	File   *File

	// KeyRange covers the node's own segment of its key, quotes included.
	KeyRange Range
	// Range covers an Inline value, delimiters included, or a Header's brackets.
	Range Range
	// Entry covers the whole of "a.b = value", or a Header and the pairs written under it.
	Entry Range

	index map[string]*Node // of a large table
	depth int
}

// A Range is a run of bytes in a [File]'s Text.
type Range struct{ Start, End int }

// Get returns a table's member, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Table {
		return nil
	}
	if n.index != nil {
		return n.index[key]
	}
	for _, member := range n.Items {
		if member.Key == key {
			return member
		}
	}
	return nil
}

// Has reports whether a table has the member.
func (n *Node) Has(key string) bool { return n.Get(key) != nil }

// Members returns a table's members, or nil for any other node.
func (n *Node) Members() []*Node {
	if n == nil || n.Kind != Table {
		return nil
	}
	return n.Items
}

// Str returns a string's content, or "" for any other node.
func (n *Node) Str() string {
	if n == nil || n.Kind != String {
		return ""
	}
	return n.Text
}

// Path returns the way to the node from the document, as in pipe.main.steps[0].pipe.
func (n *Node) Path() string {
	if n.Parent == nil {
		return ""
	}
	above := n.Parent.Path()
	if n.Parent.Kind == Array {
		return above + "[" + strconv.Itoa(slices.Index(n.Parent.Items, n)) + "]"
	}
	return strings.TrimPrefix(above+"."+n.Key, ".")
}

// Pos is where the value begins; for a table that is not Inline, where it is named.
func (n *Node) Pos() Pos {
	if n.Form != Inline {
		return n.KeyPos()
	}
	return Pos{n.File, n.Range.Start}
}

// KeyPos is where the node is named, or where it begins if it has no name.
func (n *Node) KeyPos() Pos {
	if n.KeyRange.End == 0 {
		return Pos{n.File, n.Range.Start}
	}
	return Pos{n.File, n.KeyRange.Start}
}

// End is where the last thing written for the node ends, sub-tables included.
func (n *Node) End() Pos {
	end := max(n.Range.End, n.Entry.End)
	if n.Form != Inline {
		for _, item := range n.Items {
			end = max(end, item.End().Offset)
		}
	}
	return Pos{n.File, end}
}
