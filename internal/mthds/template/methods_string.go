package template

import (
	"slices"
	"strings"
)

// stringMethod returns a method of Python's str, or the zero builtin.
func stringMethod(name string) builtin {
	onText := func(params string, f func(c call, t string) Value) builtin {
		return builtin{params, func(c call) Value {
			t, _ := text(c.self)
			c.scan(t)
			return f(c, t)
		}}
	}
	toText := func(params string, f func(c call, t string) string) builtin {
		return onText(params, func(c call, t string) Value { return like(c.self, f(c, t)) })
	}
	switch name {
	case "upper", "lower", "casefold", "capitalize", "title", "swapcase":
		return toText("", func(c call, t string) string { return c.recase(name, t) })
	case "strip", "lstrip", "rstrip":
		return toText("chars?", func(c call, t string) string { return strip(c, t, name[0] != 'r', name[0] != 'l') })
	case "removeprefix":
		return toText("prefix", func(c call, t string) string { return strings.TrimPrefix(t, c.string(0, "")) })
	case "removesuffix":
		return toText("suffix", func(c call, t string) string { return strings.TrimSuffix(t, c.string(0, "")) })
	case "center", "ljust", "rjust":
		return toText("width fillchar?", func(c call, t string) string { return c.justify(name, t, c.int(0, 0), c.string(1, " ")) })
	case "zfill":
		return toText("width", func(c call, t string) string {
			sign := min(len(t)-len(strings.TrimLeft(t, "+-")), 1)
			return c.pad(formatSpec{fill: "0", align: '=', width: c.int(0, 0)}, t[:sign], t[sign:])
		})
	case "expandtabs":
		return toText("tabsize?", expandTabs)
	case "replace":
		return toText("old new count?", func(c call, t string) string {
			c.asString(c.positional[1])
			return c.replace(t, c.asString(c.positional[0]), c.strOrHTML(c.positional[1], anyMarkup(c.self)), c.int(2, -1))
		})
	case "format":
		return toText(variadic, func(c call, t string) string { return (&formatter{call: c}).expand(t, anyMarkup(c.self)) })
	case "format_map":
		return toText("mapping", func(c call, t string) string {
			c.arguments = arguments{named: *c.dict(c.positional[0], name)}
			return (&formatter{call: c}).expand(t, anyMarkup(c.self))
		})
	case "join":
		return onText("iterable", joinStrings)
	case "split", "rsplit":
		return onText("sep? maxsplit?", split)
	case "splitlines":
		return onText("keepends?", func(c call, t string) Value { return c.textList(c.lines(t, c.flag(0, false))) })
	case "partition", "rpartition":
		return onText("sep", partition)
	case "startswith", "endswith":
		return onText("text start? end?", hasAffix)
	case "find", "rfind", "index", "rindex", "count":
		return onText("sub start? end?", search)
	}
	if is := stringPredicate(name); is != nil {
		return onText("", func(c call, t string) Value {
			c.spend(len(t))
			return Bool(is(t))
		})
	}
	return builtin{}
}

// strip removes the characters of the first argument, or else whitespace.
func strip(c call, t string, left, right bool) string {
	drop := isSpace
	if c.given(0) {
		chars := c.string(0, "")
		drop = func(r rune) bool {
			c.scan(chars)
			return strings.ContainsRune(chars, r)
		}
	}
	c.spend(len(t))
	if left {
		t = strings.TrimLeftFunc(t, drop)
	}
	if right {
		t = strings.TrimRightFunc(t, drop)
	}
	return t
}

func (s *state) justify(how, t string, width int, fill string) string {
	if runeCount(fill) != 1 {
		panic(s.errorf("%s fills with one character: pass exactly one", how))
	}
	missing := max(width-runeCount(t), 0)
	left := missing/2 + missing&width&1
	switch how {
	case "ljust":
		left = 0
	case "rjust":
		left = missing
	}
	s.spend(len(t))
	return s.repeatText(fill, left) + t + s.repeatText(fill, missing-left)
}

func expandTabs(c call, t string) string {
	var b strings.Builder
	size, column := c.int(0, 8), 0
	c.spendEach(len(t), 2)
	for _, r := range t {
		if r != '\t' {
			b.WriteRune(r)
			column++
		} else if size > 0 {
			b.WriteString(c.repeatText(" ", size-column%size))
		}
		if r == '\t' || r == '\n' || r == '\r' {
			column = 0
		}
	}
	return b.String()
}

