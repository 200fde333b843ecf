package template

import (
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"strings"
)

// getter returns a function that reads an attribute argument, a dotted path, from an item.
// An attribute that is nil or None gives the item itself.
func (s *state) getter(attribute, otherwise Value) func(Value) Value {
	var path []Value
	if dotted, ok := text(attribute); ok {
		for step := range strings.SplitSeq(dotted, ".") {
			s.spend(costElement + len(step))
			path = append(path, keyOf(step))
		}
	} else if attribute != nil && attribute != Value(None{}) {
		path = []Value{attribute}
	}
	return func(v Value) Value {
		for _, key := range path {
			s.spend(costElement)
			if v = s.subscript(v, key); isUndefined(v) && otherwise != nil && otherwise != Value(None{}) {
				v = otherwise
			}
		}
		return v
	}
}

// sortKey is a getter that puts strings in lower case, unless argument caseSensitive is true.
func (c call) sortKey(attribute, otherwise Value, caseSensitive int) func(Value) Value {
	get, fold := c.getter(attribute, otherwise), !c.flag(caseSensitive, false)
	return func(v Value) Value {
		v = get(v)
		if t, ok := text(v); ok && fold {
			return String(c.recase("lower", t))
		}
		return v
	}
}

func (s *state) mapped(items []Value, f func(Value) Value) List {
	list := s.newList(len(items))
	for _, item := range items {
		list = append(list, f(item))
	}
	return list
}

// sorted sorts stably by key.
func (s *state) sorted(items []Value, key func(Value) Value, reverse bool) List {
	keys, order := s.mapped(items, key), make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		switch result := s.order(keys[i], keys[j]); {
		case result == 0 || result == unordered:
			return i - j
		case reverse:
			return -result
		default:
			return result
		}
	})
	for to, from := range order {
		keys[to] = items[from]
	}
	return keys
}

func sortFilter(c call) Value {
	var keys []func(Value) Value
	if attributes, ok := text(c.positional[2]); ok {
		for attribute := range strings.SplitSeq(attributes, ",") {
			keys = append(keys, c.sortKey(String(attribute), nil, 1))
		}
	} else {
		keys = append(keys, c.sortKey(c.positional[2], nil, 1))
	}
	return c.sorted(c.items(c.self), func(item Value) Value {
		key := c.newList(len(keys))
		for _, get := range keys {
			key = append(key, get(item))
		}
		return key
	}, c.flag(0, false))
}

func dictsortFilter(c call) Value {
	by := slices.Index([]string{"key", "value"}, c.string(1, "key"))
	if by < 0 {
		panic(c.errorf("dictsort cannot sort by that: use 'key' or 'value'"))
	}
	return c.sorted(c.pairs(c.dict(c.self, c.name)), c.sortKey(Int(by), nil, 0), c.flag(2, false))
}

func groupbyFilter(c call) Value {
	key, label := c.sortKey(c.positional[0], c.positional[1], 2), c.getter(c.positional[0], c.positional[1])
	items, groups := c.sorted(c.items(c.self), key, false), List{}
	for len(items) > 0 {
		n, first := 1, key(items[0])
		for n < len(items) && c.equal(first, key(items[n])) {
			n++
		}
		groups = append(groups, &view{kind: groupKind, items: []Value{label(items[0]), items[:n:n]}})
		items = items[n:]
	}
	return groups
}

func uniqueFilter(c call) Value {
	key, seen := c.sortKey(c.positional[1], nil, 0), &Dict{}
	for _, item := range c.items(c.self) {
		k := key(item)
		if _, ok := seen.at(c.hashKey(k)); !ok {
			c.setKey(seen, k, item)
		}
		c.spend(costNode)
	}
	return &iterator{seen.values}
}

func (c call) noItem() Value {
	return c.noValue("the list is empty, so " + c.name + " has no item to give: test the list with {% if %} first")
}

func extremeFilter(c call) Value {
	items, key, better := c.items(c.self), c.sortKey(c.positional[1], nil, 0), 1
	if len(items) == 0 {
		return c.noItem()
	}
	if c.name == "min" {
		better = -1
	}
	best, bestKey := items[0], key(items[0])
	for _, item := range items[1:] {
		if k := key(item); c.order(k, bestKey) == better {
			best, bestKey = item, k
		}
	}
	return best
}

func sumFilter(c call) Value {
	total := c.value(1, Int(0))
	if _, ok := text(total); ok {
		panic(c.errorf("sum cannot add strings: use join"))
	}
	for _, v := range c.mapped(c.items(c.self), c.getter(c.positional[0], nil)) {
		total = c.arithmetic("+", total, v)
	}
	return total
}

