package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
)

const (
	// maxLabelled is the longest text that goes beside its label rather than under a heading.
	maxLabelled = 300
	// maxColumns is the most fields that a list's items may have and still make a table.
	maxColumns = 12
)

// A layout sets values out with no template.
type layout struct {
	images document.Images
	blocks []document.Block
	err    error
}

// A field is a named value.
type field struct {
	name  string
	value template.Value
}

// layOut returns the title and the blocks of a pipe's inputs.
func layOut(pipe *ir.Pipe, vars value.Vars, images document.Images) (string, []document.Block, error) {
	l, title := layout{images: images}, label(pipe.Code)
	var inputs []field
	for _, input := range pipe.Inputs {
		if content := vars[input.Name]; content != nil {
			inputs = append(inputs, field{input.Name, content})
		}
	}
	if len(pipe.Inputs) == 1 && len(inputs) == 1 {
		title = label(inputs[0].name)
		l.value(inputs[0].value, "", 1)
		// A text that starts with its own title needs no other.
		if len(l.blocks) > 0 && vars[inputs[0].name].Holds(ir.Markdown) {
			if first, ok := l.blocks[0].(document.Heading); ok && first.Level == 1 {
				l.blocks[0] = document.Heading{Text: first.Text}
				return first.Text.String(), l.blocks, l.err
			}
		}
	} else {
		l.fields(inputs, 1)
	}
	return title, slices.Insert(l.blocks, 0, document.Block(document.Heading{Text: document.Plain(title)})), l.err
}

// label turns "unit_price" into "Unit price".
func label(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.ReplaceAll(name[size:], "_", " ")
}

func (l *layout) add(blocks ...document.Block) { l.blocks = append(l.blocks, blocks...) }

func (l *layout) heading(text string, level int) {
	l.add(document.Heading{Level: min(level, 6), Text: document.Plain(text)})
}

// fields puts the short ones first, in a grid, and gives each of the others a section.
func (l *layout) fields(all []field, level int) {
	grid := document.Table{Labelled: true}
	var sections []field
	for _, f := range all {
		switch text, isShort := shortText(f.value); {
		case !isShort || len(text.String()) > maxLabelled:
			sections = append(sections, f)
		case text.String() != "":
			grid.Rows = append(grid.Rows, []document.Cell{{Text: document.Plain(label(f.name))}, {Text: text}})
		}
	}
	if len(grid.Rows) > 0 {
		l.add(grid)
	}
	for _, f := range sections {
		l.heading(label(f.name), level)
		l.value(f.value, label(f.name), level+1)
	}
}

// value sets one out, with its headings from level down.
func (l *layout) value(v template.Value, name string, level int) {
	if items, isList := itemsOf(v); isList {
		l.list(items, name, level)
		return
	}
	if all, isRecord := fieldsOf(v); isRecord {
		l.fields(all, level)
		return
	}
	content, _ := v.(*value.Content)
	switch {
	case content == nil, content.Holds(ir.Text):
		l.paragraphs(scalarText(v))
	case content.Holds(ir.Markdown):
		l.markup(template.MarkdownToHTML(content.Str("text")), level)
	case content.Holds(ir.HTML):
		l.markup(content.Str("inner_html"), level)
	case content.Holds(ir.Image):
		if figure, found := l.images(content.Str("url")); found {
			figure.Caption = content.Str("caption")
			l.add(figure)
		} else {
			l.add(document.MissingImage(content.Str("caption"), content.Str("url")))
		}
	case content.Holds(ir.Page):
		l.value(content.Get("text_and_images"), name, level)
		l.value(content.Get("page_view"), name, level)
	case content.Holds(ir.TextAndImages):
		l.value(content.Get("text"), name, level)
		l.value(content.Get("images"), name, level)
	default:
		text, _ := shortText(v)
		l.add(text)
	}
}

func (l *layout) paragraphs(text string) {
	var lines []string
	for line := range strings.SplitSeq(text+"\n", "\n") {
		if !isBlank(line) {
			lines = append(lines, strings.TrimRight(line, " \t\r"))
		} else if lines != nil {
			l.add(document.Plain(strings.Join(lines, "\n")))
			lines = nil
		}
	}
}

// markup moves headings down, so that none outranks the section that it is in.
func (l *layout) markup(markup string, level int) {
	blocks, err := document.FromHTML(markup, l.images)
	l.err = cmp.Or(l.err, err)
	highest := level
	for _, block := range blocks {
		if heading, ok := block.(document.Heading); ok {
			highest = min(highest, heading.Level)
		}
	}
	for _, block := range blocks {
		if heading, ok := block.(document.Heading); ok {
			heading.Level = min(6, heading.Level+level-highest)
			block = heading
		}
		l.add(block)
	}
}

