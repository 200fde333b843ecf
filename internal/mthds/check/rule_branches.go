package check

import (
	"cmp"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A demand is a callee's need of one of its caller's inputs.
type demand struct {
	by    *ir.Pipe
	input *ir.Input // the callee's
	want  ir.Spec
}

// demands are what the branches of a parallel or a condition need. Where a
// parallel's disagree, the reference holds it to the last.
type demands map[string]demand

func (d demands) add(_ slot, callee *ir.Pipe, input *ir.Input) bool {
	d[input.Name] = demand{callee, input, input.Spec}
	return false
}

func sameType(a, b ir.Spec) bool { return a.Concept == b.Concept && a.SameCount(b) }

// meet checks that each input equals what is demanded of it, and reports the names that are missing or unread.
func (m *memory) meet(needs demands, calls []*ir.Call) {
	pipe := m.tally.pipe
	for _, input := range pipe.Inputs {
		need, held := needs[input.Name], m.slots[input.Name]
		if m.known(input.Concept) && m.known(need.want.Concept) && !takesAll(need.want.Concept) && !sameType(input.Spec, need.want) {
			m.misfit(input.Name, held, nil, need)
		}
	}
	for _, call := range calls {
		for _, input := range call.Pipe.Inputs {
			if held := m.slots[input.Name]; held.doubt == nil {
				m.tryWith(call, input, held.actual)
			}
		}
	}
	m.settle(m.tally, true)
}

func (p *pass) parallelIsWired(pipe *ir.Pipe) {
	parallel, is := pipe.Body.(*ir.Parallel)
	if !is {
		return
	}
	m, f, needs := p.newMemory(pipe), p.factsOf(pipe), demands{}
	results, writes := make([]slot, len(parallel.Branches)), map[string]slot{}
	var calls []*ir.Call
	for i, branch := range parallel.Branches {
		if m.enter(branch.Call) {
			if callee := branch.Call.Pipe; branch.BatchOver == nil {
				calls = append(calls, branch.Call)
			} else if item := m.itemInput(spec.MethodSchemaViolation, callee, branch.BatchAs, memberOr(branch.Src, "batch_as")); item != nil {
				list, want := branch.BatchOver[0], ir.Many(item.Concept)
				branch.Bound = m.fetch(use{name: list, node: memberOr(branch.Src, "batch_over"), want: want, reader: "batch_over"}).Spec
				needs[list] = demand{callee, item, want}
			}
			results[i] = p.resultOf(branch, m.supply(branch.Call, branch.BatchAs, needs.add))
		}
		m.blind, writes[branch.Result] = false, results[i]
	}
	m.meet(needs, calls)
	if f.writesUnknown = parallel.AddEachOutput && f.partial; parallel.AddEachOutput {
		f.writes = writes
	}
	if output := pipe.Output.Concept; p.known(output) && !output.Open && f.outputDoubt == nil && p.resultsAreFields(pipe, parallel, results) {
		p.tryCombining(pipe, results)
	}
}

func (p *pass) resultsAreFields(pipe *ir.Pipe, parallel *ir.Parallel, results []slot) bool {
	output, f := pipe.Output.Concept, p.factsOf(pipe)
	var names, strangers, lacking []string
	for _, branch := range parallel.Branches {
		if names = append(names, branch.Result); branch.Result != "" && output.Field(branch.Result) == nil {
			strangers = append(strangers, branch.Result)
		}
	}
	for _, field := range output.Fields {
		if field.Required && !slices.Contains(names, field.Name) && !f.partial {
			lacking = append(lacking, field.Name)
		}
	}
	switch composite := natives(ir.Composite); {
	case strangers != nil:
		p.wrongOutput(nil, composite, `%s has no field for the results %s: add the fields, rename the results, or make the output "Composite".`, output.Code, listed(strangers)).
			suggest(p.near(strangers[0], output.FieldNames)...)
		return false
	case lacking != nil:
		p.wrongOutput(nil, composite, `No branch gives the required fields %s of %s: add the branches, or make the output "Composite".`, listed(lacking), output.Code)
		return false
	}
	sound, escapes := !f.partial, map[string]*Diagnostic{}
	for i, branch := range parallel.Branches {
		field, result := output.Field(branch.Result), results[i]
		if field == nil || !field.Required || result.Concept == nil {
			continue
		}
		var d *Diagnostic
		if held := field.Type.Concept; result.absentFrom != "" {
			d = p.draft(spec.MethodOptionalUnhandled, branch.Src, "This branch may give nothing, since %q may be absent, but %s requires %s: make that field optional.", result.absentFrom, output.Code, field.Name).
				with("input", field.Name).with("site", "parallel_branch")
		} else if p.known(held) && (!held.Open || held.Is(ir.Dynamic)) && p.known(result.Concept) && !result.Concept.DescendsFrom(held) && (!held.Is(ir.Text) || result.Concept.Holds != ir.Text) {
			d = p.draft(spec.MethodOutputConceptMismatch, branch.Src, "This branch gives %s, but the field %s of %s holds %s: change one of the two.", result.Concept.Code, field.Name, output.Code, held.Code).
				with("declared", result.Concept.Ref()).with("expected", []string{held.Ref()}).with("pipe_type", parallel.Type())
			p.blame(d, "", result.source, claim{ir.One(held), pipe, cmp.Or(field.Src, branch.Src)})
		}
		if d != nil {
			if d = p.report(d, cmp.Or(result.doubt, escapes[result.absentFrom])); result.absentFrom != "" {
				escapes[result.absentFrom] = d
			}
			sound = false
		}
	}
	return sound
}

func (p *pass) conditionIsWired(pipe *ir.Pipe) {
	condition, is := pipe.Body.(*ir.Condition)
	if !is {
		return
	}
	m, f, needs := p.newMemory(pipe), p.factsOf(pipe), demands{}
	m.noteTemplate(condition.Expression, "")
	var calls []*ir.Call
	var continues *ir.Outcome
	for _, outcome := range condition.All() {
		if outcome.Action == ir.Continue {
			continues = outcome
		} else if outcome.Call != nil && m.enter(outcome.Call) {
			calls = append(calls, outcome.Call)
		}
	}
	if len(pipe.Calls()) == 0 && continues == nil && !f.partial {
		p.violation(memberOr(pipe.Src, "outcomes"), "Every outcome is fail, so this pipe can never succeed: name a pipe, or continue.").in(trying)
	}
	mayLack := continues != nil
	if mayLack && pipe.Output.Concept != nil && !pipe.Output.IsOptional() {
		p.phase = building
		p.absenceEscapes(f.outputDoubt, "condition_output", "output", "The outcome continue gives nothing")
		p.phase = wiring
	}
	slices.SortStableFunc(calls, func(a, b *ir.Call) int { return cmp.Compare(a.Pipe.Ref(), b.Pipe.Ref()) })
	calls = slices.CompactFunc(calls, func(a, b *ir.Call) bool { return a.Pipe == b.Pipe })
	skips := make([]string, len(calls))
	for i, call := range calls {
		m.blind = false
		skips[i] = m.supply(call, "", func(held slot, callee *ir.Pipe, input *ir.Input) bool {
			// Where outcomes disagree, the reference picks one by chance. Here the
			// input must equal what one of them takes, and suit the others.
			before, met := needs[input.Name]
			if !met || m.accepts(held, held.Spec, before.want) && (!m.accepts(held, held.Spec, input.Spec) || sameType(held.Spec, input.Spec)) {
				needs.add(held, callee, input)
			}
			return false
		})
	}
	m.meet(needs, calls)
	p.mergeWrites(f, calls, skips, mayLack)
	if !p.outcomesAgree(pipe, calls) || mayLack || pipe.Output.IsOptional() {
		return
	}
	for i, call := range calls {
		if cause := cmp.Or(f.outputDoubt, p.factsOf(call.Pipe).outputDoubt); skips[i] != "" && !call.Pipe.Output.IsList() {
			p.absenceEscapes(cause, "condition", skips[i], "%q may be absent, and then %s is skipped", skips[i], call.Ref)
			return
		} else if call.Pipe.Output.IsOptional() {
			p.absenceEscapes(cause, "condition", call.Pipe.Ref(), "%s may give nothing", call.Ref)
			return
		}
	}
}

// mergeWrites works out what a condition leaves in memory, whichever outcome it takes.
func (p *pass) mergeWrites(f *facts, calls []*ir.Call, skips []string, continues bool) {
	writers := map[string]int{}
	f.writes = map[string]slot{}
	for i, call := range calls {
		callee := p.factsOf(call.Pipe)
		f.writesUnknown = f.writesUnknown || callee.writesUnknown
		for name, held := range callee.writes {
			if !held.sometimes {
				writers[name]++
			}
			if !held.IsList() {
				held.absentFrom = cmp.Or(held.absentFrom, skips[i])
			}
			if before, found := f.writes[name]; found {
				held = either(before, held)
			}
			f.writes[name] = held
		}
	}
	for name, held := range f.writes {
		held.sometimes = (continues || writers[name] < len(calls)) && !f.writesUnknown
		f.writes[name] = held
	}
}

// outcomesAgree checks a condition's output against those of its targets.
func (p *pass) outcomesAgree(pipe *ir.Pipe, calls []*ir.Call) bool {
	output, f := pipe.Output.Concept, p.factsOf(pipe)
	if len(calls) == 0 || output == nil {
		return output != nil
	}
	var concepts []*ir.Concept
	var gives []string
	var cause *Diagnostic
	for _, call := range calls {
		if concept := call.Pipe.Output.Concept; p.known(concept) && !slices.Contains(concepts, concept) {
			concepts, gives = append(concepts, concept), append(gives, concept.Code+" from "+call.Ref)
		}
		if call.Pipe.Output.Concept != output {
			cause = cmp.Or(cause, p.factsOf(call.Pipe).outputDoubt)
		}
	}
	last := calls[len(calls)-1] // the one whose result the reference tries later steps on
	if condition := pipe.Body.(*ir.Condition); condition.Default != nil && condition.Default.Call != nil && condition.Default.Call.Pipe != nil {
		last = condition.Default.Call
	}
	f.actual = p.factsOf(last.Pipe).actual
	switch anything := ir.Native(ir.Anything); {
	case output == anything || !p.known(output) || len(concepts) == 0:
	case len(concepts) > 1:
		d := p.wrongOutput(cause, []*ir.Concept{anything}, `The outcomes give different concepts (%s): make them agree, or make the output "Anything".`, listed(gives))
		if odd := slices.DeleteFunc(slices.Clone(calls), func(call *ir.Call) bool { return call.Pipe.Output.Concept == output }); len(odd) == 1 {
			p.blame(d, "", outputClaim(odd[0].Pipe), outputClaim(pipe))
		}
		return false
	case concepts[0] != output:
		p.wrongOutput(cause, append(concepts, anything), "The output of %s is %s, but its outcomes give %s: write that as the output.", pipe.Code, output.Code, concepts[0].Code)
		return false
	}
	for _, call := range calls {
		if given := call.Pipe.Output; given.Concept != nil && !given.CountFits(pipe.Output) && !output.Is(ir.Anything) {
			p.warnf(spec.MethodOutputMultiplicityMismatch, call.Src, "%s gives %q, but the output of %s is %q: change one of the two.",
				call.Ref, given.In(pipe.Bundle.Domain), pipe.Code, pipe.Output.In(pipe.Bundle.Domain))
		}
	}
	return true
}

func (p *pass) batchIsWired(pipe *ir.Pipe) {
	batch, is := pipe.Body.(*ir.Batch)
	if !is {
		return
	}
	m, f, domain := p.newMemory(pipe), p.factsOf(pipe), pipe.Bundle.Domain
	list := pipe.Input(batch.ListName)
	if list != nil && list.Concept != nil && !list.IsList() {
		f.doubtType(list.Name, p.errorf(spec.MethodWiringInvalid, list.Src, "A PipeBatch runs over a list: write %q.", ir.Many(list.Concept).In(domain)).
			wanting(ir.Many(list.Concept)).in(trying))
	}
	entered := m.enter(batch.Branch)
	if f.writesUnknown = false; !entered || !isSnake(batch.ItemName) || pipe.Input(batch.ItemName) != nil {
		return
	}
	callee := batch.Branch.Pipe
	f.actual = ir.Many(p.factsOf(callee).actual.Concept)
	item := m.itemInput(spec.MethodSchemaViolation, callee, batch.ItemName, memberOr(pipe.Src, "input_item_name"))
	m.supply(batch.Branch, batch.ItemName, func(held slot, _ *ir.Pipe, input *ir.Input) bool {
		if held.input != nil && !m.accepts(held, held.Spec, input.Spec) {
			p.adviseOnBatchInput(batch, held.input, held.Spec, input)
			return false
		}
		return true
	})
	m.note(batch.ListName)
	p.settle(m.tally, false)
	if list != nil && item != nil && f.doubts[list.Name] == nil {
		if given := ir.One(list.Concept); !m.accepts(slot{input: list}, given, item.Spec) {
			p.adviseOnBatchInput(batch, list, given, item)
		} else {
			p.tryWith(batch.Branch, item, given)
		}
	}
	if f.failed || f.partial || p.factsOf(callee).failed {
		return
	}
	for _, input := range pipe.Inputs {
		if !m.read[input.Name] {
			p.warnf(spec.MethodInputUnused, input.Src, "%s does not take the input %q: remove it.", callee.Code, input.Name).with("variables", []string{input.Name}).atKey()
		}
	}
	if want := ir.Many(callee.Output.Concept); !p.fits(want.Concept, pipe.Output.Concept) {
		p.warnf(spec.MethodOutputConceptMismatch, outputNode(pipe), "This batch gives %q: write that as its output.", want.In(domain)).wanting(want)
	} else if !pipe.Output.IsList() {
		p.warnf(spec.MethodOutputMultiplicityMismatch, outputNode(pipe), "A batch gives a list: write %q.", want.In(domain)).wanting(want)
	}
}

// adviseOnBatchInput tells of a type that the reference does not check. It is an error only if the branch then fails.
func (p *pass) adviseOnBatchInput(batch *ir.Batch, own *ir.Input, given ir.Spec, input *ir.Input) {
	callee, domain := batch.Branch.Pipe, p.pipe.Bundle.Domain
	if p.inputDoubt(callee, input.Name) == nil && p.tryWith(batch.Branch, input, given) {
		p.warnf(spec.MethodInputConceptMismatch, own.Src, "%s takes %s as %q, but gets %q: change one of the two.", callee.Code, input.Name, input.In(domain), given.In(domain)).
			with("input", own.Name)
	}
}
