package template

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// source is a template's text as the lexer sees it, with the way back to what the author wrote.
type source struct {
	text   string
	pieces []piece // by out; empty if nothing was rewritten
	// inline and held are the @ and the $ shorthands that stayed text.
	inline, held []Name
}

// piece says where the text from out up to the next piece came from.
type piece struct {
	out, in int
	sigil   string // set on the path of a shorthand
	made    bool   // the rewrite wrote it, so all of it stands at in
}

func (s *source) pieceAt(offset int) piece {
	i := sort.Search(len(s.pieces), func(i int) bool { return s.pieces[i].out > offset })
	if i == 0 {
		return piece{}
	}
	return s.pieces[i-1]
}

// original maps an offset into text back to the author's source.
func (s *source) original(offset int) int {
	p := s.pieceAt(offset)
	if p.made {
		return max(p.in, 0)
	}
	return max(p.in+offset-p.out, 0)
}

// shift moves every original offset by n.
func (s *source) shift(n int) {
	if len(s.pieces) == 0 {
		s.pieces = []piece{{}}
	}
	for i := range s.pieces {
		s.pieces[i].in += n
	}
	for _, names := range [...][]Name{s.inline, s.held} {
		for i := range names {
			names[i].Offset += n
			names[i].End += n
		}
	}
}

// name locates a word that stands at an offset into text.
func (s *source) name(word string, offset int) Name {
	return Name{Name: word, Offset: s.original(offset), End: s.original(offset+max(len(word), 1)-1) + 1}
}

type rewriter struct {
	source
	in   string
	out  strings.Builder
	done int // how much of in has been dealt with
}

// rewrite turns line ends into LF and, if sigils is set, the MTHDS shorthands into Jinja.
// Like the language's own rewrite, it is blind to Jinja syntax.
func rewrite(in string, sigils bool) source {
	special := "\r"
	if sigils {
		special = "\r$@"
	}
	r := rewriter{in: in}
	for i := 0; ; i = max(i+1, r.done) {
		n := strings.IndexAny(in[i:], special)
		if n < 0 {
			break
		}
		i += n
		switch c, rest := in[i], in[i+1:]; {
		case c == '\r':
			r.skip(i, i+1)
			if !strings.HasPrefix(rest, "\n") {
				r.insert("\n", i)
			}
		case rest != "" && rest[0] == c:
			r.skip(i+1, i+2)
		case followsWord(in[:i]):
		case c == '$':
			r.dollar(i)
		default:
			r.at(i)
		}
	}
	if r.done == 0 {
		r.text = in
		return r.source
	}
	r.skip(len(in), len(in))
	r.text = r.out.String()
	return r.source
}

// skip copies the input up to from, and leaves out what lies between from and to.
func (r *rewriter) skip(from, to int) {
	if len(r.pieces) > maxTokens {
		panic(tooLong(from))
	}
	if r.done == 0 {
		r.out.Grow(len(r.in) + 96)
		r.pieces = make([]piece, 0, 16)
	}
	r.pieces = append(r.pieces, piece{out: r.out.Len(), in: r.done})
	r.out.WriteString(r.in[r.done:from])
	r.done = to
}

func (r *rewriter) insert(text string, at int) {
	r.pieces = append(r.pieces, piece{out: r.out.Len(), in: at, made: true})
	r.out.WriteString(text)
}

// expand writes the path of the shorthand at offset at between two pieces of Jinja.
func (r *rewriter) expand(at int, sigil, before, path, after string) {
	r.insert(before, at)
	r.pieces = append(r.pieces, piece{out: r.out.Len(), in: at + len(sigil), sigil: sigil})
	r.out.WriteString(path)
	r.insert(after, at)
}

func (r *rewriter) dollar(at int) {
	path := leadingPath(r.in[at+1:])
	after := r.in[at+1+len(path):]
	if next := strings.TrimLeft(after, " \t"); path != "" && next != "" && len(next) < len(after) && strings.IndexByte(`({"'`, next[0]) >= 0 {
		// `$x (note)` looks like code and stays text; in `$a.b (note)` the match backs off to `$a`.
		r.held = append(r.held, Name{Name: path, Offset: at, End: at + 1 + len(path)})
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
	if path != "" {
		r.skip(at, at+1+len(path))
		r.expand(at, "$", "{{ ", path, "|format() }}")
	}
}

func (r *rewriter) at(at int) {
	sigil := "@"
	if strings.HasPrefix(r.in[at:], "@?") {
		sigil = "@?"
	}
	path := leadingPath(r.in[at+len(sigil):])
	if path == "" {
		return
	}
	end := at + len(sigil) + len(path)
	before, after := strings.TrimRight(r.in[:at], " \t"), strings.TrimLeft(r.in[end:], " \t")
	if before != "" && !isLineEnd(before[len(before)-1]) || after != "" && !isLineEnd(after[0]) {
		r.inline = append(r.inline, Name{Name: path, Offset: at, End: end})
		return
	}
	r.skip(at, end)
	if sigil == "@?" {
		r.expand(at, sigil, "{% if ", path, " %}")
	}
	r.expand(at, sigil, "{{ ", path, `|tag("`)
	r.out.WriteString(path)
	r.out.WriteString(`") }}`)
	if sigil == "@?" {
		r.out.WriteString("{% endif %}")
	}
}

// leadingPath returns the ASCII names, joined by dots, that s begins with.
func leadingPath(s string) string {
	end := 0
	for i := 0; i < len(s) && isASCIILetter(s[i]); i++ {
		for i < len(s) && (isASCIILetter(s[i]) || isDigit(s[i])) {
			i++
		}
		end = i
		if i == len(s) || s[i] != '.' {
			break
		}
	}
	return s[:end]
}

func followsWord(before string) bool {
	r, _ := utf8.DecodeLastRuneInString(before)
	return isWord(r)
}

func isLineEnd(c byte) bool     { return c == '\n' || c == '\r' }
func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isASCIILetter(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// isWord is Python's \w, and isSpace its \s.
func isWord(r rune) bool  { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }
func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }
