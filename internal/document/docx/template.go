package docx

import (
	"bytes"
	"crypto/rand"
	"html"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// A Template is a Word document with Jinja tags in its text.
type Template struct {
	archive  *archive
	headings map[int]string
	forms    []form
}

// A form is a part that has tags. In its source, a numbered mark stands for each stretch
// of XML, so that Jinja sees only text and no value can become XML.
type form struct {
	name, source string
	mark         string
	stretches    []string
}

// Open reads a template.
func Open(data []byte) (*Template, error) {
	a, err := open(data)
	if err != nil {
		return nil, err
	}
	styles, err := a.styles()
	if err != nil {
		return nil, err
	}
	t := &Template{archive: a, headings: map[int]string{}}
	for id, style := range styles {
		if level := headingLevel(style); level > 0 {
			t.headings[level] = max(t.headings[level], id)
		}
	}
	parts, err := a.parts(textRoles...)
	for _, p := range parts {
		if slices.ContainsFunc(slices.Collect(p.root.all("w:t")), func(t *node) bool { return strings.Contains(t.ownText(), "{") }) {
			lift(p.root)
			t.forms = append(t.forms, newForm(p))
		}
	}
	return t, err
}

// markEdge is a private character, which no filter changes.
const markEdge = "\uE000"

func newForm(p part) form {
	f := form{name: p.file.Name, mark: markEdge + strings.Map(func(r rune) rune { return r + 0xE100 }, rand.Text()[:8])}
	var source strings.Builder
	var stretch bytes.Buffer
	cut := func() {
		source.WriteString(f.mark + strconv.Itoa(len(f.stretches)) + markEdge)
		f.stretches = append(f.stretches, stretch.String())
		stretch.Reset()
	}
	p.root.write(&stretch, func(n *node) bool {
		switch n.name {
		case lifted:
			cut()
			source.WriteString(n.ownText())
		case "w:t":
			stretch.WriteString("<w:t>")
			cut()
			source.WriteString(n.ownText())
			stretch.WriteString("</w:t>")
		}
		return n.name == lifted || n.name == "w:t"
	})
	cut()
	f.source = source.String()
	return f
}

// Sources returns the Jinja source of each part that has tags.
func (t *Template) Sources() (sources []string) {
	for _, f := range t.forms {
		sources = append(sources, f.source)
	}
	return sources
}

// TagAt returns the tag of a source that an offset is in or after, for a message to quote.
func TagAt(source string, offset int) string {
	found := ""
	for at := 0; at <= offset; {
		start, end, ok := nextTag(source[at:])
		if !ok || at+start > offset && found != "" {
			break
		}
		found, _, _ = strings.Cut(source[at+start:at+end], markEdge)
		at += end
	}
	return found
}

// Fill returns the document. Render renders one of [Template.Sources] with HTML escaping on. What
// it leaves as markup, such as converted Markdown, becomes Word's own formatting.
func (t *Template) Fill(render func(source string) (string, error)) ([]byte, error) {
	var filled []entry
	for _, f := range t.forms {
		rendered, err := render(f.source)
		if err != nil {
			return nil, err
		}
		root, err := f.assemble(rendered)
		if err != nil {
			return nil, err
		}
		if err := (&filler{headings: t.headings}).finish(root); err != nil {
			return nil, err
		}
		filled = append(filled, entry{f.name, root.file()})
	}
	return pack(filled, t.archive.File)
}

func (f form) assemble(rendered string) (*node, error) {
	misplaced := document.Errorf(document.ErrDamaged, "has a block that opens and closes in different parts of the document").
		Next("Put both ends of each for and if in one paragraph, in paragraphs of their own, in one row, or in rows of their own.")
	var xml bytes.Buffer
	for _, piece := range strings.Split(rendered, f.mark)[1:] {
		number, text, _ := strings.Cut(piece, markEdge)
		i, err := strconv.Atoi(number)
		if err != nil || i < 0 || i >= len(f.stretches) {
			return nil, misplaced
		}
		xml.WriteString(f.stretches[i])
		if escape(&xml, text); xml.Len() > maxXML {
			return nil, document.Errorf(document.ErrTooLarge, "fills to more than %d MiB of text and formatting", maxXML>>20).Next("Print less in one document.")
		}
	}
	root, err := parse(xml.Bytes())
	if err != nil {
		return nil, misplaced
	}
	return root, nil
}

// A filler turns the HTML that each w:t holds after rendering into Word's elements, and mends what loops have left.
type filler struct {
	headings map[int]string
	drawings int
}

func (f *filler) finish(n *node) error {
	var children []*node
	for _, child := range n.children {
		if child.name == "w:t" {
			children = append(children, child)
			continue
		}
		if err := f.finish(child); err != nil {
			return err
		}
		switch {
		case child.name == "w:p":
			paragraphs, err := f.paragraph(child)
			if err != nil {
				return err
			}
			children = append(children, paragraphs...)
		case child.name == "w:tbl" && !child.has("w:tr"), child.name == "w:tr" && !child.has("w:tc"):
		default:
			children = append(children, child)
		}
	}
	n.children = children
	switch n.name {
	case "w:tc", "w:hdr", "w:ftr", "w:txbxContent": // each must end with a paragraph
		if len(children) == 0 || children[len(children)-1].name != "w:p" {
			n.with(element("w:p"))
		}
	case "wp:docPr":
		f.drawings++
		n.attrs = append(slices.DeleteFunc(n.attrs, func(a attr) bool { return a.name == "id" }), attr{"id", strconv.Itoa(f.drawings)})
	}
	return nil
}

func (n *node) has(name string) bool {
	for range n.all(name) {
		return true
	}
	return false
}

// paragraph returns p or, where it holds several blocks, those and what is before and after them.
func (f *filler) paragraph(p *node) (nodes []*node, _ error) {
	format := p.child("w:pPr")
	inline, err := f.inline(p, format)
	if err != nil {
		return nil, err
	}
	isBlock := func(n *node) bool { return n.name == "w:p" || n.name == "w:tbl" }
	if p.children = inline; !slices.ContainsFunc(inline, isBlock) {
		return []*node{p}, nil
	}
	open := element("w:p").with(properties("w:pPr", paragraphOrder, format))
	end := func() {
		if open.has("w:t") || open.has("w:drawing") || open.has("w:br") || open.has("w:bookmarkStart") || open.has("w:bookmarkEnd") {
			nodes = append(nodes, open)
		}
		open = element("w:p").with(properties("w:pPr", paragraphOrder, format))
	}
	for _, n := range inline {
		if isBlock(n) {
			end()
			nodes = append(nodes, n)
		} else if n != format {
			open.with(n)
		}
	}
	if end(); format.child("w:sectPr") != nil {
		nodes = append(nodes, element("w:p").with(format))
	}
	return nodes, nil
}

// inline returns the children of a paragraph, or of a link or the like inside one, with each run expanded.
func (f *filler) inline(parent, format *node) (nodes []*node, err error) {
	for _, n := range parent.children {
		if n.name != "w:r" {
			if n.children, err = f.inline(n, format); err != nil {
				return nil, err
			}
			nodes = append(nodes, n)
			continue
		}
		b := builder{headings: f.headings, paragraph: format, run: n.child("w:rPr")}
		run := element("w:r")
		for _, child := range n.children {
			if child.name != "w:t" {
				run.with(child)
				continue
			}
			before, markup, after := cutMarkup(child.ownText())
			if run.with(textNodes(html.UnescapeString(before))...); markup == "" {
				continue
			}
			rich, err := b.markup(markup, parent.name == "w:p")
			if err != nil {
				return nil, err
			}
			nodes = append(append(nodes, run), rich...)
			run = element("w:r").with(b.run).with(textNodes(html.UnescapeString(after))...)
		}
		nodes = append(nodes, run)
	}
	return nodes, nil
}

func cutMarkup(text string) (before, markup, after string) {
	start, end := strings.IndexByte(text, '<'), strings.LastIndexByte(text, '>')+1
	if start < 0 || end < start {
		return text, "", ""
	}
	return text[:start], text[start:end], strings.TrimPrefix(text[end:], "\n")
}

// markup returns runs for a single paragraph, and for any place that cannot hold blocks.
func (b builder) markup(markup string, holdsBlocks bool) ([]*node, error) {
	blocks, err := document.FromHTML(markup, nil)
	if err != nil {
		return nil, err
	}
	if len(blocks) == 1 {
		if only, ok := blocks[0].(document.Paragraph); ok {
			return b.runs(only), nil
		}
	}
	if !holdsBlocks {
		return b.runs(document.Flatten(blocks)), nil
	}
	return b.blocks(blocks), nil
}
