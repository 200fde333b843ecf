package docx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
)

const maxDepth = 200

// A node is an element or, if it has no name, text. Names keep their prefixes, as in "w:p":
// encoding/xml's own namespaces would not come back out in a form that Word opens.
type node struct {
	name     string
	attrs    []attr
	text     string
	children []*node
}

type attr struct{ name, value string }

// element returns a node with attributes given as names and values in turn.
func element(name string, attrs ...string) *node {
	n := &node{name: name}
	for pair := range slices.Chunk(attrs, 2) {
		n.attrs = append(n.attrs, attr{pair[0], pair[1]})
	}
	return n
}

// with appends those of the children that are not nil.
func (n *node) with(children ...*node) *node {
	for _, child := range children {
		if child != nil {
			n.children = append(n.children, child)
		}
	}
	return n
}

func qualified(name xml.Name) string { return strings.TrimPrefix(name.Space+":"+name.Local, ":") }

// parse returns the root element.
func parse(data []byte) (*node, error) {
	decoder := xml.NewDecoder(bytes.NewReader(data))
	open := []*node{{}}
	for {
		token, err := decoder.RawToken()
		top := open[len(open)-1]
		if errors.Is(err, io.EOF) && len(open) == 1 && len(top.children) == 1 {
			return top.children[0], nil
		} else if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			n := element(qualified(token.Name))
			for _, a := range token.Attr {
				n.attrs = append(n.attrs, attr{qualified(a.Name), a.Value})
			}
			top.with(n)
			if open = append(open, n); len(open) > maxDepth {
				return nil, errors.New("its elements are nested too deeply")
			}
		case xml.EndElement:
			if qualified(token.Name) != top.name {
				return nil, errors.New("its elements do not match")
			}
			open = open[:len(open)-1]
		case xml.CharData:
			if len(open) > 1 {
				top.with(&node{text: string(token)})
			}
		}
	}
}

// child returns the first element at a path below n, or nil. N may be nil.
func (n *node) child(path ...string) *node {
	if n == nil || len(path) == 0 {
		return n
	}
	for _, child := range n.children {
		if child.name == path[0] {
			return child.child(path[1:]...)
		}
	}
	return nil
}

// attr returns an attribute's value, or "". N may be nil.
func (n *node) attr(name string) string {
	if n != nil {
		for _, a := range n.attrs {
			if a.name == name {
				return a.value
			}
		}
	}
	return ""
}

// all yields the elements of a name below n, without looking inside those that are named in except.
func (n *node) all(name string, except ...string) iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(name, except, yield) }
}

func (n *node) walk(name string, except []string, yield func(*node) bool) bool {
	for _, child := range n.children {
		if child.name == name && !yield(child) || !slices.Contains(except, child.name) && !child.walk(name, except, yield) {
			return false
		}
	}
	return true
}

// ownText returns the text directly inside n.
func (n *node) ownText() string {
	var text strings.Builder
	for _, child := range n.children {
		text.WriteString(child.text)
	}
	return text.String()
}

// write writes n as XML, except for the nodes that divert has dealt with. Divert may be nil.
func (n *node) write(out *bytes.Buffer, divert func(*node) bool) {
	if divert != nil && divert(n) {
		return
	}
	if n.name == "" {
		escape(out, n.text)
		return
	}
	out.WriteString("<" + n.name)
	for _, a := range n.attrs {
		out.WriteString(" " + a.name + `="`)
		escape(out, a.value)
		out.WriteByte('"')
	}
	if len(n.children) == 0 {
		out.WriteString("/>")
		return
	}
	out.WriteByte('>')
	for _, child := range n.children {
		child.write(out, divert)
	}
	out.WriteString("</" + n.name + ">")
}

// escape also replaces the characters that XML cannot hold.
func escape(out *bytes.Buffer, text string) {
	_ = xml.EscapeText(out, []byte(text)) // a buffer does not fail
}

// file returns n as a whole part.
func (n *node) file() []byte {
	out := bytes.NewBufferString(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n")
	n.write(out, nil)
	return out.Bytes()
}
