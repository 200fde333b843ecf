// Package pdfwrite lays blocks out as a PDF on A4, in embedded fonts for Latin, Greek and Cyrillic.
package pdfwrite

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"codeberg.org/go-pdf/fpdf"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// Lengths are in points.
const (
	pageWidth, pageHeight = 595.28, 841.89
	margin                = 56
	top, bottom           = margin, pageHeight - 64
	bodySize              = 10
	leading               = 1.5
	blockGap              = 8
	listGap               = 3
	// leastWidth is how narrow the text may get before nesting indents no further.
	leastWidth = 160
	maxPages   = 2000
)

type color struct{ r, g, b int }

var (
	ink      = color{0x1f, 0x29, 0x37}
	accent   = color{0x1d, 0x35, 0x57}
	muted    = color{0x66, 0x70, 0x85}
	linkBlue = color{0x1d, 0x4e, 0xd8}
	hairline = color{0xd0, 0xd5, 0xdd}
	tint     = color{0xf1, 0xf4, 0xf8}
)

// A GlyphError reports a character that the fonts lack. A browser can print [document.ToHTML] instead.
type GlyphError struct{ Rune rune }

func (e *GlyphError) Error() string {
	return fmt.Sprintf("the built-in font has no %q (%U)", e.Rune, e.Rune)
}

type writer struct {
	pdf    *fpdf.Fpdf
	faces  map[string]*face
	lender *lender
	// y is how far down the page is filled, and gap is the space that is due before what comes next.
	y, gap float64
	// left is where text starts, and spacing is the gap between blocks there.
	left, spacing float64
	// bars are where the quotes that are open draw their lines.
	bars []float64
	// markers are those of list items whose first line is still to come.
	markers []marker
	figures int
}

type marker struct {
	text  line
	right float64
}

// Write returns the PDF, which is the same each time for the same blocks. The title goes in its properties and footer.
func Write(title string, blocks []document.Block) ([]byte, error) { return write(title, blocks, nil) }

// WriteBorrowing is [Write] that takes the characters which the built-in fonts lack from the fonts in
// folders, if they need no shaping. A symbol that none has, such as an emoji, is given by its name.
func WriteBorrowing(title string, blocks []document.Block, folders []string) ([]byte, error) {
	lender := newLender(folders)
	defer lender.close()
	return write(title, blocks, lender)
}

func write(title string, blocks []document.Block, lender *lender) ([]byte, error) {
	pdf := fpdf.New("P", "pt", "A4", "")
	pdf.SetAutoPageBreak(false, 0)
	pdf.SetCatalogSort(true)
	pdf.SetTitle(title, true)
	// With today's date, a later step that reads the file could never reuse its model call.
	undated := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	pdf.SetCreationDate(undated)
	pdf.SetModificationDate(undated)
	w := &writer{pdf: pdf, faces: map[string]*face{}, lender: lender, left: margin, spacing: blockGap}
	w.newPage()
	w.blocks(blocks)
	w.footers(title)
	var file bytes.Buffer
	if err := pdf.Output(&file); err != nil {
		return nil, err
	}
	return file.Bytes(), nil
}

func (w *writer) width() float64 { return pageWidth - margin - w.left }

func (w *writer) newPage() {
	if w.pdf.PageCount() == maxPages {
		w.pdf.SetError(document.Errorf(document.ErrTooLarge, "would have more than %d pages", maxPages).Next("Print less in one document."))
	}
	w.pdf.AddPage()
	w.y, w.gap = top, 0
}

// need starts a new page unless so much fits on this one, and reports whether it has.
func (w *writer) need(height float64) bool {
	if w.y+w.gap+height <= bottom || w.y == top {
		return false
	}
	w.newPage()
	return true
}

// take gives out a strip of the page, and returns its top.
func (w *writer) take(height float64) float64 {
	w.need(height)
	if w.y > top {
		w.y += w.gap
	}
	for _, x := range w.bars {
		w.fill(x, w.y, 2, height, hairline)
	}
	for _, m := range w.markers {
		w.draw(m.text, m.right-m.text.width, w.y, bodySize*leading)
	}
	y := w.y
	w.y, w.gap, w.markers = y+height, 0, nil
	return y
}

func (w *writer) skip(gap float64) { w.gap = max(w.gap, gap) }

func (w *writer) fill(x, y, width, height float64, c color) {
	w.pdf.SetFillColor(c.r, c.g, c.b)
	w.pdf.Rect(x, y, width, height, "F")
}

