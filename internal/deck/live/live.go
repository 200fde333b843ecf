// Package live turns a [deck.Route] into something that can be called. It is
// the one package that imports every provider's SDK.
package live

import (
	"context"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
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
	// AroundImages and AroundSearch are the same for the other kinds of call.
	AroundImages func(deck.Target, llm.ImageGenerator) llm.ImageGenerator
	AroundSearch func(deck.Target, search.Searcher) search.Searcher

	mu     sync.Mutex
	keys   map[deck.Endpoint]string
	models sync.Map // of llm.Model, by name, address and key
}

// Model returns the route's language model. It does not apply the route's settings.
func (c *Connector) Model(ctx context.Context, route deck.Route) (llm.Model, error) {
	models, err := connect(ctx, c, route, c.openModel, c.Around)
	if err != nil {
		return nil, err
	}
	for i, model := range models {
		models[i] = c.Policy.Wrap(model)
	}
	return llm.Fallback(models[0], models[1:]...), nil
}

// Images returns the route's image generator.
func (c *Connector) Images(ctx context.Context, route deck.Route) (llm.ImageGenerator, error) {
	generators, err := connect(ctx, c, route, openImages, c.AroundImages)
	if err != nil {
		return nil, err
	}
	return llm.ImageGeneratorFunc(func(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		response, wasted, err := llm.FirstOf(generators, func(generator llm.ImageGenerator) (*llm.ImageResponse, error) {
			return llm.Do(ctx, c.Policy, func(ctx context.Context) (*llm.ImageResponse, error) { return generator.GenerateImage(ctx, request) })
		})
		if err != nil {
			return nil, err
		}
		response.Usage = wasted.Add(response.Usage)
		return response, nil
	}), nil
}

// Searcher returns the route's searcher.
func (c *Connector) Searcher(ctx context.Context, route deck.Route) (search.Searcher, error) {
	searchers, err := connect(ctx, c, route, deck.Target.Searcher, c.AroundSearch)
	if err != nil {
		return nil, err
	}
	return search.Chain(c.Policy, searchers...), nil
}

// connect opens each of a route's targets, and wraps it in around if that is set.
func connect[T any](ctx context.Context, c *Connector, route deck.Route, open func(deck.Target, llm.Config) (T, bool), around func(deck.Target, T) T) ([]T, error) {
	clients := make([]T, len(route.Targets))
	for i, target := range route.Targets {
		key, err := c.key(ctx, target.Endpoint)
		if err != nil {
			return nil, err
		}
		client, ok := open(target, target.Config(key))
		if !ok {
			return nil, spec.Problemf(spec.ModelCapabilityUnsupported, "%s cannot do this kind of work.", target).With("model", target.Model)
		}
		if around != nil {
			client = around(target, client)
		}
		clients[i] = client
	}
	return clients, nil
}

// key looks a key up once, since that may mean asking the keyring.
func (c *Connector) key(ctx context.Context, endpoint deck.Endpoint) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key, known := c.keys[endpoint]; known {
		return key, nil
	}
	key, err := c.Deck.Key(ctx, endpoint, c.Saved)
	if err != nil {
		return "", err
	}
	if c.keys == nil {
		c.keys = map[deck.Endpoint]string{}
	}
	c.keys[endpoint] = key
	return key, nil
}
