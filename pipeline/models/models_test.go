package models_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/models"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
)

// setUp gives the test an empty home, a .env and only these settings.
func setUp(t *testing.T, dotenv string, variables ...string) {
	t.Helper()
	for _, provider := range deck.Providers() {
		if provider.KeyVariable != "" {
			t.Setenv(provider.KeyVariable, "")
		}
	}
	for _, variable := range append([]string{"PIPELAIN_PROVIDER", "PIPELAIN_MODEL", "PIPELAIN_API_KEY", "PIPELAIN_API_URL", "SEARXNG_URL", "PIPELAIN_HOME=" + t.TempDir()}, variables...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	testkit.WriteFiles(t, ".", map[string]string{".env": dotenv})
}

// spy is a driver that sends nothing, and keeps the configuration that it is given.
func spy(api string, seen *llm.Config) llm.Driver {
	return llm.Driver{API: api, New: func(config llm.Config) llm.Model {
		*seen = config
		return llmtest.Func(func(request llm.Request) llmtest.Reply {
			if request.Settings.Temperature != nil {
				return llmtest.Say("tuned")
			}
			return llmtest.Say("plain")
		})
	}}
}

func TestDefault(t *testing.T) {
	const own, other = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
	for name, c := range map[string]struct {
		dotenv    string
		variables []string
		want      string
	}{
		"the file outranks the process": {"\uFEFFPIPELAIN_MODEL=b\r\n", []string{"PIPELAIN_MODEL=a", "PIPELAIN_API_URL=" + own, "PIPELAIN_API_KEY=k"}, own + " b k"},
		"all in the file":               {"export PIPELAIN_API_URL=" + own + "\nPIPELAIN_MODEL='m' # note\nPIPELAIN_API_KEY=\"k\"", nil, own + " m k"},
		"a key stays with its address":  {"PIPELAIN_API_URL=" + other, []string{"PIPELAIN_MODEL=m", "PIPELAIN_API_URL=" + own, "PIPELAIN_API_KEY=k", "OPENAI_API_KEY=o"}, other + " m "},
		"only linked providers count":   {"", []string{"OPENAI_API_KEY=o", "ANTHROPIC_API_KEY=a"}, "https://api.openai.com/v1 gpt-5.6-terra o"},
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t, c.dotenv, c.variables...)
			var seen llm.Config
			_, err := models.Default(spy("openai", &seen))
			require.NoError(t, err)
			assert.Equal(t, c.want, seen.URL+" "+seen.Model+" "+seen.Key)
		})
	}
}

func TestRefusals(t *testing.T) {
	for dotenv, want := range map[string]string{
		"":                           "No language model is configured. Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY; for a local server",
		"ANTHROPIC_API_KEY=hidden":   "import pipeline/llm/anthropic and pass anthropic.Driver",
		"PIPELAIN_API_KEY=hidden":    "nothing says whose key it is",
		"PIPELAIN_API_KEY=\"hidden":  "read .env: each line must be NAME=value",
		"PIPELAIN_PROVIDER=opneai\n": `did you mean "openai"`,
	} {
		setUp(t, dotenv)
		_, err := models.Default(spy("openai", new(llm.Config)))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestNamed(t *testing.T) {
	setUp(t, "OPENAI_API_KEY=o\nANTHROPIC_API_KEY=a\nPIPELAIN_PROVIDER=openai")
	testkit.WriteFiles(t, os.Getenv("PIPELAIN_HOME"), map[string]string{"models.toml": "[llm]\nmine = \"anthropic/claude-x\""})
	for name, want := range map[string]string{"claude-sonnet-5-5": "claude-sonnet-5-5 a plain", "mine": "claude-x a plain", "@default-small": "gpt-5.6-luna o plain", "$writing-factual": " o tuned"} {
		var seen llm.Config
		model, err := models.Named(name, spy("openai", &seen), spy("anthropic", &seen))
		require.NoError(t, err)
		response, err := model.Generate(t.Context(), llm.Request{})
		require.NoError(t, err)
		assert.Contains(t, seen.Model+" "+seen.Key+" "+response.Text(), want)
	}
}

func TestSearcher(t *testing.T) {
	setUp(t, "SEARXNG_URL="+providers.SearXNG(t, nil).URL)
	searcher, err := models.Searcher()
	require.NoError(t, err)
	result, err := searcher.Search(t.Context(), search.Query{Text: "go"})
	require.NoError(t, err)
	assert.NotEmpty(t, result.Sources)
}
