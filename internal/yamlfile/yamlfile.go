// Package yamlfile reads a YAML file that a person wrote. Every value keeps its
// place and the text that was typed, and reading goes on past a mistake, so one
// pass finds them all:
//
//	doc := yamlfile.Parse("pipeline.yaml", data)
//	top := doc.Root.Only("name", "steps")
//	name := top.Need("name").Text()
//	for _, step := range top.Get("steps").Items() { ... }
//	if faults := doc.Faults(); len(faults) > 0 { ... }
package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Document is a parsed file, and the faults that have been found in it so far.
type Document struct {
	// Root is nil if the file is empty or is not YAML, which is a fault.
	Root *Node

	file   string
	faults []*Fault
}

// A Place is a spot in a file. Line and Column count from 1, Column in code points.
type Place struct {
	File         string
	Line, Column int
}

// A Class says what sort of mistake a [Fault] is.
type Class int

// The classes.
const (
	Schema   Class = iota // a key or value that the format does not allow
	Syntax                // not YAML
	Conflict              // a name that is used twice
)

// A Fault is one mistake in a file.
type Fault struct {
	Place
	Class Class
	// Message is one or more sentences that say what is wrong and what to write instead.
	Message     string
	Suggestions []string
}

// Faults is a list of mistakes, as an error.
type Faults []Fault

func (faults Faults) Error() string {
	lines := make([]string, len(faults))
	for i, fault := range faults {
		lines[i] = fmt.Sprintf("%s:%d:%d: %s", fault.File, fault.Line, fault.Column, fault.Message)
	}
	return strings.Join(lines, "\n")
}

// Faults returns what has been found, in the file's order.
func (d *Document) Faults() Faults {
	var faults Faults
	for _, fault := range d.faults {
		faults = append(faults, *fault)
	}
	slices.SortStableFunc(faults, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	// A value that has an alias is read more than once.
	return slices.CompactFunc(faults, func(a, b Fault) bool { return a.Place == b.Place && a.Message == b.Message })
}

func (d *Document) report(place Place, class Class, format string, args ...any) *Fault {
	fault := &Fault{Place: place, Class: class, Message: fmt.Sprintf(format, args...)}
	d.faults = append(d.faults, fault)
	return fault
}