func joinFilter(c call) Value {
	items, separator := c.items(c.self), c.value(0, String(""))
	if c.given(1) {
		items = c.mapped(items, c.getter(c.positional[1], nil))
	}
	return c.join(items, separator, c.autoescape && (anyMarkup(separator) || slices.ContainsFunc(items, isSafe)))
}

// pick returns the item at the index that choose gives for the receiver's length.
func (c call) pick(choose func(n int) int) Value {
	n := c.length(c.self)
	if n == 0 {
		return c.noItem()
	}
	if items, ok := sized(c.self); ok {
		return items[choose(n)]
	}
	return c.subscript(c.self, Int(choose(n)))
}

func firstFilter(c call) Value {
	it, ok := c.self.(*iterator)
	if !ok {
		return c.pick(func(int) int { return 0 })
	}
	if len(it.rest) == 0 {
		return c.noItem()
	}
	first := it.rest[0]
	it.rest = it.rest[1:]
	return first
}

func lastFilter(c call) Value { return c.pick(func(n int) int { return n - 1 }) }

func randomFilter(c call) Value {
	if c.env.Seed == "" {
		return c.pick(rand.IntN)
	}
	if c.random == nil {
		c.random = rand.New(rand.NewChaCha8(sha256.Sum256([]byte(c.env.Seed))))
	}
	return c.pick(c.random.IntN)
}

func reverseFilter(c call) Value {
	if _, ok := text(c.self); ok {
		return c.slice(c.self, [3]Value{None{}, None{}, Int(-1)})
	}
	items := c.items(c.self)
	reversed := append(c.newList(len(items)), items...)
	slices.Reverse(reversed)
	if _, ok := c.self.(*iterator); ok {
		return reversed
	}
	return &iterator{reversed}
}

func itemsFilter(c call) Value {
	if isUndefined(c.self) {
		return &iterator{}
	}
	return &iterator{c.pairs(c.dict(c.self, c.name))}
}

func (c call) positive(i int) int {
	n := c.int(i, 0)
	if n <= 0 {
		panic(c.errorf("%s needs a size of 1 or more: pass one", c.name))
	}
	return n
}

func batchFilter(c call) Value {
	size, batches := c.positive(0), &iterator{}
	for batch := range slices.Chunk(c.items(c.self), size) {
		if c.spend(costElement); c.given(1) && len(batch) < size {
			batch = append(batch, c.repeat(List{c.positional[1]}, size-len(batch)).(List)...)
		}
		batches.rest = append(batches.rest, List(batch))
	}
	return batches
}

func sliceFilter(c call) Value {
	items, n := c.items(c.self), c.positive(0)
	columns, size, longer := c.newList(n), len(items)/n, len(items)%n
	c.spendEach(len(items), costElement)
	for i := range n {
		start, stop := i*size+min(i, longer), (i+1)*size+min(i+1, longer)
		column := List(items[start:stop:stop])
		if c.given(1) && i >= longer {
			column = append(column, c.positional[1])
		}
		columns = append(columns, column)
	}
	return &iterator{columns}
}

// delegate returns a function that applies the filter or test which the first of args names.
func (c call) delegate(args []Value, test bool) func(Value) Value {
	name := c.asString(args[0])
	b := c.dialect.filter(name)
	if test {
		b = c.dialect.tests[name]
	}
	return func(item Value) Value {
		if b == nil {
			panic(c.dialect.unknown(name, test, c.pos))
		}
		return c.apply(name, b, item, arguments{args[1:], c.named})
	}
}

// itemsIfTrue is how map and select see their receiver: None and other false values are empty.
func (c call) itemsIfTrue() []Value {
	if c.use(c.self); !present(c.self) {
		return nil
	}
	return c.items(c.self)
}

func mapFilter(c call) Value {
	if len(c.positional) > 0 {
		return &iterator{c.mapped(c.itemsIfTrue(), c.delegate(c.positional, false))}
	}
	args := c.match("attribute default?")
	return &iterator{c.mapped(c.itemsIfTrue(), c.getter(args[0], args[1]))}
}

// selectFilter is select, reject, selectattr and rejectattr.
func selectFilter(c call) Value {
	args, get, test := c.positional, c.getter(nil, nil), c.getter(nil, nil)
	if strings.HasSuffix(c.name, "attr") {
		if len(args) == 0 {
			panic(c.errorf("%s needs a field's name: write %[1]s('name')", c.name))
		}
		args, get = args[1:], c.getter(args[0], nil)
	}
	if len(args) > 0 {
		test = c.delegate(args, true)
	}
	kept, want := &iterator{}, strings.HasPrefix(c.name, "select")
	for _, item := range c.itemsIfTrue() {
		if c.spend(costElement); truth(test(get(item))) == want {
			kept.rest = append(kept.rest, item)
		}
	}
	return kept
}
