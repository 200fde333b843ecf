package live

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/anthropic"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/gemini"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
)

// openModel returns a target's model, priced, or false if its format has none.
func (c *Connector) openModel(target deck.Target, config llm.Config) (llm.Model, bool) {
	var model llm.Model
	switch target.API {
	case deck.OpenAI:
		model = openai.New(config)
	case deck.Anthropic:
		model = anthropic.New(config)
	case deck.Gemini:
		model = gemini.New(config)
	default:
		return nil, false
	}
	// The first is kept, so that what it learns of its server lasts for the run.
	kept, _ := c.models.LoadOrStore(target.String(), model)
	return llm.Priced(kept.(llm.Model), target.Price), true
}

func openImages(target deck.Target, config llm.Config) (llm.ImageGenerator, bool) {
	var generator llm.ImageGenerator
	switch target.API {
	case deck.OpenAI:
		generator = openai.NewImageGenerator(config)
	case deck.Gemini:
		generator = gemini.NewImageGenerator(config)
	default:
		return nil, false
	}
	return llm.ImageGeneratorFunc(func(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		response, err := generator.GenerateImage(ctx, request)
		if err != nil {
			return nil, target.Price.ChargeFailure(err)
		}
		response.Usage = target.Price.Charge(response.Usage)
		return response, nil
	}), true
}

func openSearch(target deck.Target, config llm.Config) (search.Searcher, bool) {
	var searcher search.Searcher
	switch target.API {
	case deck.Linkup:
		searcher = search.Linkup(config)
	case deck.Exa:
		searcher = search.Exa(config)
	case deck.SearXNG:
		searcher = search.SearXNG(config)
	default:
		return nil, false
	}
	return search.Func(func(ctx context.Context, query search.Query) (*search.Result, error) {
		// Linkup's depth is its model, and sets the price.
		if target.API == deck.Linkup {
			query.Deep = target.Model == deck.LinkupDeep
		}
		result, err := searcher.Search(ctx, query)
		if err != nil {
			return nil, err
		}
		result.Usage = target.Price.Charge(result.Usage)
		return result, nil
	}), true
}
