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

// A use is the first place where a pipe reads a name that it does not declare.
type use struct {
	name string
	node *syntax.Node
	pos  syntax.Pos
	// want is the spec that its reader expects, if there is one.
	want ir.Spec
	// reader names who reads it, for a sentence.
	reader string
	// also are other names that the author may have meant.
	also []string
}

// A tally holds the names that a pipe reads against those that it declares.
type tally struct {
	pipe    *ir.Pipe
	read    map[string]bool
	missing []use
}

func newTally(pipe *ir.Pipe) *tally {
	t := &tally{pipe: pipe, read: make(map[string]bool, len(pipe.Inputs))}
	for _, input := range pipe.Inputs {
		t.read[input.Name] = false
	}
	return t
}

// note records a read, and reports whether it is the first of a name that is not declared.
func (t *tally) note(name string) (missing bool) {
	_, met := t.read[name]
	t.read[name] = true
	return !met
}

func (t *tally) noteTemplate(source *ir.Template, except words) {
	if source == nil {
		return
	}
	for _, read := range source.Analysis.Reads {
		if !strings.HasPrefix(read.Root, "_") && !except.has(read.Root) && t.note(read.Root) {
			t.missing = append(t.missing, use{name: read.Root, node: source.Src, pos: source.Pos(read.Offset), reader: "The template"})
		}
	}
}

// settle reports the names that are read and not declared, and, if strict, those
// that are declared and not read. A misspelling makes one of each, and is one error.
func (p *pass) settle(t *tally, strict bool) {
	pipe, f := t.pipe, p.factsOf(t.pipe)
	var unread []string
	for _, input := range pipe.Inputs {
		if !t.read[input.Name] && f.doubts[input.Name] == nil {
			unread = append(unread, input.Name)
		}
	}
	for _, use := range t.missing {
		if f.vague {
			break
		}
		d := p.draft(spec.MethodInputUndeclared, use.node, "%s reads %q, which is not an input of %s: add %s to its inputs, or correct the name.",
			use.reader, use.name, pipe.Code, declaration(use, pipe)).with("variables", []string{use.name}).at(use.pos).wanting(use.want)
		meant := nearest.Name(use.name, unread)
		if meant == "" && len(unread) > 0 && len(unread) == len(t.missing) {
			meant = unread[0]
		}
		if meant != "" {
			unread = slices.DeleteFunc(unread, func(name string) bool { return name == meant })
			f.doubt(meant, d.suggest(meant))
		} else {
			d.suggest(p.near(use.name, func() []string { return append(pipe.InputNames(), use.also...) })...)
		}
		if _, isDocGen := pipe.Body.(*ir.DocGen); isDocGen {
			d.Code = spec.MethodSchemaViolation
		}
		f.doubt(use.name, p.report(d, f.doubts[use.name]))
	}
	if !strict || f.partial {
		return
	}
	for _, name := range unread {
		f.doubt(name, p.errorf(spec.MethodInputUnused, pipe.Input(name).Src, "Nothing in %s reads the input %q: %s, or remove it from inputs.", pipe.Code, name, howToRead(pipe, name)).
			with("variables", []string{name}).atKey())
	}
}

func declaration(u use, pipe *ir.Pipe) string {
	if u.want.Concept == nil {
		return "it"
	}
	return u.name + ` = "` + u.want.In(pipe.Bundle.Domain) + `"`
}

func howToRead(pipe *ir.Pipe, name string) string {
	if pipe.Arrangement() != "" {
		return "call a pipe that takes it"
	}
	return "write $" + name + " (or @" + name + " on a line of its own) in the template"
}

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

// templatesAreSafe checks guards, private names, filters and statements.
func (p *pass) templatesAreSafe(pipe *ir.Pipe) {
	compose, _ := pipe.Body.(*ir.Compose)
	inConstruct := compose != nil && compose.Construct != nil
	var told []string
	unguarded := func(name string, node *syntax.Node, pos syntax.Pos) {
		if input := pipe.Input(name); input == nil || !input.IsOptional() || slices.Contains(told, name) {
			return
		}
		told = append(told, name)
		const site = "template"
		if inConstruct {
			p.warnf(spec.MethodOptionalUnhandled, node, "%q may be absent, and the construct then fails: read it under {%% if %[1]s %%} in a template, or remove its \"?\".", name).
				at(pos).with("input", name).with("site", site)
			return
		}
		d := p.errorf(spec.MethodOptionalUnhandled, node, "%q may be absent here: put this inside {%% if %[1]s %%}...{%% endif %%}, write @?%[1]s on a line of its own, or remove the input's \"?\".", name)
		d.at(pos).with("input", name).with("site", site)
	}
	for _, source := range pipe.Templates() {
		for _, read := range source.Analysis.Reads {
			if !read.Guarded && read.Via == "" && pipe.Input(read.Root) != nil && pipe.Input(read.Root).IsOptional() {
				unguarded(read.Root, source.Src, source.Pos(read.Offset))
			}
		}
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
	if inConstruct {
		for member := range compose.Members {
			if member.From != nil {
				unguarded(member.From[0], member.Src, member.Src.Get("from").PosInString(0))
			}
		}
	}
	if _, isCondition := pipe.Body.(*ir.Condition); !isCondition && !inConstruct && len(pipe.Templates()) > 0 {
		for _, input := range pipe.Inputs {
			if input.Name == "tag_style" || input.Name == "text_format" {
				p.errorf(spec.MethodNameConflict, input.Src, "Templates keep their own settings under %q: rename this input.", input.Name).
					with("name", input.Name).with("conflict", "duplicate_declaration").atKey().in(trying)
			}
		}
	}
}

func (p *pass) templateFault(source *ir.Template, fault template.Fault) *Diagnostic {
	d := p.draft(spec.MethodTemplateInvalid, source.Src, "%s", sentence(fault.Message)).
		with("template", source.Src.Key).at(source.Pos(fault.Offset)).in(trying)
	if _, isCondition := p.pipe.Body.(*ir.Condition); isCondition && !fault.Conditional && fault.Kind != template.KindInclude {
		d.Code, d.phase = spec.MethodSchemaViolation, reading
	}
	switch fault.Kind {
	case template.KindUnknownFilter:
		d.Suggestions = nearest.Names(fault.Name, template.Filters(source.Category))
	case template.KindUnknownTest:
		d.Suggestions = nearest.Names(fault.Name, template.Tests())
	}
	return d
}
