// Package deck knows the names by which methods refer to models, and which
// provider and model each stands for with this user's settings.
//
// [Load] reads the settings, which is all that checking a method needs.
// [Deck.Choose] adds which keys there are, and gives a [Choice] that is stored
// with a run. [Choice.Resolve] turns a reference into a [Route], and the
// package below this one makes that a model that can be called.
package deck

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// searxngURL is the variable that names a SearXNG server.
const searxngURL = "SEARXNG_URL"

// A Deck is the built-in names together with the user's settings. The zero
// value has only the built-in names.
type Deck struct {
	// Provider and Model are the user's defaults, if any.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Endpoints are the providers that the user has described or changed.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// Names maps references, in their short form, to what they stand for.
	Names  map[spec.ModelCategory]map[string][]string `json:"names,omitempty"`
	Prices map[string]llm.Price                       `json:"prices,omitempty"`
	// File is where models.toml is, or would be.
	File string `json:"file,omitempty"`

	env settings.Env
}

// Load reads models.toml, if there is one, and the variables of the default model.
func Load(env settings.Env) (*Deck, error) {
	d := &Deck{env: env}
	// Someone with no home folder has no models.toml either, and can still check a method.
	if path, err := env.Home("models.toml"); err == nil {
		if err := d.readFile(path); err != nil {
			return nil, err
		}
	}
	if err := d.readVariables(); err != nil {
		return nil, err
	}
	return d, nil
}

// followGateways moves a provider, with the key in its variable, to the address that this key was set up for.
func (d *Deck) followGateways() error {
	for _, p := range providers {
		if endpoint, _ := d.endpoint(p.Name); endpoint != p.endpoint() || !p.keyIsForAGateway(d.env) {
			continue
		}
		if err := d.moveTo(p.Name, p.URLVariable, d.env.Get(p.URLVariable)); err != nil {
			return err
		}
		endpoint, _ := d.endpoint(p.Name)
		endpoint.KeyVariable = p.KeyVariable
		d.setEndpoint(endpoint)
	}
	return nil
}

func (d *Deck) readVariables() error {
	if err := d.followGateways(); err != nil {
		return err
	}
	if address := d.env.Get(searxngURL); address != "" {
		if err := d.moveTo("searxng", searxngURL, address); err != nil {
			return err
		}
	}
	provider, address := strings.ToLower(d.env.Get(settings.Provider)), d.env.Get(settings.APIURL)
	if provider == "google" {
		provider = "gemini"
	}
	if provider == "" && address != "" {
		provider = "openai"
	}
	if provider != "" && (provider != d.Provider || address != "") {
		// The file's model belongs to the file's provider.
		d.Provider, d.Model = provider, ""
		if err := d.checkProvider(provider); err != nil {
			return settings.Invalid(settings.Provider, "%s: %v.", settings.Provider, err).
				Next("For another chat-completions server, set %s to openai and %s to its address.", settings.Provider, settings.APIURL)
		}
	}
	if model := d.env.Get(settings.Model); model != "" {
		d.Model = model
	}
	if address != "" {
		if err := d.moveTo(provider, settings.APIURL, address); err != nil {
			return err
		}
	}
	if name := d.keyOwner(); name != "" && d.env.Get(settings.APIKey) != "" {
		endpoint, _ := d.endpoint(name)
		endpoint.KeyVariable = settings.APIKey
		d.setEndpoint(endpoint)
	}
	return nil
}

// keyOwner returns the provider that PIPELAIN_API_KEY is for, or "" if the settings do not say.
func (d *Deck) keyOwner() string {
	if d.Provider != "" {
		return d.Provider
	}
	if provider, _, ok := d.qualified(d.Model); ok {
		return provider
	}
	if provider, ok := builtin(maker(d.Model)); ok {
		return provider.Name
	}
	return ""
}

func (d *Deck) moveTo(provider, variable, address string) error {
	endpoint, _ := d.endpoint(provider)
	if err := endpoint.moveTo(address); err != nil {
		return settings.Invalid(variable, "%s %v.", variable, err).Next("Set %s to the server's base address, such as http://127.0.0.1:8080/v1.", variable)
	}
	d.setEndpoint(endpoint)
	return nil
}

// moveTo gives the endpoint another address, to which its key does not follow.
func (e *Endpoint) moveTo(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return errors.New("is not an http or https address")
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return errors.New("may not hold a user name, a password or a query")
	}
	address = strings.TrimRight(address, "/")
	if !sameAddress(address, e.URL) {
		e.URL, e.Own, e.KeyVariable = address, true, ""
	}
	return nil
}

func sameAddress(a, b string) bool {
	return strings.TrimSuffix(a, "/v1") == strings.TrimSuffix(b, "/v1")
}

// endpoint returns a provider as the user has described it, or else as it is built in.
func (d *Deck) endpoint(provider string) (Endpoint, bool) {
	if endpoint, ok := find(d.Endpoints, provider); ok {
		return endpoint, true
	}
	p, ok := builtin(provider)
	return p.endpoint(), ok
}

func (d *Deck) setEndpoint(endpoint Endpoint) {
	d.Endpoints = append(slices.DeleteFunc(d.Endpoints, func(e Endpoint) bool { return e.Provider == endpoint.Provider }), endpoint)
}

func find(endpoints []Endpoint, provider string) (Endpoint, bool) {
	i := slices.IndexFunc(endpoints, func(e Endpoint) bool { return e.Provider == provider })
	if i < 0 {
		return Endpoint{}, false
	}
	return endpoints[i], true
}

// providerNames lists the built-in providers, then the user's own.
func (d *Deck) providerNames() []string {
	var names []string
	for _, p := range providers {
		names = append(names, p.Name)
	}
	for _, endpoint := range d.Endpoints {
		if !slices.Contains(names, endpoint.Provider) {
			names = append(names, endpoint.Provider)
		}
	}
	return names
}

// checkProvider refuses a name that cannot be the default provider.
func (d *Deck) checkProvider(name string) error {
	chat := slices.DeleteFunc(d.providerNames(), func(name string) bool {
		endpoint, _ := d.endpoint(name)
		return !endpoint.API.offers(spec.CategoryLLM)
	})
	if slices.Contains(chat, name) {
		return nil
	}
	// A key pasted into the wrong setting must not be repeated.
	if near := nearest.Name(name, chat); near != "" {
		return fmt.Errorf("there is no provider %q; did you mean %q", name, near)
	}
	return fmt.Errorf("the provider is not one of %s", strings.Join(chat, ", "))
}

// qualified splits a handle of the form "provider/model".
func (d *Deck) qualified(handle string) (provider, model string, ok bool) {
	provider, model, _ = strings.Cut(handle, "/")
	if _, known := d.endpoint(provider); !known || model == "" {
		return "", "", false
	}
	return provider, model, true
}

// ownServer reports whether the default provider is a server of the user's,
// whose models cannot be known here.
func (d *Deck) ownServer() bool {
	endpoint, ok := d.endpoint(d.Provider)
	return ok && (endpoint.Own || endpoint.Provider == "ollama")
}

// file names models.toml in a message.
func (d *Deck) file() string {
	if d.File == "" {
		return "models.toml"
	}
	return d.File
}
