// Package wire is what the providers' packages have in common: the connection
// to a server, the meaning of its failures, and the fitting of a request to
// what it accepts.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

const (
	defaultTimeout = 10 * time.Minute
	// idleConnections is enough for several runs' windows to reuse every connection.
	idleConnections = 256
	maxAnswerBytes  = 128 << 20
	maxFailureBytes = 64 << 10
)

var sharedTransport = sync.OnceValue(func() http.RoundTripper {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        idleConnections,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
		// Pings find a connection that died in silence, as when a laptop sleeps.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
})

// A Server is a provider at one address.
type Server struct {
	llm.Config
	// Client turns every status but success into an [*llm.Error], so it follows no redirect.
	Client *http.Client
}

// NewServer completes a configuration with a provider's own name and address.
func NewServer(config llm.Config, name, address string) *Server {
	config.Name = cmp.Or(config.Name, name)
	config.URL = strings.TrimRight(cmp.Or(config.URL, address), "/")
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.Key = strings.TrimSpace(config.Key)
	if config.Transport == nil {
		config.Transport = sharedTransport()
	}
	s := &Server{Config: config}
	s.Client = &http.Client{Transport: gate{s}}
	return s
}

type gate struct{ server *Server }

func (g gate) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.server.Transport.RoundTrip(request)
	if err != nil {
		return nil, unreachable(request.URL, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
		return response, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxFailureBytes)) // the status says enough if the body breaks off
	return nil, Failure(response.StatusCode, response.Header, body)
}

func unreachable(address *url.URL, err error) error {
	if _, bad := errors.AsType[*tls.CertificateVerificationError](err); bad || errors.Is(err, http.ErrSchemeMismatch) {
		return llm.Errorf(llm.ErrBadResponse, "no secure connection to %s could be made: %v", address.Host, err)
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return llm.Errorf(llm.ErrBadResponse, "%s does not speak https", address.Host)
	}
	return llm.Errorf(llm.ErrUnavailable, "%s could not be reached: %v", address.Host, err)
}

// Call makes one attempt within the server's time limit. Its error is the
// context's, or an [*llm.Error] that names the provider and holds no key.
func Call[T any](ctx context.Context, s *Server, attempt func(context.Context) (*T, error)) (*T, error) {
	if strings.ContainsFunc(s.Key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, s.own(llm.Errorf(llm.ErrCredential, "the key holds a line break or another character that no key has"))
	}
	limited, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	result, err := attempt(limited)
	if err == nil {
		return result, nil
	}
	failure, described := errors.AsType[*llm.Error](err)
	_, broken := errors.AsType[net.Error](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		failure = llm.Errorf(llm.ErrTimeout, "there was no complete answer in %v", s.Timeout)
	case described:
	case errors.As(err, new(*http.MaxBytesError)):
		failure = llm.Errorf(llm.ErrBadResponse, "the answer of %s is larger than %d MiB", s.URL, maxAnswerBytes>>20)
	case broken || errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "stream error") || strings.Contains(err.Error(), "http2:"):
		// The errors of HTTP/2 have no exported type.
		failure = llm.Errorf(llm.ErrUnavailable, "the answer broke off: %v", err)
	default:
		failure = llm.Errorf(llm.ErrBadResponse, "the answer of %s cannot be read: %v", s.URL, err)
	}
	return nil, s.own(failure)
}

// own makes a failure this server's. A server may quote the key that it refuses.
func (s *Server) own(failure *llm.Error) *llm.Error {
	// A very short key, as local servers take, is no secret and occurs in ordinary words.
	const shortestSecret, longestMessage = 6, 600
	if len(s.Key) >= shortestSecret {
		failure.Message = strings.ReplaceAll(failure.Message, s.Key, "[key]")
	}
	if len(failure.Message) > longestMessage {
		failure.Message = clip.Bytes(failure.Message, longestMessage) + "…"
	}
	if failure.Kind == llm.ErrCredential && s.Key == "" {
		failure.Message += " (no key is set for " + s.URL + ")"
	}
	failure.Provider, failure.Model = s.Name, s.Model
	return failure
}
