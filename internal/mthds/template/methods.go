package template

import (
	"math"
	"math/bits"
	"slices"
	"strings"
)

// method returns a method that the sandbox allows, or the zero builtin.
func method(of Value, name string) builtin {
	switch of := of.(type) {
	case String, Markup:
		return stringMethod(name)
	case List, Tuple:
		return listMethod(name)
	case *Dict:
		return dictMethod(name)
	case Date, Time, DateTime:
		return timeMethod(of, name)
	case Input:
		return inputMethod(of, name)
	case duration:
		if name == "total_seconds" {
			return builtin{"", func(call) Value { return Float(float64(of.micros) / microsPerSecond) }}
		}
	case Float:
		if name == "is_integer" {
			return builtin{"", func(call) Value { return Bool(math.Mod(float64(of), 1) == 0) }}
		}
	case Int:
		if name == "bit_length" {
			return builtin{"", func(call) Value { return Int(bits.Len64(uint64(max(of, -of)))) }}
		}
	}
	return builtin{}
}

// forbidden reports whether name is a method that Python has and the sandbox refuses.
func forbidden(of Value, name string) bool {
	var names string
	switch of.(type) {
	case List:
		names = "append clear extend insert pop remove reverse sort"
	case *Dict:
		names = "clear fromkeys pop popitem setdefault update"
	case String, Markup:
		names = "encode maketrans translate"
	case Int:
		names = "from_bytes to_bytes"
	case Date, Time, DateTime:
		names = "combine fromisoformat fromordinal fromtimestamp now strptime today utcnow"
	}
	return slices.Contains(strings.Fields(names), name)
}

func listMethod(name string) builtin {
	switch name {
	case "copy":
		return builtin{"", func(c call) Value { return c.self }}
	case "count":
		return builtin{"value", func(c call) Value {
			var n Int
			for _, item := range c.items(c.self) {
				if c.equal(item, c.positional[0]) {
					n++
				}
			}
			return n
		}}
	case "index":
		return builtin{"value start? stop?", func(c call) Value {
			items := c.items(c.self)
			for i, stop := c.span(1, len(items), 1); i < stop; i++ {
				if c.equal(items[i], c.positional[0]) {
					return Int(i)
				}
			}
			panic(c.errorf("%s is not in the list: test for it with `in` first", excerpt(c.repr(c.positional[0]))))
		}}
	}
	return builtin{}
}

func dictMethod(name string) builtin {
	switch name {
	case "copy":
		return listMethod(name)
	case "keys":
		return builtin{"", func(c call) Value { return &view{kind: "dict_keys", items: c.self.(*Dict).keys} }}
	case "values":
		return builtin{"", func(c call) Value { return &view{kind: "dict_values", items: c.self.(*Dict).values} }}
	case "items":
		return builtin{"", func(c call) Value { return &view{kind: "dict_items", items: c.pairs(c.self.(*Dict))} }}
	case "get":
		return builtin{"key default?", func(c call) Value {
			if v, ok := c.self.(*Dict).at(c.hashKey(c.positional[0])); ok {
				return v
			}
			return c.value(1, None{})
		}}
	}
	return builtin{}
}

func inputMethod(input Input, name string) builtin {
	each := func(pick func(key, v Value) Value) builtin {
		return builtin{"", func(c call) Value {
			keys := slices.Concat(input.Fields(), inputMetadata)
			items := c.newList(len(keys))
			for _, key := range keys {
				if v, ok := input.Attr(key); ok {
					items = append(items, pick(String(key), v))
				}
			}
			return &iterator{items}
		}}
	}
	switch name {
	case "iter_keys":
		return each(func(key, _ Value) Value { return key })
	case "iter_values":
		return each(func(_, v Value) Value { return v })
	case "iter_items":
		return each(func(key, v Value) Value { return Tuple{key, v} })
	case "get":
		return builtin{variadic, func(c call) Value {
			if len(c.positional) > 1 {
				panic(c.errorf("an input's get takes its default by name: write get('field', default=...)"))
			}
			c.positional = c.match("key default?")
			if key := c.asString(c.positional[0]); c.contains(input, String(key)) {
				return c.attr(input, key)
			}
			return c.value(1, None{})
		}}
	}
	return builtin{}
}
