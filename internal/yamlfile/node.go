package yamlfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

func (k kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping of keys to values"}[k]
}

// A Node is a value in a file. A nil Node is an absent value: every method
// works on it, reports nothing, and returns the zero value or the fallback. A
// method that finds the wrong sort of value reports a fault and does the same.
type Node struct {
	Place
	// EndLine is the last line of the value.
	EndLine int

	doc  *Document
	kind kind
	// name is how a message refers to the value.
	name    string
	text    string
	quoted  bool // YAML reads it as text, and not as a number or a boolean
	items   []*Node
	entries []Entry
	weight  int
	// guessed holds the keys that were suggested for unknown ones.
	guessed []string
	// keys are those that it may have, once [Node.Only] has said.
	keys []string
	// mistyped means that its kind has been reported as wrong.
	mistyped bool
}

// An Entry is a key with its value, which is nil if nothing follows the key.
type Entry struct {
	Key, Value *Node
}

func (n *Node) hold(child *Node) {
	n.weight += child.weight
	n.EndLine = max(n.EndLine, child.EndLine)
}

// Faultf reports a mistake at the value. The result may be given another class, or suggestions.
func (n *Node) Faultf(format string, args ...any) *Fault {
	if n == nil {
		return &Fault{}
	}
	return n.doc.report(n.Place, Schema, format, args...)
}

// Unknown reports that the value is no known thing of its sort, such as a "key"
// or a "step". It suggests the nearest of the known ones, or else lists them.
func (n *Node) Unknown(sort string, known []string) *Fault {
	name := n.Text()
	fault := n.Faultf("There is no %s %q.", sort, name)
	if fault.Suggestions = nearest.Names(name, known); len(fault.Suggestions) > 0 {
		fault.Message += fmt.Sprintf(" Did you mean %q?", fault.Suggestions[0])
	} else if len(known) > 0 {
		fault.Message += " Use one of: " + strings.Join(known, ", ") + "."
	}
	return fault
}

// IsMapping reports whether the value is a mapping, for a key that allows several forms.
func (n *Node) IsMapping() bool { return n != nil && n.kind == mapping }

// IsList reports whether the value is a list.
func (n *Node) IsList() bool { return n != nil && n.kind == list }

func (n *Node) is(want kind) bool {
	if n == nil {
		return false
	}
	if n.kind != want && !n.mistyped {
		n.mistyped = true
		advice := ""
		switch {
		case want == list:
			advice = ` Write [a, b], or each item on a line that starts with "- ".`
		case want == scalar:
			advice = ` Put quotes around text that holds ": " or starts with { or [.`
		case len(n.keys) > 0:
			advice = " Its keys are " + strings.Join(n.keys, ", ") + "."
		}
		n.Faultf("The value of %s must be %s, not %s.%s", n.name, want, n.kind, advice)
	}
	return n.kind == want
}

// Only returns the value if it is a mapping, and reports each of its keys that is not listed.
func (n *Node) Only(keys ...string) *Node {
	if n != nil {
		n.keys = keys
	}
	if !n.is(mapping) {
		return nil
	}
	for _, entry := range n.entries {
		if !slices.Contains(keys, entry.Key.text) {
			n.guessed = append(n.guessed, entry.Key.Unknown("key", keys).Suggestions...)
		}
	}
	return n
}

// Entries returns the entries of a mapping, in the file's order.
func (n *Node) Entries() []Entry {
	if !n.is(mapping) {
		return nil
	}
	entries := slices.Clone(n.entries)
	for i, entry := range entries {
		if entry.Value.kind == null {
			entries[i].Value = nil
		}
	}
	return entries
}

func (n *Node) entry(key string) Entry {
	if n.is(mapping) {
		for _, entry := range n.entries {
			if entry.Key.text == key {
				return entry
			}
		}
	}
	return Entry{}
}

// Key returns a key of a mapping itself, or nil if it is not there.
func (n *Node) Key(key string) *Node { return n.entry(key).Key }

// Get returns the value of a key of a mapping, or nil if there is none.
func (n *Node) Get(key string) *Node {
	if value := n.entry(key).Value; value != nil && value.kind != null {
		return value
	}
	return nil
}

// Need is Get for a key that must have a value that is not blank. A key that
// [Node.Only] has just found misspelt is not reported again.
func (n *Node) Need(key string) *Node {
	entry := n.entry(key)
	switch value := entry.Value; {
	case value == nil:
		if n.IsMapping() && !slices.Contains(n.guessed, key) {
			n.Faultf("The key %q is missing from %s.", key, n.name)
		}
	case value.kind == null || value.kind == scalar && strings.TrimSpace(value.text) == "":
		entry.Key.Faultf("The key %q needs a value.", key)
	default:
		return value
	}
	return nil
}

// Items returns the items of a list. An empty item is reported and left out.
func (n *Node) Items() []*Node {
	if !n.is(list) {
		return nil
	}
	var items []*Node
	for i, item := range n.items {
		if item.name = fmt.Sprintf("item %d of %s", i+1, n.name); item.kind == null {
			item.Faultf("There is nothing in %s. Fill it in or remove it.", item.name)
			continue
		}
		items = append(items, item)
	}
	return items
}
