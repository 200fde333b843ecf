package value

import (
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// String returns the plain rendering.
func (c *Content) String() string { return c.text(false) }

func (c *Content) format(format template.TextFormat) string {
	switch format {
	case template.FormatHTML:
		return c.html()
	case template.FormatJSON:
		return c.jsonText()
	}
	return c.text(format == template.FormatMarkdown)
}

// text renders the content as plain text or as Markdown.
func (c *Content) text(markdown bool) string {
	if c.list {
		return c.listText()
	}
	switch c.Concept.Holds {
	case ir.Text, ir.Markdown, ir.HTML, ir.Number, ir.Time, ir.Choice:
		return scalarText(c.values[0])
	case ir.YesNo:
		if c.Truth() {
			return "yes"
		}
		return "no"
	case ir.Rating:
		if label := c.Str("label"); label != "" {
			return label
		}
		return scalarText(c.Get("level"))
	case ir.Date:
		if clock := c.Get("time"); !isNone(clock) {
			return scalarText(c.Get("date")) + "T" + scalarText(clock)
		}
		return scalarText(c.Get("date"))
	case ir.JSON:
		if markdown {
			return outline(c.values[0], 1)
		}
		return c.jsonText()
	case ir.Image:
		if url := c.Str("url"); markdown {
			return fmt.Sprintf("![%s](%s)", clip.Runes(url, 100), url)
		}
		return clip.Runes(c.Str("url"), 500)
	case ir.Document:
		return c.documentText(markdown)
	case ir.TextAndImages, ir.Page:
		if inner, ok := c.values[0].(*Content); ok {
			return inner.text(markdown)
		}
		return ""
	case ir.SearchResult:
		return c.searchText(markdown)
	}
	return outline(c, 1)
}

func (c *Content) listText() string {
	var text strings.Builder
	for i, item := range c.List() {
		switch {
		case item.Holds(ir.Page):
			if i > 0 {
				text.WriteString("\n\n")
			}
			text.WriteString(item.text(true))
		case item.Concept.Is(ir.Text):
			fmt.Fprintf(&text, " • %s\n", item)
		default:
			fmt.Fprintf(&text, "\n • item #%d:\n\n%s\n", i+1, item.text(true))
		}
	}
	return text.String()
}

func (c *Content) documentText(markdown bool) string {
	text := c.Str("url")
	switch title := c.Str("title"); {
	case markdown:
		text = fmt.Sprintf("[%s](%s)", c.documentTitle(), text)
	case title != "":
		text = fmt.Sprintf("- %s: %s", title, text)
	}
	if snippet := c.Str("snippet"); snippet != "" {
		text += "\n  " + snippet
	}
	return text
}

func (c *Content) documentTitle() string {
	if title := c.Str("title"); title != "" {
		return title
	}
	return c.Str("url")
}

func (c *Content) searchText(markdown bool) string {
	sources, _ := elements(c.Get("sources"))
	if len(sources) == 0 {
		return c.Str("answer")
	}
	heading, bullet := "Sources:", ""
	if markdown {
		heading, bullet = "**Sources:**\n", "- "
	}
	lines := []string{c.Str("answer"), "", heading}
	for _, source := range sources {
		lines = append(lines, bullet+source.(*Content).text(markdown))
	}
	return strings.Join(lines, "\n")
}

func (c *Content) jsonText() string {
	style, v := jsonStyle{indented: true, spaced: true, ascii: true, zone: zoneInText}, template.Value(c)
	switch {
	case c.list:
	case c.Holds(ir.JSON):
		v = c.values[0]
	case bareKind(c.Concept) == ir.Text && c.Concept.Holds != "", c.Holds(ir.Number), c.Holds(ir.Date), c.Holds(ir.Time):
		style.indented = false
	case c.Holds(ir.YesNo), c.Holds(ir.Choice), c.Holds(ir.Rating):
		style.indented, style.omitNulls = false, true
	}
	return string(style.append(nil, v, 0))
}

// outline writes each key as a heading of the given level, and each list as bullets.
func outline(v template.Value, level int) string {
	if content, ok := v.(*Content); ok && content.Concept.Holds == ir.Page {
		return content.String()
	}
	var lines []string
	if items, ok := v.(template.List); ok {
		for _, item := range items {
			lines = append(lines, bullet(outline(item, level)))
		}
		return strings.Join(lines, "\n")
	}
	all, ok := members(v)
	if !ok {
		return scalarText(v)
	}
	for name, inner := range all {
		text, joint := outline(inner, level+1), ": "
		if strings.Contains(text, "\n") {
			joint = "\n\n"
		}
		lines = append(lines, strings.Repeat("#", min(level, 6))+" "+name+joint+text)
	}
	return strings.Join(lines, "\n\n")
}

// bullet makes text one item of a list, without its blank lines.
func bullet(text string) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	return "- " + strings.Join(lines, "\n  ")
}

// scalarText is Python's str, with dates and times in ISO 8601.
func scalarText(v template.Value) string {
	if text, ok := v.(template.String); ok {
		return string(text)
	}
	if text, ok := iso(v, zoneInText); ok {
		return text
	}
	text, _ := template.Str(v) // only a value past the budget fails, and a scalar is not
	return text
}
