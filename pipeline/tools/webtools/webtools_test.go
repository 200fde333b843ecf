package webtools_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/pipeline/tools/webtools"
)

func TestFetch(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an untrusted server was reached") }))
	defer other.Close()
	pages := map[string][2]string{
		"/page":  {"text/html", `<h1>Café</h1><script>x()</script><a href="/next">Next</a>`},
		"/latin": {"text/plain; charset=iso-8859-1", "caf\xe9"},
		"/json":  {"application/json", `{"a":"é"}`},
		"/image": {"image/png", string(providers.Picture())},
		"/huge":  {"text/plain", strings.Repeat("x", 5<<20+1)},
	}
	mux := http.NewServeMux()
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	for path, page := range pages {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", page[0])
			fmt.Fprint(w, page[1])
		})
	}
	site := httptest.NewServer(mux)
	defer site.Close()
	fetch := webtools.Fetch(site.Listener.Addr().String())

	for path, want := range map[string]string{"/page": "# Café\n\n[Next](" + site.URL + "/next)", `/page","format":"html`: pages["/page"][1], "/latin": "café", "/json": `{"a":"é"}`} {
		got, err := fetch.Call(t.Context(), `{"url":"`+site.URL+path+`"}`)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for url, want := range map[string]string{
		other.URL: "not a public address", site.URL + "/away": "not a public address", "file:///a.txt": "must start with http",
		site.URL + "/image": "only text", site.URL + "/huge": "larger than the limit", site.URL + "/none": "404",
	} {
		_, err := fetch.Call(t.Context(), `{"url":"`+url+`"}`)
		assert.ErrorContains(t, err, want)
	}
}

func TestSearch(t *testing.T) {
	exa := providers.Exa(t, nil)
	found, err := webtools.Search(search.Exa(llm.Config{URL: exa.URL, Key: providers.Key})).Call(t.Context(), `{"query":"go"}`)
	require.NoError(t, err)
	assert.Contains(t, found, `[{"url":"http`)
	assert.EqualValues(t, 8, exa.Calls()[0].Body.Get("numResults").Int())
}
