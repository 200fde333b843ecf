package template

import (
	"slices"
	"strings"
)

// inputMetadata holds the only _-led attributes that a template may read, and only on an Input.
var inputMetadata = []string{"_stuff_name", "_content_class", "_concept_code", "_stuff_code"}

// view is a read-only sequence of Python's: a range, a dict's keys, values or items, or a group made by groupby.
type view struct {
	kind  string
	items []Value
	label string // how a range prints
}

const groupKind = "_GroupTuple"

func (v *view) TypeName() string { return v.kind }

// iterator is what filters such as map and select return: it has no length and can be read once.
type iterator struct{ rest []Value }

func (*iterator) TypeName() string { return "generator" }

// newList returns an empty list with room for n elements, which it pays for.
func (s *state) newList(n int) List {
	s.spendEach(n, costElement)
	return make(List, 0, n)
}

// elements returns the elements of a value that can be indexed, other than a string.
func elements(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case List:
		return v, true
	case Tuple:
		return v, true
	case *view:
		return v.items, v.kind == "range" || v.kind == groupKind
	case Sequence:
		return v.Items()
	}
	return nil, false
}

// sized returns what a loop over v would see, if v has a length and is not a string.
func sized(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *Dict:
		return v.keys, true
	case *view:
		return v.items, true
	case undefined:
		return nil, true
	}
	return elements(v)
}

// items returns what a loop over v sees. The caller must not change it.
func (s *state) items(v Value) []Value {
	s.use(v)
	if items, ok := sized(v); ok {
		s.spend(len(items))
		return items
	}
	if t, ok := text(v); ok {
		chars := s.newList(runeCount(t))
		for _, r := range t {
			chars = append(chars, String(r))
		}
		return chars
	}
	if it, ok := v.(*iterator); ok {
		items := it.rest
		it.rest = nil
		return items
	}
	_, isInput := v.(Input)
	if o, ok := v.(Object); ok && !isInput { // a structure inside an input, as in pydantic
		pairs := s.newList(len(o.Fields()))
		for _, name := range o.Fields() {
			field, _ := o.Attr(name)
			pairs = append(pairs, Tuple{String(name), field})
		}
		return pairs
	}
	panic(s.errorf("%s is not a list, so it cannot be looped over: %s", aType(v), advice(v, "use a list, a dict or range(n)")))
}

func (s *state) length(v Value) int {
	s.use(v)
	if items, ok := sized(v); ok {
		return len(items)
	}
	if t, ok := text(v); ok {
		s.scan(t)
		return runeCount(t)
	}
	switch v := v.(type) {
	case *loop:
		return len(v.items)
	case *iterator:
		panic(s.errorf("the result of map, select and the like has no length: put |list before this"))
	}
	panic(s.errorf("%s has no length: %s", aType(v), advice(v, "use a string, a list or a dict")))
}

func truth(v Value) bool {
	if t, ok := v.(Truther); ok && !t.Truth() {
		return false
	}
	return present(v)
}

// present is the test that @?x makes: truth, without asking a Truther.
func present(v Value) bool {
	if n, ok := number(v); ok {
		return n != 0
	}
	if t, ok := text(v); ok {
		return t != ""
	}
	if items, ok := sized(v); ok {
		return len(items) > 0
	}
	return v != Value(None{}) && v != Value(duration{})
}

// dot is a.name: an attribute, or else an item.
func (s *state) dot(of Value, name string) Value {
	s.need(of)
	s.scan(name)
	if d, ok := of.(*Dict); ok && dictMethod(name).run == nil {
		if v, ok := d.Get(name); ok {
			return v
		}
	}
	return s.attr(of, name)
}

