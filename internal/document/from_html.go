package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Images finds the image at an address, or reports that it is not at hand. It may be nil.
type Images func(address string) (Figure, bool)

// FromHTML reduces markup to blocks. Scripts, styles and what else blocks cannot hold are dropped; text is not.
func FromHTML(markup string, images Images) ([]Block, error) {
	root, err := html.Parse(strings.NewReader(markup))
	if err != nil {
		return nil, Errorf(ErrTooLarge, "holds markup that cannot be laid out (%v)", err).Next("Nest it less deeply.")
	}
	return blocksIn(root, Style{}, images), nil
}

// A collector gathers the blocks of one element.
type collector struct {
	images Images
	blocks []Block
	// open is the paragraph so far.
	open Paragraph
}

func blocksIn(n *html.Node, style Style, images Images) []Block {
	c := collector{images: images}
	c.children(n, style)
	c.add()
	return c.blocks
}

// add ends the open paragraph, and puts blocks after it.
func (c *collector) add(blocks ...Block) {
	for len(c.open) > 0 {
		last := &c.open[len(c.open)-1]
		if last.Text = strings.TrimRight(last.Text, " \n"); last.Text != "" {
			c.blocks = append(c.blocks, c.open)
			break
		}
		c.open = c.open[:len(c.open)-1]
	}
	c.blocks, c.open = append(c.blocks, blocks...), nil
}

// text collapses white space, as a browser does.
func (c *collector) text(text string, style Style) {
	var collapsed strings.Builder
	spaced := len(c.open) == 0 || strings.HasSuffix(c.open[len(c.open)-1].Text, " ") || strings.HasSuffix(c.open[len(c.open)-1].Text, "\n")
	for _, r := range text {
		switch {
		case !strings.ContainsRune(" \t\r\n\f", r):
			collapsed.WriteRune(r)
			spaced = false
		case !spaced:
			collapsed.WriteByte(' ')
			spaced = true
		}
	}
	if collapsed.Len() > 0 {
		c.open = append(c.open, Span{collapsed.String(), style})
	}
}

func (c *collector) children(n *html.Node, style Style) {
	for child := range n.ChildNodes() {
		c.node(child, style)
	}
}

func (c *collector) node(n *html.Node, style Style) {
	switch n.Type {
	case html.TextNode:
		c.text(n.Data, style)
	case html.ElementNode:
		c.element(n, style)
	}
}

func (c *collector) element(n *html.Node, style Style) {
	switch n.DataAtom {
	case atom.Head, atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noscript:
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		c.add(Heading{Level: int(n.Data[1] - '0'), Text: Flatten(blocksIn(n, style, nil))})
	case atom.Pre:
		c.add(Code(strings.TrimRight(dom.CollectText(n), "\n")))
	case atom.Blockquote:
		c.add(Quote(blocksIn(n, style, c.images)))
	case atom.Ul, atom.Ol:
		c.add(c.list(n, style))
	case atom.Table:
		c.table(n, style)
	case atom.Hr:
		c.add(Rule{})
	case atom.Br:
		c.open = append(c.open, Span{"\n", style})
	case atom.Img:
		c.image(dom.GetAttributeOr(n, "src", ""), dom.GetAttributeOr(n, "alt", ""))
	default:
		if dom.NameIsBlockNode(n.Data) {
			c.add()
			defer c.add()
		}
		c.children(n, styleOf(n, style))
	}
}

func styleOf(n *html.Node, style Style) Style {
	switch n.DataAtom {
	case atom.B, atom.Strong, atom.Dt:
		style.Bold = true
	case atom.I, atom.Em, atom.Cite:
		style.Italic = true
	case atom.S, atom.Del, atom.Strike:
		style.Struck = true
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		style.Mono = true
	case atom.A:
		style.Link = safeLink(dom.GetAttributeOr(n, "href", ""))
	}
	return style
}

