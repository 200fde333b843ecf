package deck_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	openAIKey    = "OPENAI_API_KEY=secret-openai "
	anthropicKey = "ANTHROPIC_API_KEY=secret-anthropic "
	gateway      = "OPENAI_BASE_URL=http://127.0.0.1:3/v1 "
	ownServer    = "PIPELAIN_API_URL=http://127.0.0.1:1/v1 "
)

// tryLoad loads a models.toml with space-separated variables.
func tryLoad(t *testing.T, variables, file string) (*deck.Deck, error) {
	home := t.TempDir()
	if file != "" {
		require.NoError(t, os.WriteFile(filepath.Join(home, "models.toml"), []byte(file), 0o600))
	}
	return deck.Load(settings.New(strings.Fields(variables)...).With("PIPELAIN_HOME=" + home))
}

func load(t *testing.T, variables, file string) *deck.Deck {
	t.Helper()
	d, err := tryLoad(t, variables, file)
	require.NoError(t, err)
	return d
}

// stored returns a choice as a resumed run would have it.
func stored(t *testing.T, choice *deck.Choice) *deck.Choice {
	data, err := json.Marshal(choice)
	require.NoError(t, err)
	assert.NotContains(t, string(data), "secret")
	var again deck.Choice
	require.NoError(t, json.Unmarshal(data, &again))
	return &again
}

func chat(name string) deck.Ref { return deck.Ref{Category: spec.CategoryLLM, Name: name} }

func TestResolve(t *testing.T) {
	const mapped = `
		[providers.lab]
		url = "http://127.0.0.1:2/v1"
		[llm]
		base-claude = "lab/qwen"
		"gpt-4o" = "openai/gpt-4o"
		"@default-small" = ["claude-haiku-5-5", "lab/tiny", "ollama/llama3"]`
	for _, test := range []struct {
		name, variables, file, override string
		category                        spec.ModelCategory
		ref                             string
		// want is the targets, or a problem's code and words from its detail or next step.
		want string
	}{
		{name: "one key is enough", variables: openAIKey, want: "openai/gpt-5.6-terra"},
		{name: "presets follow the provider", variables: anthropicKey, ref: "$writing-factual", want: "anthropic/claude-opus-5-5"},
		{name: "long form", variables: anthropicKey, ref: " alias:default-small ", want: "anthropic/claude-haiku-5-5"},
		{name: "bare alias", variables: "GEMINI_API_KEY=secret", ref: "best-gpt", want: "gemini/gemini-pro-latest"},
		{name: "no key", want: "client.not_configured: OPENAI_API_KEY"},
		{name: "several keys", variables: openAIKey + anthropicKey, want: "client.not_configured: openai, anthropic"},
		{name: "a search key is no rival", variables: openAIKey + "EXA_API_KEY=secret", want: "openai/gpt-5.6-terra"},
		{name: "chosen by variable", variables: openAIKey + anthropicKey + "PIPELAIN_PROVIDER=Anthropic", want: "anthropic/claude-sonnet-5-5"},
		{name: "chosen by file", variables: openAIKey + anthropicKey, file: `provider = "anthropic"`, want: "anthropic/claude-sonnet-5-5"},
		{name: "variable beats file", variables: openAIKey + "PIPELAIN_PROVIDER=openai", file: "provider = 'ollama'\nmodel = 'llama3'", want: "openai/gpt-5.6-terra"},
		{name: "chosen by model", variables: openAIKey + anthropicKey + "PIPELAIN_MODEL=claude-next", ref: "$vision", want: "anthropic/claude-next"},
		{name: "chosen but keyless", variables: openAIKey + "PIPELAIN_PROVIDER=gemini", want: "client.not_configured: GEMINI_API_KEY"},
		{name: "general key, by model", variables: "PIPELAIN_API_KEY=secret PIPELAIN_MODEL=gemini-3.8-flash", want: "gemini/gemini-3.8-flash"},
		{name: "general key of no one", variables: "PIPELAIN_API_KEY=secret", want: "client.not_configured: whose key"},
		{name: "ollama needs a model", variables: "PIPELAIN_PROVIDER=ollama", want: "client.not_configured: PIPELAIN_MODEL"},
		{name: "ollama by model", variables: "PIPELAIN_MODEL=ollama/gemma4:e2b", want: "ollama/gemma4:e2b"},
		{name: "own server", variables: ownServer + anthropicKey + "PIPELAIN_MODEL=claude-sonnet-5", want: "openai/claude-sonnet-5"},
		{name: "own server takes the name whole", variables: ownServer + "PIPELAIN_MODEL=openai/gpt-4o", want: "openai/openai/gpt-4o"},
		{name: "so does a gateway", variables: "OPENROUTER_API_KEY=secret PIPELAIN_MODEL=anthropic/claude-x", want: "openrouter/anthropic/claude-x"},

		{name: "named outright", variables: openAIKey + anthropicKey, ref: "claude-4.6-sonnet", want: "anthropic/claude-sonnet-4-6"},
		{name: "beats the default model", variables: openAIKey + "PIPELAIN_MODEL=gpt-5.5", ref: "gpt-4o-2024-08-06", want: "openai/gpt-4o-2024-08-06"},
		{name: "is never replaced", variables: anthropicKey, ref: "gpt-4o-mini", want: `model.unavailable: write "gpt-4o-mini" =`},
		{name: "nor sent to a server of another model", variables: ownServer + "PIPELAIN_MODEL=smol", ref: "gpt-4o-mini", want: "model.unavailable: set up for smol"},
		{name: "but is sent to a proxy", variables: ownServer, ref: "gpt-4o-mini", want: "openai/gpt-4o-mini"},
		{name: "a method cannot choose ollama", variables: openAIKey, ref: "ollama/gemma4:e2b", want: "model.unavailable: [providers.ollama]"},
		{name: "unknown", variables: openAIKey, ref: "base-claude", want: "model.unknown: models.toml"},
		{name: "unknown, on own server", variables: ownServer, ref: "llama3", want: "openai/llama3"},

		{name: "override", variables: openAIKey + anthropicKey, override: "claude-opus-5", ref: "base-claude", want: "anthropic/claude-opus-5"},
		{name: "override on own server", variables: ownServer + "PIPELAIN_MODEL=smol", override: "gpt-4o", ref: "$vision", want: "openai/gpt-4o"},
		{name: "override by alias", variables: openAIKey, override: "@default-small", ref: "gpt-5.5", want: "openai/gpt-5.6-luna"},
		{name: "override without its key", variables: openAIKey, override: "claude-opus-5", want: "client.not_configured: ANTHROPIC_API_KEY"},
		{name: "override misspelt", variables: openAIKey, override: "@default-smal", want: `model.unknown: "@default-small"`},
		{name: "override leaves images alone", variables: openAIKey, override: "gpt-4o", category: spec.CategoryImgGen, want: "openai/gpt-image-2"},

		{name: "mapped", file: mapped, ref: "base-claude", want: "lab/qwen"},
		{name: "mapped to itself", variables: ownServer + "PIPELAIN_MODEL=smol", file: mapped, ref: "gpt-4o", want: "openai/gpt-4o"},
		{name: "waterfall", variables: anthropicKey, file: mapped, ref: "$retrieval-cheap", want: "anthropic/claude-haiku-5-5 lab/tiny ollama/llama3"},
		{name: "waterfall skips the keyless", file: mapped, ref: "@default-small", want: "lab/tiny ollama/llama3"},
		{name: "mapped model judges", file: mapped, category: spec.CategoryJudgment, ref: "base-claude", want: "lab/qwen"},

		{name: "judgment", variables: ownServer + "PIPELAIN_MODEL=smol", category: spec.CategoryJudgment, ref: "@default-judgment", want: "openai/smol"},
		{name: "hosted judge", variables: openAIKey, category: spec.CategoryJudgment, ref: "jev-1.13.0", want: "model.unavailable: hosted runner"},
		{name: "images from the one that draws", variables: anthropicKey + "GEMINI_API_KEY=secret PIPELAIN_PROVIDER=anthropic", category: spec.CategoryImgGen, want: "gemini/gemini-3.1-flash-image"},
		{name: "no images", variables: "GROQ_API_KEY=secret", category: spec.CategoryImgGen, want: "client.not_configured: No image model"},
		{name: "image handle", variables: "GEMINI_API_KEY=secret", category: spec.CategoryImgGen, ref: "nano-banana-pro", want: "gemini/gemini-3-pro-image"},
		{name: "deep search", variables: "LINKUP_API_KEY=secret", category: spec.CategorySearch, ref: "$deep", want: "linkup/linkup-deep"},
		{name: "own search", variables: "SEARXNG_URL=http://127.0.0.1:3", category: spec.CategorySearch, want: "searxng/searxng"},
		{name: "extraction needs no key", category: spec.CategoryExtract, want: "builtin/pypdfium2-extract-pdf builtin/vision-ocr"},
		{name: "another's OCR", category: spec.CategoryExtract, ref: "mistral-ocr", want: "model.unavailable: under [extract]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			ref := chat(test.ref)
			if test.category != "" {
				ref.Category = test.category
			}
			route, err := stored(t, load(t, test.variables, test.file).Choose(nil, test.override)).Resolve(ref)
			if code, words, refused := strings.Cut(test.want, ": "); refused {
				require.ErrorIs(t, err, spec.Code(code))
				assert.Contains(t, spec.AsProblem(err).Item().Detail, words)
				return
			}
			require.NoError(t, err)
			var targets []string
			for _, target := range route.Targets {
				targets = append(targets, target.String())
			}
			assert.Equal(t, test.want, strings.Join(targets, " "))
		})
	}
}

