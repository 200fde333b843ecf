package check

import (
	"strconv"
	"strings"
)

// splitPython parts an expression at each separator that is in no string and no brackets. Blank parts are left out.
func splitPython(source string, separator byte) (parts []string) {
	depth, start := 0, 0
	for at := 0; at <= len(source); at++ {
		switch {
		case at == len(source), source[at] == separator && depth == 0:
			if part := strings.TrimSpace(source[start:at]); part != "" {
				parts = append(parts, part)
			}
			start = at + 1
		case source[at] == '"' || source[at] == '\'':
			at = max(at, endOfString(source, at)-1)
		case strings.IndexByte("([{", source[at]) >= 0:
			depth++
		case strings.IndexByte(")]}", source[at]) >= 0:
			depth--
		}
	}
	return parts
}

func enclosed(source, opener, closer string) (inside string, is bool) {
	rest, opens := strings.CutPrefix(source, opener)
	inside, closes := strings.CutSuffix(rest, closer)
	return inside, opens && closes
}

// pythonString returns the value of a plain string literal, or of several side by side.
func pythonString(source string) (text string, is bool) {
	if inside, bracketed := enclosed(source, "(", ")"); bracketed {
		source = inside
	}
	var value strings.Builder
	for source = strings.TrimSpace(source); source != ""; is = true {
		if source[0] != '"' && source[0] != '\'' {
			return "", false
		}
		end, quotes := endOfString(source, 0), 1
		if end < 0 {
			return "", false
		} else if end >= 6 && source[1] == source[0] {
			quotes = 3
		}
		for content := source[quotes : end-quotes]; content != ""; {
			char, _, rest, err := strconv.UnquoteChar(content, 0)
			if err != nil { // an escaped quote, or a backslash that stands for itself
				content = strings.TrimPrefix(content, `\`)
				if char, rest = '\\', content; strings.IndexAny(content, `"'`) == 0 {
					char, rest = rune(content[0]), content[1:]
				}
			}
			value.WriteRune(char)
			content = rest
		}
		source = strings.TrimSpace(source[end:])
	}
	return value.String(), is
}
