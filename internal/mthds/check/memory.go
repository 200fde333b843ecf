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
	// unnamed is set if the reference would not have written it.
	unnamed *unnamedResult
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
	m.warnOfUnnamed(held.unnamed)
	mayBeThere := found || m.blind && (m.written[need.name] || m.resultsLost || m.root.incomplete)
	if (!mayBeThere || held.input != nil || held.sometimes) && m.note(need.name) {
		need.pos = need.node.Pos()
		if len(m.missing) < suggestFor {
			need.results = slices.Sorted(maps.Keys(m.slots))
		}
		m.missing = append(m.missing, need)
	}
	return held
}

// enter notes what cannot be known about a call, and reports whether its pipe can be looked into.
func (m *memory) enter(call *ir.Call) bool {
	caller := m.tally.pipe
	if own := m.factsOf(caller); call.Pipe == nil || call.Pipe == caller {
		// The reference takes a pipe's call of itself, and one through a bare alias, to need nothing.
		if address, _, _ := ir.SplitRef(call.Ref); call.Pipe == nil && (address == "" || strings.Contains(address, "/")) {
			own.partial, own.writesUnknown, m.blind = true, true, true
		}
		return false
	}
	callee := m.factsOf(call.Pipe)
	m.factsOf(caller).partial = m.factsOf(caller).partial || callee.vague
	for name, cause := range callee.doubts {
		if _, declared := m.read[name]; declared && call.Pipe.Arrangement() == spec.PerItem {
			keepFirst(&m.excused, name, cause)
		} else if declared {
			m.note(name)
		}
	}
	if condition, is := call.Pipe.Body.(*ir.Condition); is && condition.Expression != nil && caller.Arrangement() != spec.PerItem {
		for _, read := range condition.Expression.Analysis.Reads {
			if cause := callee.doubts[read.Root]; cause != nil && call.Pipe.Input(read.Root) == nil {
				m.report(m.draft(spec.MethodWiringInvalid, call.Src, "%s cannot give it that value.", caller.Code), cause)
			}
		}
	}
	return true
}

// wants reports whether a callee's input must be supplied, which one that is in doubt need not be.
func (m *memory) wants(call *ir.Call, input *ir.Input) bool {
	f, caller := m.factsOf(call.Pipe), m.tally.pipe
	_, found := m.slots[input.Name]
	cause := f.doubts[input.Name]
	if !found && cause != nil && caller.Arrangement() == spec.PerItem {
		m.report(m.draft(spec.MethodInputUndeclared, call.Src, "%s lacks that input.", caller.Code).with("variables", []string{input.Name}), cause)
	}
	return found || cause == nil && !f.vague
}

// supply hands a callee its inputs, but for the item of a batch. It returns the
// name whose absence can make the callee be skipped, or "".
func (m *memory) supply(call *ir.Call, item string, check func(held slot, callee *ir.Pipe, input *ir.Input) bool) (skippedBy string) {
	for _, input := range call.Pipe.Inputs {
		if input.Name == item || !m.wants(call, input) {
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
	// A PipeBatch goes by the inputs that its pipe declares, and a step by those that it reads.
	switch cause, isStep := m.factsOf(callee).doubts[item], m.tally.pipe.Arrangement() != spec.PerItem; {
	case m.factsOf(callee).vague:
	case input == nil && (cause == nil || !isStep):
		d := m.draft(code, node, "%s has no input %q to take each item: name one of its inputs (%s).", callee.Code, item, listed(callee.InputNames()))
		m.report(d.suggest(m.near(item, callee.InputNames)...), cause)
	case input != nil && cause != nil && isStep:
		m.report(m.draft(code, node, "%s gives it items that it does not read.", m.tally.pipe.Code), cause)
	}
	if input == nil { // the input that was meant is not needed from here
		m.factsOf(m.tally.pipe).partial, m.factsOf(m.tally.pipe).vague = true, true
	}
	return input
}
