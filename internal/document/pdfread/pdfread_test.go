package pdfread

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
)

var engine = NewEngine("")

func open(t *testing.T, pages ...pdfs.Page) *Document {
	t.Helper()
	doc, err := engine.Open(t.Context(), pdfs.Make(t, pages...))
	require.NoError(t, err)
	t.Cleanup(doc.Close)
	return doc
}

// linesOf returns a page's lines that are not empty, with " | " between cells.
func linesOf(t *testing.T, page pdfs.Page) (lines []string) {
	t.Helper()
	doc := open(t, page)
	defer doc.Close()
	text, layer, err := doc.Text(t.Context(), 0)
	require.NoError(t, err)
	assert.Equal(t, Whole, layer)
	for line := range strings.Lines(text) {
		cells := slices.DeleteFunc(strings.Split(line, "  "), func(cell string) bool { return strings.TrimSpace(cell) == "" })
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if len(cells) > 0 {
			lines = append(lines, strings.Join(cells, " | "))
		}
	}
	return lines
}

var table = [][]string{
	{"Description of the goods", "Remark on the delivery", "Qty", "Amount"},
	{"Oak shelf, oiled, 120 cm wide", "Left with the neighbour", "2", "180.00"},
	{"Brass bracket with two screws", "Sent in a second parcel", "12", "54.60"},
	{"Delivery to the second floor", "Carried up by the driver", "1", "25.00"},
}

func drawCell(pdf *fpdf.Fpdf, row, column int) {
	pdf.Text([]float64{50, 230, 400, 460}[column], 100+14*float64(row), table[row][column])
}

func TestARowIsOneLineInWhateverOrderItsCellsAreDrawn(t *testing.T) {
	var want []string
	for _, row := range table {
		want = append(want, strings.Join(row, " | "))
	}
	byRow, byColumn := make([]int, 16), make([]int, 16)
	for i := range 16 {
		byRow[i], byColumn[i] = i, i%4*4+i/4
	}
	orders, random := [][]int{byRow, byColumn}, rand.New(rand.NewPCG(1, 2))
	for range 6 {
		orders = append(orders, random.Perm(16))
	}
	for i, order := range orders {
		assert.Equal(t, want, linesOf(t, func(pdf *fpdf.Fpdf) {
			pdf.TransformBegin()
			pdf.TransformRotate(float64(i%4*90), 297, 421)
			pdf.TransformTranslateY(200)
			for _, cell := range order {
				drawCell(pdf, cell/4, cell%4)
			}
			pdf.TransformEnd()
		}), "order %v, turned %d times", order, i%4)
	}
}

func TestAnEmptyCellKeepsTheNextInItsColumn(t *testing.T) {
	text, _, err := open(t, func(pdf *fpdf.Fpdf) {
		for _, cell := range []struct {
			x, y float64
			text string
		}{{50, 100, "Entry"}, {200, 100, "Debit"}, {300, 100, "Credit"}, {50, 114, "Salary for May"}, {300, 114, "900.00"}} {
			pdf.Text(cell.x, cell.y, cell.text)
		}
	}).Text(t.Context(), 0)
	require.NoError(t, err)
	head, entry, _ := strings.Cut(text, "\n")
	assert.Equal(t, strings.Index(head, "Credit"), strings.Index(entry, "900.00"), text)
}

func TestColumnsOfTextAreReadOneAfterTheOther(t *testing.T) {
	const title = "A title that runs across the whole of the page, above the two columns of the article"
	want := []string{title}
	got := linesOf(t, func(pdf *fpdf.Fpdf) {
		pdf.Text(50, 60, title)
		for column, x := range []float64{50, 310} {
			for line := range 6 {
				want = append(want, fmt.Sprintf("and so the text of column %d goes on in line %d", column, line))
				pdf.Text(x, 100+12*float64(line), want[len(want)-1])
			}
		}
		for y := 184.0; y < 240; y += 12 {
			want = append(want, "A table below | 9.50")
			pdf.Text(50, y, "A table below")
			pdf.Text(400, y, "9.50")
		}
	})
	assert.Equal(t, want, got)
}

