package deck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Route is what a reference stands for in one run.
type Route struct {
	// Targets are tried in order. There is at least one.
	Targets []Target `json:"targets"`

	// The rest is what a preset sets. It is for the caller to put in its
	// requests, where the method does not say otherwise.
	Settings llm.Settings `json:"settings,omitzero"`
	// Quality is an image model's.
	Quality string `json:"quality,omitempty"`
	// Deep asks for a thorough search.
	Deep bool `json:"deep,omitempty"`
	// MaxImages and MinImageSize bound the pictures that extraction keeps. Zero is no bound.
	MaxImages    int `json:"max_images,omitempty"`
	MinImageSize int `json:"min_image_size,omitempty"`
}

// A Target is one model at one provider.
type Target struct {
	Endpoint
	Model string `json:"model"`
	// Price is nil when it is unknown.
	Price *llm.Price `json:"price,omitempty"`
	// Access is set for a model that a method reaches with its own key or address.
	Access *Access `json:"-"`
}

// String returns "provider/model".
func (t Target) String() string { return t.Provider + "/" + t.Model }

// An author is who wrote a handle. The user's word is taken for a model that is
// not in the catalog, and a method's is not.
type author int

const (
	byMethod  author = iota
	byMapping        // the user, in models.toml, where the provider can be spelt out
	byUser           // the user, as the model of the default provider or of a run
)

// Resolve returns the models that a reference stands for, or a [*spec.Problem]
// that says why there is none. It does no I/O.
func (c *Choice) Resolve(ref Ref) (Route, error) {
	if ref.Own != nil {
		return Route{Targets: []Target{c.priced(*ref.Own)}}, nil
	}
	_, fallback := defaults(ref.Category)
	name := c.Deck.meaning(ref.Category, cmp.Or(strings.TrimSpace(ref.Name), fallback))
	route := c.presets(ref.Category, name)
	var err error
	switch {
	case c.Override != "" && chatAsLLM(ref.Category) == spec.CategoryLLM:
		route.Targets, err = c.follow(spec.CategoryLLM, c.Deck.meaning(spec.CategoryLLM, c.Override), byUser)
	case !c.Deck.Known(ref):
		err = c.Deck.Unknown(ref)
	default:
		route.Targets, err = c.follow(ref.Category, name, byMethod)
	}
	return route, err
}

// presets returns a route with the settings that a name brings, and no targets.
func (c *Choice) presets(category spec.ModelCategory, name string) Route {
	e, _ := c.Deck.entry(category, name)
	route := Route{
		Settings: llm.Settings{Effort: e.effort}, Quality: e.quality, MaxImages: e.images, MinImageSize: e.imageSize,
		Deep: category == spec.CategorySearch && e.tier == premium,
	}
	if e.temperature != 0 {
		route.Settings.Temperature = &e.temperature
	}
	return route
}

// follow returns the models that a name leads to, leaving out those that cannot be called.
func (c *Choice) follow(category spec.ModelCategory, name string, by author) ([]Target, error) {
	e, ok := c.Deck.entry(category, name)
	switch {
	case !ok && isHandle(name):
		return one(c.handle(category, name, by))
	case !ok:
		return nil, c.Deck.Unknown(Ref{Category: category, Name: name})
	case e.targets == nil && category == spec.CategoryJudgment:
		return c.follow(spec.CategoryLLM, "@default-general", by)
	case e.targets == nil:
		return one(c.tier(category, e.tier))
	}
	var all []Target
	var first error
	for _, next := range e.targets {
		var targets []Target
		var err error
		if isHandle(next) {
			targets, err = one(c.handle(category, next, byMapping))
		} else {
			targets, err = c.follow(category, next, by)
		}
		first = cmp.Or(first, err)
		for _, target := range targets {
			if !slices.ContainsFunc(all, func(t Target) bool { return t.String() == target.String() }) {
				all = append(all, target)
			}
		}
	}
	if len(all) == 0 {
		return nil, first
	}
	return all, nil
}

func one(target Target, err error) ([]Target, error) {
	if err != nil {
		return nil, err
	}
	return []Target{target}, nil
}

