package page

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/spec"
)

// Mermaid returns the graph that [Flowchart] draws, as the text of a Mermaid flowchart.
func Mermaid(method *spec.Description) string {
	g := newGraph(method, method.Entry)
	m := &mermaid{}
	m.line(0, "flowchart TD")
	if entry := g.entry; entry != nil {
		for i, input := range entry.pipe.Inputs {
			m.line(1, "in%d([%s]) --> n%d", i, mermaidText(labelOf(input)), entry.id)
		}
		m.node(1, entry)
		m.line(1, "n%d --> out([%s])", entry.id, mermaidText(typeOf(entry.pipe.Output)))
	}
	for _, n := range g.others {
		m.node(1, n)
	}
	return m.String()
}

type mermaid struct{ strings.Builder }

func (m *mermaid) line(depth int, format string, args ...any) {
	const maxIndent = 12
	fmt.Fprintf(m, strings.Repeat("  ", min(depth, maxIndent))+format+"\n", args...)
}

func (m *mermaid) node(depth int, n *node) {
	title := mermaidText(n.name()+" ("+n.kind()+")", n.repetition())
	if len(n.children) == 0 {
		m.line(depth, "n%d[%s]", n.id, title)
		return
	}
	m.line(depth, "subgraph n%d[%s]", n.id, title)
	m.line(depth+1, "direction TB")
	if n.pipe.Arrangement == spec.ByChoice {
		m.line(depth+1, "rule%d{{%s}}", n.id, mermaidText(cmp.Or(n.test(), "choose")))
	}
	for i, child := range n.children {
		m.node(depth+1, child)
		last := i == len(n.children)-1
		switch result := labelOf(child.use.Result); {
		case n.pipe.Arrangement == spec.ByChoice:
			m.line(depth+1, "rule%d -->|%s| n%d", n.id, mermaidText(child.outcome()), child.id)
		case !last && n.children[i+1].use.Apart:
		case !n.branches() && !last:
			m.line(depth+1, "n%d -->|%s| n%d", child.id, mermaidText(result), n.children[i+1].id)
		case child.use.Result.Name != "":
			m.line(depth+1, "n%d --> result%[1]d([%s])", child.id, mermaidText(result))
		}
	}
	m.line(depth, "end")
}

// mermaidText quotes lines as one label. Whatever Mermaid could read as markup goes by its number.
func mermaidText(lines ...string) string {
	var label strings.Builder
	for _, text := range lines {
		if label.Len() > 0 && text != "" {
			label.WriteString("<br>")
		}
		for _, r := range text {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" _.,:?!()[]", r) {
				label.WriteRune(r)
			} else {
				fmt.Fprintf(&label, "#%d;", r)
			}
		}
	}
	if label.Len() == 0 {
		return `" "`
	}
	return `"` + label.String() + `"`
}
