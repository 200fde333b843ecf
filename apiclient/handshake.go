package apiclient

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	handshakeLife = 10 * time.Minute
	// limitsWait bounds the handshake for a caller that can do without it.
	limitsWait = 3 * time.Second
)

// A handshake is the server's last answer to GET version.
type handshake = atomic.Pointer[announcement]

type announcement struct {
	info    *spec.ServerInfo
	expires time.Time
}

// Server returns what the server says about itself, which is remembered for
// ten minutes. A server without the route announces nothing.
func (c *Client) Server(ctx context.Context) (*spec.ServerInfo, error) {
	if last := c.handshake.Load(); last != nil && time.Now().Before(last.expires) {
		return last.info, nil
	}
	info := new(spec.ServerInfo)
	err := c.do(ctx, call{method: http.MethodGet, path: "version"}, func(a *answer) *spec.Problem {
		info = readServerInfo(gjson.ParseBytes(a.body))
		return a.decode(new(struct{}), "protocol_version")
	})
	if err != nil && !errors.Is(err, spec.RequestNotFound) {
		return nil, err
	}
	c.handshake.Store(&announcement{info, time.Now().Add(handshakeLife)})
	return info, nil
}

// readServerInfo ignores each member that is malformed, and keeps the others.
func readServerInfo(body gjson.Result) *spec.ServerInfo {
	limit := func(name string) int64 {
		value := body.Get("limits.method_tree." + name)
		if value.Type != gjson.Number || value.Num != float64(value.Int()) {
			return 0
		}
		return max(0, value.Int())
	}
	info := &spec.ServerInfo{
		ProtocolVersion:       body.Get("protocol_version").Str,
		Implementation:        body.Get("implementation").Str,
		ImplementationVersion: body.Get("implementation_version").Str,
		BlobStore:             body.Get("blob_store").Type == gjson.True,
		Limits: spec.ServerLimits{MethodTree: spec.TreeLimits{
			MaxFiles:       int(limit("max_files")),
			MaxFileBytes:   limit("max_file_bytes"),
			MaxTotalBytes:  limit("max_total_bytes"),
			MaxInlineBytes: limit("max_inline_bytes"),
		}},
	}
	for _, extension := range body.Get("extensions").Array() {
		info.Extensions = append(info.Extensions, spec.Extension(extension.Str))
	}
	return info
}

// serverOrNil is Server for a call that can go ahead without the answer. It
// fails only if the server cannot be reached, as that call would.
func (c *Client) serverOrNil(ctx context.Context) (*spec.ServerInfo, error) {
	info, err := c.Server(ctx)
	if errors.Is(err, spec.ClientUnreachable) || errors.Is(err, spec.ClientTimeout) {
		return nil, err
	}
	return info, nil
}

// need refuses what the server cannot do without the extension.
func (c *Client) need(ctx context.Context, extension spec.Extension, what, next string) error {
	info, err := c.Server(ctx)
	if err == nil && !info.Has(extension) {
		return c.unsupported(what).Next("%s", next)
	}
	return err
}

// ExecutesOnly reports whether the server says that it keeps no runs and no
// files, so that [Client.Execute] is the only way to run a method on it.
func (c *Client) ExecutesOnly(ctx context.Context) (bool, error) {
	info, err := c.serverOrNil(ctx)
	return info != nil && info.Implementation == "pipelex-api", err
}

// Deduplicates reports whether a start that is sent again with its idempotency key is known to start nothing.
func (c *Client) Deduplicates(ctx context.Context) bool {
	info, _ := c.Server(ctx) // a server that does not say is taken not to
	return c.deduplicates(info)
}

// deduplicates reports whether the server is known to honour Idempotency-Key.
func (c *Client) deduplicates(info *spec.ServerInfo) bool {
	return c.Origin() == DefaultBaseURL ||
		info != nil && (info.Implementation == "pipelex-hosted" || info.Has(spec.ExtensionIdempotency))
}

// Limits returns the bounds that the server announces, and the defaults for the rest.
func (c *Client) Limits(ctx context.Context) spec.TreeLimits {
	ctx, cancel := context.WithTimeout(ctx, limitsWait)
	defer cancel()
	info, _ := c.Server(ctx) // the request that follows reports a failure
	return treeLimits(info)
}

func treeLimits(info *spec.ServerInfo) spec.TreeLimits {
	defaults := spec.DefaultTreeLimits()
	if info == nil {
		return defaults
	}
	announced := info.Limits.MethodTree
	return spec.TreeLimits{
		MaxFiles:       cmp.Or(announced.MaxFiles, defaults.MaxFiles),
		MaxFileBytes:   cmp.Or(announced.MaxFileBytes, defaults.MaxFileBytes),
		MaxTotalBytes:  cmp.Or(announced.MaxTotalBytes, defaults.MaxTotalBytes),
		MaxInlineBytes: min(cmp.Or(announced.MaxInlineBytes, defaults.MaxInlineBytes), defaults.MaxInlineBytes),
	}
}