func TestEveryListedNameResolvesToAPricedModel(t *testing.T) {
	for _, keys := range []string{openAIKey, "GEMINI_API_KEY=secret", anthropicKey + openAIKey + "PIPELAIN_PROVIDER=anthropic"} {
		choice := load(t, keys+" LINKUP_API_KEY=secret", "").Choose(nil, "")
		list := choice.List("")
		var refs []deck.Ref
		for _, preset := range list.Presets {
			refs = append(refs, deck.Ref{Category: preset.Category, Name: "$" + preset.Name})
		}
		for category, aliases := range list.Aliases {
			for name := range aliases {
				refs = append(refs, deck.Ref{Category: category, Name: "@" + name})
			}
		}
		require.Len(t, refs, 35+25)
		for _, ref := range refs {
			route, err := choice.Resolve(ref)
			require.NoError(t, err, ref)
			assert.NotNil(t, route.Targets[0].Price, ref)
		}
	}
}

func TestPresetsKeepTheirSettingsOnAnyModel(t *testing.T) {
	d := load(t, openAIKey, "[llm]\n'$deep-analysis' = 'gpt-5.5'")
	for _, override := range []string{"", "gpt-5.4"} {
		route, err := d.Choose(nil, override).Resolve(chat("$deep-analysis"))
		require.NoError(t, err)
		assert.Equal(t, llm.EffortHigh, route.Settings.Effort)
	}
}

func TestPrices(t *testing.T) {
	choice := load(t, ownServer, "[prices]\nfree = { input = 0, output = 0 }\n'openai/gpt-4o' = { input = 1, output = 2.5 }").Choose(nil, "")
	for model, want := range map[string]*llm.Price{
		"free": {}, "gpt-4o": {Input: 1, Output: 2.5}, "gpt-4o-mini-2024-07-18": {Input: 0.15, CachedInput: 0.075, Output: 0.6}, "unheard-of": nil,
	} {
		route, err := stored(t, choice).Resolve(chat(model))
		require.NoError(t, err)
		assert.Equal(t, want, route.Targets[0].Price, model)
	}
}

