package live

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/anthropic"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/gemini"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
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
	kept, _ := c.models.LoadOrStore([...]string{target.String(), config.URL, config.Key}, model)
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
