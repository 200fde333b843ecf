package template

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// text returns the characters of a String or a Markup.
func text(v Value) (string, bool) {
	switch v := v.(type) {
	case String:
		return string(v), true
	case Markup:
		return string(v), true
	}
	return "", false
}

func textValue(t string, markup bool) Value {
	if markup {
		return Markup(t)
	}
	return String(t)
}

// like returns t as markup if model is markup.
func like(model Value, t string) Value {
	_, markup := model.(Markup)
	return textValue(t, markup)
}

// markup returns v as HTML, if it is safe as it is.
func markup(v Value) (string, bool) {
	switch v := v.(type) {
	case Markup:
		return string(v), true
	case HTMLer:
		return v.HTML()
	}
	return "", false
}

func anyMarkup(values ...Value) bool {
	return slices.ContainsFunc(values, func(v Value) bool {
		_, ok := v.(Markup)
		return ok
	})
}

func runeCount(t string) int { return utf8.RuneCountInString(t) }

// substring returns the characters of t from start up to stop.
func substring(t string, start, stop int) string {
	from, n := len(t), 0
	for i := range t {
		if n == start {
			from = i
		}
		if n >= stop {
			return t[min(from, i):i]
		}
		n++
	}
	return t[from:]
}

// EscapeHTML escapes & < > ' and " as Jinja does.
func EscapeHTML(s string) string { return html.EscapeString(s) }

// escape returns v as HTML.
func (s *state) escape(v Value) string {
	if safe, ok := markup(v); ok {
		return safe
	}
	return s.escapeText(s.str(v))
}

func (s *state) escapeText(t string) string {
	s.scan(t)
	for _, c := range [...]string{"&", "<", ">", "'", `"`} {
		s.spendEach(strings.Count(t, c), len("&amp;"))
	}
	return EscapeHTML(t)
}

func (s *state) strOrHTML(v Value, asHTML bool) string {
	if asHTML {
		return s.escape(v)
	}
	return s.str(v)
}

// str is Python's str.
func (s *state) str(v Value) string {
	switch v := v.(type) {
	case String:
		return string(v)
	case Markup:
		return string(v)
	case undefined:
		s.use(v)
		return ""
	case Date, Time, DateTime:
		return isoFormat(v, " ", "auto")
	case duration:
		return v.String()
	case Object:
		return s.fromHost(v.Render(FormatPlain))
	}
	return s.repr(v)
}

// repr is Python's repr.
func (s *state) repr(v Value) string {
	var b strings.Builder
	s.writeRepr(&b, v)
	return b.String()
}

func (s *state) writeRepr(b *strings.Builder, v Value) {
	s.enter()
	defer s.leave()
	sequence := func(opener string, items []Value, closer string) {
		s.write(b, opener)
		for i, item := range items {
			if i > 0 {
				s.write(b, ", ")
			}
			s.writeRepr(b, item)
		}
		s.write(b, closer)
	}
	switch v := v.(type) {
	case String:
		s.writeQuoted(b, string(v))
	case Markup:
		sequence("Markup(", []Value{String(v)}, ")")
	case List:
		sequence("[", v, "]")
	case Tuple:
		if len(v) == 1 {
			sequence("(", v, ",)")
		} else {
			sequence("(", v, ")")
		}
	case *iterator:
		sequence("[", v.rest, "]")
	case *view:
		switch v.kind {
		case "range":
			s.write(b, v.label)
		case groupKind:
			sequence("(", v.items, ")")
		default:
			sequence(v.kind+"([", v.items, "])")
		}
	case *namespace:
		sequence("<Namespace ", []Value{&v.attrs}, ">")
	case *Dict:
		s.write(b, "{")
		for i, key := range v.keys {
			if i > 0 {
				s.write(b, ", ")
			}
			sequence("", []Value{key}, ": ")
			s.writeRepr(b, v.values[i])
		}
		s.write(b, "}")
	default:
		s.spend(costNode)
		s.write(b, scalarRepr(v))
	}
}

func scalarRepr(v Value) string {
	switch v := v.(type) {
	case None:
		return "None"
	case Bool:
		if v {
			return "True"
		}
		return "False"
	case Int:
		return strconv.FormatInt(int64(v), 10)
	case Float:
		return FormatFloat(float64(v))
	case Date, Time, DateTime, duration:
		return timeRepr(v)
	case undefined:
		return "Undefined"
	case compositeKey:
		return string(v)
	case *macro:
		return "<Macro '" + v.name + "'>"
	case *loop:
		return fmt.Sprintf("<LoopContext %d/%d>", v.index+1, len(v.items))
	case *function:
		return "<function " + v.name + ">"
	case Object:
		return v.Repr()
	}
	return "<" + v.TypeName() + ">"
}

func (s *state) writeQuoted(b *strings.Builder, t string) {
	quote := '\''
	if strings.Contains(t, "'") && !strings.Contains(t, `"`) {
		quote = '"'
	}
	s.spend(len(t) + 2)
	b.WriteRune(quote)
	for _, r := range t {
		switch {
		case r == quote || r == '\\':
			s.write(b, `\`)
			b.WriteRune(r)
		case unicode.IsPrint(r):
			b.WriteRune(r)
		default:
			s.spend(costNode)
			s.write(b, escapeRune(r))
		}
	}
	b.WriteRune(quote)
}

func escapeRune(r rune) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case r <= 0xff:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}

// FormatFloat is Python's repr of a float: 2.0, 1e+16, nan.
func FormatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
