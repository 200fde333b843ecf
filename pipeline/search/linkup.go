package search

import (
	"context"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// Linkup searches through Linkup, which can write an answer.
func Linkup(config llm.Config) Searcher {
	return service{wire.NewServer(config, "linkup", "https://api.linkup.so/v1"), searchLinkup, "Authorization", "Bearer "}
}

type linkupRequest struct {
	Query          string   `json:"q"`
	Depth          string   `json:"depth"`
	OutputType     string   `json:"outputType"`
	MaxResults     int      `json:"maxResults,omitempty"`
	FromDate       string   `json:"fromDate,omitempty"`
	ToDate         string   `json:"toDate,omitempty"`
	IncludeDomains []string `json:"includeDomains,omitempty"`
	ExcludeDomains []string `json:"excludeDomains,omitempty"`
	Citations      bool     `json:"includeInlineCitations,omitempty"`
}

func searchLinkup(ctx context.Context, s service, query Query) (*Result, error) {
	request := linkupRequest{
		Query: query.Text, Depth: "standard", OutputType: "searchResults", MaxResults: query.MaxResults,
		FromDate: query.From, ToDate: query.To, IncludeDomains: query.IncludeDomains, ExcludeDomains: query.ExcludeDomains,
	}
	if query.Deep {
		request.Depth = "deep"
	}
	list, snippet := "results", "content"
	if query.Answer {
		request.OutputType, request.Citations, list, snippet = "sourcedAnswer", query.Citations, "sources", "snippet"
	}
	answer, err := s.ask(ctx, "/search", request, list)
	if err != nil {
		return nil, err
	}
	return &Result{Answer: answer.Get("answer").Str, Sources: sources(answer.Get(list).Array(), "name", snippet)}, nil
}
