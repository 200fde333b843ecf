package template

import (
	"slices"
	"strings"
)

// parser builds a template's tree. It reports a mistake by panicking with an *Error.
type parser struct {
	lexer
	*Template
	tag     []token // the current tag's tokens
	next    int     // index into tag
	tagPos  int
	depth   int
	loops   int
	blocks  map[string]bool
	special struct{ caller, varargs, kwargs int } // how often each name has been read
	buffer  [12]token
}

func (p *parser) peek() token { return p.tag[p.next] }

// peekSecond returns the token after the next, which must not be the tag's end.
func (p *parser) peekSecond() token { return p.tag[p.next+1] }

func (p *parser) take() token {
	t := p.peek()
	if t.kind != tokenEnd {
		p.next++
	}
	return t
}

func (p *parser) is(text string) bool { return p.tag[p.next].text == text }
func (p *parser) atEnd() bool         { return p.tag[p.next].kind == tokenEnd }

func (p *parser) skip(text string) bool {
	ok := p.is(text)
	if ok {
		p.next++
	}
	return ok
}

func (p *parser) expected(what string) *Error {
	t := p.peek()
	if p.source.pieceAt(t.pos).made {
		return syntaxError(t.pos, "$ and @ do not work inside a tag: write the name alone")
	}
	return syntaxError(t.pos, "expected %s but found `%s`: correct the tag, or put literal braces inside {%% raw %%}...{%% endraw %%}", what, excerpt(t.text))
}

func (p *parser) expect(text string) token {
	if !p.is(text) {
		panic(p.expected("`" + text + "`"))
	}
	return p.take()
}

func (p *parser) expectName(what string) token {
	if p.peek().kind != tokenName {
		panic(p.expected(what))
	}
	return p.take()
}

func (p *parser) expectEnd() { p.expect(p.tag[len(p.tag)-1].text) }

// deeper counts one more level of the tree. The caller restores p.depth.
func (p *parser) deeper() {
	if p.depth++; p.depth > maxNesting {
		panic(syntaxError(p.peek().pos, "the template nests more than %d levels deep: split it up with {%% set %%}", maxNesting))
	}
}

// statements parses up to a tag that begins with one of ends, and returns that word, or "" at the template's end.
func (p *parser) statements(ends ...string) (body []stmt, end string) {
	body = make([]stmt, 0, 8)
	for {
		start := p.at
		text, tag := p.text()
		if text != "" {
			body = append(body, &textStmt{at(start), text})
		}
		if tag < 0 {
			return body, ""
		}
		switch p.src[tag+1] {
		case '#':
			p.comment(tag)
		case '{':
			p.tag, p.next = p.tokens(p.tag[:0], tag, "}}"), 0
			body = append(body, &printStmt{at(p.peek().pos), p.tuple((*parser).expression)})
			p.expectEnd()
		default:
			if text, ok := p.raw(tag); ok {
				body = append(body, &textStmt{at(tag), text})
				continue
			}
			p.tag, p.next, p.tagPos = p.tokens(p.tag[:0], tag, "%}"), 0, tag
			word := p.expectName("a statement such as if, for or set")
			if slices.Contains(ends, word.text) {
				return body, word.text
			}
			p.deeper()
			body = append(body, p.statement(word, ends))
			p.depth--
			p.expectEnd()
		}
	}
}

// body finishes the current tag and parses what it encloses. The last of ends closes the statement.
func (p *parser) body(ends ...string) ([]stmt, string) {
	opened, closer := p.tagPos, ends[len(ends)-1]
	p.skip(":")
	p.expectEnd()
	body, end := p.statements(ends...)
	if end == "" {
		panic(syntaxError(opened, "this %s block is never closed: add {%% %s %%}", strings.TrimPrefix(closer, "end"), closer))
	}
	return body, end
}

func (p *parser) statement(word token, ends []string) stmt {
	pos := at(word.pos)
	switch word.text {
	case "if":
		return p.ifStatement(pos)
	case "for":
		return p.forStatement(pos)
	case "set":
		return p.setStatement(pos)
	case "with":
		return p.withStatement(pos)
	case "block":
		return p.blockStatement(pos)
	case "call":
		return p.callStatement(pos)
	case "macro":
		m := &macroStmt{at: pos, name: p.variable().name}
		m.params = p.parameters()
		return p.macroBody(m, "endmacro")
	case "filter":
		captured := &bodyExpr{at: pos}
		value := p.blockFilters(captured, true)
		captured.body, _ = p.body("endfilter")
		return &printStmt{pos, value}
	case "autoescape":
		s := &scopeStmt{at: pos, autoescape: p.expression()}
		s.body, _ = p.body("endautoescape")
		return s
	case "print":
		s := &scopeStmt{at: pos}
		for !p.atEnd() {
			if len(s.body) > 0 {
				p.expect(",")
			}
			s.body = append(s.body, &printStmt{pos, p.expression()})
		}
		return s
	case "include", "import", "from", "extends":
		p.expression()
		p.next = len(p.tag) - 1
		return &includeStmt{pos, word.text}
	}
	switch {
	case word.text == "elseif" || word.text == "elsif":
		panic(syntaxError(word.pos, "unknown statement `%s`: write elif", word.text))
	case !strings.HasPrefix(word.text, "end") && word.text != "else" && word.text != "elif":
		panic(syntaxError(word.pos, "unknown statement `%s`: use if, for, set, with, macro, call, filter or raw, or {{ ... }} to print a value", excerpt(word.text)))
	case len(ends) > 0:
		panic(syntaxError(word.pos, "`%s` does not fit here: the open block needs {%% %s %%}", excerpt(word.text), ends[len(ends)-1]))
	}
	panic(syntaxError(word.pos, "`%s` has no open block: remove it, or add the tag that opens the block", excerpt(word.text)))
}

