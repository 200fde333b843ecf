// Package live turns a [deck.Route] into something that can be called. It is
// the one package that imports every provider's SDK.
package live

import (
	"context"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/anthropic"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/gemini"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Connector makes one run's models, image generators and searchers. Each
// retries, prices its calls and falls back through its route's targets. A
// Connector is safe for concurrent use, and asking it again is cheap.
type Connector struct {
	// Deck is today's settings, in which keys are looked up.
	Deck  *deck.Deck
	Saved deck.SavedKey
	// Policy's window is shared by all that the connector makes.
	Policy llm.Policy
	// Around, if set, wraps each attempt on a language model: inside the window
	// and the retries, with the cost filled in. An error of its own ends the call.
	Around func(deck.Target, llm.Model) llm.Model

	mu     sync.Mutex
	keys   map[deck.Endpoint]string
	models map[string]llm.Model
}

// Model returns the route's language model. It does not apply the route's settings.
func (c *Connector) Model(ctx context.Context, route deck.Route) (llm.Model, error) {
	connections, err := connectAll(ctx, c, route, c.model)
	if err != nil {
		return nil, err
	}
	models := make([]llm.Model, len(connections))
	for i, connection := range connections {
		model := llm.Priced(connection.client, connection.target.Price)
		if c.Around != nil {
			model = c.Around(connection.target, model)
		}
		models[i] = c.Policy.Wrap(model)
	}
	return llm.Fallback(models[0], models[1:]...), nil
}

// model keeps each model, so that what it learns of its server lasts for the run.
func (c *Connector) model(api deck.API, config llm.Config) llm.Model {
	name := config.Name + "/" + config.Model
	if c.models[name] == nil {
		switch api {
		case deck.OpenAI:
			c.models[name] = openai.New(config)
		case deck.Anthropic:
			c.models[name] = anthropic.New(config)
		case deck.Gemini:
			c.models[name] = gemini.New(config)
		}
	}
	return c.models[name]
}

// Images returns the route's image generator.
func (c *Connector) Images(ctx context.Context, route deck.Route) (llm.ImageGenerator, error) {
	connections, err := connectAll(ctx, c, route, func(api deck.API, config llm.Config) llm.ImageGenerator {
		switch api {
		case deck.OpenAI:
			return openai.NewImageGenerator(config)
		case deck.Gemini:
			return gemini.NewImageGenerator(config)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return llm.ImageGeneratorFunc(func(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		response, wasted, err := llm.FirstOf(connections, func(to connection[llm.ImageGenerator]) (*llm.ImageResponse, error) {
			return llm.Do(ctx, c.Policy, func(ctx context.Context) (*llm.ImageResponse, error) {
				response, err := to.client.GenerateImage(ctx, request)
				if err != nil {
					return nil, to.target.Price.ChargeFailure(err)
				}
				response.Usage = to.target.Price.Charge(response.Usage)
				return response, nil
			})
		})
		if err == nil {
			response.Usage = wasted.Add(response.Usage)
		}
		return response, err
	}), nil
}

// Searcher returns the route's searcher.
func (c *Connector) Searcher(ctx context.Context, route deck.Route) (search.Searcher, error) {
	connections, err := connectAll(ctx, c, route, func(api deck.API, config llm.Config) search.Searcher {
		switch api {
		case deck.Linkup:
			return search.Linkup(config)
		case deck.Exa:
			return search.Exa(config)
		case deck.SearXNG:
			return search.SearXNG(config)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return search.Func(func(ctx context.Context, query search.Query) (*search.Result, error) {
		result, _, err := llm.FirstOf(connections, func(to connection[search.Searcher]) (*search.Result, error) {
			query := query
			// Linkup's depth is its model, and sets the price.
			if to.target.API == deck.Linkup {
				query.Deep = to.target.Model == deck.LinkupDeep
			}
			result, err := llm.Do(ctx, c.Policy, func(ctx context.Context) (*search.Result, error) { return to.client.Search(ctx, query) })
			if err == nil {
				result.Usage = to.target.Price.Charge(result.Usage)
			}
			return result, err
		})
		return result, err
	}), nil
}

type connection[T comparable] struct {
	target deck.Target
	client T
}

// connectAll opens each of a route's targets. Open gives nil for a format that does not do the work.
func connectAll[T comparable](ctx context.Context, c *Connector, route deck.Route, open func(deck.API, llm.Config) T) ([]connection[T], error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys == nil {
		c.keys, c.models = map[deck.Endpoint]string{}, map[string]llm.Model{}
	}
	var connections []connection[T]
	for _, target := range route.Targets {
		key, known := c.keys[target.Endpoint]
		if !known {
			var err error
			if key, err = c.Deck.Key(ctx, target.Endpoint, c.Saved); err != nil {
				return nil, err
			}
			c.keys[target.Endpoint] = key
		}
		var none T
		client := open(target.API, llm.Config{Name: target.Provider, URL: target.URL, Model: target.Model, Key: key})
		if client == none {
			return nil, spec.Problemf(spec.ModelCapabilityUnsupported, "%s cannot do this kind of work.", target).With("model", target.Model)
		}
		connections = append(connections, connection[T]{target, client})
	}
	return connections, nil
}
