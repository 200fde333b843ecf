package template

import (
	"math"
	"strconv"
	"strings"
)

// formatSpec says how to lay one value out. Both % and str.format come down to it.
type formatSpec struct {
	fill      string
	align     byte // < > ^ = or 0
	sign      byte // + space or 0
	alternate bool
	width     int
	group     string
	precision int // or -1
	verb      byte
}

// leadingNumber cuts the digits off the start of t.
func leadingNumber(t string) (n int, rest string) {
	for rest = t; rest != "" && isDigit(rest[0]); rest = rest[1:] {
		n = clamp(int64(n)*10 + int64(rest[0]-'0'))
	}
	return n, rest
}

// pad fills prefix+body out to the width.
func (s *state) pad(f formatSpec, prefix, body string) string {
	s.spend(len(body))
	missing := f.width - len(prefix) - runeCount(body)
	switch f.align {
	case '<':
		return prefix + body + s.repeatText(f.fill, missing)
	case '^':
		return s.repeatText(f.fill, missing/2) + prefix + body + s.repeatText(f.fill, missing-missing/2)
	case '=':
		return prefix + s.repeatText(f.fill, missing) + body
	}
	return s.repeatText(f.fill, missing) + prefix + body
}

func (s *state) formatText(f formatSpec, t string) string {
	if f.precision >= 0 {
		t = substring(t, 0, f.precision)
	}
	return s.pad(f, "", t)
}

func (s *state) formatInteger(f formatSpec, n int64) string {
	if f.verb == 'c' {
		return s.pad(f, "", string(rune(clamp(n))))
	}
	base, prefix := 10, ""
	if i := strings.IndexByte("boxX", f.verb); i >= 0 {
		if base = [...]int{2, 8, 16, 16}[i]; f.alternate {
			prefix = "0" + string(f.verb)
		}
	}
	digits := strings.TrimPrefix(strconv.FormatInt(n, base), "-")
	if f.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.layOutNumber(f, n < 0, prefix, s.repeatText("0", f.precision-len(digits))+digits, "")
}

func (s *state) formatFloat(f formatSpec, x float64) string {
	s.spend(costCall)
	s.spendEach(f.precision, costNode)
	size, precision := math.Abs(x), f.precision
	if precision < 0 {
		precision = 6
	}
	if f.verb == '%' {
		size *= 100
	}
	var t string
	switch {
	case !finite(size), f.verb == 0 && f.precision < 0:
		t = FormatFloat(size)
	case strings.IndexByte("fF%", f.verb) >= 0:
		t = strconv.FormatFloat(size, 'f', precision, 64)
	case f.verb|0x20 == 'e':
		t = strconv.FormatFloat(size, 'e', precision, 64)
	default:
		t = generalFloat(f, size, max(precision, 1))
	}
	if 'A' <= f.verb && f.verb <= 'Z' {
		t = strings.ToUpper(t)
	}
	rest := strings.TrimLeft(t, "0123456789")
	whole := t[:len(t)-len(rest)]
	if f.alternate && finite(size) && !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	if f.verb == '%' {
		rest += "%"
	}
	return s.layOutNumber(f, math.Signbit(x) && !math.IsNaN(x), "", whole, rest)
}

// generalFloat is the verb g, and what a precision without a verb gives.
func generalFloat(f formatSpec, size float64, digits int) string {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(size, 'e', digits-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	exponent = "e" + exponent
	if -4 <= power && power < digits && (f.verb != 0 || power < digits-1) {
		mantissa, exponent = strconv.FormatFloat(size, 'f', digits-1-power, 64), ""
	}
	if !f.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if f.verb == 0 && exponent == "" && !strings.Contains(mantissa, ".") {
		return mantissa + ".0"
	}
	return mantissa + exponent
}

func (s *state) layOutNumber(f formatSpec, negative bool, prefix, whole, rest string) string {
	if negative {
		prefix = "-" + prefix
	} else if f.sign != 0 {
		prefix = string(f.sign) + prefix
	}
	if f.group == "" || whole == "" {
		return s.pad(f, prefix, whole+rest)
	}
	every := 3
	if strings.IndexByte("boxX", f.verb) >= 0 {
		every = 4
	}
	if room := f.width - len(prefix) - len(rest); f.fill == "0" && f.align == '=' {
		whole = s.repeatText("0", room-(room-1)/(every+1)-len(whole)) + whole
	}
	s.spendEach(len(whole), costNode)
	var b strings.Builder
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%every == 0 {
			b.WriteString(f.group)
		}
		b.WriteByte(whole[i])
	}
	return s.pad(f, prefix, b.String()+rest)
}

// convert applies the conversion s, r or a.
func (s *state) convert(conversion byte, v Value) Value {
	if conversion == 's' {
		return like(v, s.str(v))
	}
	t := s.repr(v)
	if conversion == 'r' {
		return String(t)
	}
	var b strings.Builder
	for _, r := range t {
		if s.spend(costNode); r < 0x80 {
			b.WriteRune(r)
		} else {
			s.write(&b, escapeRune(r))
		}
	}
	return String(b.String())
}
