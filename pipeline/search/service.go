package search

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A service is one search API.
type service struct {
	*wire.Server
	search func(ctx context.Context, s service, query Query) (*Result, error)
	// The key is sent in keyHeader, after keyScheme.
	keyHeader, keyScheme string
}

func (s service) Search(ctx context.Context, query Query) (*Result, error) {
	return wire.Call(ctx, s.Server, func(ctx context.Context) (*Result, error) {
		for _, date := range []string{query.From, query.To} {
			if _, err := time.Parse(time.DateOnly, date); date != "" && err != nil {
				return nil, llm.Errorf(llm.ErrRejected, "the date %q is not written as YYYY-MM-DD", date)
			}
		}
		result, err := s.search(ctx, s, query)
		if err != nil {
			return nil, err
		}
		if query.MaxResults > 0 && result.Answer == "" {
			result.Sources = result.Sources[:min(len(result.Sources), query.MaxResults)]
		}
		result.Usage.Calls = 1
		return result, nil
	})
}

// ask sends body as JSON, or makes a GET request if it is nil. The answer must have the named list.
func (s service) ask(ctx context.Context, path string, body any, list string) (gjson.Result, error) {
	method, content := http.MethodGet, new(bytes.Buffer)
	if body != nil {
		method = http.MethodPost
		if err := json.NewEncoder(content).Encode(body); err != nil {
			return gjson.Result{}, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, content)
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if s.Key != "" {
		request.Header.Set(s.keyHeader, s.keyScheme+s.Key)
	}
	response, err := s.Client.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return gjson.Result{}, err
	}
	if !gjson.ValidBytes(data) || !gjson.GetBytes(data, list).IsArray() {
		return gjson.Result{}, errors.New("it holds no list of " + list)
	}
	return gjson.ParseBytes(data), nil
}

// sources reads a list of pages, whose titles and snippets are the named members.
func sources(pages []gjson.Result, title, snippet string) []Source {
	found := make([]Source, 0, len(pages))
	for _, page := range pages {
		if address := page.Get("url").Str; address != "" {
			found = append(found, Source{URL: address, Title: page.Get(title).Str, Snippet: page.Get(snippet).Str})
		}
	}
	return found
}
