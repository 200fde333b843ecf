package template

// node is a statement or an expression. Its offset is into the rewritten source.
type node interface{ offset() int }

type at int

func (a at) offset() int { return int(a) }

// An expr evaluates to a value, and a stmt writes output or binds names.
type (
	expr interface {
		node
		eval(*state) Value
	}
	stmt interface {
		node
		exec(*state)
	}
)

type (
	constExpr struct {
		at
		value Value // nil for an integer that does not fit
	}
	nameExpr struct {
		at
		name string
	}
	attrExpr struct {
		at
		of   expr
		name string
	}
	itemExpr struct {
		at
		of, key expr
		end     int
	}
	sliceExpr struct {
		at
		of     expr
		bounds [3]expr // each may be nil
	}
	listExpr struct {
		at
		items []expr
		tuple bool
	}
	dictExpr struct {
		at
		pairs []expr // key, value, key, value...
	}
	unaryExpr struct {
		at
		op string // not, - or +
		of expr
	}
	binaryExpr struct {
		at
		op          string // arithmetic, and, or
		left, right expr
	}
	concatExpr struct {
		at
		parts []expr
	}
	compareExpr struct {
		at
		ops      []token
		operands []expr // one more than ops
	}
	condExpr struct {
		at
		test, then, otherwise expr // otherwise may be nil
	}
	callExpr struct {
		at
		callee expr
		args   []argument
	}
	// filterExpr applies a filter or a test.
	filterExpr struct {
		at
		of      expr
		name    string
		args    []argument
		builtin *builtin // nil if unknown
		test    bool
		ofBlock bool // it filters the body of a filter or set block
	}
	// bodyExpr is the output of the body of a filter or set block.
	bodyExpr struct {
		at
		body []stmt
	}
)

// argument is one argument of a call. Its name is empty, a keyword, "*" or "**".
type argument struct {
	name  string
	value expr
}

type (
	textStmt struct {
		at
		text string
	}
	printStmt struct {
		at
		value expr
	}
	ifStmt struct {
		at
		branches []branch
	}
	forStmt struct {
		at
		target, over, filter expr // filter may be nil
		body, otherwise      []stmt
		recursive            bool
	}
	setStmt struct {
		at
		target, value expr
	}
	// scopeStmt is a with, block or autoescape statement: a body with names of its own.
	scopeStmt struct {
		at
		bindings   []*setStmt
		autoescape expr // or nil
		detached   bool // a block, which sees only the top-level names
		body       []stmt
	}
	macroStmt struct {
		at
		name                    string
		params                  []argument // value is the default, or nil
		body                    []stmt
		caller, varargs, kwargs bool // whether the body reads these names
	}
	callStmt struct {
		at
		call   *callExpr
		caller *macroStmt
	}
	includeStmt struct {
		at
		keyword string
	}
)

// branch is an if or an elif, or an else if test is nil.
type branch struct {
	test  expr
	holds func(Value) bool
	body  []stmt
}
