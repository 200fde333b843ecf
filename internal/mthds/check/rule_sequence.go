package check

import (
	"cmp"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// accepts reports whether a sequence may give a step's input what a slot may hold.
func (m *memory) accepts(held slot, given, want ir.Spec) bool {
	if takesAll(want.Concept) || given.Concept == nil || want.Concept == nil {
		return true
	}
	return given.CountFits(want) && (held.input == nil && takesAll(given.Concept) || m.fits(given.Concept, want.Concept))
}

func (p *pass) sequenceIsWired(pipe *ir.Pipe) {
	sequence, is := pipe.Body.(*ir.Sequence)
	if !is {
		return
	}
	m, f := p.newMemory(pipe), p.factsOf(pipe)
	f.writes = make(map[string]slot, len(sequence.Steps))
	var last slot
	writers := map[string]*syntax.Node{}
	for _, step := range sequence.Steps {
		if step.Call == nil {
			last = m.bind(step, step.From, memberOr(step.Src, "from"))
		} else {
			last = m.runStep(step)
			last.unnamed = unnamedOf(step)
		}
		if step.Result != "" {
			m.write(step.Result, last)
			writers[step.Result] = step.Src
		}
	}
	for i, use := range m.missing {
		m.missing[i].early = writers[use.name] != nil && writers[use.name].Range.Start > use.pos.Offset
	}
	p.settle(m.tally, true)
	for _, use := range m.missing {
		if use.early { // the steps are out of order, so the last one may not be meant to be last
			last.doubt = cmp.Or(last.doubt, f.doubts[use.name])
		}
	}
	if len(sequence.Steps) > 0 {
		p.endsInOutput(pipe, last, sequence.Steps[len(sequence.Steps)-1])
	}
}

func (m *memory) write(name string, held slot) {
	writes := m.factsOf(m.tally.pipe).writes
	if before, found := m.slots[name]; held.sometimes && found {
		held = either(before, held)
		held.sometimes = before.input != nil || before.sometimes
	}
	held.input = nil
	m.slots[name], writes[name] = held, held
}

// either returns a slot that holds what a or what b holds.
func either(a, b slot) slot {
	b.absentFrom, b.doubt = cmp.Or(b.absentFrom, a.absentFrom), cmp.Or(b.doubt, a.doubt)
	for _, other := range append(slices.Clip(a.others), a.Spec) {
		if !sameType(other, b.Spec) && !slices.Contains(b.others, other) {
			b.others = append(slices.Clip(b.others), other)
		}
	}
	return b
}

func (m *memory) runStep(step *ir.Step) slot {
	if !m.enter(step.Call) {
		return slot{}
	}
	if step.BatchOver != nil {
		m.batchOver(step)
	}
	skippedBy := m.supply(step.Call, step.BatchAs, func(held slot, callee *ir.Pipe, input *ir.Input) bool {
		for _, held.Spec = range append([]ir.Spec{held.Spec}, held.others...) {
			if !m.accepts(held, held.Spec, input.Spec) {
				m.misfit(input.Name, held, step.Call.Src, demand{callee, input, input.Spec})
				return false
			}
		}
		return held.doubt == nil
	})
	if callee := m.factsOf(step.Call.Pipe); step.BatchOver == nil {
		if callee.writesUnknown {
			m.blind, m.factsOf(m.tally.pipe).writesUnknown = true, true
		}
		for name, held := range callee.writes {
			if !held.IsList() {
				held.absentFrom = cmp.Or(held.absentFrom, skippedBy)
			}
			m.write(name, held)
		}
	}
	return m.resultOf(step, skippedBy)
}

func (m *memory) batchOver(step *ir.Step) {
	callee, node := step.Call.Pipe, memberOr(step.Src, "batch_over")
	item := m.itemInput(spec.MethodWiringInvalid, callee, step.BatchAs, memberOr(step.Src, "batch_as"))
	want := ir.Many(nil)
	if item != nil {
		want.Concept = item.Concept
	}
	var list slot
	if len(step.BatchOver) > 1 {
		list = m.bind(step, step.BatchOver, node)
	} else {
		list = m.fetch(use{name: step.BatchOver[0], node: node, want: want, reader: "batch_over"})
		step.Bound = list.Spec
	}
	switch {
	case list.Concept == nil || want.Concept == nil:
	case !list.IsList() || !m.accepts(list, list.Spec, want):
		m.misfit(step.BatchOver.String(), list, node, demand{callee, item, want})
	case !list.actual.IsList() && list.doubt == nil && list.actual.Concept != nil:
		m.errorf(spec.MethodWiringInvalid, node, "%s is declared as a list, but the pipe that makes it gives a single value: make that pipe give a list.", step.BatchOver).in(trying)
	case list.doubt == nil:
		m.tryWith(step.Call, item, ir.One(list.actual.Concept))
	}
}

// bind follows a binding's path, and records in the step what it leads to.
func (m *memory) bind(step *ir.Step, path ir.Path, node *syntax.Node) slot {
	root := m.fetch(use{name: path[0], node: node, reader: "The binding"})
	if root.Concept == nil {
		return slot{}
	}
	bound, failure := ir.Bind(root.Spec, path)
	if len(root.others) > 0 {
		failure = &ir.PathError{}
	}
	if failure != nil {
		if failure.Owner == nil || !m.flawed[failure.Owner] || !failure.Untyped {
			m.report(m.brokenPath(path, failure, node), root.doubt)
		}
		return slot{}
	}
	step.Bound = bound
	result := slot{Spec: bound, actual: bound, doubt: root.doubt}
	if len(path) == 1 {
		result.actual = root.actual
	}
	if !bound.IsList() {
		if result.absentFrom = root.absentFrom; root.absentFrom == "" && bound.IsOptional() {
			result.absentFrom = cmp.Or(step.Result, path.String())
		}
	}
	return result
}

func (p *pass) brokenPath(path ir.Path, failure *ir.PathError, node *syntax.Node) *Diagnostic {
	segment, before := path[failure.Index], path[:failure.Index].String()
	var d *Diagnostic
	switch code := spec.MethodFieldPathUnresolved; {
	case failure.Index == 0:
		d = p.draft(code, node, "A condition's outcomes give %s different types, so it cannot be bound: make them agree.", segment)
	case failure.Untyped:
		d = p.draft(code, node, "The items of %s have no type that can stand alone: give the list an item_type.", segment)
	case failure.Available == nil:
		d = p.draft(code, node, "%s has no fields to enter: end the path there.", before)
	default:
		d = p.draft(code, node, "%s has no field %q: use one of %s.", failure.Owner.Code, segment, listed(failure.Available)).
			suggest(p.near(segment, failure.Owner.FieldNames)...)
	}
	return d.with("path", path.String()).with("segment", segment).with("available_fields", orEmpty(failure.Available)).
		at(node.PosInString(len(before) + min(1, failure.Index)))
}

// endsInOutput checks a sequence's last result against its output: concept, then multiplicity, then presence.
func (p *pass) endsInOutput(pipe *ir.Pipe, last slot, step *ir.Step) {
	output, f, domain := pipe.Output, p.factsOf(pipe), pipe.Bundle.Domain
	if f.actual = last.actual; last.Concept == nil || output.Concept == nil {
		return
	}
	want := last.Spec
	if want.Presence = spec.Plain; !want.IsList() && (last.absentFrom != "" || output.IsOptional()) {
		want.Presence = spec.Optional
	}
	const mismatch = "The output of %s is %q, but its last step, %s, gives %q: change one of the two, or end in another step."
	switch cause := cmp.Or(f.outputDoubt, last.doubt); {
	case !p.fits(last.Concept, output.Concept):
		d := p.wrongOutput(cause, []*ir.Concept{last.Concept}, mismatch, pipe.Code, output.In(domain), nameOfStep(step), want.In(domain))
		p.blame(d.wanting(want), step.Result, last.source, outputClaim(pipe))
	case !last.CountFits(output):
		d := p.draft(spec.MethodOutputMultiplicityMismatch, outputNode(pipe), mismatch, pipe.Code, output.In(domain), nameOfStep(step), want.In(domain))
		p.blame(d, step.Result, last.source, outputClaim(pipe))
		want.Concept = output.Concept
		f.doubtOutput(p.report(d.with("declared", countName(output)).with("expected", countName(last.Spec)).wanting(want), cause))
	case last.absentFrom != "" && !output.IsOptional():
		p.absenceEscapes(cause, "sequence_step", last.absentFrom, "%q may be absent, and then the last step (%s) gives nothing", last.absentFrom, nameOfStep(step))
	}
}

func nameOfStep(step *ir.Step) string {
	if step.Call == nil {
		return step.From.String()
	}
	return step.Call.Ref
}

// absenceEscapes reports that the current pipe may give nothing, though its output has no "?".
func (p *pass) absenceEscapes(cause *Diagnostic, site, origin, format string, args ...any) *Diagnostic {
	d := p.draft(spec.MethodOptionalUnhandled, outputNode(p.pipe), format, args...).with("input", origin).with("site", site)
	if want := p.pipe.Output; want.IsList() {
		d.Detail += ", while a list is never absent: give a list on every path."
	} else {
		want.Presence = spec.Optional
		d.wanting(want).Detail += `: write the output as "` + want.In(p.pipe.Bundle.Domain) + `", or see that there is always a value.`
	}
	return p.report(d, cause)
}
