package template

import "sync"

// standardTests holds what may follow `is`.
var standardTests = sync.OnceValue(func() map[string]*builtin {
	is := func(f func(Value) bool) *builtin { return &builtin{"", func(c call) Value { return Bool(f(c.self)) }} }
	exactly := func(want Value) *builtin { return is(func(v Value) bool { return v == want }) }
	leaves := func(c call, divisor Value, rest Int) Value {
		return Bool(c.equal(c.arithmetic("%", c.self, divisor), rest))
	}
	cased := func(f func(string) bool) *builtin {
		return &builtin{"", func(c call) Value {
			t := c.str(c.self)
			c.spend(len(t))
			return Bool(f(t))
		}}
	}
	tests := map[string]*builtin{
		"boolean":     is(isType[Bool]),
		"callable":    is(func(v Value) bool { return callable(v) || isUndefined(v) }),
		"defined":     is(func(v Value) bool { return !isUndefined(v) }),
		"divisibleby": {"num", func(c call) Value { return leaves(c, c.positional[0], 0) }},
		"escaped":     is(isSafe),
		"even":        {"", func(c call) Value { return leaves(c, Int(2), 0) }},
		"false":       exactly(Bool(false)),
		"filter":      {"", func(c call) Value { return Bool(c.dialect.filter(c.str(c.self)) != nil) }},
		"float":       is(isType[Float]),
		"in":          {"seq", func(c call) Value { return Bool(c.contains(c.positional[0], c.self)) }},
		"integer":     is(isType[Int]),
		"iterable":    is(iterable),
		"lower":       cased(isLower),
		"mapping":     is(isType[*Dict]),
		"none":        exactly(None{}),
		"number":      is(func(v Value) bool { return isType[Int](v) || isType[Float](v) || isType[Bool](v) }),
		"odd":         {"", func(c call) Value { return leaves(c, Int(2), 1) }},
		"sameas":      {"other", sameAs},
		"sequence":    is(isSequence),
		"string":      is(isText),
		"test":        {"", func(c call) Value { return Bool(c.dialect.tests[c.str(c.self)] != nil) }},
		"true":        exactly(Bool(true)),
		"undefined":   is(isUndefined),
		"upper":       cased(isUpper),
	}
	for _, names := range [][]string{{"==", "eq", "equalto"}, {"!=", "ne"}, {"<", "lt", "lessthan"}, {"<=", "le"}, {">", "gt", "greaterthan"}, {">=", "ge"}} {
		comparison := &builtin{"other", func(c call) Value { return Bool(c.holds(names[0], c.self, c.positional[0])) }}
		for _, name := range names {
			tests[name] = comparison
		}
	}
	return tests
})

func isType[T Value](v Value) bool {
	_, ok := v.(T)
	return ok
}

func isText(v Value) bool { return isType[String](v) || isType[Markup](v) }

func iterable(v Value) bool {
	_, ok := sized(v)
	return ok || isText(v) || isType[*iterator](v)
}

func isSequence(v Value) bool {
	_, ok := elements(v)
	return ok || isText(v) || isType[*Dict](v) || isUndefined(v)
}

// sameAs is Python's `is`. Values that are not containers are the same if they are equal and of one type.
func sameAs(c call) Value {
	a, b := c.self, c.positional[0]
	switch {
	case a.TypeName() != b.TypeName() || isUndefined(a):
		return Bool(false)
	case isType[List](a) || isType[Tuple](a):
		x, _ := elements(a)
		y, _ := elements(b)
		return Bool(len(x) > 0 && len(x) == len(y) && &x[0] == &y[0])
	case isType[*Dict](a):
		return Bool(a == b)
	}
	return Bool(c.equal(a, b))
}
