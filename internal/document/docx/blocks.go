package docx

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// Lengths are in twentieths of a point.
const (
	textWidth  = 9666
	indentStep = 400
)

// A builder turns blocks into Word's elements. It needs no styles or lists of the document that they go in.
type builder struct {
	// headings are the ids of the document's own styles for headings, by level.
	headings map[int]string
	// paragraph and run are the properties of the place that the blocks go in, or nil.
	paragraph, run *node
	indent         int
	// figure places an image, and is nil where none can be added.
	figure func(document.Figure) *node
}

func val(name, value string) *node { return element(name, "w:val", value) }

// The orders in which the schema wants properties. Word refuses a file that has them in another.
const (
	paragraphOrder = "pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers pBdr shd tabs suppressAutoHyphens kinsoku wordWrap " +
		"overflowPunct topLinePunct autoSpaceDE autoSpaceDN bidi adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc " +
		"textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange"
	runOrder = "rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint noProof snapToGrid vanish webHidden color spacing w kern " +
		"position sz szCs highlight u effect bdr shd fitText vertAlign rtl cs em lang eastAsianLayout specVanish oMath rPrChange"
)

// properties returns those of base, which may be nil, with more in the place of any of the same name.
func properties(name, order string, base *node, more ...*node) *node {
	merged := element(name).with(more...)
	for _, old := range cmp.Or(base, new(node)).children {
		if old.name != "" && old.name != "w:sectPr" && merged.child(old.name) == nil {
			merged.with(old)
		}
	}
	rank := func(n *node) uint {
		return uint(strings.Index(" "+order+" ", " "+strings.TrimPrefix(n.name, "w:")+" "))
	}
	slices.SortStableFunc(merged.children, func(a, b *node) int { return cmp.Compare(rank(a), rank(b)) })
	return merged
}

func (b builder) withRun(more ...*node) builder {
	b.run = properties("w:rPr", runOrder, b.run, more...)
	return b
}

func (b builder) newParagraph(text document.Paragraph, more ...*node) *node {
	if b.indent > 0 && element("").with(more...).child("w:ind") == nil {
		more = append(more, element("w:ind", "w:left", strconv.Itoa(b.indent)))
	}
	return element("w:p").with(properties("w:pPr", paragraphOrder, b.paragraph, more...)).with(b.runs(text)...)
}

func (b builder) runs(text document.Paragraph) (runs []*node) {
	for _, span := range text {
		var more []*node
		for i, on := range []bool{span.Bold, span.Italic, span.Struck} {
			if on {
				more = append(more, element([...]string{"w:b", "w:i", "w:strike"}[i]))
			}
		}
		if span.Mono {
			more = append(more, element("w:rFonts", "w:ascii", "Courier New", "w:hAnsi", "Courier New", "w:cs", "Courier New"))
		}
		if span.Link != "" {
			more = append(more, val("w:color", "1D4ED8"), val("w:u", "single"))
		}
		run := element("w:r").with(b.withRun(more...).run).with(textNodes(span.Text)...)
		if span.Link != "" {
			run = element("w:fldSimple", "w:instr", `HYPERLINK "`+span.Link+`"`).with(run)
		}
		runs = append(runs, run)
	}
	return runs
}

// textNodes returns what a run holds for text, with its tabs and line breaks.
func textNodes(text string) (nodes []*node) {
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		switch end := strings.IndexAny(text+"\n", "\t\n"); {
		case end > 0:
			nodes, text = append(nodes, element("w:t", "xml:space", "preserve").with(&node{text: text[:end]})), text[end:]
		case text[0] == '\t':
			nodes, text = append(nodes, element("w:tab")), text[1:]
		default:
			nodes, text = append(nodes, element("w:br")), text[1:]
		}
	}
	return nodes
}

func border(side string, eighths int, color string) *node {
	return element("w:"+side, "w:val", "single", "w:sz", strconv.Itoa(eighths), "w:space", "4", "w:color", color)
}

func shading() *node {
	return element("w:shd", "w:val", "clear", "w:color", "auto", "w:fill", "F1F4F8")
}

func spacing(before, after int) *node {
	return element("w:spacing", "w:before", strconv.Itoa(before), "w:after", strconv.Itoa(after))
}

