package page

import (
	"cmp"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Flowchart returns the page that shows a method, with the verdict's findings marked on it.
func Flowchart(method *spec.Description, verdict *spec.Verdict) []byte {
	g := newGraph(method, method.Entry)
	errors, warnings := byPipe(method, verdict.Errors), byPipe(method, verdict.Warnings)
	// Children come after their parents, so going backwards lets a folded card show the errors inside it.
	for _, n := range slices.Backward(g.all) {
		hidden := n.folded && slices.ContainsFunc(n.children, (*node).holdsFailure)
		switch own := len(errors[n.pipe]); {
		case own > 0:
			n.mark = mark{"failed", plural.Count(own, "error")}
		case hidden:
			n.mark = mark{"failed", "Errors inside"}
		case n.kind() == "Missing" && !verdict.IsValid:
			n.mark = mark{"failed", "No such pipe"}
		}
	}

	m := begin("pipelain-mcp method-graph", method.Name, 1600*len(g.all))
	m.put(`<header><h1>%</h1>`, method.Name)
	switch {
	case !verdict.IsValid:
		m.put(`<span class="badge failed">%</span>`, plural.Count(len(verdict.Errors), "error"))
	case !verdict.IsRunnable:
		m.put(`<span class="badge running">% to write</span>`, plural.Count(len(verdict.PendingSignatures), "pipe"))
	default:
		m.put(`<span class="badge succeeded">Valid</span>`)
	}
	m.put(`<p>%</p></header>`, method.Summary)
	m.findings("failed", verdict.Errors)
	if len(verdict.Warnings) > 0 {
		m.put(`<details><summary>%</summary>`, plural.Count(len(verdict.Warnings), "warning"))
		m.findings("running", verdict.Warnings)
		m.put(`</details>`)
	}

	c := &chart{markup: m, panel: func(n *node) int {
		if n.pipe == nil {
			return -1
		}
		return g.first[n.pipe].id
	}}
	c.draw(g)
	m.put(`</main>`)
	for _, n := range g.all {
		if n.pipe == nil || g.first[n.pipe] != n {
			continue
		}
		m.beginPanel(n.id, n.pipe)
		m.findings("failed", errors[n.pipe])
		m.findings("running", warnings[n.pipe])
		for _, text := range n.pipe.Texts {
			m.quote(text.Key, text.Source)
		}
		m.put(`</aside>`)
	}
	return m.end()
}

func (n *node) holdsFailure() bool {
	return n.mark.state == "failed" || !n.folded && slices.ContainsFunc(n.children, (*node).holdsFailure)
}

// byPipe groups findings under the pipe whose source holds them.
func byPipe(method *spec.Description, findings []spec.Item) map[*spec.Pipe][]spec.Item {
	if len(findings) == 0 {
		return nil
	}
	inOrder := make([]*spec.Pipe, len(method.Pipes))
	for i := range method.Pipes {
		inOrder[i] = &method.Pipes[i]
	}
	order := func(pipe *spec.Pipe, at spec.Span) int {
		return cmp.Or(cmp.Compare(pipe.Span.File, at.File), cmp.Compare(pipe.Span.Line, at.Line))
	}
	slices.SortFunc(inOrder, func(a, b *spec.Pipe) int { return order(a, b.Span) })
	grouped := map[*spec.Pipe][]spec.Item{}
	for _, finding := range findings {
		at := finding.Location
		if at == nil {
			continue
		}
		if next, _ := slices.BinarySearchFunc(inOrder, spec.Span{File: at.File, Line: at.Line + 1}, order); next > 0 {
			if pipe := inOrder[next-1]; pipe.Span.File == at.File && (at.Line <= pipe.Span.EndLine || at.Pipe == shortName(pipe.Ref)) {
				grouped[pipe] = append(grouped[pipe], finding)
			}
		}
	}
	return grouped
}

func (m *markup) findings(class string, findings []spec.Item) {
	if len(findings) == 0 {
		return
	}
	m.put(`<ul class="findings %">`, class)
	for _, finding := range findings {
		m.put(`<li>`)
		if at := finding.Location; at != nil && at.File != "" {
			m.put(`<code>%</code> `, place(at.File, at.Line))
		}
		m.put(`%`, finding.Detail)
	}
	m.put(`</ul>`)
}
