package deck

import (
	"context"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
)

// Config says how to reach the target with a key.
func (t Target) Config(key string) llm.Config {
	config := llm.Config{Name: t.Provider, URL: t.URL, Model: t.Model, Key: key}
	if t.Access != nil {
		config.Key, config.Transport = t.Access.Key, t.Access.Transport
	}
	return config
}

// Searcher returns the target's searcher, priced, or false if its format has none.
func (t Target) Searcher(config llm.Config) (search.Searcher, bool) {
	var searcher search.Searcher
	switch t.API {
	case Linkup:
		searcher = search.Linkup(config)
	case Exa:
		searcher = search.Exa(config)
	case SearXNG:
		searcher = search.SearXNG(config)
	default:
		return nil, false
	}
	return search.Func(func(ctx context.Context, query search.Query) (*search.Result, error) {
		// Linkup's depth is its model, and sets the price.
		if t.API == Linkup {
			query.Deep = t.Model == linkupDeep
		}
		result, err := searcher.Search(ctx, query)
		if err != nil {
			return nil, err
		}
		result.Usage = t.Price.Charge(result.Usage)
		return result, nil
	}), true
}
