package kind

import (
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Items returns the mistakes in a YAML file as a verdict lists them.
func Items(faults yamlfile.Faults) []spec.Item {
	codes := [...]spec.Code{yamlfile.Schema: spec.MethodSchemaViolation, yamlfile.Syntax: spec.MethodSyntax, yamlfile.Conflict: spec.MethodNameConflict}
	var items []spec.Item
	for _, fault := range faults {
		items = append(items, spec.Item{Code: codes[fault.Class], Detail: fault.Message, Location: Location(fault.Place), Suggestions: fault.Suggestions})
	}
	return items
}

// Location returns a place in a YAML file as an item has it.
func Location(place yamlfile.Place) *spec.Location {
	return &spec.Location{File: place.File, Line: place.Line, Column: place.Column}
}

// Span returns the lines of a node of a YAML file, which may be missing.
func Span(node *yamlfile.Node) spec.Span {
	if node == nil {
		return spec.Span{}
	}
	return spec.Span{File: node.File, Line: node.Line, Column: node.Column, EndLine: node.EndLine}
}

// Invalid is the error of [Kind.Load] for a method that has mistakes, each with its location.
func Invalid(mistakes []spec.Item) *spec.Problem {
	first := mistakes[0]
	problem := spec.Problemf(spec.MethodInvalid, "The method is invalid: %s:%d: %s", first.Location.File, first.Location.Line, first.Detail)
	problem.Errors = mistakes
	return problem
}