func (p *parser) ifStatement(pos at) stmt {
	s, opened := &ifStmt{at: pos}, p.tagPos
	for end := "elif"; end != "endif"; {
		var b branch
		p.tagPos = opened
		if end == "elif" {
			b.test, b.holds = p.tuple((*parser).or), truth
			if p.source.pieceAt(b.test.offset()).sigil == "@?" {
				b.holds = present
			}
			b.body, end = p.body("elif", "else", "endif")
		} else if p.is("if") {
			panic(syntaxError(p.peek().pos, "`else if` is not Jinja: write elif"))
		} else {
			b.body, end = p.body("endif")
		}
		s.branches = append(s.branches, b)
	}
	return s
}

func (p *parser) forStatement(pos at) stmt {
	p.loops++
	s, opened := &forStmt{at: pos, target: p.target(false)}, p.tagPos
	p.expect("in")
	s.over = p.tuple((*parser).or)
	if p.skip("if") {
		s.filter = p.expression()
	}
	s.recursive = p.skip("recursive")
	var end string
	if s.body, end = p.body("else", "endfor"); end == "else" {
		p.tagPos = opened
		s.otherwise, _ = p.body("endfor")
	}
	p.loops--
	return s
}

func (p *parser) setStatement(pos at) stmt {
	s := &setStmt{at: pos, target: p.target(true)}
	if p.skip("=") {
		s.value = p.tuple((*parser).expression)
		return s
	}
	captured := &bodyExpr{at: pos}
	s.value = p.blockFilters(captured, p.skip("|"))
	captured.body, _ = p.body("endset")
	return s
}

// blockFilters parses the filters of a block's body, if more says that one is next.
func (p *parser) blockFilters(e expr, more bool) expr {
	depth := p.depth
	for ; more; more = p.skip("|") {
		p.deeper()
		f := p.filter(e)
		f.ofBlock, e = true, f
	}
	p.depth = depth
	return e
}

func (p *parser) withStatement(pos at) stmt {
	s := &scopeStmt{at: pos}
	for !p.atEnd() {
		if len(s.bindings) > 0 {
			p.expect(",")
		}
		target := p.target(false)
		p.expect("=")
		s.bindings = append(s.bindings, &setStmt{at(target.offset()), target, p.expression()})
	}
	s.body, _ = p.body("endwith")
	return s
}

func (p *parser) blockStatement(pos at) stmt {
	name := p.expectName("the block's name")
	if p.blocks[name.text] {
		panic(syntaxError(name.pos, "there are two blocks named `%s`: rename one", excerpt(name.text)))
	}
	if p.blocks == nil {
		p.blocks = map[string]bool{}
	}
	p.blocks[name.text] = true
	s := &scopeStmt{at: pos, detached: !p.skip("scoped")}
	s.body, _ = p.body("endblock")
	p.skip(name.text)
	return s
}

func (p *parser) callStatement(pos at) stmt {
	caller := &macroStmt{at: pos, name: "caller"}
	if p.is("(") {
		caller.params = p.parameters()
	}
	call, ok := p.expression().(*callExpr)
	if !ok {
		panic(syntaxError(pos.offset(), "a call block needs a call: write {%% call name(...) %%}"))
	}
	return &callStmt{pos, call, p.macroBody(caller, "endcall")}
}

func (p *parser) macroBody(m *macroStmt, end string) *macroStmt {
	before := p.special
	m.body, _ = p.body(end)
	m.caller, m.varargs, m.kwargs = p.special.caller > before.caller, p.special.varargs > before.varargs, p.special.kwargs > before.kwargs
	return m
}

func (p *parser) parameters() (params []argument) {
	p.expect("(")
	for !p.skip(")") {
		if len(params) > 0 {
			p.expect(",")
		}
		name := p.variable()
		param := argument{name: name.name}
		switch {
		case len(params) == maxParameters:
			panic(syntaxError(name.offset(), "a macro may have %d parameters: pass a list or a dict", maxParameters))
		case slices.ContainsFunc(params, func(a argument) bool { return a.name == name.name }):
			panic(syntaxError(name.offset(), "there are two parameters named `%s`: rename one", excerpt(name.name)))
		case p.skip("="):
			param.value = p.expression()
		case len(params) > 0 && params[len(params)-1].value != nil:
			panic(syntaxError(name.offset(), "`%s` follows a parameter with a default: give it one too, or move it first", excerpt(name.name)))
		}
		params = append(params, param)
	}
	return params
}

// variable parses a name that is about to be bound.
func (p *parser) variable() *nameExpr {
	t := p.expectName("a variable's name")
	if _, ok := literal(t.text); ok || t.text == "loop" && p.loops > 0 {
		panic(syntaxError(t.pos, "`%s` cannot be assigned to: choose another name", t.text))
	}
	return &nameExpr{at(t.pos), t.text}
}

// target parses what a statement binds: a name, a namespace's attribute if allowed, or a tuple of them.
func (p *parser) target(attributes bool) expr {
	return p.tuple(func(p *parser) expr {
		if p.skip("(") {
			p.deeper()
			e := p.target(false)
			p.depth--
			p.expect(")")
			return e
		}
		name := p.variable()
		if attributes && p.skip(".") {
			attr := p.expectName("an attribute's name")
			return &attrExpr{at(attr.pos), name, attr.text}
		}
		return name
	})
}
