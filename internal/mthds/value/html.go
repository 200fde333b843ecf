package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

const emptyHTML = "<em>empty</em>"

// escape spells the two quotes as Python's html module does, where Jinja has its own way.
func escape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(template.EscapeHTML(text), "&#34;", "&quot;"), "&#39;", "&#x27;")
}

func (c *Content) html() string {
	if c.list {
		if len(c.values) == 0 {
			return "<ul><li>" + emptyHTML + "</li></ul>"
		}
		return bulletsHTML(c.values, fieldHTML)
	}
	switch c.Concept.Holds {
	case ir.Markdown:
		return template.MarkdownToHTML(c.String())
	case ir.HTML:
		if class := c.Str("css_class"); class != "" {
			return fmt.Sprintf(`<div class="%s">%s</div>`, template.EscapeHTML(class), c)
		}
		return c.String()
	case ir.JSON:
		return jsonHTML(c.values[0])
	case ir.Image:
		return fmt.Sprintf(`<img src="%s" class="msg-img">`, escape(c.Str("url")))
	case ir.Document:
		return c.documentHTML()
	case ir.TextAndImages:
		if raw := c.Str("raw_html"); raw != "" {
			return raw
		}
	case ir.SearchResult:
		markup := "<div><p>" + escape(c.Str("answer")) + "</p>"
		if sources, _ := elements(c.Get("sources")); len(sources) > 0 {
			markup += "<h4>Sources</h4>" + bulletsHTML(sources, fieldHTML)
		}
		return markup + "</div>"
	case "", ir.Page, ir.Composite, ir.Dynamic:
		return "<table>" + rowsHTML(c, tableRow, func(v template.Value) (string, bool) { return fieldHTML(v), !isNone(v) }) + "</table>"
	}
	return escape(c.String())
}

// documentHTML links only to an address that cannot hold a script, since a model or a search may have supplied it.
func (c *Content) documentHTML() string {
	address := c.Str("url")
	if scheme, _, found := strings.Cut(strings.ToLower(address), ":"); found && !slices.Contains([]string{"http", "https", "pipelex-storage"}, scheme) {
		address = "#"
	}
	link := fmt.Sprintf(`<a href="%s" class="msg-document">%s</a>`, template.EscapeHTML(address), template.EscapeHTML(c.documentTitle()))
	if snippet := c.Str("snippet"); snippet != "" {
		link += "<br/><small>" + template.EscapeHTML(snippet) + "</small>"
	}
	return link
}

// fieldHTML renders the value of a structure's field.
func fieldHTML(v template.Value) string {
	switch v := v.(type) {
	case *Content:
		return v.html()
	case template.None:
		return "<em>None</em>"
	case template.List:
		if len(v) == 0 {
			return emptyHTML
		}
		return bulletsHTML(v, fieldHTML)
	case *template.Dict:
		if v.Len() == 0 {
			return emptyHTML
		}
		return "<dl>" + rowsHTML(v, "<dt>%s</dt><dd>%s</dd>", func(v template.Value) (string, bool) { return fieldHTML(v), true }) + "</dl>"
	}
	return escape(scalarText(v))
}

// jsonHTML renders a part of a JSON content.
func jsonHTML(v template.Value) string {
	switch v := v.(type) {
	case template.List:
		return bulletsHTML(v, jsonHTML)
	case *template.Dict:
		return "<table >" + rowsHTML(v, tableRow, func(v template.Value) (string, bool) { return jsonHTML(v), true }) + "</table>"
	}
	return escape(scalarText(v))
}

const tableRow = "<tr><th>%s</th><td>%s</td></tr>"

// rowsHTML writes row for each member of v that render keeps.
func rowsHTML(v template.Value, row string, render func(template.Value) (markup string, keep bool)) string {
	var rows strings.Builder
	all, _ := members(v)
	for name, inner := range all {
		if markup, keep := render(inner); keep {
			fmt.Fprintf(&rows, row, escape(name), markup)
		}
	}
	return rows.String()
}

func bulletsHTML(items []template.Value, render func(template.Value) string) string {
	var list strings.Builder
	for _, item := range items {
		list.WriteString("<li>" + render(item) + "</li>")
	}
	return "<ul>" + list.String() + "</ul>"
}
