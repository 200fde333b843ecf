package ir

import (
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Pipe is one step of a method.
type Pipe struct {
	Bundle      *Bundle
	Code        string
	Description string
	// Inputs are in the order written.
	Inputs []*Input
	Output Spec
	Body   Body
	// Origin is the pipe for whose preliminary_text this one was made, or nil.
	Origin *Pipe
	Src    *syntax.Node

	inputs index[Input]
}

// An Input is one of a pipe's declared inputs.
type Input struct {
	Name string
	Spec
	Hints map[string]string
	Src   *syntax.Node
}

// A Body is what a pipe does: a pointer to [Signature], to one of the operators
// [LLM], [Structure], [Compose], [Extract], [Search], [ImgGen], [Judge], [DocGen]
// and [Func], or to one of the controllers [Sequence], [Parallel], [Condition] and [Batch].
type Body interface {
	// Type is the name that an author writes, such as "PipeLLM"; a signature has none.
	Type() string
}

// A Signature is a pipe that is declared but not yet written.
type Signature struct {
	// For is the type that it is meant to get, or empty.
	For string
}

// Type implements [Body].
func (*Signature) Type() string { return "" }

// Ref returns the qualified name: "domain.code", or "address->domain.code" in a dependency.
func (p *Pipe) Ref() string { return qualify(p.Bundle.Library.Address, p.Bundle.Domain, p.Code) }

// Input returns the named input, or nil.
func (p *Pipe) Input(name string) *Input { return p.inputs.find(p.Inputs, inputName, name) }

// IndexInputs makes [Pipe.Input] quick, once the inputs are known.
func (p *Pipe) IndexInputs() { p.inputs = indexOf(p.Inputs, inputName) }

func inputName(input *Input) string { return input.Name }

// InputNames returns the names of the inputs in order.
func (p *Pipe) InputNames() []string {
	names := make([]string, len(p.Inputs))
	for i, input := range p.Inputs {
		names[i] = input.Name
	}
	return names
}

// Location says where the pipe is declared.
func (p *Pipe) Location() spec.Location { return p.LocationAt(p.Src.KeyPos()) }

// LocationAt places something that is written at pos, inside the pipe.
func (p *Pipe) LocationAt(pos syntax.Pos) spec.Location {
	line, column := pos.LineColumn()
	return spec.Location{Pipe: p.Code, File: pos.File.Path, Line: line, Column: column}
}

// Calls returns a controller's references to other pipes, in the order written.
func (p *Pipe) Calls() []*Call {
	var calls []*Call
	add := func(call *Call) {
		if call != nil {
			calls = append(calls, call)
		}
	}
	for _, step := range p.Steps() {
		add(step.Call)
	}
	switch body := p.Body.(type) {
	case *Condition:
		for _, outcome := range body.All() {
			add(outcome.Call)
		}
	case *Batch:
		add(body.Branch)
	}
	return calls
}

// Steps returns a sequence's steps or a parallel's branches.
func (p *Pipe) Steps() []*Step {
	switch body := p.Body.(type) {
	case *Sequence:
		return body.Steps
	case *Parallel:
		return body.Branches
	}
	return nil
}

// Models returns the kind of model that an operator uses, and those that it names.
func (p *Pipe) Models() (category spec.ModelCategory, named []*Model) {
	var model, second *Model
	switch body := p.Body.(type) {
	case *LLM:
		category, model, second = spec.CategoryLLM, body.Model, body.ModelToStructure
	case *Structure:
		category, model = spec.CategoryLLM, body.Model
	case *Extract:
		category, model = spec.CategoryExtract, body.Model
	case *Search:
		category, model = spec.CategorySearch, body.Model
	case *ImgGen:
		category, model = spec.CategoryImgGen, body.Model
	case *Judge:
		category, model = spec.CategoryJudgment, body.Model
	case *DocGen:
		category, model = spec.CategoryDocGen, body.Model
	}
	for _, m := range [...]*Model{model, second} {
		if m != nil {
			named = append(named, m)
		}
	}
	return category, named
}
