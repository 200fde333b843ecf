package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/spec"
)

// inputsAreRead holds an operator to the read rule: its templates read exactly its inputs.
func (p *pass) inputsAreRead(pipe *ir.Pipe) {
	var (
		except    words
		inherited *ir.Template
		strict    = true
		compose   = &ir.Compose{}
	)
	switch body := pipe.Body.(type) {
	case *ir.LLM:
		except, inherited = "place_holder", body.DomainPrompt
	case *ir.Compose:
		except, compose = "place_holder", body
	case *ir.DocGen:
		strict = false
	case *ir.ImgGen, *ir.Search, *ir.Judge:
	default:
		return
	}
	t := newTally(pipe)
	for _, source := range pipe.Templates() {
		if source == inherited {
			continue
		}
		t.noteTemplate(source, except)
		if compose.Construct == nil {
			p.sigilsStandAlone(t, source)
		}
	}
	for member := range compose.Members {
		if member.From != nil && t.note(member.From[0]) {
			from := member.Src.Get("from")
			t.missing = append(t.missing, use{name: member.From[0], node: from, pos: from.PosInString(0), reader: "The construct"})
		}
	}
	for _, source := range pipe.Templates() {
		p.dollarsAreReplaced(t, source, strict && source != inherited)
	}
	p.settle(t, strict)

	if inherited != nil {
		t = newTally(pipe)
		t.noteTemplate(inherited, except)
		for _, use := range t.missing {
			if f := p.factsOf(pipe); !f.vague && f.doubts[use.name] == nil {
				f.doubt(use.name, p.errorf(spec.MethodInputUndeclared, inputsNode(pipe),
					"The domain's system_prompt reads %q, which is not an input of %s: declare and read it here too, or give the pipe its own system_prompt.", use.name, pipe.Code).
					with("variables", []string{use.name}).in(building))
			}
		}
	}
}

func (p *pass) sigilsStandAlone(t *tally, source *ir.Template) {
	for _, sigil := range source.Analysis.InlineSigils {
		if root, _, _ := strings.Cut(sigil.Name, "."); t.pipe.Input(root) != nil {
			t.note(root)
			p.violation(source.Src, "@%[1]s inserts a block, so it must be alone on its line: write $%[1]s here, or move it to its own line (@@ gives a plain @).", sigil.Name).
				at(source.Pos(sigil.Offset)).Suggestions = []string{"$" + sigil.Name}
		}
	}
}

// dollarsAreReplaced tells of each $input that stays text. That is an error if the input must be read, and nothing else reads it.
func (p *pass) dollarsAreReplaced(t *tally, source *ir.Template, mustRead bool) {
	const stays = "$%[1]s is not replaced by its value, since a bracket or a quote comes next: write {{ %[1]s }} here ($$ gives a plain $)."
	for _, sigil := range source.Analysis.HeldSigils {
		root, _, _ := strings.Cut(sigil.Name, ".")
		var d *Diagnostic
		switch {
		case t.pipe.Input(root) == nil:
			continue
		case mustRead && !t.read[root]:
			t.note(root)
			d = p.errorf(spec.MethodInputUnused, source.Src, stays, sigil.Name).with("variables", []string{root})
		default:
			d = p.warnf(spec.MethodTemplateInvalid, source.Src, stays, sigil.Name)
		}
		d.at(source.Pos(sigil.Offset)).Suggestions = []string{"{{ " + sigil.Name + " }}"}
	}
}

// templatesAreSafe checks guards, private names, filters and statements.
func (p *pass) templatesAreSafe(pipe *ir.Pipe) {
	compose, _ := pipe.Body.(*ir.Compose)
	inConstruct := compose != nil && compose.Construct != nil
	unguarded := p.unguardedReporter(inConstruct)
	for _, source := range pipe.Templates() {
		for _, read := range source.Analysis.Reads {
			if !read.Guarded && read.Via == "" && isOptionalInput(pipe, read.Root) {
				unguarded(read.Root, source.Src, source.Pos(read.Offset))
			}
		}
		p.templateIsSound(source)
	}
	if inConstruct {
		for member := range compose.Members {
			if member.From != nil && isOptionalInput(pipe, member.From[0]) {
				unguarded(member.From[0], member.Src, member.Src.Get("from").PosInString(0))
			}
		}
	} else if _, isCondition := pipe.Body.(*ir.Condition); !isCondition && len(pipe.Templates()) > 0 {
		p.inputsAreNotSettings(pipe)
	}
}

func isOptionalInput(pipe *ir.Pipe, name string) bool {
	input := pipe.Input(name)
	return input != nil && input.IsOptional()
}

// unguardedReporter returns what reports the first unguarded read of each optional input.
func (p *pass) unguardedReporter(inConstruct bool) func(string, *syntax.Node, syntax.Pos) {
	var told []string
	return func(name string, node *syntax.Node, pos syntax.Pos) {
		if slices.Contains(told, name) {
			return
		}
		told = append(told, name)
		const site = "template"
		if inConstruct {
			p.warnf(spec.MethodOptionalUnhandled, node, "%q may be absent, and the construct then fails on the hosted runner: read it under {%% if %[1]s %%} in a template, or remove its \"?\".", name).
				at(pos).with("input", name).with("site", site)
			return
		}
		d := p.errorf(spec.MethodOptionalUnhandled, node, "%q may be absent here: put this inside {%% if %[1]s %%}...{%% endif %%}, write @?%[1]s on a line of its own, or remove the input's \"?\".", name)
		d.at(pos).with("input", name).with("site", site)
	}
}

func (p *pass) templateIsSound(source *ir.Template) {
	for _, private := range source.Analysis.Private {
		p.errorf(spec.MethodTemplatePrivateName, source.Src, "A template cannot read %s, which begins with an underscore: read a declared field.", private.Name).
			with("variables", []string{private.Name}).at(source.Pos(private.Offset))
	}
	for _, fault := range source.Analysis.Faults {
		if !fault.Conditional {
			p.report(p.templateFault(source, fault), nil)
		}
	}
}

func (p *pass) inputsAreNotSettings(pipe *ir.Pipe) {
	for _, input := range pipe.Inputs {
		if input.Name == "tag_style" || input.Name == "text_format" {
			p.errorf(spec.MethodNameConflict, input.Src, "Templates keep their own settings under %q: rename this input.", input.Name).
				with("name", input.Name).with("conflict", "duplicate_declaration").atKey().in(trying)
		}
	}
}

func (p *pass) templateFault(source *ir.Template, fault template.Fault) *Diagnostic {
	d := p.draft(spec.MethodTemplateInvalid, source.Src, "%s", sentence(fault.Message)).
		with("template", source.Src.Key).at(source.Pos(fault.Offset)).in(trying)
	if _, isCondition := p.pipe.Body.(*ir.Condition); isCondition && !fault.Conditional && fault.Kind != template.KindInclude &&
		!strings.HasPrefix(source.Src.Text[min(fault.Offset, len(source.Src.Text)):], "@") {
		d.Code, d.phase = spec.MethodSchemaViolation, reading
	}
	switch fault.Kind {
	case template.KindUnknownFilter:
		d.suggest(nearest.Names(fault.Name, template.Filters(source.Category))...)
	case template.KindUnknownTest:
		d.suggest(nearest.Names(fault.Name, template.Tests())...)
	}
	return d
}
