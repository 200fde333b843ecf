// Package apiclient is a client of the Pipelex run API. It stores nothing, and
// every error that it returns is a [*spec.Problem] that holds no key and no signed link.
package apiclient

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// DefaultBaseURL is the hosted service.
const DefaultBaseURL = "https://api.pipelex.com"

// Config says which server to call, and as whom.
type Config struct {
	// BaseURL is an http or https origin.
	BaseURL string
	// Key may be empty, for a server that asks for none.
	Key string
	// KeySource and BaseURLSource say where each was found, for messages: "the keyring".
	// With no key, KeySource may be a clause that says why a saved one is not in force.
	KeySource     string
	BaseURLSource string
	Agent         Agent
	// PlainLinks says whether signed links may use http. If nil, they may when BaseURL does.
	PlainLinks *bool
	// Patience is how long a quick call may go unanswered, or any transfer stand still. Zero means 30 seconds.
	Patience time.Duration
	// Transport replaces the default, which honours the proxy variables and SSL_CERT_FILE.
	Transport http.RoundTripper
}

// A Client is a [spec.Runner] that calls a server. It is safe for concurrent use.
type Client struct {
	config    Config
	origin    *url.URL
	handshake handshake
}

var _ spec.Runner = (*Client)(nil)

// New returns a client. It does not call the server.
func New(config Config) (*Client, error) {
	origin, err := ParseOrigin(config.BaseURL)
	if err != nil {
		problem := spec.AsProblem(err)
		if config.BaseURLSource != "" {
			problem.Message = "It comes from " + config.BaseURLSource + "."
		}
		return nil, problem
	}
	config.Key = strings.TrimSpace(config.Key)
	config.Patience = cmp.Or(config.Patience, 30*time.Second)
	client := &Client{config: config, origin: origin}
	if !isVisibleASCII(config.Key) {
		return nil, client.explain(spec.Problemf(spec.AuthInvalidCredential,
			"The key holds a space or another character that no key has."))
	}
	return client, nil
}

// ParseOrigin checks that text is an http or https address with no path, user, query or fragment.
func ParseOrigin(text string) (*url.URL, error) {
	origin, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || (origin.Scheme != "http" && origin.Scheme != "https") || origin.Hostname() == "" ||
		origin.User != nil || origin.Path != "" || strings.ContainsAny(text, "?#") {
		// The text is not quoted, since it may hold a password.
		return nil, spec.Problemf(spec.ClientNotConfigured,
			"The base URL must be an http or https address with no path, user, query or fragment.").
			With("setting", "base_url").Next("Set PIPELEX_BASE_URL to an address such as %s, or unset it.", DefaultBaseURL)
	}
	origin.Host = strings.TrimSuffix(strings.ToLower(origin.Host), map[string]string{"http": ":80", "https": ":443"}[origin.Scheme])
	return origin, nil
}

// Identity names the server's catalog by its host.
func (c *Client) Identity() spec.Identity {
	return spec.Identity{Name: spec.Hosted, Host: c.origin.Host}
}

// Origin is the base URL, in its normal form.
func (c *Client) Origin() string { return c.origin.String() }

// Me returns the account that the key belongs to.
func (c *Client) Me(ctx context.Context) (*spec.Account, error) {
	return ask[spec.Account](ctx, c, call{method: http.MethodGet, path: "me", members: []string{"email"}})
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
