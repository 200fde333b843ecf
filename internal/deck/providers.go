package deck

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An API is a wire format.
type API string

// The formats that providers speak.
const (
	OpenAI    API = "openai"
	Anthropic API = "anthropic"
	Gemini    API = "gemini"
	Linkup    API = "linkup"
	Exa       API = "exa"
	SearXNG   API = "searxng"
)

var apis = []API{OpenAI, Anthropic, Gemini, Linkup, Exa, SearXNG}

// offers reports whether servers of this format do the work of a category.
func (a API) offers(category spec.ModelCategory) bool {
	switch chatAsLLM(category) {
	case spec.CategoryLLM:
		return a == OpenAI || a == Anthropic || a == Gemini
	case spec.CategoryImgGen:
		return a == OpenAI || a == Gemini
	case spec.CategorySearch:
		return a == Linkup || a == Exa || a == SearXNG
	}
	return false
}

// An Endpoint is a provider's address, and says where its key is kept.
type Endpoint struct {
	Provider string `json:"provider"`
	API      API    `json:"api,omitempty"`
	URL      string `json:"url,omitempty"`
	// Own is set when the user gave the address.
	Own bool `json:"own,omitempty"`
	// KeyVariable names the variable that holds the key. Saved means that login
	// holds it, under the provider's name. With neither, no key is sent.
	KeyVariable string `json:"key_variable,omitempty"`
	Saved       bool   `json:"saved,omitempty"`
}

// A Provider is a service that is known without being described in models.toml.
type Provider struct {
	Name string
	API  API
	URL  string
	// KeyVariable holds its key. It is empty for a provider that needs none.
	KeyVariable string
	// URLVariable is how its own SDK is told that this key is for another address, such as a gateway's.
	URLVariable string

	// prefixes start the names of its models.
	prefixes []string
	// gateway means that it serves others' models, under names such as "maker/model".
	gateway bool
	// Its models by tier.
	chat, images, search [premium + 1]string
}

var providers = []Provider{
	{
		Name: "openai", API: OpenAI, URL: "https://api.openai.com/v1", KeyVariable: "OPENAI_API_KEY", URLVariable: "OPENAI_BASE_URL",
		prefixes: []string{"gpt-3", "gpt-4", "gpt-5", "gpt-6", "gpt-7", "gpt-image", "chatgpt-", "o1", "o3", "o4"},
		chat:     [...]string{small: "gpt-5.6-luna", general: "gpt-5.6-terra", premium: "gpt-5.6-sol"},
		images:   [...]string{small: "gpt-image-2", general: "gpt-image-2", premium: "gpt-image-2"},
	},
	{
		Name: "anthropic", API: Anthropic, URL: "https://api.anthropic.com", KeyVariable: "ANTHROPIC_API_KEY", URLVariable: "ANTHROPIC_BASE_URL",
		prefixes: []string{"claude-"},
		chat:     [...]string{small: "claude-haiku-5-5", general: "claude-sonnet-5-5", premium: "claude-opus-5-5"},
	},
	{
		Name: "gemini", API: Gemini, URL: "https://generativelanguage.googleapis.com", KeyVariable: "GEMINI_API_KEY", URLVariable: "GOOGLE_GEMINI_BASE_URL",
		prefixes: []string{"gemini-"},
		chat:     [...]string{small: "gemini-flash-lite-latest", general: "gemini-flash-latest", premium: "gemini-pro-latest"},
		images:   [...]string{small: "gemini-3.1-flash-lite-image", general: "gemini-3.1-flash-image", premium: "gemini-3-pro-image"},
	},
	{
		Name: "mistral", API: OpenAI, URL: "https://api.mistral.ai/v1", KeyVariable: "MISTRAL_API_KEY",
		prefixes: []string{"mistral-", "ministral-", "pixtral-", "codestral-"},
		chat:     [...]string{small: "mistral-small-latest", general: "mistral-large-latest", premium: "mistral-large-latest"},
	},
	{
		Name: "deepseek", API: OpenAI, URL: "https://api.deepseek.com", KeyVariable: "DEEPSEEK_API_KEY",
		prefixes: []string{"deepseek-"},
		chat:     [...]string{small: "deepseek-flash", general: "deepseek-flash", premium: "deepseek-v4-pro"},
	},
	{
		Name: "groq", API: OpenAI, URL: "https://api.groq.com/openai/v1", KeyVariable: "GROQ_API_KEY", gateway: true,
		chat: [...]string{small: "openai/gpt-oss-20b", general: "openai/gpt-oss-120b", premium: "openai/gpt-oss-120b"},
	},
	{
		Name: "openrouter", API: OpenAI, URL: "https://openrouter.ai/api/v1", KeyVariable: "OPENROUTER_API_KEY", gateway: true,
		chat: [...]string{small: "openai/gpt-5.6-luna", general: "openai/gpt-5.6-terra", premium: "openai/gpt-5.6-sol"},
	},
	{Name: "ollama", API: OpenAI, URL: "http://127.0.0.1:11434/v1", gateway: true},
	{
		Name: "linkup", API: Linkup, URL: "https://api.linkup.so/v1", KeyVariable: "LINKUP_API_KEY",
		search: [...]string{general: "linkup-standard", premium: linkupDeep},
	},
	{
		Name: "exa", API: Exa, URL: "https://api.exa.ai", KeyVariable: "EXA_API_KEY",
		search: [...]string{general: "exa", premium: "exa"},
	},
	{Name: "searxng", API: SearXNG, search: [...]string{general: "searxng", premium: "searxng"}},
}

// Providers lists the built-in providers.
func Providers() []Provider { return slices.Clone(providers) }

func builtin(name string) (Provider, bool) {
	i := slices.IndexFunc(providers, func(p Provider) bool { return p.Name == name })
	if i < 0 {
		return Provider{}, false
	}
	return providers[i], true
}

func (p Provider) endpoint() Endpoint {
	return Endpoint{Provider: p.Name, API: p.API, URL: p.URL, KeyVariable: p.KeyVariable}
}

// keyIsForAGateway reports whether env says that the key in the provider's variable belongs to another address.
func (p Provider) keyIsForAGateway(env settings.Env) bool {
	address := strings.TrimRight(env.Get(p.URLVariable), "/")
	return address != "" && env.Get(p.KeyVariable) != "" && !sameAddress(address, p.URL)
}

// model returns the provider's model of a tier, or "" if it has none.
func (p Provider) model(category spec.ModelCategory, t tier) string {
	switch chatAsLLM(category) {
	case spec.CategoryLLM:
		return p.chat[t]
	case spec.CategoryImgGen:
		return p.images[t]
	case spec.CategorySearch:
		return p.search[t]
	}
	return ""
}

// maker returns the provider that a model's name points to, or "".
func maker(model string) string {
	if l, ok := listed(providerSpelling(model)); ok {
		return l.provider
	}
	for _, p := range providers {
		// A tag, as in "deepseek-r1:8b", marks a model that is run locally.
		if !strings.Contains(model, ":") && slices.ContainsFunc(p.prefixes, func(prefix string) bool { return strings.HasPrefix(model, prefix) }) {
			return p.Name
		}
	}
	return ""
}
