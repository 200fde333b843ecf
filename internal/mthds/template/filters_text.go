package template

import (
	"slices"
	"strings"
	"unicode"
)

func replaceFilter(c call) Value {
	old, replacement := c.positional[0], c.positional[1]
	html := c.autoescape && anyMarkup(c.self, old, replacement)
	return textValue(c.replace(c.strOrHTML(c.self, html), c.str(old), c.strOrHTML(replacement, html), c.int(2, -1)), html)
}

// titleFilter differs from str.title: only a space, a hyphen or an opening bracket begins a word.
func titleFilter(c call) Value {
	var b strings.Builder
	for t := c.str(c.self); t != ""; {
		c.spend(costNode)
		end := strings.IndexFunc(t, func(r rune) bool { return isSpace(r) || strings.ContainsRune("-({[<", r) })
		if end < 0 {
			end = len(t)
		}
		first := substring(t, 0, 1)
		end = max(end, len(first))
		b.WriteString(c.recase("upper", first))
		b.WriteString(c.recase("lower", t[len(first):end]))
		t = t[end:]
	}
	return String(b.String())
}

func wordCountFilter(c call) Value {
	var n Int
	t := c.str(c.self)
	c.spend(len(t))
	for range strings.FieldsFuncSeq(t, func(r rune) bool { return !isWord(r) }) {
		n++
	}
	return n
}

func indentFilter(c call) Value {
	t := c.asString(c.self)
	indent, ok := text(c.positional[0])
	if !ok {
		indent = c.repeatText(" ", c.int(0, 4))
	}
	var b strings.Builder
	for i, line := range c.lines(t+"\n", false) {
		if i > 0 {
			b.WriteByte('\n')
		}
		if i == 0 && c.flag(1, false) || i > 0 && (line != "" || c.flag(2, false)) {
			c.write(&b, indent)
		}
		c.write(&b, line)
	}
	return like(c.self, b.String())
}

func truncateFilter(c call) Value {
	length, end, leeway := c.int(0, 255), c.value(2, String("...")), c.int(3, 5)
	room := length - runeCount(c.asString(end))
	if room < 0 || leeway < 0 {
		panic(c.errorf("truncate needs a length that holds its ending and a leeway of 0 or more: raise them"))
	}
	if c.length(c.self) <= length+leeway {
		return c.self
	}
	t := substring(c.asString(c.self), 0, room)
	if space := strings.LastIndexByte(t, ' '); space >= 0 && !c.flag(1, false) {
		t = t[:space]
	}
	return c.concatenate(like(c.self, t), end)
}

func wordWrapFilter(c call) Value {
	w := wrapper{state: c.state, width: c.int(0, 79), breakWords: c.flag(1, true), breakHyphens: c.flag(3, true)}
	if w.width <= 0 {
		panic(c.errorf("wordwrap needs a width of 1 or more: pass one"))
	}
	var lines []Value
	for _, paragraph := range c.lines(c.asString(c.self), false) {
		c.spendEach(len(paragraph), costElement)
		wrapped := w.wrap([]rune(paragraph))
		if len(wrapped) == 0 {
			wrapped = []Value{String("")}
		}
		lines = append(lines, wrapped...)
	}
	return c.join(lines, String(c.string(2, "\n")), false)
}

// wrapper fills lines as Python's textwrap does.
type wrapper struct {
	*state
	width                    int
	breakWords, breakHyphens bool
}

func isBlank(chunk []rune) bool {
	return !slices.ContainsFunc(chunk, func(r rune) bool { return !isSpace(r) })
}

