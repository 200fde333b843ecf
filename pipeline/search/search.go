// Package search searches the web through Linkup, Exa or SearXNG. Each is set
// up by an [llm.Config], makes one attempt per call and fails with an
// [*llm.Error], so [llm.Do] and [llm.FirstOf] apply to it as to a model.
package search

import (
	"context"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A Searcher searches the web. It is safe for concurrent use.
type Searcher interface {
	Search(ctx context.Context, query Query) (*Result, error)
}

// Func makes a function a [Searcher].
type Func func(ctx context.Context, query Query) (*Result, error)

// Search calls f.
func (f Func) Search(ctx context.Context, query Query) (*Result, error) { return f(ctx, query) }

// A Query is what to look for. A zero field leaves the service's default.
type Query struct {
	Text       string `json:"text"`
	MaxResults int    `json:"max_results,omitempty"`
	// From and To bound the date of publication, as YYYY-MM-DD.
	From           string   `json:"from,omitempty"`
	To             string   `json:"to,omitempty"`
	IncludeDomains []string `json:"include_domains,omitempty"`
	ExcludeDomains []string `json:"exclude_domains,omitempty"`
	// Deep asks for a slower and more thorough search.
	Deep bool `json:"deep,omitempty"`
	// Answer asks for a written answer too, from a service that writes one.
	Answer bool `json:"answer,omitempty"`
	// Citations asks that the answer cite its sources inline.
	Citations bool `json:"citations,omitempty"`
}

// A Result is what a search found.
type Result struct {
	// Answer is empty unless one was asked for and the service wrote it.
	Answer  string    `json:"answer,omitempty"`
	Sources []Source  `json:"sources"`
	Usage   llm.Usage `json:"usage"`
}

// A Source is a page that a search found.
type Source struct {
	URL     string `json:"url"`
	Title   string `json:"title,omitempty"`
	Snippet string `json:"snippet,omitempty"`
}

// Chain returns a searcher that asks each of the searchers in turn, under the policy, until one answers.
func Chain(policy llm.Policy, searchers ...Searcher) Searcher {
	return Func(func(ctx context.Context, query Query) (*Result, error) {
		result, _, err := llm.FirstOf(searchers, func(searcher Searcher) (*Result, error) {
			return llm.Do(ctx, policy, func(ctx context.Context) (*Result, error) { return searcher.Search(ctx, query) })
		})
		return result, err
	})
}