func (l *layout) list(items []template.Value, name string, level int) {
	if table, isFlat := tableOf(items); isFlat {
		l.add(table)
		return
	}
	var bullets document.List
	for _, item := range items {
		if text, isShort := shortText(item); isShort {
			bullets.Items = append(bullets.Items, []document.Block{text})
		}
	}
	if len(bullets.Items) == len(items) {
		l.add(bullets)
		return
	}
	for i, item := range items {
		if content, ok := item.(*value.Content); !ok || !content.Holds(ir.Image) {
			l.heading(fmt.Sprint(cmp.Or(name, "Item"), " ", i+1), level)
		}
		l.value(item, "", level+1)
	}
}

// tableOf returns records whose fields are all short as a table, with numbers to the right.
func tableOf(items []template.Value) (document.Table, bool) {
	var names []string
	table := document.Table{Headed: true, Rows: make([][]document.Cell, 1+len(items))}
	for i, item := range items {
		all, isRecord := fieldsOf(item)
		if !isRecord {
			return table, false
		}
		table.Rows[1+i] = make([]document.Cell, maxColumns)
		for _, f := range all {
			if !slices.Contains(names, f.name) {
				names, table.Rows[0] = append(names, f.name), append(table.Rows[0], document.Cell{Text: document.Plain(label(f.name))})
			}
			text, isShort := shortText(f.value)
			if !isShort || len(names) > maxColumns {
				return table, false
			}
			column := slices.Index(names, f.name)
			if table.Rows[1+i][column].Text = text; isNumber(f.value) {
				table.Rows[0][column].Align, table.Rows[1+i][column].Align = document.Right, document.Right
			}
		}
	}
	for i, row := range table.Rows {
		table.Rows[i] = row[:len(names)]
	}
	return table, len(names) > 0
}

func isNumber(v template.Value) bool {
	switch plainData(v).(type) {
	case template.Int, template.Float:
		return true
	}
	return false
}

func itemsOf(v template.Value) ([]template.Value, bool) {
	if content, ok := v.(*value.Content); ok {
		return content.Items()
	}
	items, ok := v.(template.List)
	return items, ok
}

// fieldsOf returns those of a structure, a dict, or a native concept that is set out as one.
func fieldsOf(v template.Value) (all []field, isRecord bool) {
	switch v := v.(type) {
	case *template.Dict:
		for key, member := range v.All() {
			all = append(all, field{scalarText(key), member})
		}
		return all, true
	case *value.Content:
		if v.Holds(ir.JSON) {
			return fieldsOf(v.Get("json_obj"))
		}
		if v.Holds("") || v.Holds(ir.SearchResult) || v.Concept.Open && !v.IsList() {
			for name, member := range v.All() {
				all = append(all, field{name, member})
			}
			return all, true
		}
	}
	return nil, false
}

// shortText returns a value that fits in a cell: a scalar, a text of one paragraph, a link, or a list of a few words each.
func shortText(v template.Value) (document.Paragraph, bool) {
	const maxItem = 40
	if items, isList := itemsOf(v); isList {
		var joined document.Paragraph
		for i, item := range items {
			text, isShort := shortText(item)
			if !isShort || len(text.String()) > maxItem {
				return nil, false
			}
			if i > 0 {
				joined = append(joined, document.Span{Text: ", "})
			}
			joined = append(joined, text...)
		}
		return joined, true
	}
	if _, isRecord := fieldsOf(v); isRecord {
		return nil, false
	}
	if content, ok := v.(*value.Content); ok {
		switch url, title := content.Str("url"), cmp.Or(content.Str("title"), content.Str("filename")); content.Concept.Holds {
		case ir.Markdown, ir.HTML, ir.Image, ir.Page, ir.TextAndImages:
			return nil, false
		case ir.Document:
			if title != "" && isWebURL(url) {
				return append(document.Plain(title+": "), document.Linked(url, url)...), true
			}
			return document.Linked(cmp.Or(title, url), url), true
		}
	}
	text := strings.TrimSpace(strings.ReplaceAll(scalarText(v), "\r\n", "\n"))
	return document.Plain(text), !strings.Contains(text, "\n\n")
}

// scalarText writes a value for a reader: nothing for null, and words for true and false.
func scalarText(v template.Value) string {
	if content, ok := v.(*value.Content); ok && !content.Holds(ir.YesNo) {
		return content.String()
	}
	switch v := plainData(v).(type) {
	case template.None:
		return ""
	case template.Bool:
		if v {
			return "Yes"
		}
		return "No"
	default:
		text, _ := template.Str(v) // only a value past the budget fails, and a scalar is not
		return text
	}
}
