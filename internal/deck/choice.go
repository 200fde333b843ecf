package deck

import (
	"context"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Choice is all that decides which models a run uses. It holds no key, and
// resolves the same after a trip through JSON, so a resumed run keeps its models.
type Choice struct {
	Deck Deck `json:"deck"`
	// Ready lists the providers that have their key, or need none.
	Ready []Endpoint `json:"ready,omitempty"`
	// Override takes the place of every language model that the method names.
	Override string `json:"override,omitempty"`
	// StrayKey is set when PIPELAIN_API_KEY is, and nothing says whose key it is.
	StrayKey bool `json:"stray_key,omitempty"`
}

// Choose notes which providers can be called. Saved names those whose keys
// login holds, and override is the run's model argument, if any. Nothing is
// refused until a model is needed, since many methods need none.
func (d *Deck) Choose(saved []string, override string) *Choice {
	c := &Choice{Deck: *d, Override: strings.TrimSpace(override), StrayKey: d.env.Get(settings.APIKey) != "" && d.keyOwner() == ""}
	c.Deck.env = settings.Env{}
	for _, name := range d.providerNames() {
		endpoint, _ := d.endpoint(name)
		_, described := find(d.Endpoints, name)
		switch {
		case endpoint.KeyVariable != "" && d.env.Get(endpoint.KeyVariable) != "":
		case slices.Contains(saved, name) && !moved(endpoint):
			endpoint.KeyVariable, endpoint.Saved = "", true
		case endpoint.KeyVariable == "" && (described || name == d.Provider):
		default:
			continue
		}
		c.Ready = append(c.Ready, endpoint)
	}
	return c
}

// moved reports whether a built-in provider has been given another address,
// which the key saved under its name was not set up for.
func moved(endpoint Endpoint) bool {
	p, ok := builtin(endpoint.Provider)
	return ok && p.URL != "" && endpoint.Own
}

// SavedKey returns the key that login holds for a provider, or "".
type SavedKey func(ctx context.Context, provider string) (string, error)

// Key returns the key for an endpoint of a [Choice], which may have been made
// under other settings. It is one that today's settings hold for that very address.
func (d *Deck) Key(ctx context.Context, endpoint Endpoint, saved SavedKey) (string, error) {
	if endpoint.KeyVariable == "" && !endpoint.Saved {
		return "", nil
	}
	now, _ := d.endpoint(endpoint.Provider)
	if p, ok := builtin(endpoint.Provider); ok && now.URL != endpoint.URL {
		if now = p.endpoint(); p.keyIsForAGateway(d.env) {
			now.KeyVariable = ""
		}
	}
	if now.URL != endpoint.URL {
		return "", settings.Invalid(settings.APIURL, "This run uses %s at %s, and the settings now hold no key for that address.", endpoint.Provider, endpoint.URL).
			Next("Restore the settings that the run began with, or start a new run.")
	}
	if key := d.env.Get(now.KeyVariable); now.KeyVariable != "" && key != "" {
		return key, nil
	}
	if saved != nil && !moved(now) {
		if key, err := saved(ctx, endpoint.Provider); key != "" || err != nil {
			return key, err
		}
	}
	if now.KeyVariable == "" {
		now.KeyVariable = endpoint.KeyVariable
	}
	return "", noKey(now)
}

func noKey(endpoint Endpoint) *spec.Problem {
	return settings.Invalid(endpoint.KeyVariable, "There is no key for %s.", endpoint.Provider).With("provider", endpoint.Provider).
		Next("%s.", howToEnable(endpoint))
}

// howToEnable says, as a sentence without its full stop, how to make a provider ready.
func howToEnable(endpoint Endpoint) string {
	switch {
	case endpoint.Provider == "searxng":
		return "Set " + searxngURL + " to the server's address"
	case endpoint.Provider == "ollama" && endpoint.KeyVariable == "":
		return "Set " + settings.Provider + " to ollama, or add [providers.ollama] to models.toml"
	case endpoint.KeyVariable == "":
		return "Run `pipelain-mcp login --provider " + endpoint.Provider + "`"
	}
	return "Set " + endpoint.KeyVariable + ", or run `pipelain-mcp login --provider " + endpoint.Provider + "`"
}

// defaultEndpoint returns the provider to which a category's presets and aliases go.
func (c *Choice) defaultEndpoint(category spec.ModelCategory) (Endpoint, error) {
	chat := chatAsLLM(category) == spec.CategoryLLM
	offers := func(e Endpoint) bool {
		p, known := builtin(e.Provider)
		return e.API.offers(category) && (chat || p.model(category, general) != "" || !known && category == spec.CategorySearch)
	}
	if chosen, ok := c.Deck.endpoint(c.Deck.keyOwner()); ok && offers(chosen) {
		if endpoint, ok := find(c.Ready, chosen.Provider); ok {
			return endpoint, nil
		}
		if c.Deck.Provider != "" {
			return Endpoint{}, noKey(chosen)
		}
	}
	if c.StrayKey && chat {
		return Endpoint{}, settings.Invalid(settings.Provider, "%s is set, but nothing says whose key it is, so it was not sent.", settings.APIKey).
			Next("Set %s, such as to openai, anthropic or gemini.", settings.Provider)
	}
	var names []string
	for _, endpoint := range c.Ready {
		if offers(endpoint) {
			names = append(names, endpoint.Provider)
		}
	}
	if len(names) == 1 {
		endpoint, _ := find(c.Ready, names[0])
		return endpoint, nil
	}
	return Endpoint{}, c.noDefault(category, names)
}

// noDefault refuses a category for which no provider is ready, or several are.
func (c *Choice) noDefault(category spec.ModelCategory, ready []string) *spec.Problem {
	what, enable, alias := "language model", "Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or run `pipelain-mcp login --provider NAME`; for a local server, set "+
		settings.APIURL+" and "+settings.Model, ""
	switch category {
	case spec.CategoryImgGen:
		what, enable, alias = "image model", "Set OPENAI_API_KEY or GEMINI_API_KEY", "@default-general"
	case spec.CategorySearch:
		what, enable, alias = "search service", "Set LINKUP_API_KEY, EXA_API_KEY or "+searxngURL, "@default-search"
	}
	if len(ready) == 0 {
		return settings.Invalid(settings.Provider, "No %s is configured.", what).With("model_type", category).
			Next("%s. A dry run needs none.", enable)
	}
	problem := settings.Invalid(settings.Provider, "Several providers could supply the %s, and none is chosen: %s.", what, strings.Join(ready, ", ")).
		With("model_type", category).With("providers", ready)
	if alias != "" {
		return problem.Next("Choose one for %s and the names like it: %s", alias, c.Deck.howToMap(category, alias))
	}
	return problem.Next("Set %s to one of them, write provider = %q in %s, or give the run a model.", settings.Provider, ready[0], c.Deck.file())
}
