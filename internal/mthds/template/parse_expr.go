package template

import (
	"slices"
	"strconv"
	"strings"
)

// tuple parses one item, or several that commas separate.
func (p *parser) tuple(item func(*parser) expr) expr {
	first := item(p)
	if !p.is(",") {
		return first
	}
	t := &listExpr{at(first.offset()), []expr{first}, true}
	for p.skip(",") && !p.atEnd() && !p.is(")") {
		t.items = append(t.items, item(p))
	}
	return t
}

func (p *parser) expression() expr {
	depth := p.depth
	p.deeper()
	e := p.or()
	for p.is("if") {
		p.deeper()
		c := &condExpr{at: at(p.take().pos), then: e}
		if c.test = p.or(); p.skip("else") {
			c.otherwise = p.expression()
		}
		e = c
	}
	p.depth = depth
	return e
}

// binary parses operands joined from the left by any of ops.
func (p *parser) binary(operand func(*parser) expr, ops ...string) expr {
	depth := p.depth
	e := operand(p)
	for slices.Contains(ops, p.peek().text) {
		p.deeper()
		op := p.take()
		e = &binaryExpr{at(op.pos), op.text, e, operand(p)}
	}
	p.depth = depth
	return e
}

func (p *parser) or() expr      { return p.binary((*parser).and, "or") }
func (p *parser) and() expr     { return p.binary((*parser).not, "and") }
func (p *parser) sum() expr     { return p.binary((*parser).concat, "+", "-") }
func (p *parser) product() expr { return p.binary((*parser).power, "*", "/", "//", "%") }
func (p *parser) power() expr   { return p.binary((*parser).filtered, "**") }

func (p *parser) not() expr {
	if p.is("not") {
		return p.prefix((*parser).not)
	}
	return p.comparison()
}

func (p *parser) prefix(operand func(*parser) expr) expr {
	p.deeper()
	op := p.take()
	e := &unaryExpr{at(op.pos), op.text, operand(p)}
	p.depth--
	return e
}

func (p *parser) comparison() expr {
	e := p.sum()
	var c *compareExpr
	for {
		op := p.peek()
		switch op.text {
		case "==", "!=", "<", "<=", ">", ">=", "in":
		case "not":
			if p.peekSecond().text != "in" {
				return e
			}
			op.text = "not in"
			p.next++
		default:
			return e
		}
		p.next++
		if c == nil {
			c = &compareExpr{at: at(op.pos), operands: []expr{e}}
			e = c
		}
		c.ops, c.operands = append(c.ops, op), append(c.operands, p.sum())
	}
}

func (p *parser) concat() expr {
	e := p.product()
	if !p.is("~") {
		return e
	}
	c := &concatExpr{at(p.peek().pos), []expr{e}}
	for p.skip("~") {
		c.parts = append(c.parts, p.product())
	}
	return c
}

// filtered parses a value with the filters, tests and calls that follow it.
func (p *parser) filtered() expr {
	e := p.signed()
	for depth := p.depth; ; p.deeper() {
		switch {
		case p.skip("|"):
			e = p.filter(e)
		case p.skip("is"):
			e = p.test(e)
		case p.is("("):
			e = &callExpr{at(e.offset()), e, p.arguments()}
		default:
			p.depth = depth
			return e
		}
	}
}

func (p *parser) signed() expr {
	if p.is("-") || p.is("+") {
		return p.prefix((*parser).signed)
	}
	return p.postfix()
}

func (p *parser) postfix() expr {
	e := p.primary()
	for depth := p.depth; ; p.deeper() {
		switch {
		case p.skip("."):
			if t := p.peek(); t.kind == tokenInt {
				e = &itemExpr{at(t.pos), e, p.primary(), t.pos + len(t.text)}
				continue
			}
			t := p.expectName("a field's name")
			e = &attrExpr{at(t.pos), e, t.text}
		case p.is("["):
			e = p.subscript(e)
		case p.is("("):
			e = &callExpr{at(e.offset()), e, p.arguments()}
		default:
			p.depth = depth
			return e
		}
	}
}

func (p *parser) subscript(of expr) expr {
	pos := at(p.take().pos)
	s := sliceExpr{at: pos, of: of}
	if !p.is(":") {
		s.bounds[0] = p.tuple((*parser).expression)
	}
	if p.is("]") {
		return &itemExpr{pos, of, s.bounds[0], p.take().pos + 1}
	}
	for i := 1; i < 3 && p.skip(":"); i++ {
		if !p.is(":") && !p.is("]") {
			s.bounds[i] = p.expression()
		}
	}
	p.expect("]")
	return new(s)
}

