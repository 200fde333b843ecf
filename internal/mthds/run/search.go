package run

import (
	"cmp"
	"context"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A searchOperator searches the web. For any output but a SearchResult, the
// default language model then fills that output from what was found.
type searchOperator struct{ *ir.Search }

func isSearchResult(output ir.Spec) bool {
	return !output.IsList() && (output.Concept.Is(ir.Anything) || output.Concept.FitsStrictly(ir.Native(ir.SearchResult)))
}

func (o searchOperator) prepare(_ context.Context, host kind.Host, output ir.Spec) error {
	if err := needModel(host, spec.CategorySearch, o.Model); err != nil || isSearchResult(output) {
		return err
	}
	return needModel(host, spec.CategoryLLM, nil)
}

func (searchOperator) leastCalls(output ir.Spec) int {
	if isSearchResult(output) {
		return 1
	}
	return 2
}

func (o searchOperator) run(c *call) (*value.Content, error) {
	text, err := value.Render(o.Prompt, c.scope(), ir.Style{})
	if err != nil {
		return nil, err
	}
	if isBlank(text) {
		return nil, emptyPrompt()
	}
	output, results := c.pipe.Output, ir.One(ir.Native(ir.SearchResult))
	if isSearchResult(output) && !output.Concept.Open {
		results = output
	}
	var found *value.Content
	if c.host.DryRun() {
		c.rehearse("", text)
		found = value.Sample(results)
	} else {
		found, err = c.step("search", func(ctx context.Context) (*value.Content, error) { return o.search(ctx, c, text, results) })
	}
	if err != nil || isSearchResult(output) {
		return found, err
	}
	return c.askFor(chat{prompt: "This is what a web search found for: " + text + "\n\n" + structuringPrompt(found)}, output)
}

func (o searchOperator) search(ctx context.Context, c *call, text string, results ir.Spec) (*value.Content, error) {
	route, err := c.host.Route(modelRef(spec.CategorySearch, o.Model))
	if err != nil {
		return nil, err
	}
	inline := cmp.Or(o.Model, &ir.Model{})
	found, err := c.host.Searcher(c.site(), route).Search(ctx, search.Query{
		Text: strings.TrimSpace(text), MaxResults: *cmp.Or(o.MaxResults, inline.MaxResults, new(0)),
		From: o.FromDate, To: o.ToDate, IncludeDomains: o.IncludeDomains, ExcludeDomains: o.ExcludeDomains,
		Deep: route.Deep, Answer: true, Citations: *cmp.Or(inline.IncludeInlineCitations, new(true)),
	})
	if err != nil {
		return nil, err
	}
	// A service that writes no answer has only its extracts to offer as one.
	var extracts []string
	for _, source := range found.Sources {
		if !isBlank(source.Snippet) {
			extracts = append(extracts, source.Snippet)
		}
	}
	return contentOf(results, search.Result{Answer: cmp.Or(found.Answer, strings.Join(extracts, "\n\n"), "The search found nothing to quote."), Sources: found.Sources})
}
