package pdfwrite

import (
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

const cellPadY = 4

// A grid is a table, fitted to the page.
type grid struct {
	document.Table
	size   float64
	widths []float64
}

func (g *grid) padX() float64 { return 0.65 * g.size }

func (g *grid) cell(row, column int) (document.Paragraph, look) {
	switch text := g.Rows[row][column].Text; {
	case g.Headed && row == 0:
		return text.Bold(), look{g.size, accent}
	case g.Labelled && column == 0:
		return text.Bold(), look{g.size, muted}
	default:
		return text, look{g.size, ink}
	}
}

func (w *writer) table(table document.Table) {
	g := w.fit(table)
	w.skip(blockGap + 2)
	w.need(float64(min(2, len(g.Rows))) * (g.size*leading + 2*cellPadY))
	for row := 0; row < len(g.Rows) && !w.pdf.Err(); row++ {
		w.row(g, row)
	}
	w.skip(14)
}

// fit gives each column its longest word, in smaller type if need be, and shares out the rest by how much text each has.
func (w *writer) fit(table document.Table) *grid {
	const size, leastSize = 9.5, 6
	g := &grid{Table: table, size: size}
	least, most := make([]float64, len(table.Rows[0])), make([]float64, len(table.Rows[0]))
	for row := range table.Rows {
		for column := range least {
			word, whole := w.extent(g.cell(row, column))
			// A very long word, such as a URL, is broken rather than let crowd out the other columns.
			least[column] = max(least[column], min(word, w.width()/3)+2*g.padX())
			most[column] = max(most[column], min(whole, 1.5*w.width())+2*g.padX())
		}
	}
	if g.Labelled {
		least[0] = min(max(most[0], w.width()/4), w.width()/2)
		most[0], most[1] = least[0], max(most[1], w.width()-least[0])
	}
	g.widths = slices.Clone(least)
	switch spare := w.width() - sum(least); {
	case spare <= 0:
		g.size = max(leastSize, size*w.width()/sum(least))
	case sum(most) <= w.width():
		g.widths = most
	default:
		// Columns that need little more, such as dates and names, get it first and stay on one line.
		wanting := len(least)
		order := make([]int, len(least))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(a, b int) int { return int(most[a]-least[a]) - int(most[b]-least[b]) })
		for _, column := range order {
			given := min(most[column]-least[column], spare/float64(wanting))
			g.widths[column], spare, wanting = least[column]+given, spare-given, wanting-1
		}
	}
	scale := w.width() / sum(g.widths)
	for i := range g.widths {
		g.widths[i] *= scale
	}
	return g
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// row keeps a row on one page unless it is very tall, and repeats the head on each new page.
func (w *writer) row(g *grid, row int) {
	const tall = 20
	cells, count := w.cells(g, row)
	height := g.size * 1.4
	for done := 0; done < count && !w.pdf.Err(); {
		together := count - done
		if count > tall {
			together = min(together, 2)
		}
		if w.need(float64(together)*height+2*cellPadY) && g.Headed && row > 0 {
			if _, headLines := w.cells(g, 0); headLines <= tall {
				w.row(g, 0)
			}
		}
		lines := max(together, min(count-done, int((bottom-w.y-w.gap-2*cellPadY)/height)))
		y := w.take(float64(lines)*height + 2*cellPadY)
		if g.Headed && row == 0 {
			w.fill(w.left, y, w.width(), w.y-y, tint)
		}
		x := w.left
		for column, cell := range cells {
			for i := done; i < min(done+lines, len(cell)); i++ {
				w.draw(cell[i], cell[i].start(x+g.padX(), g.widths[column]-2*g.padX(), g.Rows[row][column].Align), y+cellPadY+float64(i-done)*height, height)
			}
			x += g.widths[column]
		}
		done += lines
	}
	w.fill(w.left, w.y-0.5, w.width(), 0.5, hairline)
}

// cells returns the lines of each cell of a row, and how many the longest has.
func (w *writer) cells(g *grid, row int) (cells [][]line, count int) {
	for column, width := range g.widths {
		text, l := g.cell(row, column)
		cells = append(cells, w.wrap(text, l, width-2*g.padX()))
		count = max(count, len(cells[column]))
	}
	return cells, count
}
