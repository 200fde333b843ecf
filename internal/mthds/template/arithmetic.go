package template

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// integer returns an Int or a Bool as Python counts it.
func integer(v Value) (int64, bool) {
	switch v := v.(type) {
	case Int:
		return int64(v), true
	case Bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

func number(v Value) (float64, bool) {
	if f, ok := v.(Float); ok {
		return float64(f), true
	}
	n, ok := integer(v)
	return float64(n), ok
}

// wholeNumber cuts off f's fraction, if what is left fits.
func wholeNumber(f float64) (Int, bool) { return Int(f), -(1<<63) <= f && f < 1<<63 }

func (s *state) truncate(f float64) Int {
	n, ok := wholeNumber(f)
	if !ok {
		panic(s.overflow())
	}
	return n
}

func (s *state) arithmetic(op string, a, b Value) Value {
	x, aNumber := number(a)
	y, bNumber := number(b)
	i, aInteger := integer(a)
	j, bInteger := integer(b)
	if aNumber && bNumber {
		if y == 0 && (op == "/" || op == "//" || op == "%") || op == "**" && x == 0 && y < 0 {
			panic(s.errorf("division by zero: test the divisor first"))
		}
		if aInteger && bInteger && op != "/" && (op != "**" || j >= 0) {
			return Int(s.integerArithmetic(op, i, j))
		}
		return Float(s.floatArithmetic(op, x, y))
	}
	var v Value
	switch _, aText := text(a); {
	case op == "%" && aText:
		v = s.printf(a, b)
	case op == "*" && bInteger:
		v = s.repeat(a, clamp(j))
	case op == "*" && aInteger:
		v = s.repeat(b, clamp(i))
	case op == "+":
		v = s.concatenate(a, b)
	}
	if v == nil {
		v = s.timeArithmetic(op, a, b)
	}
	if v == nil {
		panic(s.mismatch("be combined with "+op, a, b))
	}
	return v
}

func (s *state) integerArithmetic(op string, a, b int64) int64 {
	var n int64
	var overflow bool
	switch op {
	case "+":
		n = a + b
		overflow = (n > a) != (b > 0)
	case "-":
		n = a - b
		overflow = (n < a) != (b > 0)
	case "*":
		n = a * b
		overflow = a != 0 && (n/a != b || a == -1 && b == math.MinInt64)
	case "//":
		if n = a / b; a%b != 0 && (a < 0) != (b < 0) {
			n--
		}
		overflow = a == math.MinInt64 && b == -1
	case "%":
		if n = a % b; n != 0 && (n < 0) != (b < 0) {
			n += b
		}
	case "**":
		for n = 1; b > 0; b >>= 1 {
			if b&1 == 1 {
				n = s.integerArithmetic("*", n, a)
			}
			if b > 1 {
				a = s.integerArithmetic("*", a, a)
			}
		}
	}
	if overflow {
		panic(s.overflow())
	}
	return n
}

func (s *state) floatArithmetic(op string, a, b float64) float64 {
	switch op {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "**":
		s.spend(costCall)
		f := power(a, b)
		if !finite(f) && finite(a) && finite(b) {
			panic(s.errorf("%s ** %s is too large or is not a real number: check the operands", FormatFloat(a), FormatFloat(b)))
		}
		return f
	}
	_, high := math.Frexp(a)
	_, low := math.Frexp(b)
	s.spendEach(high-low, 2) // math.Mod loops over the difference of the exponents
	rest := math.Mod(a, b)
	quotient := math.Round((a - rest) / b)
	if rest != 0 && (rest < 0) != (b < 0) {
		rest, quotient = rest+b, quotient-1
	}
	if op == "%" {
		return math.Copysign(rest, b)
	}
	return math.Copysign(quotient, a/b)
}

// power is math.Pow, but rounds a whole power once, as C's pow does, where math.Pow rounds at each squaring.
func power(a, b float64) float64 {
	f := math.Pow(a, b)
	if b != math.Trunc(b) || math.Abs(b) > 1<<16 || f == 0 || !finite(f) || !finite(a) {
		return f
	}
	const precision = 192
	result, square := big.NewFloat(1).SetPrec(precision), big.NewFloat(a).SetPrec(precision)
	for n := int(math.Abs(b)); n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if b < 0 {
		result.Quo(big.NewFloat(1), result)
	}
	f, _ = result.Float64()
	return f
}

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

// concatenate is + for strings, lists and tuples, or nil.
func (s *state) concatenate(a, b Value) Value {
	_, aText := text(a)
	if _, bText := text(b); aText && bText {
		return s.join([]Value{a, b}, String(""), anyMarkup(a, b))
	}
	switch a := a.(type) {
	case List:
		if b, ok := b.(List); ok {
			s.spendEach(len(a)+len(b), costElement/4)
			return slices.Concat(a, b)
		}
	case Tuple:
		if b, ok := b.(Tuple); ok {
			s.spendEach(len(a)+len(b), costElement/4)
			return slices.Concat(a, b)
		}
	}
	return nil
}

// repeat is * for strings, lists and tuples, or nil.
func (s *state) repeat(v Value, n int) Value {
	if t, ok := text(v); ok {
		return like(v, s.repeatText(t, n))
	}
	times := func(items []Value) []Value {
		s.spendEach(n, len(items)*costElement)
		return slices.Repeat(items, max(n, 0))
	}
	switch v := v.(type) {
	case List:
		return List(times(v))
	case Tuple:
		return Tuple(times(v))
	}
	return nil
}

func (s *state) repeatText(t string, n int) string {
	s.spendEach(n, len(t))
	return strings.Repeat(t, max(n, 0))
}

// round is Python's: to the nearest, and to the even digit in a tie.
func (s *state) round(v Value, digits int) Value {
	f, _ := number(v)
	_, isInteger := integer(v)
	s.spend(costCall)
	switch {
	case digits >= 0 && isInteger:
		return s.arithmetic("+", v, Int(0))
	case digits >= 0:
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'f', min(digits, 330), 64), 64)
	default:
		unit := math.Pow10(min(-digits, 308))
		f = math.RoundToEven(f/unit) * unit
	}
	if isInteger {
		return s.truncate(f)
	}
	return Float(f)
}
