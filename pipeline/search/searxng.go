package search

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// SearXNG searches through the SearXNG server at config.URL. It writes no
// answer. The server cannot filter by date or domain, so its first page of
// results is filtered here, and a page with no date fails a filter by date.
func SearXNG(config llm.Config) Searcher {
	return service{wire.NewServer(config, "searxng", ""), searchSearXNG, "Authorization", "Bearer "}
}

func searchSearXNG(ctx context.Context, s service, query Query) (*Result, error) {
	words := strings.Fields(query.Text)
	for i, word := range words {
		// Such a word would choose an engine, a language or a redirect.
		if strings.ContainsRune("!:<", rune(word[0])) {
			words[i] = `"` + word + `"`
		}
	}
	if len(query.IncludeDomains) > 0 {
		words = append(words, "site:"+strings.Join(query.IncludeDomains, " OR site:"))
	}
	answer, err := s.ask(ctx, "/search?"+url.Values{"q": {strings.Join(words, " ")}, "format": {"json"}}.Encode(), nil, "results")
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Status == http.StatusForbidden {
		return nil, llm.Errorf(llm.ErrUnsupported, "the server does not answer in JSON; add json to search.formats in its settings.yml")
	} else if err != nil {
		return nil, err
	}
	pages := answer.Get("results").Array()
	if down := answer.Get("unresponsive_engines"); len(pages) == 0 && len(down.Array()) > 0 {
		return nil, llm.Errorf(llm.ErrUnavailable, "nothing was found, and these engines did not answer: %s", down.Raw)
	}
	pages = slices.DeleteFunc(pages, func(page gjson.Result) bool { return !query.admits(page.Get("url").Str, page.Get("publishedDate").Str) })
	return &Result{Sources: sources(pages, "title", "content")}, nil
}

// admits reports whether a page passes the query's filters.
func (q Query) admits(address, published string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	holds := func(domain string) bool {
		return strings.HasSuffix("."+strings.ToLower(parsed.Hostname()), "."+strings.ToLower(domain))
	}
	if slices.ContainsFunc(q.ExcludeDomains, holds) || len(q.IncludeDomains) > 0 && !slices.ContainsFunc(q.IncludeDomains, holds) {
		return false
	}
	day := published[:min(len(published), len(time.DateOnly))]
	return day >= q.From && (q.To == "" || day != "" && day <= q.To)
}
