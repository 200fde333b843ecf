package template

import (
	"math/big"
	"strings"
)

// global returns one of Jinja's global functions, or the zero builtin.
func global(name string) builtin {
	switch name {
	case "range":
		return builtin{"start stop? step?", newRange}
	case "dict":
		return builtin{variadic, func(c call) Value { return newDict(c) }}
	case "namespace":
		return builtin{variadic, func(c call) Value {
			ns := &namespace{}
			for key, v := range newDict(c).All() {
				ns.set(c.state, key, v)
			}
			return ns
		}}
	case "cycler":
		return builtin{variadic, func(c call) Value {
			if len(c.positional) == 0 {
				panic(c.errorf("cycler needs the values to cycle through: write cycler('a', 'b')"))
			}
			return &cycler{items: c.positional}
		}}
	case "joiner":
		return builtin{"sep?", func(c call) Value {
			next, separator := Value(String("")), c.value(0, String(", "))
			return &function{name: "joiner", builtin: builtin{"", func(call) Value {
				v := next
				next = separator
				return v
			}}}
		}}
	case "lipsum":
		return builtin{"n? html? min? max?", lipsum}
	}
	return builtin{}
}

func newRange(c call) Value {
	bounds := [3]int64{0, 0, 1}
	for i, v := range c.positional {
		if v != nil {
			c.asInt(v)
			bounds[i], _ = integer(v)
		}
	}
	start, stop, step := bounds[0], bounds[1], bounds[2]
	if c.positional[1] == nil {
		start, stop = 0, start
	}
	if step == 0 {
		panic(c.errorf("the step of a range cannot be 0: use 1 or -1"))
	}
	label := Tuple{Int(start), Int(stop), Int(step)}
	if step == 1 {
		label = label[:2]
	}
	r := &view{kind: "range", label: "range" + c.repr(label)}
	if start == stop || (start < stop) != (step > 0) {
		return r
	}
	last := big.NewInt(stop) // the distance may not fit in 64 bits
	last.Sub(last, big.NewInt(start)).Abs(last).Sub(last, big.NewInt(1)).Quo(last, big.NewInt(step)).Abs(last)
	if last.Cmp(big.NewInt(maxRange)) >= 0 {
		panic(c.errorf("a range may have at most %d items: use a smaller one", maxRange))
	}
	c.spendEach(int(last.Int64()), costElement/2)
	r.items = make([]Value, last.Int64()+1)
	for i := range r.items {
		r.items[i] = Int(start + int64(i)*step)
	}
	return r
}

func newDict(c call) *Dict {
	d := &Dict{}
	if len(c.positional) > 1 {
		panic(c.errorf("%s takes one dict or list of pairs, and named values: write %[1]s(a=1, b=2)", c.name))
	}
	for _, from := range c.positional {
		if other, ok := from.(*Dict); ok {
			from = c.pairs(other)
		}
		for _, item := range c.items(from) {
			pair := c.items(item)
			if len(pair) != 2 {
				panic(c.errorf("%s needs pairs: write each item as (key, value)", c.name))
			}
			c.setKey(d, pair[0], pair[1])
		}
	}
	for key, v := range c.named.All() {
		c.setKey(d, key, v)
	}
	return d
}

// lipsum writes filler text. Unlike Jinja's, it is the same every time.
func lipsum(c call) Value {
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore et dolore magna aliqua")
	html, length := c.flag(1, true), max((c.int(2, 20)+c.int(3, 100))/2, 1)
	before, after, between := "", ".", "\n\n"
	if html {
		before, after, between = "<p>", ".</p>", "\n"
	}
	var b strings.Builder
	for paragraph := range c.int(0, 5) {
		if paragraph > 0 {
			c.write(&b, between)
		}
		c.spendEach(length, costElement)
		c.write(&b, before+"Lorem")
		for i := 1; i < length; i++ {
			c.write(&b, " "+words[(i+paragraph)%len(words)])
		}
		c.write(&b, after)
	}
	return textValue(b.String(), html)
}

// namespace is the one value that a template can change.
type namespace struct{ attrs Dict }

func (*namespace) TypeName() string { return "Namespace" }

func (ns *namespace) set(s *state, key, v Value) {
	if callable(v) {
		panic(s.refuse(s.str(key), "a namespace cannot hold a macro or a function, so call it directly"))
	}
	s.setKey(&ns.attrs, key, v)
}

type cycler struct {
	items []Value
	index int
}

func (*cycler) TypeName() string { return "Cycler" }

func (cy *cycler) attr(name string) Value {
	switch name {
	case "current":
		return cy.items[cy.index]
	case "items":
		return Tuple(cy.items)
	case "next":
		return &function{name, cy, builtin{"", func(call) Value {
			v := cy.items[cy.index]
			cy.index = (cy.index + 1) % len(cy.items)
			return v
		}}}
	case "reset":
		return &function{name, cy, builtin{"", func(call) Value {
			cy.index = 0
			return None{}
		}}}
	}
	return nil
}
