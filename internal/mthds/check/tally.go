package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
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
	// results are the names in memory at that place.
	results []string
	// early means that a later step writes it.
	early bool
}

// A tally holds the names that a pipe reads against those that it declares.
type tally struct {
	pipe    *ir.Pipe
	read    map[string]bool
	missing []use
	// excused holds the inputs that would be read but for an error elsewhere.
	excused map[string]*Diagnostic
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
		if read.Sigil != "" && t.pipe.Arrangement() == spec.ByChoice {
			continue // the reference replaces a condition's $x, but does not count it as read
		}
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
		if cause := t.excused[input.Name]; cause != nil && !t.read[input.Name] {
			p.report(p.draft(spec.MethodInputUnused, input.Src, "%s has no use for that input.", pipe.Code).with("variables", []string{input.Name}), cause)
		} else if !t.read[input.Name] && f.doubts[input.Name] == nil {
			unread = append(unread, input.Name)
		}
	}
	if !f.vague {
		unread = p.reportMissing(t, unread)
	}
	if !strict || f.partial || len(unread) == 0 {
		return
	}
	advice := "call a pipe that takes it"
	if pipe.Arrangement() == "" {
		advice = "write $" + unread[0] + " in the template"
	} else if pipe.Arrangement() == spec.ByChoice {
		advice += ", read it in the expression (with no $)"
	}
	d := p.errorf(spec.MethodInputUnused, pipe.Input(unread[0]).Src, "Nothing in %s reads %s: %s, or remove it from inputs.", pipe.Code, quoted(unread), advice).
		with("variables", slices.Sorted(slices.Values(unread))).atKey()
	for _, name := range unread {
		f.doubt(name, d)
	}
}

// reportMissing returns the unread inputs that are not what a missing name meant.
func (p *pass) reportMissing(t *tally, unread []string) []string {
	pipe, f := t.pipe, p.factsOf(t.pipe)
	var plain []use // those that only need declaring
	for _, u := range t.missing {
		near := p.near(u.name, func() []string { return unread })
		if len(near) == 0 && !u.early {
			near = p.near(u.name, func() []string { return append(pipe.InputNames(), u.results...) })
		}
		switch {
		case len(near) > 0:
			meant := near[0]
			d := p.undeclared(pipe, []use{u}, meant)
			if i := slices.Index(unread, meant); i >= 0 {
				f.doubt(meant, d)
				unread = slices.Delete(unread, i, i+1)
			}
		case u.early || f.doubts[u.name] != nil:
			p.undeclared(pipe, []use{u})
		case len(unread) == 1 && len(t.missing) == 1:
			d := p.undeclared(pipe, []use{u})
			d.Detail += " Nothing reads its input " + quoted(unread) + "."
			f.doubt(unread[0], d)
			unread = nil
		default:
			plain = append(plain, u)
		}
	}
	// What one step needs, or all that a pipe with no inputs needs, is one mistake.
	for len(plain) > 0 {
		count := 1
		for count < len(plain) && (len(pipe.Inputs) == 0 || pipe.Arrangement() != "" && plain[count].node == plain[0].node) {
			count++
		}
		p.undeclared(pipe, plain[:count])
		plain = plain[count:]
	}
	return unread
}

func (p *pass) undeclared(pipe *ir.Pipe, uses []use, suggestions ...string) *Diagnostic {
	var names, declarations []string
	var needed []ir.Input
	for _, u := range uses {
		declaration := u.name
		if u.want.Concept != nil {
			declaration, needed = u.name+" = "+strconv.Quote(u.want.In(pipe.Bundle.Domain)), append(needed, ir.Input{Name: u.name, Spec: u.want})
		}
		names, declarations = append(names, u.name), append(declarations, declaration)
	}
	first, f := uses[0], p.factsOf(pipe)
	d := p.draft(spec.MethodInputUndeclared, first.node, "%s reads %s, which %s does not declare: add %s to its inputs, or correct the name.",
		first.reader, quoted(names), pipe.Code, listed(declarations))
	if d.Needed = needed; first.early && suggestions == nil {
		d = p.draft(spec.MethodInputUndeclared, first.node, "%s reads %q before a later step of %s writes it: move this step after that one.", first.reader, first.name, pipe.Code)
	}
	if advice := adviceOnMissing(pipe, first); advice != "" && len(uses) == 1 && suggestions == nil && !first.early {
		d.Detail, d.Needed = advice, nil
	}
	if len(suggestions) > 0 && pipe.Input(suggestions[0]) == nil {
		d.Detail = fmt.Sprintf("%s reads %q, which is neither an input of %s nor an earlier result, though a step writes %q: make the two names agree.",
			first.reader, first.name, pipe.Code, suggestions[0])
		d.Suggestions, d.Needed, suggestions = suggestions, nil, nil
	}
	if _, isDocGen := pipe.Body.(*ir.DocGen); isDocGen {
		d.Code = spec.MethodSchemaViolation
	}
	d = p.report(d.with("variables", slices.Sorted(slices.Values(names))).at(first.pos).suggest(suggestions...), f.doubts[first.name])
	for _, name := range names {
		f.doubt(name, d)
	}
	return d
}

func quoted(names []string) string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = strconv.Quote(name)
	}
	return listed(all)
}
