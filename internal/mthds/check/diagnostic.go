package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Diagnostic is one error or warning, with what a repair needs to know.
type Diagnostic struct {
	spec.Item
	// Underlying is set if Code is that of a consequence of the mistake; it is then the mistake's own.
	Underlying spec.Code
	// Pos is in Node, unless the likelier fault is in a declaration that disagrees with it.
	Pos syntax.Pos
	// Node is the key, value or table at fault. It is nil for bad TOML.
	Node *syntax.Node
	// Pipe is the pipe that holds it, or nil.
	Pipe *ir.Pipe
	// Want is a spec that would mend Node, which is an input or an output.
	Want *ir.Spec
	// Needed are the inputs that a controller lacks, as its callees take them.
	Needed []ir.Input
	// Successor is today's name for Node's retired key, pipe type or concept.
	Successor string

	warning bool
	blamed  claim // set if Pos is there, and not at Node
	phase   phase
	order   int
	unit    *unit
}

// A phase is a stage of the reference's validation, which stops at the first that fails.
type phase uint8

const (
	reading phase = iota
	linking
	building
	wiring
	trying
	advising
)

// suggestFor bounds the search for near names, which is slow if everything is wrong.
const suggestFor = 100

// Items returns the diagnostics in their wire form.
func Items(diagnostics []*Diagnostic) []spec.Item {
	var items []spec.Item
	for _, d := range diagnostics {
		items = append(items, d.Item)
	}
	return items
}

// draft makes a diagnostic about a value, and does not yet report it.
func (p *pass) draft(code spec.Code, node *syntax.Node, format string, args ...any) *Diagnostic {
	d := &Diagnostic{Node: node, Pipe: p.pipe, phase: p.phase, unit: p.unit}
	d.Code, d.Detail = code, fmt.Sprintf(format, args...)
	if node != nil {
		d.Pos = node.Pos()
	}
	if p.pipe != nil {
		d.order = p.factsOf(p.pipe).order
		d.with("pipe", p.pipe.Code)
	}
	return d
}

func (p *pass) errorf(code spec.Code, node *syntax.Node, format string, args ...any) *Diagnostic {
	return p.report(p.draft(code, node, format, args...), nil)
}

func (p *pass) warnf(code spec.Code, node *syntax.Node, format string, args ...any) *Diagnostic {
	d := p.draft(code, node, format, args...)
	d.warning, p.diagnostics = true, append(p.diagnostics, d)
	return d
}

// violation reports the breach of a rule that has no code of its own.
func (p *pass) violation(node *syntax.Node, format string, args ...any) *Diagnostic {
	return p.report(p.draftViolation(node, format, args...), nil)
}

func (p *pass) draftViolation(node *syntax.Node, format string, args ...any) *Diagnostic {
	d := p.draft(spec.MethodSchemaViolation, node, format, args...)
	d.Params = nil
	return d.with("field_path", fieldPath(node))
}

func fieldPath(node *syntax.Node) string {
	return strings.ReplaceAll(strings.ReplaceAll(node.Path(), "[", "."), "]", "")
}

// mostMisread is how many errors in the form of the files are kept. Each takes far more memory than its cause.
const mostMisread = 20_000

// report adds an error and returns it, unless it follows from cause, which is
// then returned. If the reference would have stopped at the consequence, the one
// error keeps the cause's place and advice, and takes the consequence's code.
func (p *pass) report(d, cause *Diagnostic) *Diagnostic {
	if d.Pipe != nil {
		f := p.factsOf(d.Pipe)
		if f.failed = true; d.phase == wiring {
			cause = cmp.Or(cause, f.recursion)
		}
	}
	if cause == nil {
		if d.phase == reading {
			if p.misread++; p.misread > mostMisread {
				return d
			}
		}
		p.diagnostics = append(p.diagnostics, d)
		return d
	}
	if cmp.Or(cmp.Compare(d.phase, cause.phase), cmp.Compare(d.order, cause.order)) < 0 {
		if d.Code != cause.Code {
			cause.Underlying, cause.Code = cmp.Or(cause.Underlying, cause.Code), d.Code
			for name, param := range d.Params {
				cause.with(name, param)
			}
			cause.Detail += " In consequence: " + d.Detail
		}
		cause.phase, cause.order = d.phase, d.order
	}
	return cause
}

