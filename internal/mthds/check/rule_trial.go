package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The reference finds some mistakes only by running each pipe on mock values.
// The rules here find them with the interpreter's own rendering, on fixed samples.

// A substitute is a value of another spec than its input declares.
type substitute struct {
	input string
	spec  ir.Spec
}

// canSample reports whether a sample of the concept says anything about real values.
func (p *pass) canSample(c *ir.Concept) bool {
	return p.known(c) && !p.opaque[c]
}

func (p *pass) sample(of ir.Spec) *value.Content {
	of.Presence = spec.Plain
	if p.samples[of] == nil {
		p.samples[of] = value.Sample(of)
	}
	return p.samples[of]
}

// try does a pipe's own work on samples, and returns how that fails.
func (p *pass) try(pipe *ir.Pipe, other substitute) *spec.Problem {
	templates := pipe.Templates()
	_, isCompose := pipe.Body.(*ir.Compose)
	if f := p.factsOf(pipe); len(templates) == 0 && !isCompose || f.failed || f.partial || f.vague {
		return nil
	}
	if other.input == "" && pipe.Arrangement() == "" && !isCompose && onlyInsertsFields(pipe, templates) {
		return nil
	}
	vars := make(value.Vars, len(pipe.Inputs))
	for _, input := range pipe.Inputs {
		of := input.Spec
		if input.Name == other.input {
			of = other.spec
		}
		if !p.canSample(of.Concept) {
			return nil
		}
		vars[input.Name] = p.sample(of)
	}
	if slices.ContainsFunc(templates, func(t *ir.Template) bool { return t.Parsed == nil }) {
		return nil
	}
	var err error
	switch body := pipe.Body.(type) {
	case *ir.Compose:
		if p.canSample(pipe.Output.Concept) {
			_, err = value.Compose(pipe, vars)
		}
	case *ir.Condition:
		if _, _, err = value.Select(body, vars); err != nil && spec.AsProblem(err).Code == spec.PipeConditionRefused {
			err = nil
		}
	default:
		env := new(value.Attachments).Env(vars, ir.Style{})
		if llm, isLLM := body.(*ir.LLM); isLLM {
			env = new(value.Attachments).Env(vars, llm.Style)
			value.SetCount(env, pipe.Output)
		}
		for i := 0; i < len(templates) && err == nil; i++ {
			_, err = value.RenderEnv(templates[i], env)
		}
	}
	if err == nil {
		return nil
	}
	return spec.AsProblem(err)
}

// onlyInsertsFields reports whether templates hold no Jinja and read only declared
// fields, as most do. Rendering them could show nothing new.
func onlyInsertsFields(pipe *ir.Pipe, templates []*ir.Template) bool {
	for _, t := range templates {
		if strings.Contains(t.Src.Text, "{") {
			return false
		}
		for _, read := range t.Analysis.Reads {
			input := pipe.Input(read.Root)
			if input == nil {
				return false
			}
			if typ, _ := follow(input.Spec, read.Path); typ.Kind == spec.ShapeAny {
				return false
			}
		}
	}
	return true
}

// runsOnSamples reports what fails when a pipe runs alone, and warns of faults in the branches that samples do not take.
func (p *pass) runsOnSamples(pipe *ir.Pipe) {
	var failure *Diagnostic
	if problem := p.try(pipe, substitute{}); problem != nil {
		failure = p.failed(pipe, problem)
	}
	for _, source := range pipe.Templates() {
		for _, fault := range source.Analysis.Faults {
			if !fault.Conditional {
				continue
			}
			if d := p.templateFault(source, fault); failure == nil || failure.Pos != d.Pos {
				d.warning, p.diagnostics = true, append(p.diagnostics, d)
			} else {
				failure.Suggestions = d.Suggestions
			}
		}
	}
}

