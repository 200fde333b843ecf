// Package netguard fetches URLs that come from a method, an input or a model.
// They reach public addresses only, unless a person has trusted the host.
package netguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// The limits where [Options] sets none.
const (
	DefaultMaxBytes = 64 << 20
	defaultTimeout  = 60 * time.Second
)

// ErrTooLarge is what a request, or the read of its body, returns past the size limit.
var ErrTooLarge = errors.New("the response is larger than the limit")

// A RefusedError reports a host that is not public.
type RefusedError struct {
	// HostPort is what a person would have to trust.
	HostPort string
	Addr     netip.Addr
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s is at %s, which is not a public address", e.HostPort, e.Addr)
}

// Options set up a client. The zero value is safe.
type Options struct {
	// Trusted reports whether a person has allowed a [HostPort] that may not be public.
	Trusted func(hostPort string) bool
	// MaxBytes limits a response's body, after decompression.
	MaxBytes int64
	// Timeout limits a request, with its redirects and its body.
	Timeout time.Duration
	// Proxy is [http.ProxyFromEnvironment] if nil.
	Proxy func(*http.Request) (*url.URL, error)
}

// Client returns a client that checks every request, redirects included.
// Keep it, since it holds connections for reuse.
func Client(options Options) *http.Client {
	if options.Proxy == nil {
		options.Proxy = http.ProxyFromEnvironment
	}
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	return &http.Client{
		Timeout: cmp.Or(options.Timeout, defaultTimeout),
		Transport: &transport{
			Options: options,
			open:    newTransport(options.Proxy, nil),
			guarded: newTransport(nil, refusePrivate),
			lookup:  net.DefaultResolver.LookupNetIP,
		},
	}
}

// HostPort names the server of an http or https URL, in the form that is trusted.
func HostPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// Public reports whether addr is on the public internet.
func Public(addr netip.Addr) bool {
	// Azure serves each machine's own configuration from an address that looks public.
	azure := netip.PrefixFrom(netip.AddrFrom4([4]byte{168, 63, 129, 16}), 32)
	guardian := ssrf.New(ssrf.WithAnyPort(), ssrf.WithAnyNetwork(), ssrf.WithDeniedV4Prefixes(azure))
	return guardian.Safe("tcp", netip.AddrPortFrom(addr.Unmap().WithZone(""), 80).String(), nil) == nil
}

// refusePrivate sees the very address about to be dialled, so a name cannot change its answer after the check.
func refusePrivate(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err == nil && !Public(target.Addr()) {
		return &RefusedError{Addr: target.Addr()}
	}
	return err
}

func newTransport(proxy func(*http.Request) (*url.URL, error), control func(string, string, syscall.RawConn) error) *http.Transport {
	return &http.Transport{
		Proxy:                  proxy,
		DialContext:            (&net.Dialer{Timeout: 15 * time.Second, Control: control}).DialContext,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        30 * time.Second,
		TLSHandshakeTimeout:    15 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

type transport struct {
	Options
	open, guarded *http.Transport
	lookup        func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	route, err := t.route(request)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := route.RoundTrip(request)
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return nil, &RefusedError{HostPort: HostPort(request.URL), Addr: refused.Addr}
	} else if err != nil {
		return nil, err
	}
	if response.ContentLength > t.MaxBytes && request.Method != http.MethodHead {
		_ = response.Body.Close()
		return nil, ErrTooLarge
	}
	response.Body = limitedBody{http.MaxBytesReader(nil, response.Body, t.MaxBytes)}
	return response, nil
}

func (t *transport) route(request *http.Request) (*http.Transport, error) {
	if t.Trusted != nil && t.Trusted(HostPort(request.URL)) {
		return t.open, nil
	}
	proxy, err := t.Proxy(request)
	if err != nil || proxy == nil {
		return t.guarded, err
	}
	// The proxy does the dialling, so the name is judged by what it means here.
	addrs, err := t.lookup(request.Context(), "ip", request.URL.Hostname())
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether %s is public: %w", HostPort(request.URL), err)
	}
	for _, addr := range addrs {
		if !Public(addr) {
			return nil, &RefusedError{HostPort: HostPort(request.URL), Addr: addr.Unmap()}
		}
	}
	return t.open, nil
}

// CloseIdleConnections serves [http.Client.CloseIdleConnections].
func (t *transport) CloseIdleConnections() {
	t.open.CloseIdleConnections()
	t.guarded.CloseIdleConnections()
}

type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.As(err, new(*http.MaxBytesError)) {
		err = ErrTooLarge
	}
	return n, err
}
