package template

import (
	"slices"
	"strings"
)

// trace follows attributes and subscripts down to a name, which it returns with the path that e reads.
func (a *analyzer) trace(e expr) (o origin, name *nameExpr) {
	var step Step
	switch e := e.(type) {
	case *nameExpr:
		if via := a.bound[e.name]; via == nil {
			return origin{root: e.name}, e
		} else if len(via.path) <= maxTracedSteps {
			return origin{via.root, slices.Clip(via.path)}, e
		}
		return origin{}, e
	case *attrExpr:
		o, name = a.trace(e.of)
		field := a.source.name(e.name, e.offset())
		step = Step{e.name, field.Offset, field.End}
	case *itemExpr:
		o, name = a.trace(e.of)
		step = Step{Offset: a.source.original(e.offset()), End: a.source.original(e.end-1) + 1}
		if key, ok := e.key.(*constExpr); ok {
			step.Field, _ = text(key.value)
		}
	}
	if o.root != "" {
		o.path = append(o.path, step)
	}
	return o, name
}

// read records the read that the path e makes, used as use says.
func (a *analyzer) read(e expr, use Read) origin {
	if use.Tested && a.source.pieceAt(e.offset()).sigil == "@?" {
		return origin{} // @?x is one read, though it is rewritten to two
	}
	o, name := a.trace(e)
	for inner := e; inner != expr(name); {
		switch step := inner.(type) {
		case *attrExpr:
			a.private(step)
			inner = step.of
		case *itemExpr:
			a.expr(step.key, Read{})
			inner = step.of
		default:
			a.expr(inner, Read{})
			return origin{}
		}
	}
	if o.root == "" {
		return o
	}
	span := a.source.name(name.name, name.offset())
	use.Root, use.Path, use.Offset, use.End = o.root, slices.Clip(o.path), span.Offset, span.End
	use.Sigil, use.Conditional = a.source.pieceAt(name.offset()).sigil, a.place.conditional
	if a.bound[name.name] != nil {
		use.Via = name.name
	}
	use.Guarded = use.Via != "" || a.place.guards.has(o.root) || len(o.path) == 0 && use.Guarded
	a.found.Reads = append(a.found.Reads, use)
	return o
}

func (a *analyzer) private(e *attrExpr) {
	if strings.HasPrefix(e.name, "_") && !slices.Contains(inputMetadata, e.name) {
		a.found.Private = append(a.found.Private, a.source.name(e.name, e.offset()))
	}
}

// asCondition is the use that an if makes of its test, the only place where a bare optional name is safe.
func asCondition() Read { return Read{Tested: true, Guarded: true} }

// expr looks at an expression, which may be nil, whose value is used as use says.
// It returns the path that the expression stands for, if it is one.
func (a *analyzer) expr(e expr, use Read) origin {
	switch e := e.(type) {
	case *nameExpr, *attrExpr, *itemExpr:
		return a.read(e, use)
	case *sliceExpr:
		a.all(e.bounds[:])
		return a.expr(e.of, Read{Iterated: use.Iterated})
	case *listExpr:
		a.all(e.items)
	case *dictExpr:
		a.all(e.pairs)
	case *concatExpr:
		a.all(e.parts)
	case *compareExpr:
		a.expr(e.operands[0], Read{Compared: len(e.ops) == 1 && !strings.ContainsAny(e.ops[0].text, "<>") && isLiteral(e.operands[1])})
		a.all(e.operands[1:])
	case *unaryExpr:
		a.expr(e.of, Read{Tested: e.op == "not", Guarded: e.op == "not" && use.Guarded})
	case *binaryExpr:
		a.binary(e, use)
	case *condExpr:
		outer := a.place
		a.place.underIf = true
		a.expr(e.test, asCondition())
		a.place.conditional = true
		a.expr(e.otherwise, Read{})
		a.assume(e.test)
		a.expr(e.then, Read{})
		a.place = outer
	case *callExpr:
		if method, ok := e.callee.(*attrExpr); ok {
			a.private(method)
			a.expr(method.of, Read{Method: method.name})
		} else if name, ok := e.callee.(*nameExpr); !ok || global(name.name).run == nil {
			a.expr(e.callee, Read{})
		}
		a.arguments(e.args)
	case *filterExpr:
		a.filter(e, use)
	case *bodyExpr:
		a.scoped(e.body, nil)
	}
	return origin{}
}

// isLiteral reports whether e is a constant other than none, or a list of them.
func isLiteral(e expr) bool {
	switch e := e.(type) {
	case *constExpr:
		return e.value != Value(None{})
	case *listExpr:
		return !slices.ContainsFunc(e.items, func(item expr) bool { return !isLiteral(item) })
	}
	return false
}

func (a *analyzer) binary(e *binaryExpr, use Read) {
	outer := a.place
	switch use = (Read{Tested: use.Tested, Guarded: use.Guarded}); e.op {
	case "and":
		a.conjunction(e, use)
	case "or":
		a.expr(e.left, use)
		a.place.conditional = true
		a.expr(e.right, use)
	default:
		a.all([]expr{e.left, e.right})
	}
	a.place = outer
}

// conjunction looks at operands joined by and, each of which guards those to its right.
func (a *analyzer) conjunction(e expr, use Read) {
	if and, ok := e.(*binaryExpr); ok && and.op == "and" {
		a.conjunction(and.left, use)
		a.conjunction(and.right, use)
		return
	}
	a.expr(e, use)
	a.assume(e)
	a.place.conditional = true
}

func (a *analyzer) filter(e *filterExpr, use Read) {
	name := a.source.name(e.name, e.offset())
	if e.test {
		a.found.Tests = append(a.found.Tests, name)
		a.expr(e.of, Read{Guarded: use.Guarded && (e.name == "defined" || e.name == "undefined" || e.name == "none")})
	} else {
		a.found.Filters = append(a.found.Filters, name)
		a.expr(e.of, Read{Filter: e.name})
	}
	if e.builtin == nil {
		a.found.Faults = append(a.found.Faults, Fault{a.dialect.unknown(e.name, e.test, e.offset()), a.place.underIf && a.place.conditional})
	} else if e.builtin == a.dialect.mthds["format"] && meansPrintf(e) {
		a.found.Faults = append(a.found.Faults, Fault{notATextFormat(e.name, e.offset()), a.place.conditional})
	}
	a.arguments(e.args)
}

// meansPrintf recognises '%.2f'|format(x), which is Jinja's format and not that of MTHDS.
func meansPrintf(e *filterExpr) bool {
	of, ok := e.of.(*constExpr)
	if !ok || len(e.args) == 0 {
		return false
	}
	format, _ := text(of.value)
	return strings.Contains(format, "%")
}

func (a *analyzer) all(exprs []expr) {
	for _, e := range exprs {
		a.expr(e, Read{})
	}
}

func (a *analyzer) arguments(args []argument) {
	for _, arg := range args {
		a.expr(arg.value, Read{})
	}
}
