package document

import (
	_ "embed" // for the style sheet
	"fmt"
	"html"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/dataurl"
)

//go:embed print.css
var printCSS string

// ToHTML returns a whole page that is ready to print.
func ToHTML(title string, blocks []Block) string {
	var page htmlWriter
	fmt.Fprintf(&page, "<!doctype html><title>%s</title><style>%s</style>", html.EscapeString(title), printCSS)
	page.blocks(blocks)
	return page.String()
}

type htmlWriter struct{ strings.Builder }

func (w *htmlWriter) element(tag, attributes string, inside func()) {
	w.WriteString("<" + tag + attributes + ">")
	inside()
	w.WriteString("</" + tag + ">")
}

// textElement lets each paragraph run in the direction of its own script.
func (w *htmlWriter) textElement(tag, attributes string, text Paragraph) {
	w.element(tag, attributes+" dir=auto", func() {
		for _, span := range text {
			w.span(span)
		}
	})
}

func (w *htmlWriter) span(span Span) {
	markup := html.EscapeString(span.Text)
	for i, on := range []bool{span.Bold, span.Italic, span.Struck, span.Mono} {
		if tag := [...]string{"b", "i", "s", "code"}[i]; on {
			markup = "<" + tag + ">" + markup + "</" + tag + ">"
		}
	}
	if span.Link != "" {
		markup = `<a href="` + html.EscapeString(span.Link) + `">` + markup + "</a>"
	}
	w.WriteString(markup)
}

func (w *htmlWriter) blocks(blocks []Block) {
	for _, block := range blocks {
		switch block := block.(type) {
		case Heading:
			w.textElement(fmt.Sprint("h", max(1, block.Level)), fmt.Sprintf(` class=level%d style="font-size:%gpt"`, block.Level, HeadingSize(block.Level)), block.Text)
		case Paragraph:
			w.textElement("p", "", block)
		case Code:
			w.textElement("pre", "", Plain(string(block)))
		case Quote:
			w.element("blockquote", "", func() { w.blocks(block) })
		case List:
			w.list(block)
		case Table:
			w.element("table", "", func() { w.rows(block) })
		case Figure:
			fmt.Fprintf(w, `<figure><img src="%s">`, dataurl.Encode("image/"+block.Format, block.Data))
			w.textElement("figcaption", "", Plain(block.Caption))
			w.WriteString("</figure>")
		case PageBreak:
			w.WriteString(`<div style="break-after:page"></div>`)
		case Rule:
			w.WriteString("<hr>")
		}
	}
}

func (w *htmlWriter) list(list List) {
	tag := "ul"
	if list.Ordered {
		tag = "ol"
	}
	w.element(tag, fmt.Sprintf(" start=%d", list.Start), func() {
		for _, item := range list.Items {
			w.element("li", "", func() { w.blocks(item) })
		}
	})
}

func (w *htmlWriter) rows(table Table) {
	for i, row := range table.Rows {
		isHead := table.Headed && i == 0
		if isHead {
			w.WriteString("<thead>")
		}
		w.element("tr", "", func() {
			for j, cell := range row {
				tag := "td"
				if isHead || table.Labelled && j == 0 {
					tag = "th"
				}
				w.textElement(tag, ` class="`+string(cell.Align)+`"`, cell.Text)
			}
		})
		if isHead {
			w.WriteString("</thead>")
		}
	}
}
