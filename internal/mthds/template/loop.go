package template

// loop is the variable of that name in a for statement.
type loop struct {
	stmt    *forStmt
	scope   *scope // where the statement stands
	items   []Value
	index   int
	depth   int
	changed Value // the last arguments of loop.changed, or nil
}

func (*loop) TypeName() string { return "LoopContext" }

func (n *forStmt) exec(s *state) { (&loop{stmt: n, scope: s.scope}).run(s, s.eval(n.over)) }

func (l *loop) run(s *state, over Value) {
	n := l.stmt
	s.pos = n.over.offset()
	l.items = s.items(over)
	s.within(l.scope, func() {
		begin := func(item Value) {
			s.spend(costStep)
			clear(s.scope.vars)
			s.assign(n.target, item)
		}
		if n.filter != nil {
			var kept []Value
			for _, item := range l.items {
				if begin(item); truth(s.eval(n.filter)) {
					kept = append(kept, item)
				}
			}
			l.items = kept
			clear(s.scope.vars)
		}
		for i, item := range l.items {
			l.index = i
			begin(item)
			s.scope.set("loop", l)
			s.run(n.body)
		}
		if len(l.items) == 0 {
			s.run(n.otherwise)
		}
	})
}

// recurse is loop(items).
func (l *loop) recurse(s *state, args arguments) Value {
	if !l.stmt.recursive || len(args.positional) != 1 || args.named.Len() > 0 {
		panic(s.errorf("loop(items) needs one argument and a loop that is marked recursive: write {%% for x in items recursive %%}"))
	}
	inner := &loop{stmt: l.stmt, scope: l.scope, depth: l.depth + 1}
	return s.capture(func() { inner.run(s, args.positional[0]) })
}

func (l *loop) attr(name string) Value {
	i, n := l.index, len(l.items)
	switch name {
	case "index":
		return Int(i + 1)
	case "index0":
		return Int(i)
	case "revindex":
		return Int(n - i)
	case "revindex0":
		return Int(n - i - 1)
	case "first":
		return Bool(i == 0)
	case "last":
		return Bool(i == n-1)
	case "length":
		return Int(n)
	case "depth":
		return Int(l.depth + 1)
	case "depth0":
		return Int(l.depth)
	case "previtem":
		if i > 0 {
			return l.items[i-1]
		}
	case "nextitem":
		if i+1 < n {
			return l.items[i+1]
		}
	case "cycle":
		return &function{name, l, builtin{variadic, func(c call) Value {
			if len(c.positional) == 0 {
				panic(c.errorf("loop.cycle needs the values to cycle through: write loop.cycle('a', 'b')"))
			}
			return c.positional[l.index%len(c.positional)]
		}}}
	case "changed":
		return &function{name, l, builtin{variadic, func(c call) Value {
			last := l.changed
			l.changed = Tuple(c.positional)
			return Bool(last == nil || !c.equal(last, l.changed))
		}}}
	}
	return nil
}
