package template

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota // the tag's closing delimiter
	tokenName
	tokenString
	tokenInt
	tokenFloat
	tokenOperator
)

// token is a slice of the source. Strings keep their quotes, so text alone identifies a keyword or an operator.
type token struct {
	kind tokenKind
	text string
	pos  int
}

// lexer cuts a template into text and tags, and the inside of a tag into tokens.
type lexer struct {
	src        string
	at         int
	trimBlocks bool   // Jinja's trim_blocks and lstrip_blocks, which the categories set together
	open       []byte // the brackets that must close the open ones
	count      int    // tokens so far
}

func syntaxError(pos int, format string, args ...any) *Error {
	return &Error{Kind: KindSyntax, Offset: pos, Message: fmt.Sprintf(format, args...)}
}

// text returns the text before the next tag and where that tag starts, or -1 if there is none.
// It leaves the lexer just inside the tag.
func (l *lexer) text() (text string, tag int) {
	for i := l.at; ; i++ {
		n := strings.IndexByte(l.src[i:], '{')
		if i += n; n < 0 || i+1 == len(l.src) {
			text, l.at = l.src[l.at:], len(l.src)
			return text, -1
		}
		if c := l.src[i+1]; c == '{' || c == '%' || c == '#' {
			return l.enter(i), i
		}
	}
}

// enter moves into the tag that starts at tag, and returns the text before it, trimmed as the tag asks.
func (l *lexer) enter(tag int) string {
	start, text := l.at, l.src[l.at:tag]
	l.at = tag + 2
	switch {
	case l.accept("-"):
		return strings.TrimRightFunc(text, isSpace)
	case l.accept("+"):
	case l.trimBlocks && l.src[tag+1] != '{':
		line := strings.LastIndexByte(text, '\n') + 1
		startsLine := line > 0 || start == 0 || l.src[start-1] == '\n'
		if startsLine && strings.TrimLeftFunc(text[line:], isSpace) == "" {
			return text[:line]
		}
	}
	return text
}

// leave moves past a tag's closing delimiter, if it is next, and past the whitespace that it removes.
func (l *lexer) leave(closer string) bool {
	start, block := l.at, closer != "}}"
	strip := l.accept("-")
	keep := !strip && block && l.accept("+")
	switch {
	case !l.accept(closer):
		l.at = start
		return false
	case strip:
		l.skipSpace()
	case block && l.trimBlocks && !keep:
		l.accept("\n")
	}
	return true
}

func (l *lexer) accept(s string) bool {
	ok := strings.HasPrefix(l.src[l.at:], s)
	if ok {
		l.at += len(s)
	}
	return ok
}

func (l *lexer) skipSpace() { l.at = len(l.src) - len(strings.TrimLeftFunc(l.src[l.at:], isSpace)) }

func (l *lexer) comment(tag int) {
	n := strings.Index(l.src[l.at:], "#}")
	if n < 0 {
		panic(syntaxError(tag, "this comment is never closed: end it with #}, or write {{ '{#' }} for the characters themselves"))
	}
	if l.at += n; n > 0 && (l.src[l.at-1] == '-' || l.src[l.at-1] == '+') {
		l.at--
	}
	l.leave("#}")
}

// keyword moves past a word and the space around it, if it is next.
func (l *lexer) keyword(word string) bool {
	start := l.at
	if l.skipSpace(); !l.accept(word) {
		l.at = start
		return false
	}
	l.skipSpace()
	return true
}

// raw reads a whole raw block, if the tag just entered opens one.
func (l *lexer) raw(tag int) (text string, ok bool) {
	start := l.at
	if !l.keyword("raw") || strings.HasPrefix(l.src[l.at:], "+") || !l.accept("%}") && !l.leave("%}") {
		l.at = start
		return "", false
	}
	start = l.at
	for {
		n := strings.Index(l.src[l.at:], "{%")
		if n < 0 {
			panic(syntaxError(tag, "this raw block is never closed: add {%% endraw %%}"))
		}
		end := l.at + n
		l.at = end + 2
		_ = l.accept("-") || l.accept("+")
		if l.keyword("endraw") && l.leave("%}") {
			after := l.at
			l.at = start
			text, l.at = l.enter(end), after
			return text, true
		}
	}
}

// tokens appends the tokens of the tag just entered, the closing delimiter last.
func (l *lexer) tokens(tokens []token, tag int, closer string) []token {
	for {
		l.skipSpace()
		start := l.at
		if start == len(l.src) {
			panic(syntaxError(tag, "this %s is never closed: end it with %s, or put literal braces inside {%% raw %%}...{%% endraw %%}", l.src[tag:tag+2], closer))
		}
		if len(l.open) == 0 && l.leave(closer) {
			return append(tokens, token{tokenEnd, closer, start})
		}
		if l.count++; l.count > maxTokens {
			panic(tooLong(start))
		}
		kind := l.token(closer)
		tokens = append(tokens, token{kind, l.src[start:l.at], start})
	}
}

