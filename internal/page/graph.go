package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	// repeatBudget is the number of nodes up to which a controller is drawn out
	// again at each use. Past it, a use links to the first, so the graph stays linear.
	repeatBudget = 150
	// A sheet with more nodes or nested frames than this folds its largest controllers.
	sheetNodes  = 28
	sheetFrames = 4
)

// A node is one use of a pipe, or a binding, or a condition's action.
type node struct {
	id int
	// pipe is nil unless the node uses a pipe that exists.
	pipe     *spec.Pipe
	use      spec.Child
	children []*node
	// folded is set on a controller that its parent shows as one card.
	folded bool
	// first is the use that shows this controller's children, if this one does not.
	first *node
	// nodes and frames count what is drawn for it on one sheet.
	nodes, frames int
	mark          mark
	size          size
}

// A mark is what a verdict or a run says of a node.
type mark struct {
	// state is a CSS class: failed, succeeded, running, skipped or idle.
	state string
	note  string
}

// A graph is a method as a forest of nodes.
type graph struct {
	// entry is the entry pipe's node, or nil. others are the pipes that it does not reach.
	entry  *node
	others []*node
	all    []*node
	pipes  map[string]*spec.Pipe
	first  map[*spec.Pipe]*node
	open   map[*spec.Pipe]bool
}

func newGraph(method *spec.Description, entry string) *graph {
	g := &graph{
		pipes: make(map[string]*spec.Pipe, len(method.Pipes)),
		first: make(map[*spec.Pipe]*node, len(method.Pipes)),
		open:  map[*spec.Pipe]bool{},
	}
	called := make(map[string]bool, len(method.Pipes))
	for i := range method.Pipes {
		g.pipes[method.Pipes[i].Ref] = &method.Pipes[i]
		for _, child := range method.Pipes[i].Children {
			called[child.PipeRef] = true
		}
	}
	if g.pipes[entry] != nil {
		g.entry = g.expand(spec.Child{PipeRef: entry})
	}
	// What nothing calls comes first; what is then left calls itself in a circle.
	for _, isCalled := range []bool{false, true} {
		for i := range method.Pipes {
			if pipe := &method.Pipes[i]; called[pipe.Ref] == isCalled && g.first[pipe] == nil {
				g.others = append(g.others, g.expand(spec.Child{PipeRef: pipe.Ref}))
			}
		}
	}
	return g
}

func (g *graph) expand(use spec.Child) *node {
	n := &node{id: len(g.all), pipe: g.pipes[use.PipeRef], use: use, nodes: 1}
	g.all = append(g.all, n)
	if n.pipe == nil {
		return n
	}
	first := g.first[n.pipe]
	if first == nil {
		g.first[n.pipe] = n
	} else if len(n.pipe.Children) > 0 && (g.open[n.pipe] || len(g.all) > repeatBudget) {
		n.first = first
		return n
	}
	if len(n.pipe.Children) > 0 {
		g.open[n.pipe] = true
		for _, child := range n.pipe.Children {
			n.children = append(n.children, g.expand(child))
		}
		delete(g.open, n.pipe)
		n.fold()
	}
	return n
}

// fold folds the largest children until the node fits a sheet. Children of one size fold together.
func (n *node) fold() {
	n.nodes = 1
	for _, child := range n.children {
		n.nodes += child.nodes
	}
	largestFirst := slices.SortedStableFunc(slices.Values(n.children), func(a, b *node) int { return cmp.Compare(b.nodes, a.nodes) })
	foldedSize := 0
	for _, child := range largestFirst {
		tooLarge := n.nodes > sheetNodes || child.nodes == foldedSize
		if child.folded = len(child.children) > 0 && (tooLarge || child.frames >= sheetFrames); child.folded {
			n.nodes, foldedSize = n.nodes-child.nodes+1, child.nodes
		} else {
			n.frames = max(n.frames, child.frames)
		}
	}
	n.frames++
}

// isFrame reports whether the node's parent draws its children too.
func (n *node) isFrame() bool { return len(n.children) > 0 && !n.folded }

// kind is the word on the node's badge.
func (n *node) kind() string {
	switch {
	case n.pipe != nil && n.pipe.Type == "":
		return "Signature"
	case n.pipe != nil:
		return strings.TrimPrefix(n.pipe.Type, "Pipe")
	case n.use.From != "":
		return "Binding"
	case n.use.Action != "":
		return "Outcome"
	}
	return "Missing"
}

func (n *node) name() string { return cmp.Or(shortName(n.use.PipeRef), n.use.From, n.use.Action) }

// repetition is the line that says what the node is repeated over, if anything.
func (n *node) repetition() string {
	if n.use.BatchOver == "" {
		return ""
	}
	return "for each " + n.use.BatchAs + " in " + n.use.BatchOver
}

// test is the line that says what a condition chooses by. A template with statements is left to the panel.
func (n *node) test() string {
	if n.pipe == nil || n.pipe.Arrangement != spec.ByChoice || len(n.pipe.Texts) == 0 || strings.Contains(n.pipe.Texts[0].Source, "{%") {
		return ""
	}
	return "on " + strings.Join(strings.Fields(n.pipe.Texts[0].Source), " ")
}

// outcome labels the way to a condition's target.
func (n *node) outcome() string { return cmp.Or(n.use.Outcome, "otherwise") }
