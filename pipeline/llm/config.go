package llm

import (
	"net/http"
	"time"
)

// A Config says where a provider's package should send its calls. Nothing is
// taken from the environment or from a login profile.
type Config struct {
	Model string
	Key   string
	// URL is the API's base address. Empty means the provider's own.
	URL string
	// Name is the provider's name in errors, for a server other than the package's own.
	Name string
	// Timeout bounds one attempt. Zero means ten minutes.
	Timeout time.Duration
	// Transport carries the calls. Nil means a shared one that keeps enough
	// connections open for many calls at a time. Redirects are never followed.
	Transport http.RoundTripper
}

// String describes the configuration without its key.
func (c Config) String() string { return "llm.Config{" + c.Model + "}" }

// GoString is String, for the %#v verb.
func (c Config) GoString() string { return c.String() }

// A Driver makes the models of one wire format. Each provider's package has
// one, for code that picks the provider from settings and must not import them all.
type Driver struct {
	// API names the format, and the package: "openai", "anthropic" or "gemini".
	API string
	New func(Config) Model
}
