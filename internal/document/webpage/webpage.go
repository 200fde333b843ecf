// Package webpage turns a web page into readable Markdown. It fetches nothing and runs no script.
package webpage

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

const maxBytes = 8 << 20

// A Page is a web page that has been read.
type Page struct {
	// Markdown is the page's main content, under its title.
	Markdown string
	// HTML is the whole source, in UTF-8.
	HTML string
}

// Decode returns the text of a body that a web server sent. The contentType header may name its encoding.
func Decode(data []byte, contentType string) string {
	// Without a declaration, the standard's guess sees only the first kilobyte, and takes ASCII for Windows-1252.
	if encoding, _, certain := charset.DetermineEncoding(data, contentType); certain || !utf8.Valid(data) {
		data, _ = encoding.NewDecoder().Bytes(data) // decoders replace what they cannot read
	}
	return strings.TrimPrefix(string(data), "\uFEFF")
}

// Read reads a page. The contentType header may name its encoding, and its links are resolved
// against address; either may be empty. A page with no text is a [*document.Error].
func Read(data []byte, contentType, address string) (*Page, error) {
	if len(data) > maxBytes {
		return nil, document.Errorf(document.ErrTooLarge, "is a web page of more than %d MiB", maxBytes>>20).Next("Save the part that is needed as a file.")
	}
	source := Decode(data, contentType)
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return nil, document.Errorf(document.ErrDamaged, "cannot be read as HTML (%v)", err).Next("Print the page to a PDF, and give that.")
	}
	title := ""
	if head := first(root, atom.Head); head != nil && first(head, atom.Title) != nil {
		title = strings.Join(strings.Fields(dom.CollectText(first(head, atom.Title))), " ")
	}
	content := mainContent(root)
	titled := title == "" || first(content, atom.H1) != nil
	markdown, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	)).ConvertNode(content, converter.WithDomain(address))
	if err != nil {
		return nil, err
	}
	page := &Page{Markdown: strings.TrimSpace(string(markdown)), HTML: source}
	if page.Markdown == "" {
		return nil, document.Errorf(document.ErrUnsupported, "is a web page with no text; it may need scripts, which are not run").Next("Print the page to a PDF in a browser, and give that.")
	}
	if !titled {
		page.Markdown = "# " + title + "\n\n" + page.Markdown
	}
	return page, nil
}

func first(root *html.Node, tag atom.Atom) *html.Node {
	return dom.FindFirstNode(root, func(n *html.Node) bool { return n.DataAtom == tag })
}

// mainContent goes only by what the page says of itself. Guessing from class names and the density
// of links would drop prices, tables and lists from pages that are not articles.
func mainContent(root *html.Node) *html.Node {
	for _, n := range dom.FindAllNodes(root, isClutter) {
		dom.RemoveNode(n)
	}
	for n := range root.Descendants() {
		boundSpans(n)
	}
	main := dom.FindFirstNode(root, func(n *html.Node) bool { return n.DataAtom == atom.Main || dom.GetAttributeOr(n, "role", "") == "main" })
	if main != nil && strings.TrimSpace(dom.CollectText(main)) != "" {
		return main
	}
	return root
}

func isClutter(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe, atom.Nav, atom.Dialog, atom.Select:
		return true
	case atom.Img:
		return dom.GetAttributeOr(n, "alt", "") == "" || strings.HasPrefix(dom.GetAttributeOr(n, "src", ""), "data:")
	case atom.Html, atom.Body: // often hidden until a script has run
		return false
	}
	hidden, isHidden := dom.GetAttribute(n, "hidden")
	return isHidden && hidden != "until-found" ||
		slices.Contains([]string{"navigation", "search", "dialog", "alertdialog"}, dom.GetAttributeOr(n, "role", "")) ||
		strings.Contains(strings.ReplaceAll(dom.GetAttributeOr(n, "style", ""), " ", ""), "display:none")
}

// boundSpans drops a span of 100 cells or more, each of which the converter would make.
func boundSpans(n *html.Node) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return (a.Key == "colspan" || a.Key == "rowspan") && len(a.Val) > 2 })
}
