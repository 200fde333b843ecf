package runner

import (
	"context"
	"errors"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/deck/live"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
)

var errNoCalls = errors.New("no model may be called in a dry run, or before a run starts")

// models lends a run its models, behind one window and one meter. Those of a nil one fail with [errNoCalls].
type models struct {
	meter     *meter.Meter
	connector *live.Connector
}

func newModels(today *deck.Deck, savedKeys map[string]string, m *meter.Meter) *models {
	return &models{meter: m, connector: &live.Connector{
		Deck:         today,
		Saved:        func(_ context.Context, provider string) (string, error) { return savedKeys[provider], nil },
		Policy:       llm.Policy{Window: llm.NewWindow(llm.DefaultWindow)},
		Around:       m.AroundModel,
		AroundImages: m.AroundImages,
		AroundSearch: m.AroundSearch,
	}}
}

func (m *models) Model(site kind.Site, route deck.Route) llm.Model {
	return llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
		if m == nil {
			return nil, errNoCalls
		}
		return m.meter.Generate(ctx, site, route, llm.ModelFunc(connected(m.connector.Model, route, llm.Model.Generate)), request)
	})
}

func (m *models) Images(site kind.Site, route deck.Route) llm.ImageGenerator {
	return llm.ImageGeneratorFunc(func(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		if m == nil {
			return nil, errNoCalls
		}
		generator := llm.ImageGeneratorFunc(connected(m.connector.Images, route, llm.ImageGenerator.GenerateImage))
		return m.meter.GenerateImage(ctx, site, route, generator, request)
	})
}

func (m *models) Searcher(site kind.Site, route deck.Route) search.Searcher {
	return search.Func(func(ctx context.Context, query search.Query) (*search.Result, error) {
		if m == nil {
			return nil, errNoCalls
		}
		searcher := search.Func(connected(m.connector.Searcher, route, search.Searcher.Search))
		return m.meter.Search(ctx, site, route, searcher, query)
	})
}

// connected connects only when a request is sent, so that one which is answered from a record needs no key.
func connected[S, Q, A any](connect func(context.Context, deck.Route) (S, error), route deck.Route, send func(S, context.Context, Q) (*A, error)) func(context.Context, Q) (*A, error) {
	return func(ctx context.Context, request Q) (*A, error) {
		service, err := connect(ctx, route)
		if err != nil {
			return nil, err
		}
		return send(service, ctx, request)
	}
}
