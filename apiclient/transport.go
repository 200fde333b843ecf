package apiclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// defaultTransport is shared, so that connections outlive a Client.
var defaultTransport = sync.OnceValue(func() http.RoundTripper {
	return newTransport(http.ProxyFromEnvironment, os.Getenv("SSL_CERT_FILE"))
})

func newTransport(proxy func(*http.Request) (*url.URL, error), certFile string) *http.Transport {
	return &http.Transport{
		Proxy: proxy,
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
			if response.StatusCode == http.StatusOK {
				return nil
			}
			return &net.OpError{Op: opProxy, Net: "tcp", Err: fmt.Errorf("it answered %d", response.StatusCode)}
		},
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: authorities(certFile)},
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: parallelUploads,
		IdleConnTimeout:     time.Minute,
	}
}

// opProxy is how net/http marks a failure to connect through a proxy.
const opProxy = "proxyconnect"

// authorities adds those in certFile to the system's, which Go does by itself
// only on some systems. Nil means the system's alone.
func authorities(certFile string) *x509.CertPool {
	certificates, err := os.ReadFile(certFile)
	if err != nil {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(certificates)
	return pool
}

// An exchange is one HTTP request. It follows no redirect and is never sent twice with a body.
type exchange struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	// wait bounds the time to the answer's first byte, once the body is sent.
	wait time.Duration
	// connected is set once the request may have reached the server.
	connected atomic.Bool
}

// send makes the exchange. Its error, and any from reading the answer, is a
// problem that names the server by its origin alone.
func (c *Client) send(ctx context.Context, e *exchange) (*http.Response, error) {
	watch := newWatchdog(ctx, e.url)
	request := (&http.Request{Method: e.method, URL: e.url, Header: e.header}).WithContext(
		httptrace.WithClientTrace(watch.ctx, &httptrace.ClientTrace{
			GotConn: func(httptrace.GotConnInfo) { e.connected.Store(true) },
		}))
	// GetBody stays nil: with it, net/http would itself resend a request that has an Idempotency-Key.
	if len(e.body) > 0 {
		request.ContentLength = int64(len(e.body))
		request.Body = io.NopCloser(&sentBody{bytes.NewReader(e.body), watch, c.config.Patience, e.wait})
	}
	transport := c.config.Transport
	if transport == nil {
		transport = defaultTransport()
	}
	watch.allow(e.wait)
	response, err := transport.RoundTrip(request)
	if err != nil {
		defer watch.release()
		return nil, watch.problem(err)
	}
	watch.pause()
	response.Body = &receivedBody{response.Body, watch, c.config.Patience}
	return response, nil
}

// A watchdog ends an exchange that has stood still for too long.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  atomic.Int64
	origin string
}

var errStalled = errors.New("stalled")

func newWatchdog(ctx context.Context, target *url.URL) *watchdog {
	w := &watchdog{origin: target.Scheme + "://" + target.Host}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(time.Hour, func() { w.cancel(errStalled) })
	return w
}

func (w *watchdog) allow(limit time.Duration) {
	w.limit.Store(int64(limit))
	w.timer.Reset(limit)
}

func (w *watchdog) pause() { w.timer.Stop() }

func (w *watchdog) release() {
	w.pause()
	w.cancel(nil)
}

// problem says why the exchange failed.
func (w *watchdog) problem(err error) *spec.Problem {
	if errors.Is(context.Cause(w.ctx), errStalled) {
		seconds := time.Duration(w.limit.Load()).Seconds()
		return spec.Problemf(spec.ClientTimeout, "%s sent nothing for %g seconds.", w.origin, seconds).With("seconds", seconds)
	}
	if w.ctx.Err() != nil {
		return spec.AsProblem(w.ctx.Err())
	}
	unreachable := func(reason, format string) *spec.Problem {
		return spec.Problemf(spec.ClientUnreachable, format, w.origin, err).With("base_url", w.origin).With("reason", reason)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == opProxy {
		return misconfigured(unreachable("proxy", "The proxy did not connect to %s (%v)."), proxyAdvice)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return misconfigured(unreachable("certificate", "The certificate of %s was not accepted (%v)."),
			"If your network has its own certificate authority, set SSL_CERT_FILE to its PEM file.")
	}
	return unreachable("connection", "The connection to %s failed (%v).").Next("Check the address and the network, then try again.")
}

const proxyAdvice = "Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY, and the proxy's password if it has one."

func misconfigured(problem *spec.Problem, advice string) *spec.Problem {
	problem.NextStep = spec.NextStep{Kind: spec.StepFixConfiguration, Detail: advice}
	return problem
}

// A sentBody allows patience for each part of a request's body to leave, and wait after the last.
type sentBody struct {
	data           *bytes.Reader
	watch          *watchdog
	patience, wait time.Duration
}

func (b *sentBody) Read(p []byte) (int, error) {
	n, err := b.data.Read(p)
	switch {
	case b.data.Len() > 0:
		b.watch.allow(b.patience)
	case n > 0:
		b.watch.allow(b.wait)
	}
	return n, err
}

// A receivedBody allows patience for each part of an answer to arrive.
type receivedBody struct {
	body     io.ReadCloser
	watch    *watchdog
	patience time.Duration
}

func (b *receivedBody) Read(p []byte) (int, error) {
	b.watch.allow(b.patience)
	n, err := b.body.Read(p)
	b.watch.pause()
	if err != nil && err != io.EOF {
		return n, b.watch.problem(err)
	}
	return n, err
}

func (b *receivedBody) Close() error {
	defer b.watch.release()
	return b.body.Close()
}
