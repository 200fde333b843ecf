package page

import (
	"strconv"

	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Every block is entered at the middle of its top and left at the middle of its
// bottom. All lengths are CSS pixels.
const (
	cardWidth   = 280
	actionWidth = 110
	padding     = 14
	lineHeight  = 17
	arrowSpan   = 22 // between steps
	stemSpan    = 10 // between a step and its result
	pillHeight  = 22
	gutter      = 18
	rowWidth    = 1020 // branches wrap past this

	textCells = 38 // in a card's line of prose
	codeCells = 37 // and of code
	nameCells = 31
	maxInputs = 4
)

type size struct{ width, height int }

// A line is one line of text on a card or a frame's header.
type line struct{ class, text string }

// eachLine yields the lines below a node's name, for a block whose width is scale times a card's.
func (n *node) eachLine(asFrame bool, scale float64, yield func(line)) {
	emit := func(class, text string, cells int) {
		if text != "" {
			yield(line{class, clip(text, int(scale*float64(cells)))})
		}
	}
	if n.pipe != nil {
		first, second := twoLines(n.pipe.Description, int(scale*textCells))
		emit("about", first, textCells)
		emit("about", second, textCells)
	}
	emit("rule", n.repetition(), codeCells)
	emit("rule", n.test(), codeCells)
	if n.pipe != nil && !asFrame {
		for i, input := range n.pipe.Inputs {
			if left := len(n.pipe.Inputs) - i; i == maxInputs-1 && left > 1 {
				emit("reads", "+ "+strconv.Itoa(left)+" more", codeCells)
				break
			}
			emit("reads", "← "+labelOf(input), codeCells)
		}
		if len(n.pipe.Children) > 0 {
			emit("more", "Open "+plural.Count(len(n.pipe.Children), "step")+" ▸", textCells)
		}
	}
	emit("note", n.mark.note, textCells)
}

// headerHeight is that of a card, or of the text at a frame's top.
func (n *node) headerHeight(asFrame bool, width int) int {
	height := 2*lineHeight + padding
	n.eachLine(asFrame, float64(width)/cardWidth, func(line) { height += lineHeight })
	return height
}

// measure sets the size of the node's block, as a frame around its children or as a card.
func (n *node) measure(asFrame bool) {
	if !asFrame {
		width := cardWidth
		if n.use.Action != "" {
			width = max(actionWidth, pillWidth(n.outcome()), min(cardWidth, (len(n.use.Action)+3)*cardWidth/nameCells))
		}
		n.size = size{width, n.headerHeight(false, width)}
		return
	}
	for _, child := range n.children {
		child.measure(child.isFrame())
	}
	body := n.bodySize()
	width := body.width + 2*padding
	n.size = size{width, n.headerHeight(true, width) + body.height + padding}
}

// stepHeight is that of the node's block and, below it, the name that it writes.
func (n *node) stepHeight() int {
	if n.use.Result.Name == "" {
		return n.size.height
	}
	return n.size.height + stemSpan + pillHeight
}

func (n *node) branches() bool {
	return n.pipe.Arrangement == spec.InParallel || n.pipe.Arrangement == spec.ByChoice
}

func (n *node) bodySize() size {
	var body size
	if !n.branches() {
		for _, child := range n.children {
			body = size{max(body.width, child.size.width), body.height + child.stepHeight() + arrowSpan}
		}
		body.height -= arrowSpan
		return body
	}
	rows := wrap(n.children)
	for _, r := range rows {
		body = size{max(body.width, r.width), body.height + n.dropSpan() + r.height + 2*gutter}
	}
	if len(rows) > 1 {
		body.width += 2 * gutter // the rails that join the rows
	}
	return body
}

// dropSpan is the way from a row's bus down to its branches, where a condition names its outcomes.
func (n *node) dropSpan() int {
	if n.pipe.Arrangement == spec.ByChoice {
		return arrowSpan + pillHeight + stemSpan
	}
	return arrowSpan
}

// A row is branches that stand side by side.
type row struct {
	size
	nodes []*node
}

func wrap(nodes []*node) []row {
	var rows []row
	for _, n := range nodes {
		if len(rows) == 0 || rows[len(rows)-1].width+gutter+n.size.width > rowWidth {
			rows = append(rows, row{size: size{width: -gutter}})
		}
		r := &rows[len(rows)-1]
		r.size, r.nodes = size{r.width + gutter + n.size.width, max(r.height, n.stepHeight())}, append(r.nodes, n)
	}
	return rows
}

// pillWidth fits a label that has been clipped to codeCells.
func pillWidth(label string) int {
	_, cells := fit(label, codeCells)
	return cells*67/10 + 20
}
