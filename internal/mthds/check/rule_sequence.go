package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A slot is what is known about a name in working memory.
type slot struct {
	ir.Spec
	// others are the further specs that it may have, when a condition's outcomes disagree.
	others []ir.Spec
	// actual is what a run really puts there.
	actual ir.Spec
	// absentFrom names the value whose absence can spread to this one; it is empty if there is none.
	absentFrom string
	// input is set while the name holds a declared input.
	input *ir.Input
	// source is the declaration that Spec repeats, if there is one.
	source claim
	// sometimes means that only some of a condition's outcomes write it.
	sometimes bool
	// doubt is the error that makes Spec uncertain.
	doubt *Diagnostic
}

// A memory follows working memory through a controller.
type memory struct {
	*pass
	*tally
	slots map[string]slot
	// blind means that an earlier step may have written names that are not known.
	blind bool
}

func (p *pass) newMemory(pipe *ir.Pipe) *memory {
	m := &memory{pass: p, tally: newTally(pipe), slots: make(map[string]slot, len(pipe.Inputs))}
	for _, input := range pipe.Inputs {
		held := slot{Spec: input.Spec, actual: input.Spec, input: input, source: inputClaim(pipe, input), doubt: p.inputDoubt(pipe, input.Name)}
		if input.IsOptional() {
			held.absentFrom = input.Name
		}
		m.slots[input.Name] = held
	}
	return m
}

// fetch returns what a name holds. If it holds nothing, that is noted for settle, and the slot fits anything.
func (m *memory) fetch(need use) slot {
	held, found := m.slots[need.name]
	if (!found && !(m.blind && (m.written[need.name] || m.resultsLost || m.root.incomplete)) || held.input != nil || held.sometimes) && m.note(need.name) {
		need.pos, need.also = need.node.Pos(), slices.Sorted(maps.Keys(m.slots))
		m.missing = append(m.missing, need)
	}
	return held
}

// enter notes what cannot be known about a call, and reports whether its pipe can be looked into.
func (m *memory) enter(call *ir.Call) bool {
	own := m.factsOf(m.tally.pipe)
	if call.Pipe == nil || m.factsOf(call.Pipe).state != visited {
		// The reference takes a call through a bare alias to need nothing.
		address, _, _ := ir.SplitRef(call.Ref)
		if address == "" || strings.Contains(address, "/") {
			own.partial, own.writesUnknown, m.blind = true, true, true
		}
		return false
	}
	callee := m.factsOf(call.Pipe)
	own.partial = own.partial || callee.vague
	for name := range callee.doubts {
		if _, declared := m.read[name]; declared {
			m.note(name)
		}
	}
	return true
}

// wants reports whether a callee's input must be supplied, which one that is in doubt need not be.
func (m *memory) wants(callee *ir.Pipe, input *ir.Input) bool {
	f := m.factsOf(callee)
	_, found := m.slots[input.Name]
	return found || f.doubts[input.Name] == nil && !f.vague
}

// supply hands a callee its inputs, but for the item of a batch. It returns the
// name whose absence can make the callee be skipped, or "".
func (m *memory) supply(call *ir.Call, item string, check func(held slot, callee *ir.Pipe, input *ir.Input) bool) (skippedBy string) {
	for _, input := range call.Pipe.Inputs {
		if input.Name == item || !m.wants(call.Pipe, input) {
			continue
		}
		held := m.fetch(use{name: input.Name, node: call.Src, want: input.Spec, reader: "Pipe " + call.Pipe.Code})
		if check(held, call.Pipe, input) {
			m.tryWith(call, input, held.actual)
		}
		switch callee := m.factsOf(call.Pipe); {
		case input.Presence == spec.Plain && skippedBy == "":
			skippedBy = held.absentFrom
		case input.Presence == spec.Force && item == "":
			if callee.mayLack == nil {
				callee.mayLack = map[string]bool{}
			}
			callee.mayLack[input.Name] = callee.mayLack[input.Name] || held.absentFrom != ""
		}
	}
	return skippedBy
}

