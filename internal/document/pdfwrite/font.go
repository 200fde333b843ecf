package pdfwrite

import (
	"bytes"
	"strings"
	"unicode"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/gobolditalic"
	"golang.org/x/image/font/gofont/goitalic"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// A face is one of the fonts. Only those that a document uses are embedded in it.
type face struct {
	name     string
	font     *sfnt.Font
	advances map[rune]float64
}

func (w *writer) face(style document.Style) *face {
	name, file := "regular", goregular.TTF
	switch {
	case style.Mono:
		name, file = "mono", gomono.TTF
	case style.Bold && style.Italic:
		name, file = "bolditalic", gobolditalic.TTF
	case style.Bold:
		name, file = "bold", gobold.TTF
	case style.Italic:
		name, file = "italic", goitalic.TTF
	}
	if w.faces[name] == nil {
		parsed, _ := sfnt.Parse(file)                           // the files are our own
		w.pdf.AddUTF8FontFromBytes(name, "", bytes.Clone(file)) // it writes into what it is given
		w.faces[name] = &face{name: name, font: parsed, advances: map[rune]float64{}}
	}
	return w.faces[name]
}

func (f *face) has(r rune) bool {
	glyph, err := f.font.GlyphIndex(nil, r)
	return err == nil && glyph != 0
}

// advance returns a character's width at a size of one point. One that the face lacks, and none lends, fails the document.
func (w *writer) advance(f *face, r rune) float64 {
	width, known := f.advances[r]
	if !known {
		if glyph, err := f.font.GlyphIndex(nil, r); err == nil && glyph != 0 {
			advance, _ := f.font.GlyphAdvance(nil, glyph, fixed.I(em), font.HintingNone)
			width = float64(advance.Round()) / em
		} else if borrowed := w.lender.find(r); borrowed != nil {
			width = borrowed.width
		} else {
			w.pdf.SetError(&GlyphError{r})
		}
		f.advances[r] = width
	}
	return width
}

// printable composes accents, drops what is invisible, and gives the spaces and hyphens that the fonts lack as those that they have.
func printable(text string) string {
	const noBreakSpace, narrowNoBreakSpace, noBreakHyphen = '\u00a0', '\u202f', '\u2011'
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == noBreakSpace:
			return r
		case r == narrowNoBreakSpace:
			return noBreakSpace
		case r == '\u2010', r == noBreakHyphen:
			return '-'
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector):
			return -1
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, strings.ReplaceAll(norm.NFC.String(text), "\t", "    "))
}
