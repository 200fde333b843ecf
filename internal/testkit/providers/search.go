package providers

import (
	"net/http"
	"testing"
	"time"
)

// Every search finds these pages. The stand-ins do not filter them.
var pages = []struct{ url, title, text, date string }{
	{"https://example.org/tides", "Tides", "The moon pulls the sea.", "2026-03-01T00:00:00"},
	{"https://news.example.com/moon", "The moon", "It is far away.", "2024-07-20T00:00:00"},
	{"https://example.net/undated", "Undated", "No one knows when.", ""},
}

func found(title, text string) []object {
	var list []object
	for _, page := range pages {
		list = append(list, object{"url": page.url, title: page.title, text: page.text, "publishedDate": page.date})
	}
	return list
}

func searchError(_ int, message string) any { return object{"error": object{"message": message}} }

func (x *exchange) dates(layout string, names ...string) {
	for _, name := range names {
		_, err := time.Parse(layout, x.Body.Get(name).Str)
		x.need(err == nil || !x.Body.Get(name).Exists(), "%s is not a valid date", name)
	}
}

// Linkup starts a stand-in for Linkup's search, whose written answer is the reply's text. A nil script is [Echo].
func Linkup(t testing.TB, script Script) *Server {
	t.Helper()
	return start(t, "/v1", script, searchError, map[string]route{"POST /v1/search": {func(x *exchange) {
		x.needBearer()
		x.only(x.Body, "q depth outputType maxResults fromDate toDate includeDomains excludeDomains includeInlineCitations includeImages")
		x.Prompt = x.Body.Get("q").Str
		x.need(x.Prompt != "" && among(x.Body.Get("depth").Str, "standard deep") && among(x.Body.Get("outputType").Str, "searchResults sourcedAnswer"),
			"q, depth and outputType are required")
		x.dates(time.DateOnly, "fromDate", "toDate")
	}, func(x *exchange, reply Reply) {
		if x.Body.Get("outputType").Str == "sourcedAnswer" {
			x.send(0, object{"answer": reply.Text, "sources": found("name", "snippet")})
		} else {
			x.send(0, object{"results": found("name", "content")})
		}
	}}})
}

// Exa starts a stand-in for Exa's search. A nil script is [Echo].
func Exa(t testing.TB, script Script) *Server {
	t.Helper()
	return start(t, "", script, searchError, map[string]route{"POST /search": {func(x *exchange) {
		x.needOr(http.StatusUnauthorized, x.Header.Get("X-Api-Key") == Key, "Invalid API key")
		x.only(x.Body, "query type numResults startPublishedDate endPublishedDate includeDomains excludeDomains contents")
		x.oneOf(x.Body, "type", "auto fast deep")
		x.Prompt = x.Body.Get("query").Str
		x.need(x.Prompt != "", "query is required")
		x.dates(time.RFC3339, "startPublishedDate", "endPublishedDate")
	}, func(x *exchange, _ Reply) {
		x.send(0, object{"results": found("title", "text"), "costDollars": object{"total": 0.007}})
	}}})
}

// SearXNG starts a stand-in for a SearXNG server, which needs no key. A nil script is [Echo].
func SearXNG(t testing.TB, script Script) *Server {
	t.Helper()
	return start(t, "", script, searchError, map[string]route{"GET /search": {func(x *exchange) {
		x.Prompt = x.request.FormValue("q")
		x.need(x.Prompt != "", "No query")
		x.needOr(http.StatusNotAcceptable, x.request.FormValue("format") == "json", "only JSON is served")
	}, func(x *exchange, _ Reply) {
		x.send(0, object{"query": x.Prompt, "results": found("title", "content"), "unresponsive_engines": []string{}})
	}}})
}
