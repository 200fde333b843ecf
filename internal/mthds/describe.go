package mthds

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A describer gathers the concepts and pipes that a description mentions, each once.
type describer struct {
	concepts []*ir.Concept
	pipes    []*ir.Pipe
	listed   map[string]bool
}

// describe turns a library, valid or not, into what charts and code generators read.
func describe(library *ir.Library) *spec.Description {
	description := &spec.Description{}
	bundles := library.Bundles
	if entry, err := library.Entry(""); err == nil {
		description.Entry, bundles = entry.Ref(), append([]*ir.Bundle{entry.Bundle}, bundles...)
	}
	if m := library.Manifest; m != nil {
		description.Name, description.Summary = cmp.Or(m.DisplayName, m.Name), m.Description
	}
	for _, bundle := range bundles {
		description.Name, description.Summary = cmp.Or(description.Name, bundle.Domain), cmp.Or(description.Summary, bundle.Description)
	}

	d := &describer{listed: map[string]bool{}}
	for _, concept := range library.Concepts {
		d.conceptRef(concept)
	}
	for _, pipe := range library.Pipes {
		d.pipeRef(pipe)
	}
	// Both lists grow while they are read, by what belongs to the language or to packages.
	for len(description.Pipes) < len(d.pipes) {
		description.Pipes = append(description.Pipes, d.pipe(d.pipes[len(description.Pipes)]))
	}
	for len(description.Types) < len(d.concepts) {
		description.Types = append(description.Types, d.concept(d.concepts[len(description.Types)]))
	}
	return description
}

func (d *describer) conceptRef(concept *ir.Concept) string {
	if concept == nil {
		return ""
	}
	ref := concept.Ref()
	if !d.listed[ref] {
		d.listed[ref], d.concepts = true, append(d.concepts, concept)
	}
	return ref
}

func (d *describer) pipeRef(pipe *ir.Pipe) string {
	ref := pipe.Ref()
	if !d.listed[ref] {
		d.listed[ref], d.pipes = true, append(d.pipes, pipe)
	}
	return ref
}

func spanOf(node *syntax.Node) spec.Span {
	if node == nil {
		return spec.Span{}
	}
	span := spec.Span{File: node.File.Path}
	span.Line, span.Column = node.KeyPos().LineColumn()
	span.EndLine, _ = node.End().LineColumn()
	return span
}

func (d *describer) concept(c *ir.Concept) spec.Type {
	typ := spec.Type{Ref: c.Ref(), Description: c.Description, Native: c.IsNative(), Refines: d.conceptRef(c.Refines), Open: c.Open, Span: spanOf(c.Src)}
	for _, f := range c.Fields {
		field := spec.Field{Name: f.Name, Description: f.Description, Shape: d.shape(f.Type), Required: f.Required}
		if f.Default != nil {
			field.Default = f.Default.JSON()
		}
		typ.Fields = append(typ.Fields, field)
	}
	return typ
}

func (d *describer) shape(t ir.Type) spec.Shape {
	shape := spec.Shape{Kind: t.Kind, Choices: t.Choices, Ref: d.conceptRef(t.Concept)}
	if t.Item != nil {
		shape.Item = new(d.shape(*t.Item))
	}
	return shape
}

func (d *describer) slot(name string, s ir.Spec) spec.Slot {
	return spec.Slot{Name: name, TypeRef: d.conceptRef(s.Concept), Multiplicity: s.Multiplicity, ItemCount: s.Count, Presence: s.Presence}
}

func (d *describer) pipe(p *ir.Pipe) spec.Pipe {
	pipe := spec.Pipe{
		Ref: p.Ref(), Type: p.Src.Get("type").Str(), Description: p.Description,
		Output: d.slot("", p.Output), Arrangement: p.Arrangement(), Span: spanOf(p.Src),
	}
	if p.Body != nil {
		pipe.Type = p.Body.Type()
	}
	for _, input := range p.Inputs {
		pipe.Inputs = append(pipe.Inputs, d.slot(input.Name, input.Spec))
	}
	if _, models := p.Models(); len(models) > 0 {
		pipe.Model = models[0].Ref
	}
	for _, t := range p.Templates() {
		key := strings.TrimPrefix(t.Src.Path(), p.Src.Path()+".")
		pipe.Texts = append(pipe.Texts, spec.Text{Key: cmp.Or(strings.TrimSuffix(key, ".template"), "template_file"), Source: t.Src.Text})
	}
	switch body := p.Body.(type) {
	case *ir.Sequence:
		pipe.Children = d.steps(p, "step_", body.Steps)
	case *ir.Parallel:
		pipe.Children = d.steps(p, "branch_", body.Branches)
	case *ir.LLM:
		if body.TwoSteps != nil {
			pipe.Arrangement, pipe.Children = spec.InSequence, d.steps(p, "step_", body.TwoSteps.Steps)
		}
	case *ir.Condition:
		pipe.Children = d.outcomes(p, body)
	case *ir.Batch:
		child := d.child(p, body.Branch)
		child.BatchOver, child.BatchAs = body.ListName, body.ItemName
		pipe.Children = []spec.Child{child}
	}
	return pipe
}

// child describes a call. One that leads nowhere keeps the name that was written.
func (d *describer) child(caller *ir.Pipe, call *ir.Call) spec.Child {
	if call.Pipe != nil {
		return spec.Child{PipeRef: d.pipeRef(call.Pipe), Result: d.slot("", call.Pipe.Output), Span: spanOf(call.Src)}
	}
	child := spec.Child{PipeRef: call.Ref, Span: spanOf(call.Src)}
	if call.Ref != "" && !strings.ContainsAny(call.Ref, ".>") {
		child.PipeRef = caller.Bundle.Domain + "." + call.Ref
	}
	return child
}

func (d *describer) steps(caller *ir.Pipe, segment string, steps []*ir.Step) []spec.Child {
	children := make([]spec.Child, len(steps))
	for i, step := range steps {
		child := &children[i]
		if step.Call != nil {
			*child = d.child(caller, step.Call)
		}
		child.Segment, child.From = segment+strconv.Itoa(i+1), step.From.String()
		child.BatchOver, child.BatchAs = step.BatchOver.String(), step.BatchAs
		child.Result, child.Span = d.slot(step.Result, step.Output()), spanOf(step.Src)
	}
	return children
}

func (d *describer) outcomes(caller *ir.Pipe, condition *ir.Condition) []spec.Child {
	var children []spec.Child
	for _, outcome := range condition.All() {
		var child spec.Child
		if outcome.Call != nil {
			child = d.child(caller, outcome.Call)
		}
		child.Segment, child.Outcome, child.Action, child.Span = "default", outcome.Value, outcome.Action, spanOf(outcome.Src)
		if outcome != condition.Default {
			child.Segment = "outcome_" + url.PathEscape(outcome.Value)
		}
		children = append(children, child)
	}
	return children
}
