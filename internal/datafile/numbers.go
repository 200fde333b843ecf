package datafile

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/width"
)

var (
	plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([-+]?)(\d*)(?:\.(\d*))?([eE][-+]?\d{1,3})?$`) })
	// wellGrouped has groups of three, or of two before the last, as in India.
	wellGrouped = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:_\d{3})+|(?:_\d{2})+_\d{3})$`)
	})
)

// bareNumber drops a currency sign, writes (5) and 5- as -5, and marks a space or an apostrophe between digits with _.
func bareNumber(cell string) string {
	if inner, ok := strings.CutPrefix(cell, "("); ok && strings.HasSuffix(inner, ")") {
		cell = "-" + strings.TrimSuffix(inner, ")")
	} else if digits, ok := strings.CutSuffix(cell, "-"); ok {
		cell = "-" + digits
	}
	cell = strings.Trim(strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Sc, r):
			return -1
		case unicode.IsSpace(r) || r == '\'' || r == '’':
			return '_'
		case r == '−':
			return '-'
		}
		return r
	}, width.Fold.String(cell)), "_")
	return strings.Replace(cell, "-_", "-", 1)
}

// decimalMarkOf returns the mark that a number must be using, or 0 if it could be either.
func decimalMarkOf(cell string) byte {
	number := bareNumber(cell)
	last := strings.LastIndexAny(number, ".,")
	if last < 0 {
		return 0
	}
	mark := number[last]
	switch {
	case strings.Count(number, string(mark)) > 1:
		return otherMark(mark)
	case strings.ContainsAny(number[:last], ".,_") || !wellGrouped().MatchString(number[:last]+"_"+number[last+1:]):
		return mark
	}
	return 0
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

// numberReader reads numbers whose file uses columnMark for decimals, if that is known.
func numberReader(integer bool, columnMark byte, separator rune) cellReader {
	return func(cell string) (string, error) {
		number, mark := bareNumber(cell), cmp.Or(decimalMarkOf(cell), columnMark)
		switch hasComma, hasPoint := strings.Contains(number, ","), strings.Contains(number, "."); {
		case mark != 0:
		case hasComma && (!integer || separator != ','), hasPoint && separator == ';':
			return "", errors.New("where the mark could be for decimals or for thousands; write the number without a thousands mark, or add a decimal digit")
		default:
			mark = '.'
		}
		whole, fraction, hasFraction := strings.Cut(strings.ReplaceAll(number, string(otherMark(mark)), "_"), string(mark))
		if wellGrouped().MatchString(whole) {
			whole = strings.ReplaceAll(whole, "_", "")
		}
		if hasFraction {
			whole += "." + fraction
		}
		parts := plainNumber().FindStringSubmatch(whole)
		if parts == nil || parts[2]+parts[3] == "" {
			return "", errors.New("which is not a plain number")
		}
		text := strings.TrimPrefix(parts[1], "+") + cmp.Or(strings.TrimLeft(parts[2], "0"), "0")
		switch {
		case integer && (strings.Trim(parts[3], "0") != "" || parts[4] != ""):
			return "", errors.New("which is not a whole number written in full")
		case !integer && parts[3] != "":
			text += "." + parts[3]
		}
		return text + parts[4], nil
	}
}
