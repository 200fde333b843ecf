package docx

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// Text returns a document's text as Markdown, with its headers, notes and footers, and with its
// tracked changes accepted. A document with no text is a [*document.Error].
func Text(data []byte) (string, error) {
	a, err := open(data)
	if err != nil {
		return "", err
	}
	var r reader
	if r.styles, err = a.styles(); err != nil {
		return "", err
	}
	if r.lists, err = a.lists(); err != nil {
		return "", err
	}
	parts, err := a.parts(textRoles...)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, p := range parts {
		if text := strings.Join(r.blocks(p.root), "\n\n"); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return "", document.Errorf(document.ErrUnsupported, "is a Word document with no text").Next("If it holds scans, save it as a PDF and give that.")
	}
	return strings.Join(texts, "\n\n"), nil
}

type reader struct {
	styles map[string]*node
	lists  lists
}

// isUnseen reports what is deleted, moved away, or a second form of what comes before it.
func isUnseen(n *node) bool {
	return n.name == "w:del" || n.name == "w:moveFrom" || n.name == "mc:Fallback" || n.child("w:trPr", "w:del") != nil
}

func (r *reader) blocks(parent *node) (blocks []string) {
	for _, n := range parent.children {
		switch {
		case isUnseen(n):
		case n.name == "w:p":
			blocks = append(blocks, r.paragraph(n))
		case n.name == "w:tbl":
			blocks = append(blocks, r.table(n))
		case n.name == "w:footnote", n.name == "w:endnote":
			if text := strings.Join(r.blocks(n), " "); text != "" {
				blocks = append(blocks, noteMark(n)+": "+text)
			}
		default:
			blocks = append(blocks, r.blocks(n)...)
		}
	}
	return slices.DeleteFunc(blocks, func(block string) bool { return block == "" })
}

func noteMark(n *node) string {
	if strings.HasPrefix(n.name, "w:endnote") {
		return "[^end" + n.attr("w:id") + "]"
	}
	return "[^" + n.attr("w:id") + "]"
}

func (r *reader) paragraph(p *node) string {
	var text strings.Builder
	r.inline(&text, p)
	style := r.styles[p.child("w:pPr", "w:pStyle").attr("w:val")]
	marker := r.lists.next(cmp.Or(p.child("w:pPr", "w:numPr"), style.child("w:pPr", "w:numPr")))
	line := strings.TrimSpace(text.String())
	if line == "" {
		return ""
	}
	if level := headingLevel(style); level > 0 {
		return strings.Repeat("#", level) + " " + strings.TrimLeft(marker, " ") + line
	}
	return marker + line
}

func (r *reader) inline(text *strings.Builder, parent *node) {
	for _, n := range parent.children {
		switch n.name {
		case "w:t", "m:t":
			text.WriteString(n.ownText())
		case "w:tab", "w:ptab":
			text.WriteByte('\t')
		case "w:br", "w:cr":
			text.WriteByte('\n')
		case "w:noBreakHyphen":
			text.WriteByte('-')
		case "w:footnoteReference", "w:endnoteReference":
			text.WriteString(noteMark(n))
		case "w:txbxContent":
			text.WriteString("\n" + strings.Join(r.blocks(n), "\n") + "\n")
		case "w:pPr":
		default:
			if !isUnseen(n) {
				r.inline(text, n)
			}
		}
	}
}

func (r *reader) table(table *node) string {
	const maxColumns = 63 // Word's own limit
	oneLine := strings.NewReplacer("\n", " ", "|", `\|`)
	var lines []string
	for row := range table.all("w:tr", "w:tr") {
		if isUnseen(row) {
			continue
		}
		var cells []string
		for cell := range row.all("w:tc", "w:tc") {
			cells = append(cells, oneLine.Replace(strings.Join(r.blocks(cell), " ")))
			span, _ := strconv.Atoi(cell.child("w:tcPr", "w:gridSpan").attr("w:val"))
			cells = append(cells, make([]string, min(max(span-1, 0), maxColumns))...)
		}
		if lines = append(lines, "| "+strings.Join(cells, " | ")+" |"); len(lines) == 1 {
			lines = append(lines, "|"+strings.Repeat(" --- |", len(cells)))
		}
	}
	return strings.Join(lines, "\n")
}
