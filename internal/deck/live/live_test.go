package live_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/deck/live"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

var hello = llm.Request{Messages: []llm.Message{llm.User("hello")}}

// setUp points the named providers at stand-ins, and resolves a reference with names as the rest of models.toml.
func setUp(t *testing.T, servers map[string]*providers.Server, names string, ref deck.Ref) (*live.Connector, deck.Route) {
	t.Helper()
	home := t.TempDir()
	for name, server := range servers {
		names += fmt.Sprintf("\n[providers.%s]\nurl = %q\nkey_variable = 'STAND_IN_KEY'", name, server.URL)
	}
	require.NoError(t, os.WriteFile(filepath.Join(home, "models.toml"), []byte(names), 0o600))
	d, err := deck.Load(settings.New("PIPELAIN_HOME="+home, "STAND_IN_KEY="+providers.Key))
	require.NoError(t, err)
	route, err := d.Choose(nil, "").Resolve(ref)
	require.NoError(t, err)
	return &live.Connector{Deck: d, Policy: llm.Policy{Window: llm.NewWindow(0), Backoff: time.Microsecond}}, route
}

func failWith(status int) providers.Script {
	return providers.Always(providers.Reply{Status: status, Text: "No."})
}

func TestAWaterfallFallsBackAcrossProviders(t *testing.T) {
	connector, route := setUp(t, map[string]*providers.Server{
		"openai": providers.OpenAI(t, failWith(http.StatusInternalServerError)), "anthropic": providers.Anthropic(t, failWith(http.StatusUnauthorized)), "gemini": providers.Gemini(t, nil),
	}, "[llm]\n'~any' = ['gpt-4o', 'claude-sonnet-5', 'gemini-3.5-flash']", deck.Ref{Category: spec.CategoryLLM, Name: "~any"})
	var attempts []string
	connector.Around = func(target deck.Target, model llm.Model) llm.Model {
		return llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
			attempts = append(attempts, target.Provider)
			return model.Generate(ctx, request)
		})
	}
	model, err := connector.Model(t.Context(), route)
	require.NoError(t, err)
	response, err := model.Generate(t.Context(), hello)
	require.NoError(t, err)
	assert.Equal(t, "hello", response.Text())
	assert.Equal(t, "gemini-3.5-flash", response.Model)
	assert.InDelta(t, (providers.InputTokens*1.5+providers.OutputTokens*9)/1e6, *response.Usage.CostUSD, 1e-12)
	assert.Equal(t, []string{"openai", "openai", "openai", "openai", "anthropic", "gemini"}, attempts)
}

func TestFailuresBecomeProblemsWithANextStep(t *testing.T) {
	for status, code := range map[int]spec.Code{
		400: spec.ProviderFailed, 401: spec.ProviderCredentialRefused, 402: spec.ProviderQuotaExhausted, 404: spec.ModelUnavailable,
		413: spec.ModelContextExceeded, 429: spec.ProviderRateLimited, 500: spec.ProviderUnavailable, 504: spec.ProviderTimeout,
	} {
		connector, route := setUp(t, map[string]*providers.Server{"openai": providers.OpenAI(t, failWith(status))}, "", deck.Ref{Category: spec.CategoryLLM})
		model, err := connector.Model(t.Context(), route)
		require.NoError(t, err)
		_, err = model.Generate(t.Context(), hello)
		problem := deck.Problem(err)
		assert.Equal(t, code, problem.Code)
		assert.Contains(t, problem.Detail, "No.")
		assert.Equal(t, "openai", problem.Params.Text("provider"))
		assert.NotEqual(t, spec.Problemf(code, "").NextStep.Detail, problem.NextStep.Detail)
	}
}

func TestImagesFallBackAndArePriced(t *testing.T) {
	connector, route := setUp(t, map[string]*providers.Server{
		"gemini": providers.Gemini(t, providers.Always(providers.Reply{Refused: true})), "openai": providers.OpenAI(t, nil),
	}, "[img_gen]\n'@default-general' = ['nano-banana-pro', 'gpt-image-2']", deck.Ref{Category: spec.CategoryImgGen})
	generator, err := connector.Images(t.Context(), route)
	require.NoError(t, err)
	response, err := generator.GenerateImage(t.Context(), llm.ImageRequest{Prompt: "A cat", Quality: route.Quality})
	require.NoError(t, err)
	assert.Equal(t, "gpt-image-2", response.Model)
	assert.InDelta(t, (providers.InputTokens*(2+8)+providers.OutputTokens*(120+30))/1e6, *response.Usage.CostUSD, 1e-12)
}

func TestADeepSearchIsAskedForAndPriced(t *testing.T) {
	server := providers.Linkup(t, nil)
	connector, route := setUp(t, map[string]*providers.Server{"linkup": server}, "", deck.Ref{Category: spec.CategorySearch, Name: "linkup-deep"})
	searcher, err := connector.Searcher(t.Context(), route)
	require.NoError(t, err)
	result, err := searcher.Search(t.Context(), search.Query{Text: "tides"})
	require.NoError(t, err)
	assert.Equal(t, "deep", server.Calls()[0].Body.Get("depth").Str)
	assert.Equal(t, 0.05867, *result.Usage.CostUSD)

	_, err = connector.Model(t.Context(), route)
	assert.ErrorIs(t, err, spec.ModelCapabilityUnsupported)
}
