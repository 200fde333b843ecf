package template

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	mdparser "github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// MarkdownToHTML converts CommonMark with tables, strikethrough and autolinks. Raw HTML is escaped.
// No text is lost to a limit: what is past one stays as it was written.
func MarkdownToHTML(source string) string {
	if len(source) <= maxMarkdown && strings.Count(source, "]:") <= maxLinkDefinitions {
		data := []byte(source)
		if document := markdownConverter().Parser().Parse(mdtext.NewReader(data)); linkBytes(document) <= maxLinkBytes {
			var page strings.Builder
			_ = markdownConverter().Renderer().Render(&page, data, document) // only the writer could fail
			return page.String()
		}
	}
	return "<pre>" + EscapeHTML(source) + "</pre>\n"
}

// markdownConverter has goldmark's parsers except the two for raw HTML, which therefore stays text.
var markdownConverter = sync.OnceValue(func() goldmark.Markdown {
	without := func(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return p.Value == unwanted })
	}
	nothing := regexp.MustCompile(`^[^\s\S]`)
	return goldmark.New(
		goldmark.WithParser(mdparser.NewParser(
			mdparser.WithBlockParsers(shallow(without(mdparser.DefaultBlockParsers(), mdparser.NewHTMLBlockParser()))...),
			mdparser.WithInlineParsers(util.Prioritized(markLimit{}, 0)),
			mdparser.WithInlineParsers(without(mdparser.DefaultInlineParsers(), mdparser.NewRawHTMLParser())...),
			mdparser.WithInlineParsers(util.Prioritized(strikethrough{extension.NewStrikethroughParser()}, 500)),
			mdparser.WithParagraphTransformers(mdparser.DefaultParagraphTransformers()...),
			mdparser.WithParagraphTransformers(util.Prioritized(boundedTables{extension.NewTableParagraphTransformer()}, 200)),
			mdparser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
		)),
		goldmark.WithExtensions(
			extension.NewLinkify(extension.WithLinkifyWWWRegexp(nothing), extension.WithLinkifyEmailRegexp(nothing)),
		),
		goldmark.WithRendererOptions(html.WithXHTML(), renderer.WithNodeRenderers(
			util.Prioritized(strikethrough{}, 500),
			util.Prioritized(extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignStyle)), 500),
		)),
	)
})

// boundedTables leaves as text a table with far more cells than bytes. Short rows are filled out to the
// header's width, so 60 kB of Markdown could otherwise make a hundred million cells.
type boundedTables struct{ mdparser.ParagraphTransformer }

func (t boundedTables) Transform(paragraph *ast.Paragraph, reader mdtext.Reader, context mdparser.Context) {
	lines, columns, size := paragraph.Lines(), 0, 0
	for i := range lines.Len() {
		line := lines.At(i)
		columns, size = max(columns, bytes.Count(line.Value(reader.Source()), []byte("|"))), size+line.Len()
	}
	if columns*lines.Len() <= 4*size {
		t.ParagraphTransformer.Transform(paragraph, reader, context)
	}
}

// strikethrough takes two tildes where goldmark takes one too, and writes <s> where goldmark writes <del>.
type strikethrough struct{ mdparser.InlineParser }

func (s strikethrough) Parse(parent ast.Node, block mdtext.Reader, context mdparser.Context) ast.Node {
	if line, _ := block.PeekLine(); len(line) < 2 || line[1] != '~' {
		return nil
	}
	return s.InlineParser.Parse(parent, block, context)
}

func (strikethrough) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(extast.KindStrikethrough, func(w util.BufWriter, _ []byte, _ ast.Node, entering bool) (ast.WalkStatus, error) {
		tag := "</s>"
		if entering {
			tag = "<s>"
		}
		_, err := w.WriteString(tag)
		return ast.WalkContinue, err
	})
}