func (b builder) blocks(blocks []document.Block) (nodes []*node) {
	for _, block := range blocks {
		switch block := block.(type) {
		case document.Heading:
			nodes = append(nodes, b.heading(block))
		case document.Paragraph:
			nodes = append(nodes, b.newParagraph(block))
		case document.Code:
			nodes = append(nodes, b.withRun(val("w:sz", "18")).newParagraph(document.Flatten([]document.Block{block}), shading(), val("w:jc", "left")))
		case document.Quote:
			inner := b
			inner.indent += indentStep / 2
			inner.paragraph = properties("w:pPr", paragraphOrder, b.paragraph, element("w:pBdr").with(border("left", 16, "D0D5DD")))
			nodes = append(nodes, inner.blocks(block)...)
		case document.List:
			nodes = append(nodes, b.list(block)...)
		case document.Table:
			// Two tables with nothing between them would run into one.
			nodes = append(nodes, b.table(block), builder{}.newParagraph(nil, element("w:spacing", "w:after", "0", "w:line", "200", "w:lineRule", "exact")))
		case document.Figure:
			nodes = append(nodes, b.newParagraph(nil, element("w:keepNext"), spacing(120, 60), val("w:jc", "center")).with(b.figure(block)),
				b.withRun(element("w:i"), val("w:color", "667085")).newParagraph(document.Plain(block.Caption), val("w:jc", "center")))
		case document.PageBreak:
			nodes = append(nodes, element("w:p").with(element("w:r").with(element("w:br", "w:type", "page"))))
		case document.Rule:
			nodes = append(nodes, b.newParagraph(nil, element("w:pBdr").with(border("bottom", 4, "D0D5DD"))))
		}
	}
	return nodes
}

func (b builder) heading(heading document.Heading) *node {
	if id := b.headings[heading.Level]; id != "" {
		return builder{}.newParagraph(heading.Text, val("w:pStyle", id))
	}
	b.paragraph, b.run = headingProperties(heading.Level)
	return b.newParagraph(heading.Text)
}

func headingProperties(level int) (paragraph, run *node) {
	paragraph = element("w:pPr").with(element("w:keepNext"), spacing(280, 100), val("w:outlineLvl", strconv.Itoa(level-1)))
	if level == 0 {
		paragraph = element("w:pPr").with(element("w:keepNext"), element("w:pBdr").with(border("bottom", 10, "1D3557")), spacing(0, 280))
	}
	return paragraph, element("w:rPr").with(element("w:b"), val("w:color", "1D3557"), val("w:sz", strconv.Itoa(int(2*document.HeadingSize(level)))))
}

func (b builder) list(list document.List) (nodes []*node) {
	b.indent = min(b.indent+indentStep, textWidth/2)
	hanging := element("w:ind", "w:left", strconv.Itoa(b.indent), "w:hanging", strconv.Itoa(indentStep-60))
	for i, item := range list.Items {
		text := document.Plain(list.Marker(i) + "\t")
		if len(item) > 0 {
			if first, ok := item[0].(document.Paragraph); ok {
				text, item = append(text, first...), item[1:]
			}
		}
		after := 60
		if i == len(list.Items)-1 && b.indent == indentStep {
			after = 160
		}
		nodes = append(append(nodes, b.newParagraph(text, spacing(0, after), hanging)), b.blocks(item)...)
	}
	return nodes
}

func (b builder) table(table document.Table) *node {
	margins := element("w:tblCellMar")
	for i, side := range []string{"w:top", "w:left", "w:bottom", "w:right"} {
		margins.with(element(side, "w:w", [...]string{"70", "120"}[i%2], "w:type", "dxa"))
	}
	grid := element("w:tblGrid")
	for _, width := range columnWidths(table) {
		grid.with(element("w:gridCol", "w:w", strconv.Itoa(width)))
	}
	built := element("w:tbl").with(element("w:tblPr").with(
		element("w:tblW", "w:w", "5000", "w:type", "pct"), element("w:tblBorders").with(border("bottom", 4, "D0D5DD"), border("insideH", 4, "D0D5DD")), margins,
	), grid)
	for i, cells := range table.Rows {
		row, isHead := element("w:tr"), table.Headed && i == 0
		if isHead {
			row.with(element("w:trPr").with(element("w:tblHeader")))
		}
		for j, cell := range cells {
			inner, format := builder{run: b.run}, element("w:tcPr").with(element("w:tcW", "w:w", grid.children[j].attr("w:w"), "w:type", "dxa"))
			if isHead {
				inner = inner.withRun(element("w:b"), val("w:color", "1D3557"))
				format.with(shading())
			} else if table.Labelled && j == 0 {
				inner = inner.withRun(element("w:b"), val("w:color", "667085"))
			}
			row.with(element("w:tc").with(format, inner.newParagraph(cell.Text, spacing(0, 0), val("w:jc", cmp.Or(string(cell.Align), "left")))))
		}
		built.with(row)
	}
	return built
}

// columnWidths shares the page out by the length of each column's longest text.
func columnWidths(table document.Table) []int {
	if table.Labelled {
		return []int{textWidth / 4, textWidth * 3 / 4}
	}
	widths, total := make([]int, len(table.Rows[0])), 0
	for j := range widths {
		for _, row := range table.Rows {
			widths[j] = max(widths[j], 4+min(45, utf8.RuneCountInString(row[j].Text.String())))
		}
		total += widths[j]
	}
	for j := range widths {
		widths[j] = widths[j] * textWidth / total
	}
	return widths
}
