package template

import (
	"maps"
	"slices"
	"strings"
)

func (s *state) eval(e expr) Value {
	s.pos = e.offset()
	s.enter()
	v := e.eval(s)
	s.leave()
	s.pos = e.offset()
	return v
}

func (s *state) evalAll(exprs []expr) []Value {
	values := s.newList(len(exprs))
	for _, e := range exprs {
		values = append(values, s.eval(e))
	}
	return values
}

func (n *constExpr) eval(s *state) Value {
	if n.value == nil {
		panic(s.overflow())
	}
	return n.value
}

func (n *nameExpr) eval(s *state) Value {
	s.scan(n.name)
	for sc := s.scope; sc != nil; sc = sc.parent {
		if v, ok := sc.vars[n.name]; ok {
			return v
		}
		s.spend(1)
	}
	if v := s.env.Vars[n.name]; v != nil {
		return v
	}
	if b := global(n.name); b.run != nil {
		return &function{name: n.name, builtin: b}
	}
	return s.missing(nil, String(n.name))
}

func (n *attrExpr) eval(s *state) Value {
	of := s.eval(n.of)
	s.pos = n.offset()
	return s.dot(of, n.name)
}

func (n *itemExpr) eval(s *state) Value {
	of, key := s.eval(n.of), s.eval(n.key)
	s.pos = n.offset()
	return s.subscript(of, key)
}

func (n *sliceExpr) eval(s *state) Value {
	of, bounds := s.eval(n.of), [3]Value{None{}, None{}, None{}}
	for i, e := range n.bounds {
		if e != nil {
			bounds[i] = s.eval(e)
		}
	}
	s.pos = n.offset()
	return s.slice(of, bounds)
}

func (n *listExpr) eval(s *state) Value {
	if n.tuple {
		return Tuple(s.evalAll(n.items))
	}
	return List(s.evalAll(n.items))
}

func (n *dictExpr) eval(s *state) Value {
	d := &Dict{}
	for i := 0; i < len(n.pairs); i += 2 {
		s.setKey(d, s.eval(n.pairs[i]), s.eval(n.pairs[i+1]))
	}
	return d
}

func (n *unaryExpr) eval(s *state) Value {
	v := s.eval(n.of)
	if n.op == "not" {
		return Bool(!truth(v))
	}
	if _, ok := number(v); !ok {
		s.need(v)
		panic(s.errorf("%s cannot be applied to %s: %s", n.op, aType(v), advice(v, "use a number")))
	}
	if n.op == "-" {
		return s.arithmetic("*", v, Int(-1))
	}
	return s.arithmetic("*", v, Int(1))
}

func (n *binaryExpr) eval(s *state) Value {
	left := s.eval(n.left)
	if n.op == "and" || n.op == "or" {
		if truth(left) == (n.op == "or") {
			return left
		}
		return s.eval(n.right)
	}
	right := s.eval(n.right)
	s.pos = n.offset()
	return s.arithmetic(n.op, left, right)
}

func (n *concatExpr) eval(s *state) Value {
	parts := s.evalAll(n.parts)
	return s.join(parts, String(""), s.autoescape && anyMarkup(parts...))
}

// join joins values as text, or, if html is set, as markup in which all that is not markup is escaped.
func (s *state) join(parts []Value, separator Value, html bool) Value {
	var b strings.Builder
	between := s.strOrHTML(separator, html)
	for i, part := range parts {
		if s.spend(costNode); i > 0 {
			s.write(&b, between)
		}
		s.write(&b, s.strOrHTML(part, html))
	}
	return textValue(b.String(), html)
}

func (n *compareExpr) eval(s *state) Value {
	left := s.eval(n.operands[0])
	for i, op := range n.ops {
		right := s.eval(n.operands[i+1])
		if s.pos = op.pos; !s.holds(op.text, left, right) {
			return Bool(false)
		}
		left = right
	}
	return Bool(true)
}

func (n *condExpr) eval(s *state) Value {
	switch {
	case truth(s.eval(n.test)):
		return s.eval(n.then)
	case n.otherwise != nil:
		return s.eval(n.otherwise)
	}
	return undefined{pos: n.offset(), reason: "this if gave no value: add an else"}
}

func (n *callExpr) eval(s *state) Value {
	callee, args := s.eval(n.callee), s.arguments(n.args)
	s.pos = n.offset()
	return s.call(callee, args)
}

func (n *filterExpr) eval(s *state) Value {
	if n.builtin == nil {
		panic(s.dialect.unknown(n.name, n.test, n.offset()))
	}
	of, args := s.eval(n.of), s.arguments(n.args)
	s.pos = n.offset()
	v := s.apply(n.name, n.builtin, of, args)
	// Jinja trusts all that a block's filters return, though striptags undoes escaping. We trust only
	// those that keep markup, and these two, which would but for their return type.
	if n.ofBlock && (n.name == "title" || n.name == "wordwrap") {
		return like(of, s.str(v))
	}
	return v
}

func (n *bodyExpr) eval(s *state) Value {
	return s.capture(func() { s.within(s.scope, func() { s.run(n.body) }) })
}

// export turns a result into the types that callers know.
func (s *state) export(v Value) Value {
	s.enter()
	defer s.leave()
	all := func(items []Value) []Value {
		exported := s.newList(len(items))
		for _, item := range items {
			exported = append(exported, s.export(item))
		}
		return exported
	}
	switch v := v.(type) {
	case undefined:
		s.use(v)
		return None{}
	case List, *view, *iterator:
		return List(all(s.items(v)))
	case Tuple:
		return Tuple(all(v))
	case *Dict:
		return &Dict{keys: slices.Clip(v.keys), values: all(v.values), index: maps.Clone(v.index)}
	case None, Bool, Int, Float, String, Markup, Date, Time, DateTime, Object:
		return v
	}
	return String(s.str(v))
}
