package pdfread

import (
	"context"
	"math"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// A Layer says how much of a page its text tells.
type Layer int

// The layers.
const (
	// Whole is a page with a text layer.
	Whole Layer = iota
	// Partial is a large image with a few words on it, such as a scan with a stamp or a page number.
	Partial
	// Missing is a page that shows something, and has no text or none that can be decoded.
	Missing
	// Blank is a page that shows nothing.
	Blank
)

const (
	maxPageCharacters = 200_000
	// A page is Partial if it has less text than this, and images cover more than that share of it.
	fewCharacters = 200
	largeShare    = 0.5
)

// Text returns a page's text in reading order. The cells of a table's row are on one line,
// spaced as on the page.
func (d *Document) Text(ctx context.Context, index int) (text string, layer Layer, err error) {
	err = d.onPage(ctx, index, func(page requests.Page) {
		text = arrange(d.words(page))
		if d.textLeft -= len(text); d.textLeft < 0 {
			fail(document.Errorf(document.ErrTooLarge, "holds more than %d MiB of text", maxText>>20).Next(splitAdvice))
		}
		switch {
		case text == "" && d.isBlank(page):
			layer = Blank
		case text == "" || isGarbled(text):
			text, layer = "", Missing
		case utf8.RuneCountInString(text) < fewCharacters && d.imageShare(page) > largeShare:
			layer = Partial
		}
	})
	return text, layer, err
}

// isGarbled reports the text of fonts that do not say which characters their glyphs are.
func isGarbled(text string) bool {
	return 4*strings.Count(text, string(unicode.ReplacementChar)) > utf8.RuneCountInString(strings.Join(strings.Fields(text), ""))
}

// words returns the page's words in the order that they are drawn.
func (d *Document) words(page requests.Page) (words []phrase) {
	textPage := must(d.pdfium.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})).TextPage
	count := must(d.pdfium.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: textPage})).Count
	if count > maxPageCharacters {
		fail(document.Errorf(document.ErrTooLarge, "has %d characters on page %d, and the limit is %d", count, page.ByIndex.Index+1, maxPageCharacters).Next("Export it with smaller pages."))
	}
	var units []uint16
	var word, last phrase
	end := func() {
		if len(units) > 0 {
			word.text = string(utf16.Decode(units))
			words, units = append(words, word), units[:0]
		}
	}
	boxOf := d.boxes.on(textPage)
	for i, r := range d.characters(textPage, count) {
		if unicode.IsSpace(r) {
			end()
			continue
		}
		// PDFium does not always put a space between cells, and two numbers must never run into one.
		box := boxOf(i)
		here := place(box, word.turn)
		if here.height() > 0 && last.height() > 0 && (!last.level(here) || !last.near(here)) {
			end()
		}
		if len(units) == 0 {
			clockwise := must(d.pdfium.FPDFText_GetCharAngle(&requests.FPDFText_GetCharAngle{TextPage: textPage, Index: i})).CharAngle
			here = place(box, int(math.Round(float64(clockwise)/eighth))&7)
			word = here
		}
		word.cover(here)
		last, units = here, appendCharacter(units, r)
	}
	end()
	must(d.pdfium.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: textPage}))
	return words
}

func appendCharacter(units []uint16, r rune) []uint16 {
	const (
		lineEndHyphen, otherLineEndHyphen = 0x02, 0xfffe // PDFium's own marks
		symbolBullet                      = 0xf0b7       // of Word's lists
	)
	switch {
	case r == lineEndHyphen, r == otherLineEndHyphen:
		r = '-'
	case r == symbolBullet:
		r = '•'
	case utf16.IsSurrogate(r):
		return append(units, uint16(r))
	case unicode.IsControl(r), unicode.Is(unicode.Co, r):
		r = unicode.ReplacementChar
	}
	return utf16.AppendRune(units, r)
}

const eighth = math.Pi / 4

// place returns where a character's box is, once the page is turned by so many eighths of a circle.
func place(box structs.FPDF_FS_RECTF, turn int) phrase {
	placed := phrase{turn: turn, left: math.Inf(1), right: math.Inf(-1), top: math.Inf(1), bottom: math.Inf(-1)}
	sin, cos := math.Sincos(float64(turn) * eighth)
	for _, corner := range [...][2]float32{{box.Left, box.Top}, {box.Right, box.Top}, {box.Left, box.Bottom}, {box.Right, box.Bottom}} {
		x, y := float64(corner[0]), float64(corner[1])
		x, y = x*cos-y*sin, -(x*sin + y*cos)
		placed.cover(phrase{left: x, right: x, top: y, bottom: y})
	}
	return placed
}