func TestKnownDependsOnSettingsAndNeverOnKeys(t *testing.T) {
	for _, d := range []*deck.Deck{{}, load(t, "", ""), load(t, openAIKey+anthropicKey, "")} {
		for _, name := range []string{"$vision", "default-small", "gpt-4o-mini", "claude-sonnet-5", "openai/anything"} {
			assert.True(t, d.Known(chat(name)), name)
		}
		for name, suggestion := range map[string]string{"$writng-factual": "$writing-factual", "vision": "$vision", "@gpt-4o": "gpt-4o", "gpt4o-mini": "gpt-4o-mini"} {
			assert.False(t, d.Known(chat(name)), name)
			assert.Equal(t, suggestion, d.Suggest(chat(name))[0])
		}
		for _, name := range []string{"$", "handle:", "$gen-image", "gpt-image-2", "llama3", "linkup/x"} {
			assert.False(t, d.Known(chat(name)), name)
		}
		assert.Equal(t, "gpt-image-2", d.Handle(deck.Ref{Category: spec.CategoryImgGen}))
		assert.Equal(t, "gpt-5.6-sol", d.Handle(chat("$vision")))
	}
	own := load(t, ownServer, "")
	assert.True(t, own.Known(chat("llama3")))
	assert.False(t, own.Known(chat("$writng-factual")))
	assert.False(t, own.Known(chat("vision")))
	assert.Empty(t, own.Handle(chat("$vision")))
}

func TestCheck(t *testing.T) {
	choice := load(t, openAIKey, "").Choose(nil, "")
	check := func(reference string, category spec.ModelCategory) *spec.ModelCheck {
		result, err := choice.Check(reference, category)
		require.NoError(t, err)
		return result
	}
	preset := check("preset:vision", "").Matches[0]
	assert.Equal(t, []string{"@default-premium-vision", "gpt-5.6-sol"}, []string{preset.Target, *preset.ResolvesTo})
	assert.Len(t, check("default-general", "").Matches, 2)
	assert.Nil(t, check("claude-sonnet-5", spec.CategoryLLM).Matches[0].ResolvesTo)
	assert.Contains(t, check("gpt-5.6-terra", spec.CategoryLLM).Matches[0].Via, "@default-general")
	assert.Len(t, check("~document-extractor", "").Matches[0].Fallbacks, 2)
	assert.Equal(t, "not_found", check("writing-factual", "").Resolution)
	assert.Equal(t, []string{"$writing-factual"}, check("writing-factual", "").OtherKinds)
	assert.Equal(t, []spec.ModelCategory{spec.CategoryImgGen}, check("$gen-image", spec.CategoryLLM).OtherCategories)
	_, err := choice.Check(" @ ", "")
	assert.ErrorIs(t, err, spec.RequestInvalid)
}

func TestAKeyGoesOnlyToItsOwnAddress(t *testing.T) {
	saved := func(_ context.Context, provider string) (string, error) { return "secret-saved-" + provider, nil }
	// key returns the key of a run that began under one set of variables and goes on under another.
	key := func(began, now, file string) (string, error) {
		route, err := stored(t, load(t, began, file).Choose([]string{"openai"}, "")).Resolve(chat(""))
		require.NoError(t, err)
		return load(t, now, file).Key(t.Context(), route.Targets[0].Endpoint, saved)
	}
	const general, moved = "PIPELAIN_API_KEY=secret-general ", "[providers.openai]\nurl = 'http://127.0.0.1:2/v1'\n"
	for _, test := range []struct{ name, began, now, file, want string }{
		{"saved", "", "", "", "secret-saved-openai"},
		{"variable first", openAIKey, openAIKey, "", "secret-openai"},
		{"official address spelt out", openAIKey + "PIPELAIN_API_URL=https://api.openai.com/", openAIKey, "", "secret-openai"},
		{"not to own server", openAIKey + ownServer, openAIKey + ownServer, "", ""},
		{"nor to a moved provider", openAIKey, openAIKey, moved, ""},
		{"unless told", openAIKey, openAIKey, moved + "key_variable = 'OPENAI_API_KEY'", "secret-openai"},
		{"own server's key", openAIKey + ownServer + general, openAIKey + ownServer + general, "", "secret-general"},
		{"a gateway's key", openAIKey + gateway, openAIKey + gateway, "", "secret-openai"},
		{"which never goes to the provider itself", openAIKey, openAIKey + gateway, "", "secret-saved-openai"},
		{"and a saved key never to the gateway", gateway, gateway, "", "secret-saved-openai"},
		{"resumed after a move", general + "PIPELAIN_PROVIDER=openai", general + ownServer, "", "secret-saved-openai"},
	} {
		got, err := key(test.began, test.now, test.file)
		require.NoError(t, err, test.name)
		assert.Equal(t, test.want, got, test.name)
	}
	for _, now := range []string{general + "PIPELAIN_API_URL=http://127.0.0.1:9/v1", general + "PIPELAIN_PROVIDER=openai", ownServer + openAIKey} {
		_, err := key(ownServer+general, now, "")
		assert.ErrorIs(t, err, spec.ClientNotConfigured, now)
	}
}