// subscript is a[key]: an item, or else an attribute.
func (s *state) subscript(of, key Value) Value {
	s.need(of)
	s.use(key)
	if d, ok := of.(*Dict); ok && hashable(key) {
		if v, ok := d.at(s.hashKey(key)); ok {
			return v
		}
	}
	if name, ok := text(key); ok {
		return s.attr(of, name)
	}
	if n, ok := integer(key); ok {
		if items, ok := elements(of); ok {
			if i, ok := position(n, len(items)); ok {
				return items[i]
			}
		} else if t, ok := text(of); ok {
			if i, ok := position(n, s.length(of)); ok {
				return like(of, substring(t, i, i+1))
			}
		}
	}
	return s.missing(of, key)
}

func hashable(v Value) bool {
	switch v.(type) {
	case List, *Dict, Object:
		return false
	}
	return true
}

func position(index int64, length int) (int, bool) {
	if index < 0 {
		index += int64(length)
	}
	return int(index), 0 <= index && index < int64(length)
}

// attr returns an attribute that the sandbox allows, or an undefined value.
func (s *state) attr(of Value, name string) Value {
	_, isInput := of.(Input)
	if strings.HasPrefix(name, "_") && (!isInput || !slices.Contains(inputMetadata, name)) {
		if _, isDict := of.(*Dict); !isDict || strings.HasPrefix(name, "__") {
			panic(s.refuse(name, "names that begin with _ are private, so read a declared field"))
		}
	}
	if v := property(of, name); v != nil {
		return v
	}
	if b := method(of, name); b.run != nil {
		return &function{name, of, b}
	}
	if forbidden(of, name) {
		panic(s.refuse(name, "only methods that read a value may be used, so build a new value, as in {% set xs = xs + [x] %}"))
	}
	return s.missing(of, String(name))
}

// property returns an attribute that is not a method of a built-in type, or nil.
func property(of Value, name string) Value {
	switch of := of.(type) {
	case Object:
		if v, ok := of.Attr(name); ok {
			return v
		}
	case *namespace:
		v, _ := of.attrs.Get(name)
		return v
	case *loop:
		return of.attr(name)
	case *cycler:
		return of.attr(name)
	case *macro:
		if name == "name" {
			return String(of.name)
		}
	case *view:
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && of.kind == groupKind {
			return of.items[i]
		}
	case Date, Time, DateTime, duration:
		return timeProperty(of, name)
	}
	return nil
}

// slice is a[start:stop:step].
func (s *state) slice(of Value, bounds [3]Value) Value {
	s.need(of)
	c := call{state: s, name: "a slice", arguments: arguments{positional: bounds[:]}}
	step := c.int(2, 1)
	if step == 0 {
		panic(s.errorf("the step of a slice cannot be 0: use 1 or -1"))
	}
	if t, ok := text(of); ok {
		start, stop := c.span(0, s.length(of), step)
		if step == 1 {
			return like(of, substring(t, start, stop))
		}
		s.spendEach(len(t), 8)
		return like(of, string(stride([]rune(t), start, stop, step)))
	}
	items, ok := elements(of)
	if !ok {
		panic(c.wrongType(of, "a list or a string"))
	}
	start, stop := c.span(0, len(items), step)
	s.spendEach((stop-start)/step, costElement)
	if _, ok := of.(Tuple); ok {
		return Tuple(stride(items, start, stop, step))
	}
	return List(stride(items, start, stop, step))
}

// span reads arguments i and i+1 as the bounds of a slice of something of the given length.
func (c call) span(i, length, step int) (start, stop int) {
	low, high := 0, length
	if step < 0 {
		low, high = -1, length-1
	}
	bound := func(i, otherwise int) int {
		n := c.int(i, otherwise)
		if n < 0 && c.given(i) {
			n += length
		}
		return min(max(n, low), high)
	}
	if step < 0 {
		return bound(i, high), bound(i+1, low)
	}
	return bound(i, low), bound(i+1, high)
}

func stride[T any](items []T, start, stop, step int) []T {
	picked := []T{}
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		picked = append(picked, items[i])
	}
	return picked
}
