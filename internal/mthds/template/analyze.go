package template

import (
	"cmp"
	"slices"
)

// maxTracedSteps bounds a path that is followed through variables.
const maxTracedSteps = 32

// Analyze reports what the template reads and uses, without rendering it.
func (t *Template) Analyze() Analysis {
	a := t.walk()
	a.InlineSigils, a.HeldSigils = slices.Clone(t.source.inline), slices.Clone(t.source.held)
	for _, fault := range a.Faults {
		fault.Offset = t.source.original(fault.Offset)
	}
	byOffset := func(a, b Name) int { return cmp.Compare(a.Offset, b.Offset) }
	slices.SortStableFunc(a.Private, byOffset)
	slices.SortStableFunc(a.Filters, byOffset)
	slices.SortStableFunc(a.Tests, byOffset)
	slices.SortStableFunc(a.Reads, func(a, b Read) int { return cmp.Compare(a.Offset, b.Offset) })
	slices.SortStableFunc(a.Faults, func(a, b Fault) int { return cmp.Compare(a.Offset, b.Offset) })
	return a
}

// walk gathers the analysis, unsorted, with the faults' offsets still into the rewritten source.
func (t *Template) walk() Analysis {
	a := analyzer{Template: t}
	if shorthands := len(t.source.pieces) / 4; shorthands > 1 {
		a.found.Reads, a.found.Filters = make([]Read, 0, min(shorthands, 16)), make([]Name, 0, min(shorthands, 16))
	}
	a.scoped(t.body, nil)
	t.faultless.Store(len(a.found.Faults) == 0)
	return a.found
}

type analyzer struct {
	*Template
	found  Analysis
	place  place
	bound  map[string]*origin
	undo   []rebinding
	macros []pendingMacro
}

// place is what is known about the point of the template that is being looked at.
type place struct {
	guards      *guard
	conditional bool // a rendering may not get here
	underIf     bool // Jinja looks filters up only on getting here
}

// guard is a list of the names that are known to be present.
type guard struct {
	name string
	next *guard
}

// origin is the path that a variable stands for. Its root is empty if that is unknown.
type origin struct {
	root string
	path []Step
}

type rebinding struct {
	name string
	was  *origin
}

// pendingMacro waits for the end of its scope, since its body sees names that are bound after it.
type pendingMacro struct {
	macro *macroStmt
	place place
}

func (a *analyzer) bind(name string, o origin) {
	if a.bound == nil {
		a.bound = map[string]*origin{}
	}
	a.undo = append(a.undo, rebinding{name, a.bound[name]})
	a.bound[name] = &o
}

func (a *analyzer) unbind(mark int) {
	for _, r := range slices.Backward(a.undo[mark:]) {
		a.bound[r.name] = r.was
	}
	a.undo = a.undo[:mark]
}

func (a *analyzer) bindTarget(target expr, o origin) {
	switch target := target.(type) {
	case *nameExpr:
		a.bind(target.name, o)
	case *attrExpr:
		a.expr(target.of, Read{})
	case *listExpr:
		for _, item := range target.items {
			a.bindTarget(item, origin{})
		}
	}
}

// scoped looks at a body that has names of its own, the first of which prologue binds.
func (a *analyzer) scoped(body []stmt, prologue func()) {
	outer, mark, macros := a.place, len(a.undo), len(a.macros)
	a.place.underIf = false
	if prologue != nil {
		prologue()
	}
	a.statements(body)
	for i := macros; i < len(a.macros); i++ {
		a.place = a.macros[i].place
		a.macro(a.macros[i].macro)
	}
	a.unbind(mark)
	a.place, a.macros = outer, a.macros[:macros]
}

func (a *analyzer) macro(m *macroStmt) {
	a.scoped(m.body, func() {
		a.place.conditional = true
		for _, name := range [...]string{"caller", "varargs", "kwargs"} {
			a.bind(name, origin{})
		}
		for _, param := range m.params {
			a.bind(param.name, origin{})
		}
		a.arguments(m.params)
	})
}

func (a *analyzer) statements(body []stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *printStmt:
			a.expr(s.value, Read{})
		case *ifStmt:
			a.branches(s.branches)
		case *forStmt:
			a.loop(s)
		case *setStmt:
			a.bindTarget(s.target, a.expr(s.value, Read{}))
		case *scopeStmt:
			a.expr(s.autoescape, Read{})
			origins := make([]origin, len(s.bindings))
			for i, b := range s.bindings {
				origins[i] = a.expr(b.value, Read{})
			}
			a.scoped(s.body, func() {
				for i, b := range s.bindings {
					a.bindTarget(b.target, origins[i])
				}
			})
		case *macroStmt:
			a.bind(s.name, origin{})
			a.macros = append(a.macros, pendingMacro{s, a.place})
		case *callStmt:
			a.expr(s.call, Read{})
			a.macro(s.caller)
		case *includeStmt:
			a.found.Faults = append(a.found.Faults, Fault{s.refusal(), a.place.conditional})
		}
	}
}

// branches looks at an if statement. A name is bound after it only if every way through binds it.
func (a *analyzer) branches(branches []branch) {
	outer, mark := a.place, len(a.undo)
	a.place.underIf = true
	ways := map[string]int{}
	for _, b := range branches {
		a.expr(b.test, asCondition())
		a.place.conditional = true
		a.assume(b.test)
		a.statements(b.body)
		seen := map[string]bool{}
		for _, r := range a.undo[mark:] {
			if !seen[r.name] {
				seen[r.name] = true
				ways[r.name]++
			}
		}
		a.unbind(mark)
		a.place.guards = outer.guards
	}
	a.place = outer
	hasElse := branches[len(branches)-1].test == nil
	for name, n := range ways {
		if a.bound[name] != nil || hasElse && n == len(branches) {
			a.bind(name, origin{})
		}
	}
}

func (a *analyzer) loop(s *forStmt) {
	item := a.expr(s.over, Read{Iterated: true})
	for f, ok := s.over.(*filterExpr); ok && keepsItems(f.name); f, ok = f.of.(*filterExpr) {
		item, _ = a.trace(f.of)
	}
	if s.recursive {
		item = origin{}
	}
	if item.root != "" {
		name := a.source.name("", s.over.offset())
		item.path = append(slices.Clip(item.path), Step{Offset: name.Offset, End: name.End})
	}
	a.scoped(s.body, func() {
		a.place.conditional = true
		a.bindTarget(s.target, item)
		a.expr(s.filter, asCondition())
		a.bind("loop", origin{})
	})
	a.scoped(s.otherwise, func() { a.place.conditional = true })
}

// keepsItems reports whether a filter yields some of the items that it is given.
func keepsItems(filter string) bool {
	return slices.Contains([]string{"list", "sort", "reverse", "unique", "select", "reject", "selectattr", "rejectattr"}, filter)
}

// assume records the names that are present if test is true.
func (a *analyzer) assume(test expr) {
	switch e := test.(type) {
	case *nameExpr:
		if !a.place.guards.has(e.name) {
			a.place.guards = &guard{e.name, a.place.guards}
		}
	case *filterExpr:
		if name, ok := e.of.(*nameExpr); ok && e.test && e.name == "defined" {
			a.assume(name)
		}
	case *binaryExpr:
		if e.op == "and" {
			a.assume(e.left)
			a.assume(e.right)
		}
	}
}

func (g *guard) has(name string) bool {
	for range maxNesting { // a longer list is not searched to its end, which keeps the analysis linear
		if g == nil || g.name == name {
			return g != nil
		}
		g = g.next
	}
	return false
}
