package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

func (p *pass) adviseOnInputs(pipe *ir.Pipe) {
	for _, input := range pipe.Inputs {
		c := input.Concept
		if !p.known(c) {
			continue
		}
		p.adviseOnHints(input.Src, typeOf(input.Spec))
		if pipe.Bundle.MainPipe == pipe.Code && !input.IsList() && !input.IsOptional() && !c.Open &&
			!slices.ContainsFunc(c.Fields, func(field *ir.Field) bool { return field.Required }) {
			p.warnf(spec.MethodInputPresenceVacuous, input.Src, `%s has no required field, so an empty object passes for %q: require a field, or mark the input with "?".`, c.Code, input.Name).
				with("input", input.Name)
		}
	}
}

// adviseOnOutcomes warns of outcomes that an expression which only names a value can never select.
func (p *pass) adviseOnOutcomes(pipe *ir.Pipe) {
	condition, is := pipe.Body.(*ir.Condition)
	if !is || condition.Expression == nil || len(condition.Expression.Analysis.Reads) != 1 {
		return
	}
	read, source := condition.Expression.Analysis.Reads[0], condition.Expression.Src
	path := ir.Path{read.Root}
	for _, step := range read.Path {
		path = append(path, step.Field)
	}
	expression := source.Text
	if source.Key != "expression" {
		expression = strings.TrimSuffix(strings.TrimPrefix(expression, "{{"), "}}")
	}
	input := pipe.Input(read.Root)
	if input == nil || strings.TrimSpace(expression) != path.String() {
		return
	}
	typ, _ := follow(input.Spec, read.Path)
	possible := typ.Choices
	if typ.Kind == spec.ShapeBoolean {
		possible = []string{"True", "False"}
	} else if typ.Concept != nil && typ.Concept.Holds == ir.YesNo {
		possible = []string{"yes", "no"}
	}
	for _, outcome := range condition.Outcomes {
		if possible != nil && !slices.Contains(possible, outcome.Value) {
			p.warnf(spec.MethodOutcomeUnreachable, outcome.Src, "%s is never %q, so this outcome is never taken: use one of %s.", path, outcome.Value, listed(possible)).
				with("outcome", outcome.Value).atKey().suggest(p.near(outcome.Value, func() []string { return possible })...)
		}
	}
}

func (p *pass) adviseOnForcedInputs() {
	for _, pipe := range p.root.Pipes {
		p.pipe = pipe
		for _, input := range pipe.Inputs {
			if mayLack, called := p.factsOf(pipe).mayLack[input.Name]; called && !mayLack {
				p.warnf(spec.MethodOptionalForceRedundant, input.Src, `No caller can lack %q, so its "!" changes nothing: remove it.`, input.Name).with("input", input.Name)
			}
		}
	}
}

// adviseOnUnused warns of what a method declares to no purpose. While there are
// errors it says nothing, since what looks unused may be what a wrong name meant.
func (p *pass) adviseOnUnused() {
	if slices.ContainsFunc(p.diagnostics, func(d *Diagnostic) bool { return !d.warning }) {
		return
	}
	// Without a main pipe the method is a library, any part of which a caller may want.
	if !slices.ContainsFunc(p.root.Bundles, func(b *ir.Bundle) bool { return b.MainPipe != "" }) {
		return
	}
	used := p.usedConcepts()
	called, read := p.callsAndReads()
	p.unit, p.pipe = p.root, nil
	for _, concept := range p.root.Concepts {
		if !used[concept] {
			p.warnf(spec.MethodUnused, concept.Src, "Nothing uses the concept %s: use it, or remove it.", concept.Code).with("kind", "concept").with("name", concept.Code).atKey()
		}
	}
	for _, pipe := range p.root.Pipes {
		p.pipe = pipe
		if !called[pipe] && pipe.Origin == nil && !isMain(pipe) && (p.root.Manifest == nil || !isExported(pipe)) {
			p.warnf(spec.MethodUnused, pipe.Src, "No pipe calls %s, so it runs only when it is asked for by name: call it, or remove it.", pipe.Code).with("kind", "pipe").with("name", pipe.Code)
		}
		p.adviseOnResults(pipe, read)
	}
}

// usedConcepts are those that the method's pipes or other concepts name.
func (p *pass) usedConcepts() map[*ir.Concept]bool {
	used := map[*ir.Concept]bool{}
	for _, concept := range p.root.Concepts {
		used[concept.Refines] = true
		for _, field := range concept.Fields {
			used[field.Type.Element().Concept] = true
		}
	}
	for _, pipe := range p.root.Pipes {
		used[pipe.Output.Concept] = true
		for _, input := range pipe.Inputs {
			used[input.Concept] = true
		}
	}
	return used
}

// callsAndReads returns the pipes that the method's pipes call, and the names that those calls and their steps read.
func (p *pass) callsAndReads() (called map[*ir.Pipe]bool, read map[string]bool) {
	called, read = map[*ir.Pipe]bool{}, map[string]bool{}
	for _, pipe := range p.root.Pipes {
		for _, call := range pipe.Calls() {
			if called[call.Pipe] = true; call.Pipe != nil {
				for _, input := range call.Pipe.Inputs {
					read[input.Name] = true
				}
			}
		}
		for _, step := range pipe.Steps() {
			for _, path := range [...]ir.Path{step.From, step.BatchOver} {
				if path != nil {
					read[path[0]] = true
				}
			}
		}
	}
	return called, read
}

func (p *pass) adviseOnResults(pipe *ir.Pipe, read map[string]bool) {
	sequence, is := pipe.Body.(*ir.Sequence)
	if !is {
		return
	}
	for _, step := range sequence.Steps[:len(sequence.Steps)-1] {
		leavesNames := step.Call != nil && step.Call.Pipe != nil && len(p.factsOf(step.Call.Pipe).writes) > 0
		if step.Result == "" || read[step.Result] || leavesNames {
			continue
		}
		p.warnf(spec.MethodUnused, memberOr(step.Src, "result"), "No later step reads %q, so it is only kept in working memory: take it as an input, or remove the step.", step.Result).
			with("kind", "result").with("name", step.Result)
	}
}