func (d *Diagnostic) with(name string, value any) *Diagnostic {
	d.Params = d.Params.With(name, value)
	return d
}

func (d *Diagnostic) at(pos syntax.Pos) *Diagnostic {
	d.Pos = pos
	return d
}

func (d *Diagnostic) atKey() *Diagnostic { return d.at(d.Node.KeyPos()) }

func (d *Diagnostic) in(phase phase) *Diagnostic {
	d.phase = phase
	return d
}

func (d *Diagnostic) wanting(want ir.Spec) *Diagnostic {
	if want.Concept != nil {
		d.Want = &want
	}
	return d
}

// suggest adds the names that the author may have meant.
func (d *Diagnostic) suggest(names ...string) *Diagnostic {
	if len(names) > 0 {
		d.Suggestions = names
		d.Detail += fmt.Sprintf(" Did you mean %q?", names[0])
	}
	return d
}

func (p *pass) near(name string, candidates func() []string) []string {
	if len(p.diagnostics) > suggestFor {
		return nil
	}
	return nearest.Names(name, candidates())
}

func (p *pass) result() *Result {
	result := &Result{Library: p.root.Library}
	for _, d := range p.diagnostics {
		if owner := p.ownerOf(d); owner != p.root.Library {
			if d.warning || d.phase > reading && d.Pipe != nil && p.factsOf(d.Pipe).state == unvisited && !d.lacksOwnConcept() {
				continue // only what a package offers has to work
			}
			if d.phase == reading {
				d.Code, d.Params = spec.MethodDependencyInvalid, spec.Params{}.With("package", owner.Address)
			}
		}
		d.locate()
		if d.warning {
			result.Warnings = append(result.Warnings, d)
		} else {
			result.Errors = append(result.Errors, d)
		}
	}
	result.Errors, result.Warnings = inOrder(result.Errors), inOrder(result.Warnings)
	return result
}

// lacksOwnConcept reports whether d is about an unknown concept of its pipe's own domain, which is looked up even if the pipe is never built.
func (d *Diagnostic) lacksOwnConcept() bool {
	_, domain, _ := ir.SplitRef(d.Params.Text("concept"))
	return d.Code == spec.MethodConceptUnresolved && (domain == "" || domain == d.Pipe.Bundle.Domain)
}

func (p *pass) ownerOf(d *Diagnostic) *ir.Library {
	if d.Pipe != nil {
		return d.Pipe.Bundle.Library
	}
	return d.unit.Library
}

func (d *Diagnostic) locate() {
	d.Location = &spec.Location{File: d.Pos.File.Path, Input: d.Params.Text("input")}
	d.Location.Line, d.Location.Column = d.Pos.LineColumn()
	if pipe := cmp.Or(d.blamed.pipe, d.Pipe); pipe != nil {
		d.Location.Pipe = pipe.Code
	}
	if node := cmp.Or(d.blamed.node, d.Node); node != nil {
		d.Location.Field = node.Path()
	}
	switch d.Code {
	case spec.MethodSyntax, spec.MethodSchemaViolation, spec.MethodDependencyInvalid, spec.MethodSignatureMismatch,
		spec.MethodConceptInvalid, spec.MethodTemplateInvalid, spec.MethodWiringInvalid, spec.MethodFunctionInvalid:
		d.with("finding", d.Detail)
	}
}

// inOrder sorts diagnostics, and drops repeats, which a template shared by several pipes can cause.
func inOrder(diagnostics []*Diagnostic) []*Diagnostic {
	slices.SortStableFunc(diagnostics, func(a, b *Diagnostic) int {
		return cmp.Or(strings.Compare(a.Pos.File.Path, b.Pos.File.Path), cmp.Compare(a.Pos.Offset, b.Pos.Offset))
	})
	return slices.CompactFunc(diagnostics, func(a, b *Diagnostic) bool { return a.Pos == b.Pos && a.Detail == b.Detail })
}

// listed joins names for a sentence, cutting a long list short.
func listed(names []string) string {
	const most = 20
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

// orEmpty makes a list that is [] in JSON, never null.
func orEmpty(names []string) []string { return append([]string{}, names...) }
