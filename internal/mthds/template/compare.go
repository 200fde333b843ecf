package template

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
)

// unordered is what order returns when a NaN makes every comparison false.
const unordered = 2

// holds applies a comparison operator.
func (s *state) holds(op string, a, b Value) bool {
	switch op {
	case "==":
		return s.equal(a, b)
	case "!=":
		return !s.equal(a, b)
	case "in":
		return s.contains(b, a)
	case "not in":
		return !s.contains(b, a)
	}
	switch s.order(a, b) {
	case -1:
		return op[0] == '<'
	case 0:
		return len(op) == 2
	case 1:
		return op[0] == '>'
	}
	return false
}

func (s *state) equal(a, b Value) bool {
	s.use(a)
	s.use(b)
	s.enter()
	defer s.leave()
	if order, ok := s.orderScalars(a, b); ok {
		return order == 0
	}
	if reflect.TypeOf(a) != reflect.TypeOf(b) {
		return false
	}
	switch a := a.(type) {
	case undefined:
		return true
	case List, Tuple, *view:
		x, _ := sized(a)
		y, _ := sized(b)
		return slices.EqualFunc(x, y, s.equal)
	case *Dict:
		other := b.(*Dict)
		for key, v := range a.All() {
			if w, ok := other.at(s.hashKey(key)); !ok || !s.equal(v, w) {
				return false
			}
		}
		return a.Len() == other.Len()
	case Input:
		return a.InputName() == b.(Input).InputName()
	case Object:
		return s.repr(a) == s.repr(b)
	}
	return a == b
}

// order returns -1, 0, 1 or unordered, and fails for values that Python cannot order.
func (s *state) order(a, b Value) int {
	s.enter()
	defer s.leave()
	if order, ok := s.orderScalars(a, b); ok {
		return order
	}
	switch a.(type) {
	case List, Tuple:
		if reflect.TypeOf(a) == reflect.TypeOf(b) {
			x, _ := elements(a)
			y, _ := elements(b)
			return slices.CompareFunc(x, y, func(x, y Value) int {
				if s.equal(x, y) {
					return 0
				}
				return s.order(x, y)
			})
		}
	}
	panic(s.mismatch("be compared", a, b))
}

func (s *state) mismatch(verb string, a, b Value) *Error {
	s.need(a)
	s.need(b)
	return s.errorf("%s and %s cannot %s: %s", aType(a), aType(b), verb,
		advice(a, advice(b, "convert one with |int, |float or |string")))
}

func (s *state) orderScalars(a, b Value) (order int, ok bool) {
	if x, ok := number(a); ok {
		y, ok := number(b)
		i, iOK := integer(a)
		j, jOK := integer(b)
		switch {
		case iOK && jOK:
			return cmp.Compare(i, j), true
		case math.IsNaN(x) || math.IsNaN(y):
			return unordered, ok
		}
		return cmp.Compare(x, y), ok
	}
	if x, ok := text(a); ok {
		y, ok := text(b)
		s.scan(x[:min(len(x), len(y))])
		return strings.Compare(x, y), ok
	}
	if x, ok := a.(duration); ok {
		y, ok := b.(duration)
		return cmp.Compare(x.micros, y.micros), ok
	}
	d, ok := between(a, b)
	return cmp.Compare(d.micros, 0), ok
}

func (s *state) contains(container, item Value) bool {
	if t, ok := text(container); ok {
		s.scan(t)
		return strings.Contains(t, call{state: s, name: "`in` with a string on its right"}.asString(item))
	}
	if d, ok := container.(*Dict); ok {
		_, found := d.at(s.hashKey(item))
		return found
	}
	if input, ok := container.(Input); ok {
		if name, ok := text(item); ok {
			return slices.Contains(input.Fields(), name) || slices.Contains(inputMetadata, name)
		}
	}
	return slices.ContainsFunc(s.items(container), func(v Value) bool { return s.equal(v, item) })
}
