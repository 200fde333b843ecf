package search

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

const exaSnippetLength = 1500

// Exa searches through Exa. It writes no answer, and reports what each search cost.
func Exa(config llm.Config) Searcher {
	return service{wire.NewServer(config, "exa", "https://api.exa.ai"), searchExa, "X-Api-Key", ""}
}

type exaRequest struct {
	Query          string   `json:"query"`
	Type           string   `json:"type"`
	NumResults     int      `json:"numResults,omitempty"`
	Start          string   `json:"startPublishedDate,omitempty"`
	End            string   `json:"endPublishedDate,omitempty"`
	IncludeDomains []string `json:"includeDomains,omitempty"`
	ExcludeDomains []string `json:"excludeDomains,omitempty"`
	Contents       struct {
		Text struct {
			MaxCharacters int `json:"maxCharacters"`
		} `json:"text"`
	} `json:"contents"`
}

func searchExa(ctx context.Context, s service, query Query) (*Result, error) {
	request := exaRequest{Query: query.Text, Type: "auto", NumResults: query.MaxResults, IncludeDomains: query.IncludeDomains, ExcludeDomains: query.ExcludeDomains}
	request.Contents.Text.MaxCharacters = exaSnippetLength
	if query.Deep {
		request.Type = "deep"
	}
	if query.From != "" {
		request.Start = query.From + "T00:00:00.000Z"
	}
	if query.To != "" {
		request.End = query.To + "T23:59:59.999Z"
	}
	answer, err := s.ask(ctx, "/search", request, "results")
	if err != nil {
		return nil, err
	}
	result := &Result{Sources: sources(answer.Get("results").Array(), "title", "text")}
	if cost := answer.Get("costDollars.total"); cost.Type == gjson.Number {
		result.Usage.CostUSD = &cost.Num
	}
	return result, nil
}