func TestAProvidersKeyFollowsItsSDKsAddressVariable(t *testing.T) {
	for variables, want := range map[string]string{openAIKey + gateway: "http://127.0.0.1:3/v1", gateway: "https://api.openai.com/v1"} {
		route, err := load(t, variables, "").Choose([]string{"openai"}, "").Resolve(chat(""))
		require.NoError(t, err)
		assert.Equal(t, want, route.Targets[0].URL, variables)
	}
}

func TestMistakesInModelsTOMLAreLocated(t *testing.T) {
	for _, test := range []struct {
		file, words string
		line        int
	}{
		{"[llm]\na = ", "", 2},
		{"\n[llms]\na = 'b'", `no setting "llms"`, 2},
		{"[providers.lab]\nurl = 'http://127.0.0.1:1'\nkey = 'secret'", `no setting "providers.lab.key"`, 3},
		{"\n[providers.lab]\nurl = 'http://127.0.0.1:1'\nkey_variable = 'sk-secret'", "not the key itself", 2},
		{"[providers.a]\nurl = 'http://127.0.0.1:1'\n[providers.b]\nurl = 'localhost:8080'", "not an http", 3},
		{"[providers.lab]\nurl = 'http://me:secret@127.0.0.1'", "password", 1},
		{"[providers]\nlab = { api = 'openai' }", "url is missing", 2},
		{"# choice\nprovider = 'antropic'", `"anthropic"`, 2},
		{"[llm]\na = 'b'\nc = 3", "must be a model's name", 3},
		{"[llm]\na = []", "must be a model's name", 2},
		{"[llm]\ngpt-4.1 = 'b'", "in quotes", 2},
		{"[llm]\na = 'b'\n'@x' = '@nowhere'", "not defined", 3},
		{"[llm]\n\n'@default-premium' = '$vision'", "lead back", 3},
		{"[prices]\na = { input = 1, output = 1 }\nb = { input = 1 }", "both input and output", 3},
		{"[prices.a]\ninput = -1\noutput = nan", "from 0", 1},
		{"[prices]\na = { input = '$1', output = 1 }", "", 2},
		{"# ok\n# caf\xe9", "UTF-8", 2},
	} {
		_, err := tryLoad(t, "", test.file)
		require.ErrorIs(t, err, spec.ClientNotConfigured, test.file)
		problem := spec.AsProblem(err)
		assert.Equal(t, test.line, problem.Location.Line, problem.Detail)
		assert.Contains(t, problem.Detail, test.words)
		assert.NotContains(t, problem.Detail, "secret")
	}
}

func TestModelsTOMLAsWindowsSavesIt(t *testing.T) {
	const file = "[llm]\r\n\"café\" = \"gpt-4o\"\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	require.NoError(t, err)
	for _, saved := range []string{file, "\uFEFF" + file, wide} {
		assert.True(t, load(t, "", saved).Known(chat("café")))
	}
}

func TestBadVariablesAreNamedAndNotRepeated(t *testing.T) {
	for _, variable := range []string{"PIPELAIN_PROVIDER=sk-secret-0123456789", "PIPELAIN_PROVIDER=exa", "PIPELAIN_API_URL=secret", "PIPELAIN_API_URL=http://127.0.0.1/?key=secret", "SEARXNG_URL=ftp://127.0.0.1"} {
		_, err := tryLoad(t, variable, "")
		require.ErrorIs(t, err, spec.ClientNotConfigured, variable)
		name, _, _ := strings.Cut(variable, "=")
		assert.ErrorContains(t, err, name)
		assert.NotContains(t, err.Error(), "secret")
	}
}