// failed reports a pipe's failure on samples.
func (p *pass) failed(pipe *ir.Pipe, problem *spec.Problem) *Diagnostic {
	d := p.placeFailure(pipe, problem)
	line, _ := d.Pos.LineColumn()
	if hint := p.takeHint(pipe, problem, d); hint != nil {
		hint.Code, hint.warning = problem.Code, false
		d = hint
	}
	f := p.factsOf(pipe)
	if problem.Code == spec.PipeOutputInvalid {
		f.doubtOutput(d)
	}
	// The type of an input that is read at that place may be the real mistake.
	for _, t := range pipe.Templates() {
		for _, read := range t.Analysis.Reads {
			if readLine, _ := t.Pos(read.Offset).LineColumn(); readLine == line {
				f.doubtType(read.Root, d)
			}
		}
	}
	if compose, is := pipe.Body.(*ir.Compose); is {
		for member := range compose.Members {
			if member.From != nil && strings.Contains(problem.Detail, member.Name) {
				f.doubtType(member.From[0], d)
			}
		}
	}
	return p.report(d, nil)
}

// placeFailure drafts the diagnostic for a failure, as near to its cause as the problem tells.
func (p *pass) placeFailure(pipe *ir.Pipe, problem *spec.Problem) *Diagnostic {
	d := p.draft(problem.Code, pipe.Src, "%s", detailOf(problem))
	maps.Copy(d.Params, problem.Params)
	if templates := pipe.Templates(); pipe.Src.Has("construct") {
		d.Node = pipe.Src.Get("construct")
	} else if len(templates) > 0 {
		d.Node = templates[len(templates)-1].Src
	}
	d.Pos = d.Node.Pos()
	if at := problem.Location; at != nil && at.Line > 0 {
		for _, t := range pipe.Templates() {
			if t.Src.File.Path == at.File {
				d.Pos.File = t.Src.File
			}
		}
		d.Pos = d.Pos.File.Pos(at.Line, at.Column)
	}
	return d
}

// takeHint removes and returns a warning that names the cause of a failure better than d does, if there is one.
func (p *pass) takeHint(pipe *ir.Pipe, problem *spec.Problem, d *Diagnostic) *Diagnostic {
	line, _ := d.Pos.LineColumn()
	for i := len(p.diagnostics) - 1; i >= 0 && p.diagnostics[i].Pipe == pipe; i-- {
		hint := p.diagnostics[i]
		hintLine, _ := hint.Pos.LineColumn()
		inTemplate := hint.Node.Kind == d.Node.Kind && hintLine == line && problem.Code != spec.PipeOutputInvalid
		misspeltEntry := problem.Code == spec.PipeOutputInvalid && len(hint.Suggestions) > 0 && strings.Contains(problem.Detail, hint.Suggestions[0])
		if hint.warning && hint.Code == spec.MethodFieldPathUnresolved && (inTemplate || misspeltEntry) {
			p.diagnostics = slices.Delete(p.diagnostics, i, i+1)
			return hint
		}
	}
	return nil
}

// tryWith reports if a call fails because one of its inputs really holds something else than it declares.
func (p *pass) tryWith(call *ir.Call, input *ir.Input, actual ir.Spec) (works bool) {
	problem := p.passDown(call.Pipe, substitute{input.Name, actual})
	if problem == nil {
		return true
	}
	domain := p.pipe.Bundle.Domain
	actual.Presence = spec.Plain
	p.errorf(problem.Code, call.Src, "%s takes %s as %q, but a run gives it %q: change one of the two, or bind the right field first. It would fail with: %s",
		call.Pipe.Code, input.Name, input.In(domain), actual.In(domain), problem.Detail).with("input", input.Name).in(trying)
	return false
}