func (c *collector) image(address, alt string) {
	if c.images != nil {
		if figure, found := c.images(address); found {
			figure.Caption = alt
			c.add(figure)
			return
		}
	}
	c.open = append(c.open, MissingImage(alt, address)...)
}

func (c *collector) list(n *html.Node, style Style) List {
	list := List{Ordered: n.DataAtom == atom.Ol, Start: 1}
	if start, err := strconv.Atoi(dom.GetAttributeOr(n, "start", "")); err == nil {
		list.Start = start
	}
	for item := range n.ChildNodes() {
		inner := collector{images: c.images}
		inner.node(item, style)
		if inner.add(); len(inner.blocks) > 0 || item.DataAtom == atom.Li {
			list.Items = append(list.Items, inner.blocks)
		}
	}
	return list
}

// maxColumns is Word's limit, and far more than a page can show. The last column takes the text of any more.
const maxColumns = 63

func (c *collector) table(n *html.Node, style Style) {
	var table Table
	columns := 0
	for section := range n.ChildNodes() {
		if section.DataAtom == atom.Caption {
			c.add(blocksIn(section, style, nil)...)
			continue
		}
		for row := range section.ChildNodes() {
			if cells, allHeads := cellsOf(row, style); len(cells) > 0 {
				table.Headed = table.Headed || allHeads && len(table.Rows) == 0
				table.Rows, columns = append(table.Rows, cells), max(columns, len(cells))
			}
		}
	}
	for i, row := range table.Rows {
		table.Rows[i] = append(row, make([]Cell, columns-len(row))...)
	}
	if columns > 0 {
		c.add(table)
	}
}

func cellsOf(row *html.Node, style Style) (cells []Cell, allHeads bool) {
	allHeads = true
	for n := range row.ChildNodes() {
		if n.DataAtom != atom.Td && n.DataAtom != atom.Th {
			continue
		}
		allHeads = allHeads && n.DataAtom == atom.Th
		cell := Cell{Text: Flatten(blocksIn(n, style, nil))}
		for _, align := range []Align{Center, Right} {
			if strings.Contains(cmp.Or(dom.GetAttributeOr(n, "align", ""), dom.GetAttributeOr(n, "style", "")), string(align)) {
				cell.Align = align
			}
		}
		if len(cells) == maxColumns {
			cells[maxColumns-1].Text = append(append(cells[maxColumns-1].Text, Span{Text: " "}), cell.Text...)
			continue
		}
		span, _ := strconv.Atoi(dom.GetAttributeOr(n, "colspan", ""))
		cells = append(cells, cell)
		cells = append(cells, make([]Cell, max(0, min(span-1, maxColumns-len(cells))))...)
	}
	return cells, allHeads
}

// Flatten returns blocks as one paragraph, each on a line of its own, for a place that can hold nothing else.
func Flatten(blocks []Block) (all Paragraph) {
	line := func(text Paragraph) {
		if len(all) > 0 {
			all = append(all, Span{Text: "\n"})
		}
		all = append(all, text...)
	}
	for _, block := range blocks {
		switch block := block.(type) {
		case Paragraph:
			line(block)
		case Heading:
			line(block.Text.Bold())
		case Code:
			line(Paragraph{{string(block), Style{Mono: true}}})
		case Quote:
			line(Flatten(block))
		case Figure:
			line(MissingImage(block.Caption, ""))
		case List:
			for i, item := range block.Items {
				line(slices.Concat(Plain(block.Marker(i)+" "), Flatten(item)))
			}
		case Table:
			for _, row := range block.Rows {
				line(row[0].Text)
				for _, cell := range row[1:] {
					all = append(append(all, Span{Text: " | "}), cell.Text...)
				}
			}
		}
	}
	return all
}

// Marker returns the bullet or the number of the i-th item.
func (l List) Marker(i int) string {
	if l.Ordered {
		return strconv.Itoa(l.Start+i) + "."
	}
	return "•"
}
