package netguard

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, handler http.HandlerFunc) (server *httptest.Server, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server, hits
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

func trusting(server *httptest.Server) Options {
	return Options{Proxy: http.ProxyURL(nil), Trusted: func(hostPort string) bool { return "http://"+hostPort == server.URL }}
}

func get(client *http.Client, address string) (string, error) {
	response, err := client.Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func assertRefused(t *testing.T, err error, hostPort string) {
	t.Helper()
	refused, ok := errors.AsType[*RefusedError](err)
	require.True(t, ok, "%v", err)
	assert.Equal(t, hostPort, refused.HostPort)
}

func TestPublic(t *testing.T) {
	for addr := range strings.FieldsSeq("8.8.8.8 ::ffff:8.8.8.8 2606:4700::1111") {
		assert.True(t, Public(netip.MustParseAddr(addr)), addr)
	}
	for addr := range strings.FieldsSeq(`127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
		224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 fe80::1%eth0 fd00:ec2::254 64:ff9b::7f00:1 2002:7f00:1::`) {
		assert.False(t, Public(netip.MustParseAddr(addr)), addr)
	}
	assert.False(t, Public(netip.Addr{}))
}

func TestLoopbackIsRefusedByAddressAndByName(t *testing.T) {
	server, hits := serve(t, hello)
	for _, address := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "LocalHost", 1)} {
		_, err := get(Client(Options{Proxy: http.ProxyURL(nil)}), address)
		assertRefused(t, err, strings.ToLower(strings.TrimPrefix(address, "http://")))
	}
	assert.Zero(t, hits.Load())
}

func TestTrustCoversOneHostAndNotItsRedirects(t *testing.T) {
	other, hits := serve(t, hello)
	server, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, other.URL, http.StatusFound)
			return
		}
		hello(w, r)
	})
	client := Client(trusting(server))
	body, err := get(client, server.URL)
	require.NoError(t, err)
	assert.Equal(t, "hello", body)

	_, err = get(client, server.URL+"/away")
	assertRefused(t, err, strings.TrimPrefix(other.URL, "http://"))
	assert.Zero(t, hits.Load())
}

func TestBehindAProxyTheTargetIsJudged(t *testing.T) {
	proxy, hits := serve(t, hello)
	proxyURL, err := url.Parse(proxy.URL)
	require.NoError(t, err)
	client := Client(Options{Proxy: http.ProxyURL(proxyURL)})
	names := map[string][]netip.Addr{
		"public.test": {netip.MustParseAddr("8.8.8.8")},
		"mixed.test":  {netip.MustParseAddr("8.8.8.8"), netip.MustParseAddr("10.0.0.1")},
	}
	client.Transport.(*transport).lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if names[host] == nil {
			return nil, errors.New("no such host")
		}
		return names[host], nil
	}

	_, err = get(client, "http://mixed.test/")
	assertRefused(t, err, "mixed.test:80")
	_, err = get(client, "http://unknown.test/")
	assert.ErrorContains(t, err, "cannot tell whether unknown.test:80 is public")
	assert.Zero(t, hits.Load())

	body, err := get(client, "http://public.test/")
	require.NoError(t, err)
	assert.Equal(t, "hello", body)
}

func TestLimits(t *testing.T) {
	server, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/exact":
			_, _ = w.Write(make([]byte, 1000))
		case "/declared":
			_, _ = w.Write(make([]byte, 1001))
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			_, _ = packer.Write(make([]byte, 100_000))
			_ = packer.Close()
		case "/stalled":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
	options := trusting(server)
	options.MaxBytes = 1000
	for path, want := range map[string]error{"/exact": nil, "/declared": ErrTooLarge, "/packed": ErrTooLarge} {
		_, err := get(Client(options), server.URL+path)
		assert.ErrorIs(t, err, want, path)
	}
	options.Timeout = 50 * time.Millisecond
	_, err := get(Client(options), server.URL+"/stalled")
	assert.True(t, os.IsTimeout(err), "%v", err)
}
