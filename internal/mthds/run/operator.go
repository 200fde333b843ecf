package run

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An operator is a pipe that calls no other. The output that its methods are given
// is the pipe's own, with the count that a step asks for.
type operator interface {
	// prepare checks that it can work, before anything is spent. It asks the host for
	// each route that run may use, except in a dry run, which needs no model.
	prepare(ctx context.Context, host kind.Host, output ir.Spec) error
	// leastCalls is how many model calls it makes at the least.
	leastCalls(output ir.Spec) int
	// run does its I/O inside [call.step]. In a dry run it renders its templates and gives a sample.
	run(c *call) (*value.Content, error)
}

func operatorOf(pipe *ir.Pipe) operator {
	switch body := pipe.Body.(type) {
	case *ir.Compose:
		return composeOperator{}
	case *ir.LLM:
		return llmOperator{body}
	case *ir.Structure:
		return structureOperator{body}
	case *ir.Judge:
		return judgeOperator{body}
	case *ir.ImgGen:
		return imgGenOperator{body}
	case *ir.Search:
		return searchOperator{body}
	case *ir.Extract:
		return extractOperator{body, pipe.Inputs[0]}
	case *ir.DocGen:
		return docGenOperator{body, pipe}
	case *ir.Func:
		return funcOperator{}
	}
	return signatureOperator{}
}

// step does an operator's I/O once, and records its content or its failure. An operator
// that takes several steps tells them apart by part; otherwise part is empty.
func (c *call) step(part string, do func(context.Context) (*value.Content, error)) (*value.Content, error) {
	type record struct {
		packedResult
		Problem *spec.Problem `json:"problem,omitempty"`
	}
	name := c.Path
	if part != "" {
		name += "#" + part
	}
	done, err := flow.Do(c.flow, name, func(ctx context.Context) (record, error) {
		content, err := do(ctx)
		switch {
		case err == nil:
			return record{packedResult: present(content).pack()}, nil
		case ctx.Err() != nil:
			return record{}, ctx.Err()
		}
		return record{Problem: deck.Problem(err)}, nil
	})
	switch {
	case err != nil:
		return nil, cutShort{err}
	case done.Problem != nil:
		return nil, done.Problem
	}
	r, err := done.unpack(c.library)
	return r.content, err
}

func (c *call) site() kind.Site { return kind.Site{Path: c.Path, PipeCode: c.pipe.Code} }

// rehearse notes, in a dry run, the prompt that a real run would send.
func (c *call) rehearse(system, prompt string) {
	c.report.Calls = append(c.report.Calls, spec.Call{System: system, Prompt: prompt})
}

// modelRef is how the deck knows a model; nil is the category's default.
func modelRef(category spec.ModelCategory, model *ir.Model) deck.Ref {
	if model == nil {
		return deck.Ref{Category: category}
	}
	return deck.Ref{Category: category, Name: model.Ref}
}

// needModel checks that a real run has the model.
func needModel(host kind.Host, category spec.ModelCategory, model *ir.Model) error {
	if host.DryRun() {
		return nil
	}
	_, err := host.Route(modelRef(category, model))
	return err
}

type composeOperator struct{}

func (composeOperator) prepare(context.Context, kind.Host, ir.Spec) error { return nil }
func (composeOperator) leastCalls(ir.Spec) int                            { return 0 }
func (composeOperator) run(c *call) (*value.Content, error)               { return value.Compose(c.pipe, c.scope()) }

// A signatureOperator is a pipe that is not yet written, which only a dry run can pass.
type signatureOperator struct{}

func (signatureOperator) prepare(_ context.Context, host kind.Host, _ ir.Spec) error {
	if host.DryRun() {
		return nil
	}
	return spec.Problemf(spec.MethodNotRunnable, "It is only a signature.").Next("Give it a type and what that type needs, or try the method with a dry run.")
}

func (signatureOperator) leastCalls(ir.Spec) int              { return 0 }
func (signatureOperator) run(c *call) (*value.Content, error) { return value.Sample(c.output()), nil }
