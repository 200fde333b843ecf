package page

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A chart draws a graph as sheets of SVG.
type chart struct {
	*markup
	// panel returns the number of the panel that a node opens, or -1.
	panel func(*node) int
	// waiting are the folded controllers whose own sheets are still to draw.
	waiting []*node
}

// draw writes the entry pipe, then the other pipes, then each folded controller.
func (c *chart) draw(g *graph) {
	if g.entry != nil {
		c.sheet(g.entry)
	}
	if len(g.others) > 0 {
		if g.entry != nil {
			c.put(`<h2>Not reached from the entry pipe</h2>`)
		}
		c.put(`<div class="others">`)
		for _, n := range g.others {
			c.sheet(n)
		}
		c.put(`</div>`)
	}
	if len(c.waiting) > 0 {
		c.put(`<h2>Folded controllers</h2>`)
	}
	for len(c.waiting) > 0 { // drawing one may add more
		n := c.waiting[0]
		c.waiting = c.waiting[1:]
		c.put(`<details id="s%" class="%"><summary><b>%</b> % <a href="#n%">Back</a></summary>`, n.id, n.mark.state, n.name(), n.pipe.Description, n.id)
		c.sheet(n)
		c.put(`</details>`)
	}
}

// sheet draws one pipe between its inputs and its output.
func (c *chart) sheet(n *node) {
	const margin = 8
	asFrame := len(n.children) > 0
	n.measure(asFrame)
	middle, y := n.size.width/2+margin, margin
	inputs := wrapInputs(n.pipe.Inputs, n.size.width)
	height := 2*margin + n.size.height + arrowSpan + pillHeight
	if len(inputs) > 0 {
		height += len(inputs)*(pillHeight+6) + arrowSpan
	}
	c.put(`<div class="sheet"><svg width="%" height="%" role="group" aria-label="%">`, n.size.width+2*margin, height, n.name())
	for _, r := range inputs {
		x := middle - r.width/2
		for _, input := range r.slots {
			width := pillWidth(labelOf(input))
			c.pill("input", input.Name, labelOf(input), x+width/2, y)
			x += width + 6
		}
		y += pillHeight + 6
	}
	if len(inputs) > 0 {
		c.arrow(middle, y-4, y+arrowSpan)
		y += arrowSpan
	}
	c.block(n, asFrame, middle, y)
	y += n.size.height
	c.arrow(middle, y, y+arrowSpan)
	c.pill("output", "", typeOf(n.pipe.Output), middle, y+arrowSpan)
	c.put(`</svg></div>`)
}

type inputRow struct {
	width int
	slots []spec.Slot
}

func wrapInputs(inputs []spec.Slot, limit int) []inputRow {
	var rows []inputRow
	for _, input := range inputs {
		width := pillWidth(labelOf(input)) + 6
		if len(rows) == 0 || rows[len(rows)-1].width+width > limit {
			rows = append(rows, inputRow{width: -6})
		}
		r := &rows[len(rows)-1]
		r.width, r.slots = r.width+width, append(r.slots, input)
	}
	return rows
}

// block draws a card, or a frame with its children, hanging from (middle, top).
func (c *chart) block(n *node, asFrame bool, middle, top int) {
	left, width := middle-n.size.width/2, n.size.width
	header := n.headerHeight(asFrame, width)
	shape := "card"
	if asFrame {
		shape = "frame"
	}
	c.put(`<g class="% % %" transform="translate(% %)">`, shape, n.kind(), n.mark.state, left, top)
	if n.use.BatchOver != "" {
		c.put(`<rect class="box" x="5" y="5" width="%" height="%"/>`, width, n.size.height)
	}
	c.put(`<rect class="box" width="%" height="%"/>`, width, n.size.height)
	c.link(n, asFrame)
	c.put(`<rect class="hit" width="%" height="%"/><text class="kind" x="%" y="19">%</text><text class="name" x="%" y="36">%</text>`,
		width, header, padding, n.kind(), padding, clip(n.name(), nameCells*width/cardWidth))
	y := 36
	n.eachLine(asFrame, float64(width)/cardWidth, func(l line) {
		y += lineHeight
		c.put(`<text class="%" x="%" y="%">%</text>`, l.class, padding, y, l.text)
	})
	c.put(`</a></g>`)
	switch {
	case asFrame && n.branches():
		c.branches(n, middle, top+header)
	case asFrame:
		c.sequence(n, middle, top+header)
	}
}