// tier returns the default provider's model of a size, or the user's one default model.
func (c *Choice) tier(category spec.ModelCategory, t tier) (Target, error) {
	if category == spec.CategoryLLM && c.Deck.Model != "" {
		return c.handle(category, c.Deck.Model, byUser)
	}
	endpoint, err := c.defaultEndpoint(category)
	if err != nil {
		return Target{}, err
	}
	p, _ := builtin(endpoint.Provider)
	if category == spec.CategorySearch {
		p, _ = builtin(string(endpoint.API))
	}
	model := p.model(category, t)
	if model == "" {
		return Target{}, settings.Invalid(settings.Model, "The provider is %s, but no model is chosen.", endpoint.Provider).
			Next("Set %s to a model that it serves, or give the run a model.", settings.Model)
	}
	return c.target(endpoint, model), nil
}

// handle returns the very model that a handle names.
func (c *Choice) handle(category spec.ModelCategory, handle string, by author) (Target, error) {
	d := &c.Deck
	if chatAsLLM(category) == spec.CategoryLLM && handle == d.Model {
		by = byUser
	}
	provider, model, qualified := d.qualified(handle)
	if _, isListed := listed(handle); isListed || !qualified {
		provider, model, qualified = maker(handle), providerSpelling(handle), false
	}
	l, isListed := listed(model)
	switch {
	case isListed && !l.serves(category), !isListed && (category == spec.CategoryExtract || category == spec.CategoryDocGen):
		return Target{}, d.Unknown(Ref{Category: category, Name: handle})
	case isListed && l.provider == Builtin:
		return Target{Endpoint: Endpoint{Provider: Builtin}, Model: model, Price: &llm.Price{}}, nil
	case isListed && l.provider == "":
		return Target{}, c.unavailable(category, handle, "only the hosted runner serves it", "")
	}

	named, ready := find(c.Ready, provider)
	chosen, noDefault := c.defaultEndpoint(category)
	p, _ := builtin(chosen.Provider)
	// servesAny means that the default provider may have this model, whoever made it.
	servesAny := noDefault == nil && (chosen.Own || p.gateway)
	// These two start real names of models, as in "openai/gpt-4o" and "openrouter/auto".
	redundant := qualified && provider == chosen.Provider && provider != "openai" && provider != "openrouter"
	switch {
	case servesAny && d.Provider != "" && handle == d.Model && !redundant:
		return c.target(chosen, handle), nil
	case servesAny && !qualified && !isListed && d.ownServer():
		return c.target(chosen, handle), nil
	case ready && by == byMethod && !qualified && named.Provider == d.Provider && named.Own && d.Model != "" && maker(d.Model) != provider:
		// Such a server may answer to any name with the one model that it has.
		return Target{}, c.unavailable(category, handle, "the configured server, "+named.URL+", is set up for "+d.Model, "")
	case ready:
		return c.target(named, model), nil
	case qualified && provider == "ollama" && by != byMethod:
		endpoint, _ := d.endpoint(provider)
		return c.target(endpoint, model), nil
	case servesAny && by == byUser, provider == "" && noDefault == nil:
		return c.target(chosen, handle), nil
	case provider == "":
		return Target{}, noDefault
	}
	endpoint, _ := d.endpoint(provider)
	if by != byMethod {
		return Target{}, noKey(endpoint)
	}
	return Target{}, c.unavailable(category, handle, provider+" is not set up", howToEnable(endpoint)+". Or else ")
}

// unavailable refuses a model that is named outright and cannot be called.
func (c *Choice) unavailable(category spec.ModelCategory, handle, reason, remedy string) *spec.Problem {
	remedy = cmp.Or(remedy, "To use another in its place, ")
	if chatAsLLM(category) == spec.CategoryLLM {
		remedy += "give the run a model, or "
	}
	return spec.Problemf(spec.ModelUnavailable, "The model %q is named outright, but %s.", handle, reason).
		With("model", handle).With("model_type", category).With("reason", "not_configured").
		Next("%s%s", remedy, c.Deck.howToMap(category, handle))
}

func (c *Choice) target(endpoint Endpoint, model string) Target {
	t := Target{Endpoint: endpoint, Model: model}
	for _, name := range []string{t.String(), model} {
		if price, ok := c.Deck.Prices[name]; ok {
			t.Price = &price
			return t
		}
	}
	if l, ok := listed(model); ok && l.provider == endpoint.Provider && l.price != (llm.Price{}) {
		t.Price = &l.price
	}
	return t
}
