package template

import (
	"slices"
	"strings"
)

// arguments are the evaluated arguments of a call.
type arguments struct {
	positional []Value
	named      Dict
}

// builtin is a filter, a test, a method or a global function.
type builtin struct {
	// params names the parameters, with a ? after each optional one; or it is variadic.
	params string
	run    func(call) Value
}

// variadic is the params of a builtin that reads its arguments itself.
const variadic = "*"

// function is a method with its receiver, or a global function.
type function struct {
	name string
	self Value
	builtin
}

func (*function) TypeName() string { return "function" }

// macro is a macro or the body of a call block, with the scope that it was defined in.
type macro struct {
	*macroStmt
	scope      *scope
	autoescape bool
}

func (*macro) TypeName() string { return "Macro" }

func (s *state) closure(m *macroStmt) *macro { return &macro{m, s.scope, s.autoescape} }

func (s *state) arguments(written []argument) (args arguments) {
	name := func(key, v Value) {
		word, ok := text(key)
		if _, twice := args.named.Get(word); twice || !ok {
			panic(s.errorf("the argument %s is given twice or its name is not a string: correct the call", excerpt(s.repr(key))))
		}
		s.setKey(&args.named, String(word), v)
	}
	for _, arg := range written {
		switch v := s.eval(arg.value); arg.name {
		case "":
			args.positional = append(args.positional, v)
		case "*":
			items := s.items(v)
			s.spendEach(len(items), costElement)
			args.positional = append(args.positional, items...)
		case "**":
			for key, item := range s.dict(v, "**").All() {
				name(key, item)
			}
		default:
			name(String(arg.name), v)
		}
	}
	return args
}

func callable(v Value) bool {
	switch v.(type) {
	case *function, *macro, *loop:
		return true
	}
	return false
}

func (s *state) call(callee Value, args arguments) Value {
	s.spend(costCall)
	switch f := callee.(type) {
	case *function:
		return s.apply(f.name, &f.builtin, f.self, args)
	case *loop:
		return f.recurse(s, args)
	case *macro:
		return s.capture(func() {
			autoescape := s.autoescape
			s.autoescape = f.autoescape
			s.within(f.scope, func() {
				f.bind(s, args)
				s.run(f.body)
			})
			s.autoescape = autoescape
		})
	}
	s.need(callee)
	panic(s.errorf("%s cannot be called: remove the parentheses", aType(callee)))
}

// bind sets the macro's parameters in the current scope.
func (m *macro) bind(s *state, args arguments) {
	s.spendEach(len(m.params)+args.named.Len(), costElement)
	extra := Tuple{}
	for i, v := range args.positional {
		if i >= len(m.params) {
			extra = args.positional[i:]
			break
		}
		s.scope.set(m.params[i].name, v)
	}
	unfilled, kwargs := m.params[len(args.positional)-len(extra):], &Dict{}
	for key, v := range args.named.All() {
		name, _ := text(key)
		switch {
		case name == "caller" && m.caller, slices.ContainsFunc(unfilled, func(p argument) bool { return p.name == name }):
			s.scope.set(name, v)
		case m.kwargs:
			kwargs.Set(name, v)
		default:
			panic(s.errorf("the macro %s cannot take `%s` here: check the name, give it once, and use caller() in a macro that a call block calls", m.name, excerpt(name)))
		}
	}
	if len(extra) > 0 && !m.varargs {
		panic(s.errorf("the macro %s takes at most %d arguments: remove the others", m.name, len(m.params)))
	}
	offer := func(wanted bool, name string, v Value) {
		if wanted && s.scope.vars[name] == nil {
			s.scope.set(name, v)
		}
	}
	for _, p := range unfilled {
		if s.scope.vars[p.name] == nil && p.value != nil {
			s.scope.set(p.name, s.eval(p.value))
		}
		offer(true, p.name, s.missing(nil, String(p.name)))
	}
	offer(m.varargs, "varargs", extra)
	offer(m.kwargs, "kwargs", kwargs)
	offer(m.caller, "caller", s.noValue("the macro has no caller: use it in a {% call %} block"))
}

// call is one call of a builtin. Unless that is variadic, positional has an entry for each
// parameter, which is nil if it was left out.
type call struct {
	*state
	arguments
	name string
	self Value
}

func (s *state) apply(name string, b *builtin, self Value, args arguments) Value {
	s.spend(costStep)
	s.enter()
	c := call{s, args, name, self}
	if b.params != variadic {
		c.positional = c.match(b.params)
	}
	v := b.run(c)
	s.leave()
	return v
}

// match lines the arguments up with params.
func (c call) match(params string) (matched []Value) {
	used, complete := 0, true
	for param := range strings.FieldsSeq(params) {
		param, optional := strings.CutSuffix(param, "?")
		v, named := c.named.Get(param)
		if i := len(matched); i < len(c.positional) {
			v, named = c.positional[i], true
		}
		if named {
			used++
		}
		complete = complete && (named || optional)
		matched = append(matched, v)
	}
	if !complete || used != len(c.positional)+c.named.Len() {
		panic(c.errorf("wrong arguments for %s: call it as %s(%s)", c.name, c.name, strings.ReplaceAll(params, " ", ", ")))
	}
	return matched
}

// given reports whether argument i is there and is not None.
func (c call) given(i int) bool { return c.positional[i] != nil && c.positional[i] != Value(None{}) }

func (c call) value(i int, otherwise Value) Value {
	if c.positional[i] == nil {
		return otherwise
	}
	return c.positional[i]
}

func (c call) flag(i int, otherwise bool) bool { return truth(c.value(i, Bool(otherwise))) }

func (c call) int(i, otherwise int) int {
	if !c.given(i) {
		return otherwise
	}
	return c.asInt(c.positional[i])
}

func (c call) string(i int, otherwise string) string {
	if !c.given(i) {
		return otherwise
	}
	return c.asString(c.positional[i])
}

// asInt reads a count, a width or an index. One that no rendering could reach is clamped, so that sums cannot overflow.
func (c call) asInt(v Value) int {
	n, ok := integer(v)
	if !ok {
		panic(c.wrongType(v, "an integer"))
	}
	return clamp(n)
}

func clamp(n int64) int { return int(min(max(n, -4*budget), 4*budget)) }

func (c call) asString(v Value) string {
	t, ok := text(v)
	if !ok {
		panic(c.wrongType(v, "a string"))
	}
	c.scan(t)
	return t
}

func (c call) wrongType(v Value, want string) *Error {
	c.need(v)
	return c.errorf("%s needs %s, not %s: %s", c.name, want, aType(v), advice(v, "convert the value first"))
}

func (s *state) dict(v Value, user string) *Dict {
	d, ok := v.(*Dict)
	if !ok {
		panic(call{state: s, name: user}.wrongType(v, "a dict"))
	}
	return d
}