// link opens the anchor of a node's text: to its sheet if it is folded, else to its panel.
func (c *chart) link(n *node, asFrame bool) {
	c.put(`<a`)
	if !asFrame || !n.folded {
		c.put(` id="n%"`, n.id)
	}
	switch panel := c.panel(n); {
	case n.folded && !asFrame:
		c.waiting = append(c.waiting, n)
		c.put(` href="#s%"`, n.id)
	case n.first != nil && n.mark.state == "":
		c.put(` href="#n%"`, n.first.id)
	case panel >= 0:
		c.put(` href="#p%"`, panel)
	}
	c.put(` data-reads="`)
	if n.pipe != nil {
		for _, input := range n.pipe.Inputs {
			c.put(`% `, input.Name)
		}
	}
	root, _, _ := strings.Cut(n.use.From+n.use.BatchOver, ".")
	c.put(`%">`, root)
}

// step draws a child and the name that it writes.
func (c *chart) step(n *node, middle, top int) {
	c.block(n, n.isFrame(), middle, top)
	if result := n.use.Result; result.Name != "" {
		bottom := top + n.size.height
		c.put(`<path d="M% %v%"/>`, middle, bottom, stemSpan)
		c.pill("", result.Name, labelOf(result), middle, bottom+stemSpan)
	}
}

func (c *chart) sequence(n *node, middle, y int) {
	for i, child := range n.children {
		if i > 0 {
			if !child.use.Apart {
				c.arrow(middle, y, y+arrowSpan)
			}
			y += arrowSpan
		}
		c.step(child, middle, y)
		y += child.stepHeight()
	}
}

// branches draws each row between a bus that feeds it and one that gathers it.
// With several rows, a rail on the left joins the feeds, and one on the right the rest.
func (c *chart) branches(n *node, middle, top int) {
	rows := wrap(n.children)
	leftRail, rightRail := middle-n.size.width/2+padding, middle+n.size.width/2-padding
	y := top + gutter/2
	firstFeed, firstGather, gather := y, y+n.dropSpan()+rows[0].height+gutter, 0
	c.put(`<circle cx="%" cy="%" r="3.5"/>`, middle, y)
	for _, r := range rows {
		gather = y + n.dropSpan() + r.height + gutter
		x := middle - r.width/2
		from, to := x+r.nodes[0].size.width/2, middle+r.width/2-r.nodes[len(r.nodes)-1].size.width/2
		if len(rows) == 1 {
			c.put(`<path d="M% %H%M% %H%"/>`, from, y, to, from, gather, to)
		} else {
			c.put(`<path d="M% %V%H%M% %H%V%"/>`, leftRail, firstFeed, y, to, from, gather, rightRail, firstGather)
		}
		for _, child := range r.nodes {
			center, blockTop := x+child.size.width/2, y+n.dropSpan()
			c.arrow(center, y, blockTop)
			if n.pipe.Arrangement == spec.ByChoice {
				c.pill("outcome", "", child.outcome(), center, y+stemSpan)
			}
			c.step(child, center, blockTop)
			c.put(`<path d="M% %V%"/>`, center, blockTop+child.stepHeight(), gather)
			x += child.size.width + gutter
		}
		y = gather + gutter
	}
	c.put(`<path d="M% %v%"/>`, middle, gather, gutter/2+padding)
}

func (c *chart) arrow(x, from, to int) {
	c.put(`<path d="M% %V%m-4-6l4 6 4-6"/>`, x, from, to-1)
}

// pill draws a value's label, hanging from (middle, top).
func (c *chart) pill(class, name, label string, middle, top int) {
	label = clip(label, codeCells)
	width := pillWidth(label)
	c.put(`<g class="pill %" data-name="%"><rect x="%" y="%" width="%" height="%"/><text x="%" y="%">%</text></g>`,
		class, name, middle-width/2, top, width, pillHeight, middle, top+15, label)
}
