package template

import (
	"strings"
	"unicode/utf8"
)

// formatter is one call of str.format.
type formatter struct {
	call
	next   int // the number of the next {}
	manual bool
}

func (f *formatter) bad(what string) *Error {
	return f.errorf("the format string %s: write fields as {}, {0} or {name:.2f}, and {{ or }} for a brace", what)
}

func (f *formatter) expand(format string, html bool) string {
	f.enter()
	defer f.leave()
	f.spend(len(format))
	var b strings.Builder
	for {
		i := strings.IndexAny(format, "{}")
		if i < 0 {
			return b.String() + format
		}
		b.WriteString(format[:i])
		if i+1 < len(format) && format[i+1] == format[i] {
			b.WriteByte(format[i])
			format = format[i+2:]
			continue
		}
		end := i + 1
		for open := 1; open > 0; end++ {
			if end == len(format) || format[i] == '}' {
				panic(f.bad("has a brace without its partner"))
			}
			switch format[end] {
			case '{':
				open++
			case '}':
				open--
			}
		}
		f.write(&b, f.field(format[i+1:end-1], html))
		format = format[end:]
	}
}

func (f *formatter) field(field string, html bool) string {
	f.spend(costStep)
	field, spec, _ := strings.Cut(field, ":")
	path, conversion, converted := strings.Cut(field, "!")
	v := f.lookup(path)
	if converted {
		if conversion != "s" && conversion != "r" && conversion != "a" {
			panic(f.bad("has an unknown conversion"))
		}
		v = f.convert(conversion[0], v)
	}
	if spec != "" {
		v = String(f.formatValue(v, f.expand(spec, false)))
	}
	return f.strOrHTML(v, html)
}

// lookup finds the value of a field such as 0, name.attr or name[key].
func (f *formatter) lookup(path string) (v Value) {
	cut := func() (word string) {
		end := strings.IndexAny(path, ".[")
		if end < 0 {
			end = len(path)
		}
		word, path = path[:end], path[end:]
		return word
	}
	first := cut()
	if i, rest := leadingNumber(first); rest != "" {
		v, _ = f.named.Get(first)
	} else {
		if first == "" {
			i = f.next
			f.next++
		}
		if f.manual = f.manual || first != ""; f.manual && f.next > 0 {
			panic(f.bad("mixes {} with numbered fields"))
		}
		if i < len(f.positional) {
			v = f.positional[i]
		}
	}
	if v == nil {
		panic(f.bad("has no value for {" + excerpt(first) + "}"))
	}
	for path != "" {
		f.spend(costElement)
		opener := path[0]
		if path = path[1:]; opener == '.' {
			v = f.dot(v, cut())
			continue
		}
		key, rest, closed := strings.Cut(path, "]")
		if !closed || opener != '[' {
			panic(f.bad("has a field that cannot be read"))
		}
		v, path = f.subscript(v, keyOf(key)), rest
	}
	return v
}

// keyOf reads one step of a path that is written in a string: digits are an index.
func keyOf(step string) Value {
	if n, rest := leadingNumber(step); rest == "" && step != "" {
		return Int(n)
	}
	return String(step)
}

// formatValue is Python's format(v, spec).
func (f *formatter) formatValue(v Value, written string) string {
	if written == "" {
		return f.str(v)
	}
	if m, ok := momentOf(v); ok {
		return f.strftime(m, written)
	}
	t, isText := text(v)
	x, isNumber := number(v)
	n, isInteger := integer(v)
	switch spec, ok := parseFormatSpec(written, isText); {
	case !ok:
		panic(f.bad("has the unknown layout `" + excerpt(written) + "`"))
	case isText && (spec.verb == 0 || spec.verb == 's') && spec.sign == 0 && spec.group == "" && spec.align != '=':
		return f.formatText(spec, t)
	case isInteger && strings.IndexByte("\x00bcdnoxX", spec.verb) >= 0:
		if spec.precision < 0 {
			return f.formatInteger(spec, n)
		}
	case isNumber && strings.IndexByte("\x00eEfFgGn%", spec.verb) >= 0:
		return f.formatFloat(spec, x)
	}
	panic(f.wrongType(v, "a value that fits `"+excerpt(written)+"`"))
}

// parseFormatSpec reads [[fill]align][sign][#][0][width][grouping][.precision][verb].
func parseFormatSpec(t string, isText bool) (f formatSpec, ok bool) {
	take := func(set string) (c byte) {
		if t != "" && strings.IndexByte(set, t[0]) >= 0 {
			c, t = t[0], t[1:]
		}
		return c
	}
	if _, size := utf8.DecodeRuneInString(t); size < len(t) && strings.IndexByte("<>^=", t[size]) >= 0 {
		f.fill, t = t[:size], t[size:]
	}
	f.align = take("<>^=")
	if sign := take("+- "); sign != '-' {
		f.sign = sign
	}
	f.alternate = take("#") != 0
	zero := take("0") != 0
	switch {
	case f.align != 0:
	case isText:
		f.align = '<'
	case zero:
		f.align = '='
	}
	if f.fill == "" && zero {
		f.fill = "0"
	} else if f.fill == "" {
		f.fill = " "
	}
	f.width, t = leadingNumber(t)
	if group := take(",_"); group != 0 {
		f.group = string(group)
	}
	if f.precision = -1; len(t) > 1 && isDigit(t[1]) && take(".") != 0 {
		f.precision, t = leadingNumber(t)
	}
	f.verb = take("bcdeEfFgGnosxX%")
	return f, t == "" && (f.group != "," || strings.IndexByte("bcnoxX", f.verb) < 0)
}
