package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// defineConcepts reads the library's concepts, then completes each from those that it is built on.
func (p *pass) defineConcepts() {
	p.pipe, p.phase = nil, reading
	for _, concept := range p.unit.Concepts {
		before := len(p.diagnostics)
		p.readConcept(concept)
		if slices.ContainsFunc(p.diagnostics[before:], func(d *Diagnostic) bool { return !d.warning }) {
			p.flawed[concept] = true
		}
		p.descriptionIsQuotable(concept)
	}
	p.phase = building
	b := builder{pass: p, sizes: map[*ir.Concept]int{}, state: make(map[*ir.Concept]visitState, len(p.unit.Concepts))}
	for _, concept := range p.unit.Concepts {
		b.build(concept)
	}
	for _, concept := range p.unit.Concepts {
		if p.flawed[concept] {
			continue
		}
		p.adviseOnHints(concept.Src, ir.Type{Kind: spec.ShapeConcept, Concept: concept})
		for _, field := range concept.Fields {
			if concept.Refines == nil {
				p.adviseOnHints(field.Src, field.Type)
			}
		}
	}
}

type builder struct {
	*pass
	state map[*ir.Concept]visitState
	stack []string
	// sizes bound the number of values in each concept's sample, which can double with each level.
	sizes map[*ir.Concept]int
}

// maxSampleSize is the size from which a sample would take too long to render.
const maxSampleSize = 20_000

// build gives a concept its inherited fields, and cuts any cycle that it is in.
func (b *builder) build(c *ir.Concept) {
	if b.state[c] != unvisited || c.Package != b.unit.Address || c.IsNative() {
		return
	}
	b.state[c], b.stack = visiting, append(b.stack, c.Code)
	for _, field := range c.Fields {
		typ := &field.Type
		if typ.Kind == spec.ShapeList {
			typ = typ.Item
		}
		if typ.Concept != nil && !b.rests(c, typ.Concept, field.Src) {
			*typ = ir.Type{Kind: spec.ShapeAny}
		}
	}
	if c.Refines != nil && !b.rests(c, c.Refines, c.Src.Get("refines")) {
		c.Refines, c.Open = nil, true
	}
	switch parent := c.Refines; {
	case parent != nil:
		c.Fields, c.Holds, c.Open, c.Class = parent.Fields, parent.Holds, parent.Open, parent.Class
	case c.Fields == nil && !c.Open:
		c.Fields, c.Holds = ir.Native(ir.Text).Fields, ir.Text
	}
	c.IndexFields()
	for _, field := range c.Fields {
		b.sizes[c] = min(b.sizes[c]+1+2*b.sizes[field.Type.Element().Concept], maxSampleSize)
	}
	b.opaque[c] = b.opaque[c] || c.Open && c.Holds == "" || b.sizes[c] == maxSampleSize
	b.state[c], b.stack = visited, b.stack[:len(b.stack)-1]
}

// rests builds what c is built on, and reports false if that closes a cycle.
func (b *builder) rests(c, on *ir.Concept, at *syntax.Node) bool {
	if b.state[on] == visiting {
		cycle := append(slices.Clone(b.stack[slices.Index(b.stack, on.Code):]), on.Code)
		if at == nil {
			at = c.Src
		}
		b.errorf(spec.MethodCycle, at, "A concept cannot be built on itself, not even as a list (%s): remove this link, or hold a text key in its place.", strings.Join(cycle, " -> ")).
			with("kind", "concept").with("cycle", cycle)
		b.flawed[c] = true
		return false
	}
	b.build(on)
	b.flawed[c], b.opaque[c] = b.flawed[c] || b.flawed[on], b.opaque[c] || b.opaque[on]
	return true
}

// resolveConcept finds the concept that ref names in a bundle of that domain. If there
// is none it returns the error to report, unless the declaration may have been lost.
func (p *pass) resolveConcept(home string, node *syntax.Node, ref string) (*ir.Concept, *Diagnostic) {
	address, domain, code := ir.SplitRef(ref)
	u := p.unit
	if address != "" {
		u = p.dependency(address)
	}
	var found *ir.Concept
	switch {
	case u == nil:
	case domain != "":
		found = u.ConceptIn(domain, code)
	default:
		if found = u.ConceptIn(home, code); found == nil {
			found = ir.Native(ir.NativeCode(code))
		}
	}
	if found != nil || u != nil && u.incomplete && isConceptRef(ref) {
		return found, nil
	}
	d := p.draft(spec.MethodConceptUnresolved, node, "There is no concept %q: declare it under [concept], or name another.", ref).in(linking)
	if u == nil {
		d.Detail = "No step calls the package " + address + ", so it is not loaded: call one of its pipes, or declare the concept here."
	} else if d.Successor = successor(code, "Text Document"); d.Successor != "" {
		d.suggest(d.Successor)
	} else {
		d.suggest(p.nearConcepts(u, home, code)...)
	}
	return nil, d.with("concept", ref).with("suggestions", orEmpty(d.Suggestions))
}

// nearConcepts returns the concepts near to code, as a bundle of the home domain would write them.
func (p *pass) nearConcepts(u *unit, home, code string) (refs []string) {
	codes := p.near(code, func() (codes []string) {
		for _, concept := range slices.Concat(u.Concepts, ir.Natives()) {
			codes = append(codes, concept.Code)
		}
		return codes
	})
	for _, near := range slices.Insert(codes, 0, code) {
		for _, concept := range append(u.ConceptsCalled(near), ir.Native(ir.NativeCode(near))) {
			if concept != nil {
				refs = append(refs, ir.One(concept).In(home))
			}
		}
	}
	return refs
}

// known reports whether a concept is resolved and free of mistakes, so that a misfit is news.
func (p *pass) known(c *ir.Concept) bool { return c != nil && !p.flawed[c] }

func (p *pass) fits(c, target *ir.Concept) bool {
	return !p.known(c) || !p.known(target) || c.Fits(target)
}

// mayBe reports whether c strictly fits a native concept, or might if it had no mistake.
func (p *pass) mayBe(c *ir.Concept, code ir.NativeCode) bool {
	return !p.known(c) || c.FitsStrictly(ir.Native(code))
}

// takesAll reports whether an input of that concept accepts every value.
func takesAll(c *ir.Concept) bool { return c.Is(ir.Anything) || c.Is(ir.Dynamic) }

func (p *pass) adviseOnHints(site *syntax.Node, typ ir.Type) {
	const forText, forNumbers words = "prose label", "rating quantity"
	for _, hint := range site.Get("hints").Members() {
		holds := typ.Element().AsConcept()
		var d *Diagnostic
		switch intent := hint.Text; {
		case hint.Kind != syntax.String:
			continue
		case hint.Key != "intent":
			d = p.warnf(spec.MethodHintInvalid, hint, "The only hint is intent: rename or remove %q.", hint.Key).atKey().with("reason", "unknown_key")
		case !forText.has(intent) && !forNumbers.has(intent):
			d = p.warnf(spec.MethodHintInvalid, hint, "%q is not an intent: use one of %s, %s.", intent, forText, forNumbers).with("reason", "unknown_intent")
		case holds != nil && (forText.has(intent) && (holds.Holds == ir.Text || holds.Holds == ir.Markdown) || forNumbers.has(intent) && holds.Holds == ir.Number):
			continue
		default:
			d = p.warnf(spec.MethodHintInvalid, hint, "The intent %q does not suit this value: prose and label are for texts, rating and quantity for numbers.", intent).
				with("reason", "inapplicable_intent")
		}
		d.with("hint", hint.Key)
	}
}
