package search_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
)

var tides = search.Source{URL: "https://example.org/tides", Title: "Tides", Snippet: "The moon pulls the sea."}

func config(server *providers.Server) llm.Config {
	return llm.Config{URL: server.URL, Key: providers.Key}
}

func TestEveryService(t *testing.T) {
	for name, service := range map[string]struct {
		open  func(llm.Config) search.Searcher
		start func(testing.TB, providers.Script) *providers.Server
	}{"linkup": {search.Linkup, providers.Linkup}, "exa": {search.Exa, providers.Exa}, "searxng": {search.SearXNG, providers.SearXNG}} {
		t.Run(name, func(t *testing.T) {
			const text = `tides & "moons"? #1 é`
			server := service.start(t, nil)
			searcher := service.open(config(server))
			result, err := searcher.Search(t.Context(), search.Query{Text: text, MaxResults: 1, Deep: true, From: "2026-01-01", To: "2026-12-31"})
			require.NoError(t, err)
			assert.Equal(t, []search.Source{tides}, result.Sources)
			assert.Equal(t, 1, result.Usage.Calls)
			assert.Equal(t, text, server.Calls()[0].Prompt)

			_, err = searcher.Search(t.Context(), search.Query{Text: text, From: "01/02/2026"})
			assert.ErrorContains(t, err, "YYYY-MM-DD")

			limited := service.start(t, providers.Always(providers.Reply{Status: http.StatusTooManyRequests}))
			_, err = service.open(config(limited)).Search(t.Context(), search.Query{Text: text})
			assert.ErrorIs(t, err, llm.ErrRateLimited)
		})
	}
}

func TestLinkupWritesAnAnswer(t *testing.T) {
	server := providers.Linkup(t, providers.Always(providers.Reply{Text: "The moon."}))
	result, err := search.Linkup(config(server)).Search(t.Context(), search.Query{Text: "Why tides?", Answer: true, Citations: true, ExcludeDomains: []string{"a.example"}})
	require.NoError(t, err)
	assert.Equal(t, "The moon.", result.Answer)
	assert.Equal(t, tides, result.Sources[0])
	assert.JSONEq(t, `{"q":"Why tides?","depth":"standard","outputType":"sourcedAnswer","includeInlineCitations":true,"excludeDomains":["a.example"]}`, server.Calls()[0].Body.Raw)
}

func TestSearXNGResultsAreFilteredHere(t *testing.T) {
	server := providers.SearXNG(t, nil)
	titles := func(query search.Query) (found []string) {
		query.Text = "!!g moon"
		result, err := search.SearXNG(config(server)).Search(t.Context(), query)
		require.NoError(t, err)
		for _, source := range result.Sources {
			found = append(found, source.Title)
		}
		return found
	}
	assert.Equal(t, []string{"Tides", "The moon", "Undated"}, titles(search.Query{}))
	assert.Equal(t, `"!!g" moon`, server.Calls()[0].Prompt)
	assert.Equal(t, []string{"The moon"}, titles(search.Query{IncludeDomains: []string{"Example.com", "ample.org"}}))
	assert.Equal(t, []string{"Tides", "Undated"}, titles(search.Query{ExcludeDomains: []string{"example.com"}}))
	assert.Equal(t, []string{"Tides"}, titles(search.Query{From: "2026-03-01"}))
	assert.Equal(t, []string{"The moon"}, titles(search.Query{To: "2024-07-20"}))
}