func (s *state) replace(t, old, replacement string, limit int) string {
	n := strings.Count(t, old)
	if limit >= 0 {
		n = min(n, limit)
	}
	s.spend(len(t))
	s.spendEach(n, len(replacement)+1)
	return strings.Replace(t, old, replacement, n)
}

func joinStrings(c call, _ string) Value {
	items, html := c.items(c.positional[0]), anyMarkup(c.self)
	for _, item := range items {
		if !html {
			c.asString(item)
		}
	}
	return c.join(items, c.self, html)
}

// textList returns parts of the receiver as a list. Whatever cut them has paid for them.
func (c call) textList(parts []string) List {
	list := make(List, len(parts))
	for i, part := range parts {
		list[i] = like(c.self, part)
	}
	return list
}

func (c call) separator() string {
	separator := c.asString(c.positional[0])
	if separator == "" {
		panic(c.errorf("%s needs a separator that is not empty: use |list to get the characters", c.name))
	}
	return separator
}

func split(c call, t string) Value {
	fromRight, separator := c.name == "rsplit", ""
	if c.given(0) {
		separator = c.separator()
	}
	trim, index, indexSpace := strings.TrimLeftFunc, strings.Index, strings.IndexFunc
	if fromRight {
		trim, index, indexSpace = strings.TrimRightFunc, strings.LastIndex, strings.LastIndexFunc
	}
	c.spend(len(t))
	var parts []string
	for limit := c.int(1, -1); ; limit-- {
		var i int
		size := len(separator)
		if separator != "" {
			i = index(t, separator)
		} else if t = trim(t, isSpace); t == "" {
			break
		} else if i = indexSpace(t, isSpace); i >= 0 {
			size = len(substring(t[i:], 0, 1))
		}
		if c.spend(costElement); i < 0 || limit == 0 {
			parts = append(parts, t)
			break
		}
		part, rest := t[:i], t[i+size:]
		if fromRight {
			part, rest = rest, part
		}
		parts, t = append(parts, part), rest
	}
	if fromRight {
		slices.Reverse(parts)
	}
	return c.textList(parts)
}

// lines is str.splitlines.
func (s *state) lines(t string, keepEnds bool) (lines []string) {
	s.spend(len(t))
	for t != "" {
		s.spend(costElement)
		i := strings.IndexFunc(t, func(r rune) bool {
			return '\n' <= r && r <= '\r' || 0x1c <= r && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
		})
		if i < 0 {
			return append(lines, t)
		}
		end := i + len(substring(t[i:], 0, 1))
		if strings.HasPrefix(t[i:], "\r\n") {
			end++
		}
		if keepEnds {
			i = end
		}
		lines, t = append(lines, t[:i]), t[end:]
	}
	return lines
}

func partition(c call, t string) Value {
	separator := c.separator()
	i, parts := strings.Index(t, separator), []string{t, "", ""}
	if c.name == "rpartition" {
		i, parts = strings.LastIndex(t, separator), []string{"", "", t}
	}
	if i >= 0 {
		parts = []string{t[:i], separator, t[i+len(separator):]}
	}
	return Tuple(c.textList(parts))
}

// window returns the part of t between the arguments start and end, and where it begins.
func window(c call, t string) (part string, start int) {
	if !c.given(1) && !c.given(2) {
		return t, 0
	}
	start, stop := c.span(1, runeCount(t), 1)
	return substring(t, start, stop), start
}

func hasAffix(c call, t string) Value {
	has := strings.HasPrefix
	if c.name == "endswith" {
		has = strings.HasSuffix
	}
	t, _ = window(c, t)
	affixes, ok := c.positional[0].(Tuple)
	if !ok {
		affixes = c.positional[:1]
	}
	return Bool(slices.ContainsFunc(c.items(affixes), func(affix Value) bool { return has(t, c.asString(affix)) }))
}

func search(c call, t string) Value {
	sub := c.asString(c.positional[0])
	t, start := window(c, t)
	find := strings.Index
	if c.name == "count" {
		return Int(strings.Count(t, sub))
	} else if c.name[0] == 'r' {
		find = strings.LastIndex
	}
	if i := find(t, sub); i >= 0 {
		return Int(start + runeCount(t[:i]))
	}
	if strings.HasSuffix(c.name, "index") {
		panic(c.errorf("%q is not in the string: test for it with `in` first", excerpt(sub)))
	}
	return Int(-1)
}
