package deck

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// An Access is how a method reaches a model without the user's keys. It is never stored.
type Access struct {
	Key string
	// Transport, if set, guards an address that the method chose.
	Transport http.RoundTripper
}

// Locate returns a built-in provider at an address that a method names, or at
// its own if that is empty. Any other provider is taken for a chat-completions
// server. The endpoint leads to none of the user's keys; variable names the
// provider's usual one, if the address is the provider's own.
func Locate(provider, address string) (endpoint Endpoint, variable string, err error) {
	p, _ := builtin(provider)
	endpoint = p.endpoint()
	endpoint.Provider, endpoint.API = provider, cmp.Or(p.API, OpenAI)
	if address != "" {
		if provider == "ollama" {
			address = strings.Replace(strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1")+"/v1", "//localhost:", "//127.0.0.1:", 1)
		}
		err = endpoint.moveTo(address)
	}
	variable, endpoint.KeyVariable = endpoint.KeyVariable, ""
	return endpoint, variable, err
}

// Split returns the provider that a run's model names or implies, or "", and the model's own name.
func (d *Deck) Split(handle string) (provider, model string) {
	if rest, ok := strings.CutPrefix(handle, "google/"); ok {
		return "gemini", rest
	}
	if provider, model, ok := d.qualified(handle); ok {
		return provider, model
	}
	return maker(handle), handle
}

// Serves reports whether a provider is built in or described by the user, and has language models.
func (d *Deck) Serves(provider string) error { return d.checkProvider(provider) }

// Uses reports whether the user's own settings put a provider at the endpoint's address.
func (d *Deck) Uses(endpoint Endpoint) bool {
	own, ok := d.endpoint(endpoint.Provider)
	return ok && own.URL == endpoint.URL
}

// priced gives a method's own target the price that is known here, if there is one.
func (c *Choice) priced(own Target) Target {
	if known := c.target(own.Endpoint, own.Model).Price; known != nil && *known != (llm.Price{}) {
		own.Price = known
	}
	return own
}