// misfit reports that what a name holds does not suit its reader, and keeps later readers from saying so again.
func (m *memory) misfit(name string, held slot, at *syntax.Node, need demand) {
	pipe, reader, want := m.tally.pipe, need.by, need.want
	domain := pipe.Bundle.Domain
	var d *Diagnostic
	if held.input != nil {
		d = m.draft(spec.MethodInputConceptMismatch, held.input.Src, "%s takes %s as %q, and passes it to %s, which takes it as %q: change one of the two%s.",
			pipe.Code, name, held.In(domain), reader.Code, want.In(domain), hintOnLists(held.Spec, want)).
			with("declared", held.In(domain)).with("expected", []string{want.In(domain)}).wanting(want)
	} else {
		d = m.draft(spec.MethodInputConceptMismatch, at, "%s takes %s as %q, but an earlier step makes it %q: change one of the two%s.",
			reader.Code, name, want.In(domain), held.In(domain), hintOnLists(held.Spec, want)).
			with("pipe", reader.Code).with("declared", want.In(domain)).with("expected", []string{held.In(domain)})
	}
	if need.input.Spec == want {
		m.blame(d, name, held.source, inputClaim(reader, need.input))
	}
	held.doubt = m.report(d.with("input", name), cmp.Or(held.doubt, m.inputDoubt(reader, need.input.Name)))
	if d.blamed.pipe == reader {
		m.factsOf(reader).doubtType(need.input.Name, held.doubt)
	} else if d.blamed.pipe != nil {
		m.factsOf(d.blamed.pipe).doubtOutput(held.doubt)
	}
	if m.slots[name] = held; held.input != nil {
		m.factsOf(pipe).doubtType(name, held.doubt)
	}
}

func hintOnLists(held, want ir.Spec) string {
	if held.IsList() && !want.IsList() {
		return ", or run it on each item with batch_over and batch_as"
	}
	return ""
}

// inputDoubt returns the error that makes the type of a pipe's input uncertain, or nil.
func (p *pass) inputDoubt(pipe *ir.Pipe, name string) *Diagnostic {
	f := p.factsOf(pipe)
	return cmp.Or(f.typeDoubts[name], f.doubts[name])
}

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
		if (other.Concept != b.Concept || !other.SameCount(b.Spec)) && !slices.Contains(b.others, other) {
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

// resultOf returns what a step that calls a pipe gives.
func (p *pass) resultOf(step *ir.Step, skippedBy string) slot {
	callee := p.factsOf(step.Call.Pipe)
	result := slot{Spec: step.Output(), actual: callee.actual, doubt: callee.outputDoubt}
	if !step.Gives().SameCount(step.Call.Pipe.Output) && p.honoursCount(step) {
		result.actual.Multiplicity, result.actual.Count = step.Gives().Multiplicity, step.Gives().Count
	}
	if step.BatchOver != nil {
		result.actual = ir.Many(callee.actual.Concept)
	} else if result.Spec == step.Call.Pipe.Output {
		result.source = outputClaim(step.Call.Pipe)
	}
	if !result.IsList() {
		if result.absentFrom = skippedBy; skippedBy == "" && result.IsOptional() {
			result.absentFrom = cmp.Or(step.Result, step.Call.Pipe.Code)
		}
	}
	return result
}

// honoursCount reports whether a step's pipe can give the number of values that the step asks for, and says so if not.
func (p *pass) honoursCount(step *ir.Step) bool {
	node := cmp.Or(step.Src.Get("nb_output"), memberOr(step.Src, "multiple_output"))
	pipe := step.Call.Pipe
	for range maxDepth {
		switch body := pipe.Body.(type) {
		case *ir.Sequence:
			if len(body.Steps) == 0 {
				return true
			}
			last := body.Steps[len(body.Steps)-1]
			if last.Call == nil {
				p.errorf(spec.MethodOutputMultiplicityMismatch, node, "%s ends in a binding, so it cannot be asked for a number of values: remove %s.", pipe.Code, node.Key).
					with("pipe", pipe.Code).with("declared", countName(pipe.Output)).with("expected", countName(step.Gives())).atKey()
			}
			if last.Call == nil || last.Call.Pipe == nil {
				return true
			}
			pipe = last.Call.Pipe
		case *ir.LLM, *ir.Structure, *ir.ImgGen, *ir.Signature, *ir.Condition, nil:
			return true
		default:
			p.warnf(spec.MethodOutputMultiplicityMismatch, node, "A %s ignores %s, and gives what its output says: remove it.", body.Type(), node.Key).atKey()
			return false
		}
	}
	return true
}

func countName(s ir.Spec) string {
	return strings.Replace(string(s.Multiplicity), string(spec.Variable), "list", 1)
}

// itemInput returns the input of a batch's pipe that takes each item. If there is none, it reports that with code.
func (m *memory) itemInput(code spec.Code, callee *ir.Pipe, item string, node *syntax.Node) *ir.Input {
	input := callee.Input(item)
	if f := m.factsOf(callee); input == nil && !f.vague {
		d := m.draft(code, node, "%s has no input %q to take each item: name one of its inputs (%s).", callee.Code, item, listed(callee.InputNames()))
		m.report(d.suggest(m.near(item, callee.InputNames)...), f.doubts[item])
	}
	if input == nil { // the input that was meant is not needed from here
		m.factsOf(m.tally.pipe).partial, m.factsOf(m.tally.pipe).vague = true, true
	}
	return input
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
