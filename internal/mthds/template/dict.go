package template

import (
	"iter"
	"math"
)

// Dict is a mapping that keeps its keys in the order they were first set. The zero Dict is empty.
type Dict struct {
	keys, values []Value
	index        map[Value]int // by hashKey
}

// TypeName implements [Value].
func (*Dict) TypeName() string { return "dict" }

// Set binds a string key. It must not be called once a template can see the Dict.
func (d *Dict) Set(key string, v Value) { d.put(String(key), String(key), v) }

// Get returns the value of a string key.
func (d *Dict) Get(key string) (Value, bool) { return d.at(String(key)) }

// Len is the number of keys.
func (d *Dict) Len() int { return len(d.keys) }

// All yields the keys and their values in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i, k := range d.keys {
			if !yield(k, d.values[i]) {
				return
			}
		}
	}
}

func (d *Dict) put(hash, key, v Value) {
	if i, ok := d.index[hash]; ok {
		d.values[i] = v
		return
	}
	if d.index == nil {
		d.index = map[Value]int{}
	}
	d.index[hash] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, v)
}

func (d *Dict) at(hash Value) (Value, bool) {
	if i, ok := d.index[hash]; ok {
		return d.values[i], true
	}
	return nil, false
}

// compositeKey stands for a tuple, a date or a time as a key.
type compositeKey string

func (compositeKey) TypeName() string { return "key" }

// hashKey returns a comparable value that is the same for keys that Python finds equal.
func (s *state) hashKey(v Value) Value {
	switch v := v.(type) {
	case String:
		s.scan(string(v))
		return v
	case Markup:
		return s.hashKey(String(v))
	case Bool:
		n, _ := integer(v)
		return Int(n)
	case Float:
		if n, ok := wholeNumber(float64(v)); ok && float64(v) == math.Trunc(float64(v)) {
			return n
		}
		return v
	case Int, None, duration:
		return v
	case undefined:
		s.use(v)
		return undefined{}
	case Date, Time, DateTime:
		return compositeKey(s.repr(v))
	case Tuple:
		s.enter()
		defer s.leave()
		keys := make(Tuple, len(v))
		for i, item := range v {
			s.spend(costNode)
			keys[i] = s.hashKey(item)
		}
		return compositeKey(s.repr(keys))
	}
	panic(s.errorf("%s cannot be a key: use a string or a number, such as one of its fields", aType(v)))
}

func (s *state) setKey(d *Dict, key, v Value) {
	s.spend(costElement)
	d.put(s.hashKey(key), key, v)
}

// pairs returns the keys and values of d as tuples.
func (s *state) pairs(d *Dict) List {
	pairs := s.newList(d.Len())
	for k, v := range d.All() {
		pairs = append(pairs, Tuple{k, v})
	}
	return pairs
}
