// Package webtools is the tools with which a model searches and reads the web.
package webtools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/document/webpage"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

const (
	defaultResults = 8
	mostResults    = 20
	defaultSeconds = 30
	mostSeconds    = 120
	largestPage    = 5 << 20
)

type searchArguments struct {
	Query string `json:"query"`
	Count int    `json:"count,omitempty" jsonschema:"how many results, up to 20; 8 by default"`
}

// Search is the tool search. Package models makes the searcher that the user's settings name.
func Search(searcher search.Searcher) tools.Tool {
	return tools.New("search", "Search the web.", func(ctx context.Context, in searchArguments) ([]search.Source, error) {
		if strings.TrimSpace(in.Query) == "" {
			return nil, errors.New("the query is blank")
		}
		count := min(cmp.Or(max(in.Count, 0), defaultResults), mostResults)
		result, err := searcher.Search(ctx, search.Query{Text: in.Query, MaxResults: count})
		if err != nil {
			return nil, err
		}
		return append([]search.Source{}, result.Sources[:min(count, len(result.Sources))]...), nil
	})
}

type fetchArguments struct {
	URL     string `json:"url"`
	Format  string `json:"format,omitempty" enum:"markdown,html" jsonschema:"how to show a web page; markdown by default"`
	Timeout int    `json:"timeout,omitempty" jsonschema:"in seconds, up to 120; 30 by default"`
	Offset  int    `json:"offset,omitempty" jsonschema:"the byte of a long result to start from"`
}

// Fetch is the tool fetch, which reads a web page as Markdown, or other text as it is.
// It reaches public addresses only, redirects included, and the servers given as HOST:PORT.
func Fetch(trusted ...string) tools.Tool {
	client := netguard.Client(netguard.Options{MaxBytes: largestPage, Timeout: mostSeconds * time.Second, Trusted: func(hostPort string) bool {
		return slices.ContainsFunc(trusted, func(host string) bool { return strings.EqualFold(host, hostPort) })
	}})
	return tools.New("fetch", "Read a web page or a text file from an http or https URL.", func(ctx context.Context, in fetchArguments) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(min(cmp.Or(max(in.Timeout, 0), defaultSeconds), mostSeconds))*time.Second)
		defer cancel()
		text, err := fetch(ctx, client, in)
		if err != nil {
			return "", err
		}
		return tools.Page(text, in.Offset)
	})
}

func fetch(ctx context.Context, client *http.Client, in fetchArguments) (string, error) {
	if address, err := url.Parse(in.URL); err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return "", errors.New("the URL must start with http:// or https://")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, in.URL, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", "pipelain")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("the server answered %s", response.Status)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	sniffed := http.DetectContentType(data)
	contentType := cmp.Or(response.Header.Get("Content-Type"), sniffed)
	switch {
	case !strings.HasPrefix(sniffed, "text/"):
		return "", fmt.Errorf("it is %s, and only text can be read", contentType)
	case strings.Contains(strings.ToLower(contentType), "html") && in.Format != "html":
		page, err := webpage.Read(data, contentType, response.Request.URL.String())
		if err != nil {
			return "", err
		}
		return page.Markdown, nil
	}
	return webpage.Decode(data, contentType), nil
}