// passDown follows a value into a pipe and those that it calls, and returns the first failure that it causes.
func (p *pass) passDown(pipe *ir.Pipe, given substitute) *spec.Problem {
	if pipe == nil {
		return nil
	}
	input, f := pipe.Input(given.input), p.factsOf(pipe)
	if input == nil || f.state != visited || f.failed || !p.canSample(given.spec.Concept) || takesAll(given.spec.Concept) ||
		given.spec.IsList() == input.IsList() && !takesAll(input.Concept) && given.spec.Concept.FitsStrictly(input.Concept) {
		return nil
	}
	problem, tried := f.tried[given]
	if tried {
		return problem
	}
	if f.tried == nil {
		f.tried = map[substitute]*spec.Problem{}
	}
	f.tried[given] = nil
	problem = cmp.Or(p.try(pipe, given), misusedWhole(pipe, input, given.spec))
	switch body := pipe.Body.(type) {
	case *ir.Batch:
		if given.input == body.ListName {
			given = substitute{body.ItemName, ir.One(given.spec.Concept)}
		}
		problem = p.passDown(body.Branch.Pipe, given)
	case *ir.Condition:
		for _, call := range pipe.Calls() {
			problem = cmp.Or(problem, p.passDown(call.Pipe, given))
		}
	}
	_, inSequence := pipe.Body.(*ir.Sequence)
	for _, step := range pipe.Steps() {
		if step.Call != nil && step.BatchAs != given.input {
			problem = cmp.Or(problem, p.passDown(step.Call.Pipe, given))
		}
		if step.Call != nil && slices.Equal(step.BatchOver, ir.Path{given.input}) {
			problem = cmp.Or(problem, p.passDown(step.Call.Pipe, substitute{step.BatchAs, ir.One(given.spec.Concept)}))
		}
		if inSequence && step.Result == given.input {
			break
		}
	}
	f.tried[substitute{input.Name, given.spec}] = problem
	return problem
}

// misusedWhole returns the failure of an operator that takes an input as a file or a text, when it is neither.
func misusedWhole(pipe *ir.Pipe, input *ir.Input, given ir.Spec) *spec.Problem {
	if input.Concept == nil || input.Concept.Holds == given.Concept.Holds && input.IsList() == given.IsList() {
		return nil
	}
	switch pipe.Body.(type) {
	case *ir.Structure, *ir.Extract:
		return spec.Problemf(spec.MethodWiringInvalid, "%s cannot read %s.", pipe.Code, given.Concept.Code)
	case *ir.LLM, *ir.ImgGen, *ir.Judge:
		for _, source := range pipe.Templates() {
			attached := func(read template.Read) bool { return read.Root == input.Name && len(read.Path) == 0 && !read.Tested }
			if isFile(input.Concept) && input.Concept.Holds != given.Concept.Holds && slices.ContainsFunc(source.Analysis.Reads, attached) {
				return spec.Problemf(spec.MethodInputConceptMismatch, "%s cannot be attached to a prompt as %s.", given.Concept.Code, input.Concept.Holds)
			}
		}
	}
	return nil
}

// tryCombining checks that a parallel's results fit the fields of its output.
func (p *pass) tryCombining(pipe *ir.Pipe, results []slot) {
	contents := make([]*value.Content, len(results))
	var cause *Diagnostic
	for i, result := range results {
		if !p.canSample(result.actual.Concept) || !p.canSample(pipe.Output.Concept) || takesAll(result.actual.Concept) {
			return
		}
		contents[i], cause = p.sample(result.actual), cmp.Or(cause, result.doubt)
	}
	if _, err := value.Combine(pipe, contents); err != nil {
		problem := spec.AsProblem(err)
		d := p.draft(problem.Code, outputNode(pipe), "%s", detailOf(problem)).in(trying)
		maps.Copy(d.Params, problem.Params)
		if at := problem.Location; at != nil && at.Line > 0 {
			d.Pos = d.Pos.File.Pos(at.Line, at.Column)
		}
		p.report(d, cause)
	}
}

// detailOf returns a problem's detail, with its next step unless that is the stock one.
func detailOf(problem *spec.Problem) string {
	if problem.NextStep == spec.Problemf(problem.Code, "").NextStep {
		return problem.Detail
	}
	return problem.Item().Detail
}