func (l *lexer) token(closer string) tokenKind {
	start := l.at
	r, size := utf8.DecodeRuneInString(l.src[start:])
	switch {
	case isDigit(l.src[start]):
		return l.number()
	case r == '_' || unicode.IsLetter(r):
		l.at = len(l.src) - len(strings.TrimLeftFunc(l.src[start:], func(r rune) bool { return isWord(r) || unicode.IsMark(r) }))
		return tokenName
	case r == '"' || r == '\'':
		for l.at++; l.at < len(l.src); l.at++ {
			if l.src[l.at] == '\\' {
				l.at++
			} else if l.accept(l.src[start : start+1]) {
				return tokenString
			}
		}
		panic(syntaxError(start, "this string is never closed: end it with %c", r))
	case l.accept("//") || l.accept("**") || l.accept("==") || l.accept("!=") || l.accept("<=") || l.accept(">="):
		return tokenOperator
	case strings.ContainsRune("([{", r):
		l.open = append(l.open, ")]}"[strings.IndexRune("([{", r)])
	case strings.ContainsRune(")]}", r):
		last := len(l.open) - 1
		if last < 0 {
			panic(syntaxError(start, "unexpected %q: end the tag with %s", r, closer))
		}
		if rune(l.open[last]) != r {
			panic(syntaxError(start, "unexpected %q: close the open bracket with %q first", r, l.open[last]))
		}
		l.open = l.open[:last]
	case !strings.ContainsRune("+-*/%~<>=.:|,;", r):
		panic(syntaxError(start, "unexpected %q inside a tag: remove it, put it in quotes, or end the tag before it with %s", r, closer))
	}
	l.at += size
	return tokenOperator
}

func (l *lexer) number() tokenKind {
	const decimal = "0123456789"
	start := l.at
	if l.src[start] == '0' && start+1 < len(l.src) {
		if i := strings.IndexByte("box", l.src[start+1]|0x20); i >= 0 {
			l.at += 2
			if l.accept("_"); l.digits([...]string{"01", "01234567", decimal + "abcdefABCDEF"}[i]) {
				return tokenInt
			}
			l.at = start
		}
	}
	l.digits(decimal)
	whole := l.at
	if l.src[start-1] != '.' { // in a.0.1 both numbers are indexes
		if l.accept(".") && !l.digits(decimal) {
			l.at = whole
		}
		if mantissa := l.at; l.accept("e") || l.accept("E") {
			if _ = l.accept("+") || l.accept("-"); !l.digits(decimal) {
				l.at = mantissa
			}
		}
	}
	if l.at > whole {
		return tokenFloat
	}
	if l.src[start] == '0' && strings.Trim(l.src[start:whole], "0_") != "" {
		panic(syntaxError(start, "an integer cannot begin with 0: drop the zero, or put the number in quotes"))
	}
	return tokenInt
}

// digits moves past digits, which single underscores may separate.
func (l *lexer) digits(set string) bool {
	digit := func(i int) bool { return i < len(l.src) && strings.IndexByte(set, l.src[i]) >= 0 }
	start := l.at
	for digit(l.at) {
		if l.at++; digit(l.at + 1) {
			l.accept("_")
		}
	}
	return l.at > start
}

// unquote decodes a string token as Python does: an unknown escape keeps its backslash.
func unquote(t token) string {
	s := t.text[1 : len(t.text)-1]
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(s, `\`)
		if b.WriteString(before); !found {
			return b.String()
		}
		switch c := rest[0]; c {
		case '\n':
			s = rest[1:]
		case '\\', '\'', '"', 'a', 'b', 'f', 'n', 'r', 't', 'v':
			b.WriteByte("\\'\"\a\b\f\n\r\t\v"[strings.IndexByte(`\'"abfnrtv`, c)])
			s = rest[1:]
		case '0', '1', '2', '3', '4', '5', '6', '7':
			var code rune
			for s = rest; s != "" && len(rest)-len(s) < 3 && '0' <= s[0] && s[0] <= '7'; s = s[1:] {
				code = code*8 + rune(s[0]-'0')
			}
			b.WriteRune(code)
		case 'x', 'u', 'U', 'N':
			end := 1 + 2<<strings.IndexByte("xuUN", c)
			code, err := strconv.ParseUint(rest[1:min(end, len(rest))], 16, 32)
			if err != nil || end > len(rest) || c == 'N' || code > unicode.MaxRune {
				panic(syntaxError(t.pos, `this string has a \%c escape that cannot be read: write the character itself, or \\ for a backslash`, c))
			}
			b.WriteRune(rune(code))
			s = rest[end:]
		default:
			b.WriteByte('\\')
			s = rest
		}
	}
}
