package template

import (
	"strings"
	"unicode"
)

// stringPredicate returns one of the is... methods of str, or nil.
func stringPredicate(name string) func(string) bool {
	all := func(empty bool, is func(rune) bool) func(string) bool {
		return func(t string) bool { return (empty || t != "") && strings.TrimLeftFunc(t, is) == "" }
	}
	switch name {
	case "isalpha":
		return all(false, unicode.IsLetter)
	case "isalnum":
		return all(false, func(r rune) bool { return r != '_' && isWord(r) })
	case "isdecimal":
		return all(false, unicode.IsDigit)
	case "isdigit":
		return all(false, func(r rune) bool {
			return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", r)
		})
	case "isnumeric":
		return all(false, unicode.IsNumber)
	case "isspace":
		return all(false, isSpace)
	case "isascii":
		return all(true, func(r rune) bool { return r <= unicode.MaxASCII })
	case "isprintable":
		return all(true, unicode.IsPrint)
	case "isidentifier":
		return func(t string) bool { return all(false, isWord)(t) && !isDigit(t[0]) }
	case "islower":
		return isLower
	case "isupper":
		return isUpper
	case "istitle":
		return func(t string) bool {
			afterCased := false
			for _, r := range t {
				if isCased(r) && unicode.IsLower(r) != afterCased {
					return false
				}
				afterCased = isCased(r)
			}
			return strings.ContainsFunc(t, isCased)
		}
	}
	return nil
}

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) || unicode.IsTitle(r) }

func isLower(t string) bool {
	return strings.ContainsFunc(t, unicode.IsLower) && !strings.ContainsFunc(t, unicode.IsUpper)
}

func isUpper(t string) bool {
	return strings.ContainsFunc(t, unicode.IsUpper) && !strings.ContainsFunc(t, unicode.IsLower)
}

// recase applies one of the methods that change case.
func (s *state) recase(how, t string) string {
	s.spendEach(len(t), 3)
	var b strings.Builder
	b.Grow(len(t))
	afterCased := false
	for i, r := range t {
		upper := how == "upper" || how == "swapcase" && unicode.IsLower(r)
		title := how == "title" && !afterCased || how == "capitalize" && i == 0
		switch {
		case r == 'ß' && upper:
			b.WriteString("SS")
		case r == 'ß' && title:
			b.WriteString("Ss")
		case r == 'ß' && how == "casefold":
			b.WriteString("ss")
		case upper:
			b.WriteRune(unicode.ToUpper(r))
		case title:
			b.WriteRune(unicode.ToTitle(r))
		case r == 'İ':
			b.WriteString("i\u0307")
		case r == 'Σ' && afterCased && how != "casefold" && !strings.ContainsFunc(substring(t[i:], 1, 2), isCased):
			b.WriteRune('ς')
		default:
			b.WriteRune(unicode.ToLower(r))
		}
		afterCased = isCased(r)
	}
	return b.String()
}
