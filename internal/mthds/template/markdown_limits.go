package template

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	mdparser "github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Limits of Markdown, whose parser takes quadratic time over some texts that a model or a web page can supply.
const (
	maxMarkdown        = 4 << 20
	maxMarkdownNesting = 32
	maxMarksInBlock    = 1000
	maxLinkDefinitions = 2000
	maxLinkBytes       = 16 << 20
)

// linkBytes is the size of a document's links, each of which may repeat one long definition.
func linkBytes(document ast.Node) (size int) {
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := node.(*ast.Link); ok && entering {
			size += len(link.Destination) + len(link.Title)
		} else if image, ok := node.(*ast.Image); ok && entering {
			size += len(image.Destination) + len(image.Title)
		}
		return ast.WalkContinue, nil
	})
	return size
}

// shallow keeps the parsers from opening a block that is nested too deep.
func shallow(parsers []util.PrioritizedValue) []util.PrioritizedValue {
	for i, p := range parsers {
		if block, ok := p.Value.(mdparser.BlockParser); ok && strings.ContainsAny(string(block.Trigger()), ">+") {
			parsers[i].Value = shallowBlocks{block}
		}
	}
	return parsers
}

type shallowBlocks struct{ mdparser.BlockParser }

func (s shallowBlocks) Open(parent ast.Node, reader mdtext.Reader, context mdparser.Context) (ast.Node, mdparser.State) {
	// A list that has been opened must get its item.
	if parent.Kind() != ast.KindList {
		depth := 0
		for above := parent; above != nil; above = above.Parent() {
			if depth++; depth > maxMarkdownNesting {
				return nil, mdparser.NoChildren
			}
		}
	}
	return s.BlockParser.Open(parent, reader, context)
}

// markLimit leaves the rest of a paragraph or cell as text once it has had its share of marks.
type markLimit struct{}

type markCount struct {
	block ast.Node
	marks int
}

var markCountKey = mdparser.NewContextKey()

func (markLimit) Trigger() []byte { return []byte("*_~`[]!<( ") }

func (markLimit) Parse(parent ast.Node, block mdtext.Reader, context mdparser.Context) ast.Node {
	count, _ := context.Get(markCountKey).(*markCount)
	if count == nil || count.block != parent {
		count = &markCount{block: parent}
		context.Set(markCountKey, count)
	}
	line, segment := block.PeekLine()
	if len(line) > 0 && strings.IndexByte("*_~`[]<", line[0]) >= 0 {
		count.marks++
	}
	length := len(util.TrimRightSpace(line))
	if count.marks <= maxMarksInBlock || length == 0 {
		return nil
	}
	block.Advance(length)
	return ast.NewTextSegment(segment.WithStop(segment.Start + length))
}