func literal(name string) (Value, bool) {
	switch name {
	case "true", "True":
		return Bool(true), true
	case "false", "False":
		return Bool(false), true
	case "none", "None":
		return None{}, true
	}
	return nil, false
}

func (p *parser) primary() expr {
	t := p.peek()
	pos := at(t.pos)
	switch {
	case t.kind == tokenName:
		p.next++
		if v, ok := literal(t.text); ok {
			return &constExpr{pos, v}
		}
		switch t.text {
		case "caller":
			p.special.caller++
		case "varargs":
			p.special.varargs++
		case "kwargs":
			p.special.kwargs++
		}
		return &nameExpr{pos, t.text}
	case t.kind == tokenString:
		parts := make([]string, 0, 1)
		for p.peek().kind == tokenString {
			parts = append(parts, unquote(p.take()))
		}
		return &constExpr{pos, String(strings.Join(parts, ""))}
	case t.kind == tokenInt:
		if n, err := strconv.ParseInt(p.take().text, 0, 64); err == nil {
			return &constExpr{pos, Int(n)}
		}
		return &constExpr{at: pos}
	case t.kind == tokenFloat:
		f, _ := strconv.ParseFloat(p.take().text, 64) // out of range is infinity, as in Python
		return &constExpr{pos, Float(f)}
	case p.skip("("):
		if p.skip(")") {
			return &listExpr{at: pos, tuple: true}
		}
		e := p.tuple((*parser).expression)
		p.expect(")")
		return e
	case p.skip("["):
		l := &listExpr{at: pos}
		p.separated("]", func() { l.items = append(l.items, p.expression()) })
		return l
	case !p.source.pieceAt(t.pos).made && p.skip("{"):
		d := &dictExpr{at: pos}
		p.separated("}", func() {
			key := p.expression()
			p.expect(":")
			d.pairs = append(d.pairs, key, p.expression())
		})
		return d
	}
	panic(p.expected("a name or a value"))
}

// separated parses items with commas between them, and perhaps after them, up to closer.
func (p *parser) separated(closer string, item func()) {
	for !p.skip(closer) {
		if item(); !p.is(closer) && !p.skip(",") {
			panic(p.expected("`,` or `" + closer + "`"))
		}
	}
}

func (p *parser) arguments() (args []argument) {
	p.expect("(")
	p.separated(")", func() {
		var name string
		switch t := p.peek(); {
		case t.text == "*" || t.text == "**":
			name = p.take().text
		case t.kind == tokenName && p.peekSecond().text == "=":
			name = t.text
			p.next += 2
		case len(args) > 0 && args[len(args)-1].name != "":
			panic(syntaxError(t.pos, "an argument without a name follows one with a name: move it first"))
		}
		args = append(args, argument{name, p.expression()})
	})
	return args
}

// dottedName parses the name of a filter or a test.
func (p *parser) dottedName(what string) token {
	t := p.expectName(what)
	depth := p.depth
	for p.skip(".") {
		p.deeper()
		t.text += "." + p.expectName(what).text
	}
	p.depth = depth
	return t
}

func (p *parser) filter(of expr) *filterExpr {
	t := p.dottedName("a filter's name")
	f := &filterExpr{at: at(t.pos), of: of, name: t.text, builtin: p.dialect.filter(t.text)}
	if p.is("(") {
		f.args = p.arguments()
	}
	return f
}

func (p *parser) test(of expr) expr {
	negated := p.skip("not")
	t := p.dottedName("a test's name")
	f := &filterExpr{at: at(t.pos), of: of, name: t.text, builtin: p.dialect.tests[t.text], test: true}
	switch next := p.peek(); {
	case next.text == "(":
		f.args = p.arguments()
	case next.text == "is":
		panic(syntaxError(next.pos, "tests cannot be chained: join them with and"))
	case next.kind == tokenEnd || next.text == "else" || next.text == "or" || next.text == "and":
	case next.kind != tokenOperator || next.text == "[" || next.text == "{":
		f.args = []argument{{value: p.postfix()}}
	}
	if negated {
		return &unaryExpr{f.at, "not", f}
	}
	return f
}