// chunks cuts t into runs of spaces and the pieces of words between which a line may break.
func (w wrapper) chunks(t []rune) (chunks [][]rune) {
	is := func(i int, class func(rune) bool) bool { return 0 <= i && i < len(t) && class(t[i]) }
	space := func(r rune) bool { return r == ' ' || r == '\t' }
	hyphen := func(r rune) bool { return r == '-' }
	letter := func(r rune) bool { return isWord(r) && !unicode.IsDigit(r) }
	wordEnd := func(r rune) bool { return isWord(r) || strings.ContainsRune(`!"'&.,?`, r) }
	start, dashEnd := 0, 0
	for i := 1; i <= len(t); i++ {
		cut := i == len(t) || space(t[i]) != space(t[i-1]) || i == dashEnd
		if w.breakHyphens && is(i-1, wordEnd) && is(i, hyphen) && is(i+1, hyphen) { // a dash between words stands alone
			end := i
			for is(end, hyphen) {
				end++
			}
			if is(end, isWord) {
				cut, dashEnd = true, end
			}
		}
		if w.breakHyphens && is(i-1, hyphen) && is(i-2, letter) && is(i, letter) {
			cut = cut || (is(i-3, letter) || is(i-3, hyphen) && is(i-4, letter)) && (is(i+1, letter) || is(i+1, hyphen) && is(i+2, letter))
		}
		if cut {
			chunks, start = append(chunks, t[start:i]), i
		}
	}
	return chunks
}

func (w wrapper) wrap(t []rune) (lines []Value) {
	for chunks := w.chunks(t); len(chunks) > 0; {
		if w.spend(len(chunks[0]) / bytesPerUnit); len(lines) > 0 && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line, last []rune
		for len(chunks) > 0 && len(line)+len(chunks[0]) <= w.width {
			last, chunks = chunks[0], chunks[1:]
			line = append(line, last...)
		}
		if len(chunks) > 0 && len(chunks[0]) > w.width && (w.breakWords || len(line) == 0) {
			n := w.fit(chunks[0], w.width-len(line))
			last, chunks[0] = chunks[0][:n], chunks[0][n:]
			if line = append(line, last...); len(chunks[0]) == 0 {
				chunks = chunks[1:]
			}
		}
		if isBlank(last) {
			line = line[:len(line)-len(last)]
		}
		if len(line) > 0 {
			lines = append(lines, String(line))
		}
	}
	return lines
}

// fit says how much of a word that is longer than a line goes into the room that is left.
func (w wrapper) fit(word []rune, room int) int {
	if !w.breakWords {
		return len(word)
	}
	first := slices.IndexFunc(word[:room], func(r rune) bool { return r != '-' })
	for i := room - 1; w.breakHyphens && first >= 0 && i > first; i-- {
		if word[i] == '-' {
			return i + 1
		}
	}
	return room
}

func pprintFilter(c call) Value {
	var b strings.Builder
	c.prettyPrint(&b, c.sortKeys(c.self), 0, 0)
	return String(b.String())
}

// sortKeys returns v with the keys of every dict in it sorted.
func (s *state) sortKeys(v Value) Value {
	s.enter()
	defer s.leave()
	switch v := v.(type) {
	case List:
		return s.mapped(v, s.sortKeys)
	case Tuple:
		return Tuple(s.mapped(v, s.sortKeys))
	case *Dict:
		sorted := &Dict{}
		for _, pair := range s.sorted(s.pairs(v), func(pair Value) Value { return pair.(Tuple)[0] }, false) {
			s.setKey(sorted, pair.(Tuple)[0], s.sortKeys(pair.(Tuple)[1]))
		}
		return sorted
	}
	return v
}

// prettyPrint writes a list or a dict one item to a line if it would not fit on the rest of this one.
func (s *state) prettyPrint(b *strings.Builder, v Value, column, reserved int) {
	const width = 80
	flat := s.repr(v)
	items, _ := sized(v)
	if _, isHost := v.(Object); isHost || len(items) < 1 || runeCount(flat) <= width-column-reserved || strings.IndexByte("[({", flat[0]) < 0 {
		s.write(b, flat)
		return
	}
	b.WriteByte(flat[0])
	for i, item := range items {
		inner, after := column+1, 1
		if i > 0 {
			s.write(b, ",\n"+s.repeatText(" ", inner))
		}
		if i == len(items)-1 {
			after += reserved
		}
		if d, ok := v.(*Dict); ok {
			key := s.repr(item) + ": "
			s.write(b, key)
			item, inner = d.values[i], inner+runeCount(key)
		}
		s.prettyPrint(b, item, inner, after)
	}
	b.WriteByte(flat[len(flat)-1])
}
