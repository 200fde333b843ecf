package template

import (
	"iter"
	"math"
	"strconv"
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

var _, _ = math.Abs, strconv.Itoa