func TestAPageWithoutTextSaysWhy(t *testing.T) {
	outlines := func(pdf *fpdf.Fpdf) { pdf.Rect(50, 50, 100, 10, "F") }
	doc := open(t, pdfs.Text("Words"), nil, pdfs.Scan(""), pdfs.Scan("Scanned with a phone"), outlines)
	for i, want := range []Layer{Whole, Blank, Missing, Partial, Missing} {
		_, layer, err := doc.Text(t.Context(), i)
		require.NoError(t, err)
		assert.Equal(t, want, layer, "page %d", i+1)
	}
}

func TestImagesAndViews(t *testing.T) {
	doc := open(t, func(pdf *fpdf.Fpdf) {
		pdfs.Picture(4, 4, 10, 10, 10)(pdf)
		pdfs.Picture(200, 100, 50, 50, 40)(pdf)
		pdfs.Picture(200, 100, 50, 150, 40)(pdf)
		pdfs.Picture(30, 30, 50, 250, 40)(pdf)
	})
	images, err := doc.Images(t.Context(), 0, 5, 16)
	require.NoError(t, err)
	require.Len(t, images, 2, "neither the speck nor the repeat")
	drawn, _, err := image.Decode(bytes.NewReader(images[0].Data))
	require.NoError(t, err)
	assert.Equal(t, image.Pt(200, 100), drawn.Bounds().Size())
	top, _, _, _ := drawn.At(100, 10).RGBA()
	bottom, _, _, _ := drawn.At(100, 90).RGBA()
	assert.Equal(t, []uint32{0, 0x80}, []uint32{top >> 8, bottom >> 8})

	view, err := doc.View(t.Context(), 0, 72, 0)
	require.NoError(t, err)
	assert.Equal(t, []int{595, 842}, []int{view.Width, view.Height})
	view, err = doc.View(t.Context(), 0, 100_000, 300)
	require.NoError(t, err)
	assert.Equal(t, 300, view.Height)
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	whole := pdfs.Make(t, pdfs.Text("One"), pdfs.Text("Two"))
	for name, c := range map[string]struct {
		data []byte
		want document.Fault
	}{
		"encrypted":      {pdfs.Make(t, pdfs.Locked("secret")), document.ErrEncrypted},
		"cut in half":    {whole[:len(whole)/2], document.ErrDamaged},
		"a cut update":   {append(slices.Clone(whole), "9 0 obj\n<</Length"...), document.ErrDamaged},
		"only the frame": {[]byte("%PDF-1.4\n%%EOF"), document.ErrDamaged},
		"too many pages": {pdfs.Make(t, make([]pdfs.Page, maxPages+1)...), document.ErrTooLarge},
	} {
		_, err := engine.Open(t.Context(), c.data)
		assert.ErrorIs(t, err, c.want, name)
	}
	assert.Equal(t, []string{"Under lock"}, linesOf(t, pdfs.Locked("")))
}

func TestWorkStopsWhenTheTimeIsUpOrTheCallerLeaves(t *testing.T) {
	heavy := func(pdf *fpdf.Fpdf) { pdf.RawWriteStr(strings.Repeat("0 0 m 595 842 l 0 842 l 595 0 l B\n", 20_000)) }
	doc := open(t, heavy)
	doc.timeLeft = 50 * time.Millisecond
	_, err := doc.View(t.Context(), 0, 300, 0)
	assert.ErrorIs(t, err, document.ErrTooLarge)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = open(t, heavy).View(ctx, 0, 300, 0)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func BenchmarkPage(b *testing.B) {
	doc, err := engine.Open(b.Context(), pdfs.Make(b, pdfs.Text(slices.Repeat([]string{strings.Repeat("some words ", 7)}, 45)...)))
	require.NoError(b, err)
	defer doc.Close()
	b.Run("text", func(b *testing.B) {
		for b.Loop() {
			_, _, err = doc.Text(b.Context(), 0)
			doc.textLeft = maxText
		}
	})
	b.Run("view", func(b *testing.B) {
		for b.Loop() {
			_, err = doc.View(b.Context(), 0, 150, 0)
		}
	})
	require.NoError(b, err)
}