func (w *writer) blocks(blocks []document.Block) {
	for i, block := range blocks {
		if w.pdf.Err() {
			return
		}
		switch block := block.(type) {
		case document.Heading:
			w.heading(block, blocks[i+1:])
		case document.Paragraph:
			w.paragraph(block, look{bodySize, ink}, "")
		case document.Code:
			w.code(block)
		case document.Quote:
			w.bars = append(w.bars, w.left)
			w.indented(14, func() { w.blocks(block) })
			w.bars = w.bars[:len(w.bars)-1]
		case document.List:
			w.list(block)
		case document.Table:
			w.table(block)
		case document.Figure:
			w.figure(block)
		case document.PageBreak:
			w.newPage()
		case document.Rule:
			w.skip(12)
			w.fill(w.left, w.take(0.5), w.width(), 0.5, hairline)
			w.skip(12)
		}
		w.skip(w.spacing)
	}
}

func (w *writer) indented(by float64, inside func()) {
	was := w.left
	if w.width()-by >= leastWidth {
		w.left += by
	}
	inside()
	w.left = was
}

func (w *writer) paragraph(text document.Paragraph, l look, align document.Align) {
	lines, height := w.wrap(text, l, w.width()), l.size*leading
	if l.size > bodySize {
		height = l.size * 1.3
	}
	for i, line := range lines {
		if i == 0 || i == len(lines)-2 { // no line is left alone at the foot or the head of a page
			w.need(height * float64(min(2, len(lines))))
		}
		w.draw(line, line.start(w.left, w.width(), align), w.take(height), height)
	}
}

func (w *writer) heading(heading document.Heading, following []document.Block) {
	size, next := document.HeadingSize(heading.Level), 6.0*bodySize
	if len(following) > 0 {
		if figure, ok := following[0].(document.Figure); ok {
			_, next = w.figureSize(figure)
			next += 3 * bodySize
		}
	}
	w.skip(size * 1.1)
	w.need(2*size + next)
	w.paragraph(heading.Text.Bold(), look{size, accent}, "")
	if heading.Level == 0 {
		w.skip(5)
		w.fill(w.left, w.take(1.2), w.width(), 1.2, accent)
		w.skip(14)
	} else {
		w.y -= w.spacing / 2 // it belongs to what follows
	}
}

func (w *writer) code(code document.Code) {
	const size, padding = 8.5, 7
	shade := func(height float64) float64 {
		y := w.take(height)
		w.fill(w.left, y, w.width(), height+0.3, tint) // a little over, so that no seam shows
		return y
	}
	w.need(2*padding + 2*size*leading)
	shade(padding)
	for _, line := range w.wrap(document.Paragraph{{Text: string(code), Style: document.Style{Mono: true}}}, look{size / monoScale, ink}, w.width()-2*padding) {
		w.draw(line, w.left+padding, shade(size*leading), size*leading)
	}
	shade(min(padding, max(0, bottom-w.y)))
	w.skip(blockGap + 2)
}

func (w *writer) list(list document.List) {
	const markerGap = 6
	markerOf := func(i int) line {
		return w.wrap(document.Plain(list.Marker(i)), look{bodySize, muted}, pageWidth)[0]
	}
	was := w.spacing
	w.spacing = listGap
	w.indented(max(20, markerOf(len(list.Items)-1).width+markerGap), func() {
		for i, item := range list.Items {
			w.markers = append(w.markers, marker{markerOf(i), w.left - markerGap})
			if w.blocks(item); len(w.markers) > 0 {
				w.take(bodySize * leading)
			}
		}
	})
	w.spacing = was
}

func (w *writer) figureSize(figure document.Figure) (width, height float64) {
	return figure.Size(w.width(), 420)
}

func (w *writer) figure(figure document.Figure) {
	w.figures++
	name, options := strconv.Itoa(w.figures), fpdf.ImageOptions{ImageType: figure.Format}
	w.pdf.RegisterImageOptionsReader(name, options, bytes.NewReader(figure.Data))
	width, height := w.figureSize(figure)
	w.need(height + 2*bodySize)
	w.pdf.ImageOptions(name, w.left+(w.width()-width)/2, w.take(height), width, height, false, options, 0, "")
	if figure.Caption != "" {
		w.skip(4)
		w.paragraph(document.Paragraph{{Text: figure.Caption, Style: document.Style{Italic: true}}}, look{9, muted}, document.Center)
	}
	w.skip(12)
}

func (w *writer) footers(title string) {
	small, pages := look{8, muted}, w.pdf.PageCount()
	for page := 1; page <= pages && pages > 1; page++ {
		w.pdf.SetPage(page)
		w.draw(w.wrap(document.Plain(title), small, w.width()-80)[0], margin, bottom+20, 12)
		number := w.wrap(document.Plain(fmt.Sprintf("%d / %d", page, pages)), small, w.width())[0]
		w.draw(number, number.start(margin, w.width(), document.Right), bottom+20, 12)
	}
}
