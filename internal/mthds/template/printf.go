package template

import "strings"

// printer is one use of the % operator on a string.
type printer struct {
	call
	rest    string // of the format
	operand Value
	values  []Value // not yet used
}

func (s *state) printf(format, operand Value) Value {
	p := printer{call: call{state: s, name: "%", self: format}, operand: operand, values: []Value{operand}}
	if values, ok := operand.(Tuple); ok {
		p.values = values
	}
	p.rest, _ = text(format)
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(p.rest, "%")
		if s.write(&b, before); !found {
			break
		}
		p.rest = rest
		s.write(&b, p.conversion())
		s.spend(costElement + len(rest) - len(p.rest))
	}
	switch operand.(type) {
	case *Dict, List, undefined: // Python takes these for mappings, which need not be used
	default:
		if len(p.values) > 0 {
			panic(s.errorf("the format has fewer %% fields than it has values: add a field such as %%s, or drop a value"))
		}
	}
	return like(format, b.String())
}

func (p *printer) skip(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *printer) next() (v Value) {
	if len(p.values) == 0 {
		panic(p.errorf("the format has more %% fields than it has values: add a value, or write %%%% for a percent sign"))
	}
	v, p.values = p.values[0], p.values[1:]
	return v
}

func (p *printer) count() (n int) {
	if p.skip("*") {
		return p.asInt(p.next())
	}
	n, p.rest = leadingNumber(p.rest)
	return n
}

// conversion formats the field whose % has just been read.
func (p *printer) conversion() string {
	if p.skip("%") {
		return "%"
	}
	if p.skip("(") {
		var key string
		key, p.rest, _ = strings.Cut(p.rest, ")")
		v, ok := p.dict(p.operand, "%(name)").Get(key)
		if !ok {
			p.need(p.missing(p.operand, String(key)))
		}
		p.values = []Value{v}
	}
	afterFlags := strings.TrimLeft(p.rest, "-+ #0")
	flags := p.rest[:len(p.rest)-len(afterFlags)]
	p.rest = afterFlags
	f := formatSpec{fill: " ", align: '>', width: p.count(), precision: -1, alternate: strings.Contains(flags, "#")}
	if p.skip(".") {
		f.precision = max(p.count(), 0)
	}
	_ = p.skip("l") || p.skip("h") || p.skip("L")
	if p.rest == "" || strings.IndexByte("sracdiuoxXeEfFgG", p.rest[0]) < 0 {
		panic(p.errorf("the format has a %% that begins no field: write %%s, %%d or %%.2f, or %%%% for a percent sign"))
	}
	f.verb, p.rest = p.rest[0], p.rest[1:]
	if strings.Contains(flags, "-") || f.width < 0 {
		f.align, f.width = '<', max(f.width, -f.width)
	} else if strings.Contains(flags, "0") && strings.IndexByte("srac", f.verb) < 0 {
		f.align, f.fill = '=', "0"
	}
	if strings.Contains(flags, "+") {
		f.sign = '+'
	} else if strings.Contains(flags, " ") {
		f.sign = ' '
	}
	return p.format(f, p.next())
}

func (p *printer) format(f formatSpec, v Value) string {
	x, isNumber := number(v)
	n, isInteger := integer(v)
	switch t, _ := text(v); {
	case f.verb == 's':
		return p.formatText(f, p.strOrHTML(v, anyMarkup(p.self)))
	case f.verb == 'r' || f.verb == 'a', f.verb == 'c' && runeCount(t) == 1:
		if f.verb != 'c' {
			v = p.convert(f.verb, v)
		}
		return p.formatText(f, p.strOrHTML(v, anyMarkup(p.self)))
	case isNumber && strings.IndexByte("eEfFgG", f.verb) >= 0:
		return p.formatFloat(f, x)
	case isInteger:
		return p.formatInteger(f, n)
	case isNumber && strings.IndexByte("diu", f.verb) >= 0:
		return p.formatInteger(f, int64(p.truncate(x)))
	}
	p.name = "%" + string(f.verb)
	panic(p.wrongType(v, "a number"))
}
