package pdfwrite

import (
	"math"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// monoScale makes fixed-width text look as large as the text around it.
const monoScale = 0.92

// A look is the size and the colour of a paragraph.
type look struct {
	size  float64
	color color
}

// A piece is text in one style, measured.
type piece struct {
	document.Span
	look
	width float64
}

// A line is pieces side by side. Its width leaves out the spaces at its end.
type line struct {
	pieces []piece
	width  float64
}

func (l line) start(left, width float64, align document.Align) float64 {
	switch align {
	case document.Center:
		return left + (width-l.width)/2
	case document.Right:
		return left + width - l.width
	}
	return left
}

// A letter is one character of a paragraph, and the span that it is in.
type letter struct {
	r     rune
	span  int
	width float64
}

func (l look) of(style document.Style) look {
	if style.Mono {
		l.size *= monoScale
	}
	if style.Link != "" {
		l.color = linkBlue
	}
	return l
}

func (w *writer) letters(text document.Paragraph, l look) (letters []letter) {
	for i, span := range text {
		f, size := w.face(span.Style), l.of(span.Style).size
		for _, r := range w.lender.spell(printable(span.Text), f) {
			next := letter{r: r, span: i}
			if r != '\n' {
				next.width = size * w.advance(f, r)
			}
			letters = append(letters, next)
		}
	}
	return letters
}

// endsWord reports whether a line may end after a letter of a script that has no spaces.
func endsWord(letters []letter, i int) bool {
	return letters[i].r > unicode.MaxLatin1 && unicode.In(letters[i].r, unicode.Han, unicode.Hiragana, unicode.Katakana) && (i+1 == len(letters) || !unicode.IsPunct(letters[i+1].r))
}

// wrap breaks text into at least one line: after a word or, in a word that is longer than a line, anywhere.
func (w *writer) wrap(text document.Paragraph, l look, width float64) (lines []line) {
	letters := w.letters(text, l)
	start, afterSpace, filled := 0, 0, 0.0
	end := func(at, next int) {
		lines = append(lines, join(letters[start:at], text, l))
		start, afterSpace, filled = next, 0, 0
	}
	for i := 0; i < len(letters); i++ {
		switch filled += letters[i].width; {
		case letters[i].r == '\n':
			end(i, i+1)
		case letters[i].r == ' ':
			afterSpace = i + 1
		case filled > width+0.01 && i > start:
			if afterSpace > start {
				i = afterSpace
			}
			end(i, i)
			i--
		case endsWord(letters, i):
			afterSpace = i + 1
		}
	}
	if start < len(letters) || len(lines) == 0 {
		end(len(letters), 0)
	}
	return lines
}

func join(letters []letter, text document.Paragraph, l look) (joined line) {
	for len(letters) > 0 && letters[len(letters)-1].r == ' ' {
		letters = letters[:len(letters)-1]
	}
	for len(letters) > 0 {
		style := text[letters[0].span].Style
		var run strings.Builder
		width := 0.0
		for ; len(letters) > 0 && text[letters[0].span].Style == style; letters = letters[1:] {
			run.WriteRune(letters[0].r)
			width += letters[0].width
		}
		joined.pieces = append(joined.pieces, piece{document.Span{Text: run.String(), Style: style}, l.of(style), width})
		joined.width += width
	}
	return joined
}

// extent returns the widths of the longest word and of the longest line.
func (w *writer) extent(text document.Paragraph, l look) (word, whole float64) {
	inWord, inLine := 0.0, 0.0
	letters := w.letters(text, l)
	for i, next := range letters {
		inWord, inLine = inWord+next.width, inLine+next.width
		switch next.r {
		case '\n':
			inWord, inLine = 0, 0
		case ' ':
			inWord = 0
		}
		word, whole = math.Max(word, inWord), math.Max(whole, inLine)
		if endsWord(letters, i) {
			inWord = 0
		}
	}
	return word, whole
}

// draw sets a line in the middle of a strip of the page.
func (w *writer) draw(l line, x, y, height float64) {
	if w.pdf.Err() {
		return
	}
	for _, p := range l.pieces {
		baseline := y + height/2 + 0.34*p.size
		w.pdf.SetFont(w.face(p.Style).name, "", p.size)
		w.pdf.SetFillColor(p.color.r, p.color.g, p.color.b)
		w.pdf.SetTextColor(p.color.r, p.color.g, p.color.b)
		w.text(p, x, baseline)
		if p.Struck {
			w.fill(x, baseline-0.3*p.size, p.width, 0.6, p.color)
		}
		if p.Link != "" {
			w.fill(x, baseline+0.14*p.size, p.width, 0.4, p.color)
			w.pdf.LinkString(x, y, p.width, height, p.Link)
		}
		x += p.width
	}
}
