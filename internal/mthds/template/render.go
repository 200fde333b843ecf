package template

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// state is one rendering. Its methods report a failure by panicking with an *Error.
type state struct {
	env         Env
	dialect     *dialect
	autoescape  bool
	fuel, depth int
	pos         int // where errors point
	top, scope  *scope
	out         *strings.Builder
	random      *rand.Rand // made on first use
}

type scope struct {
	vars   map[string]Value
	parent *scope
}

func (sc *scope) set(name string, v Value) {
	if sc.vars == nil {
		sc.vars = map[string]Value{}
	}
	sc.vars[name] = v
}

func (s *state) fail(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Offset: s.pos, Message: fmt.Sprintf(format, args...)}
}

func (s *state) errorf(format string, args ...any) *Error { return s.fail(KindRender, format, args...) }

func (s *state) refuse(name, advice string) *Error {
	e := s.fail(KindSandbox, "the sandbox forbids `%s`: %s", excerpt(name), advice)
	e.Name = name
	return e
}

// fromHost pays for text that an Object produced, or fails with its error.
func (s *state) fromHost(text string, err error) string {
	if err != nil {
		e := s.errorf("%v", err)
		e.Err = err
		panic(e)
	}
	s.spend(len(text))
	return text
}

// write appends text to b and pays for it.
func (s *state) write(b *strings.Builder, text string) {
	s.spend(len(text))
	b.Grow(len(text)) // doubles, where appending would copy a large text again and again
	b.WriteString(text)
}

func (s *state) run(body []stmt) {
	for _, statement := range body {
		s.pos = statement.offset()
		s.enter()
		statement.exec(s)
		s.leave()
	}
}

// within runs f in a new scope below parent.
func (s *state) within(parent *scope, f func()) {
	s.spend(costElement)
	outer := s.scope
	s.scope = &scope{parent: parent}
	f()
	s.scope = outer
}

// capture returns what f writes, which is markup under autoescaping.
func (s *state) capture(f func()) Value {
	outer := s.out
	s.out = &strings.Builder{}
	f()
	captured := s.out.String()
	s.out = outer
	return textValue(captured, s.autoescape)
}

func (n *textStmt) exec(s *state) { s.write(s.out, n.text) }

func (n *printStmt) exec(s *state) { s.print(s.eval(n.value)) }

func (s *state) print(v Value) { s.write(s.out, s.strOrHTML(v, s.autoescape)) }

func (n *ifStmt) exec(s *state) {
	for _, b := range n.branches {
		if b.test == nil || b.holds(s.eval(b.test)) {
			s.run(b.body)
			return
		}
	}
}

func (n *setStmt) exec(s *state) { s.assign(n.target, s.eval(n.value)) }

func (s *state) assign(target expr, v Value) {
	s.pos = target.offset()
	s.spend(costNode)
	switch target := target.(type) {
	case *nameExpr:
		s.scope.set(target.name, v)
	case *attrExpr:
		ns, ok := s.eval(target.of).(*namespace)
		if !ok {
			panic(s.errorf("only a namespace's attributes can be set: make one with {%% set ns = namespace() %%}"))
		}
		ns.set(s, String(target.name), v)
	case *listExpr:
		items := s.items(v)
		if len(items) != len(target.items) {
			panic(s.errorf("%d values cannot be unpacked into %d names: use one name for each; for a dict, loop over its .items()", len(items), len(target.items)))
		}
		for i, item := range items {
			s.assign(target.items[i], item)
		}
	}
}

func (n *scopeStmt) exec(s *state) {
	values := make([]Value, len(n.bindings))
	for i, b := range n.bindings {
		values[i] = s.eval(b.value)
	}
	parent, autoescape := s.scope, s.autoescape
	if n.detached {
		parent = s.top
	}
	if n.autoescape != nil {
		s.autoescape = truth(s.eval(n.autoescape))
	}
	s.within(parent, func() {
		for i, b := range n.bindings {
			s.assign(b.target, values[i])
		}
		s.run(n.body)
	})
	s.autoescape = autoescape
}

func (n *macroStmt) exec(s *state) { s.scope.set(n.name, s.closure(n)) }

func (n *callStmt) exec(s *state) {
	callee, args := s.eval(n.call.callee), s.arguments(n.call.args)
	args.named.Set("caller", s.closure(n.caller))
	s.pos = n.call.offset()
	s.write(s.out, s.str(s.call(callee, args)))
}

func (n *includeStmt) exec(*state) { panic(n.refusal()) }

func (n *includeStmt) refusal() *Error {
	return &Error{Kind: KindInclude, Offset: n.offset(), Name: n.keyword,
		Message: "`" + n.keyword + "` cannot load another template: paste its text here, or pass it as an input"}
}
