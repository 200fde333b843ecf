package apiclient

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/pipelain/pipelain-mcp/spec"
)

// followLink sends a request to a signed link. It carries none of the API's
// headers, and no problem quotes the link or the storage's answer, which may repeat it.
func (c *Client) followLink(ctx context.Context, target spec.UploadTarget, body []byte) (*http.Response, error) {
	link, problem := c.checkLink(target.URL)
	if problem != nil {
		return nil, problem
	}
	header := http.Header{"User-Agent": {""}}
	for name, value := range target.Headers {
		header.Set(name, value)
	}
	var response *http.Response
	problem = repeat(ctx, func() (*spec.Problem, bool) {
		e := &exchange{method: target.Method, url: link, header: header, body: body, wait: c.config.Patience}
		var err error
		if response, err = c.send(ctx, e); err != nil { //nolint:bodyclose // closed below or by the caller
			problem := spec.AsProblem(err)
			return problem, mayHelp(problem, e.connected.Load())
		}
		alreadyStored := response.StatusCode == http.StatusPreconditionFailed && header.Get("If-None-Match") != ""
		if response.StatusCode/100 == 2 || alreadyStored {
			return nil, false
		}
		_ = response.Body.Close()
		a := &answer{status: response.StatusCode, header: response.Header}
		return a.stamp(storageRefusal(a.status)), statusCode(a.status) == spec.RuntimeUnavailable
	})
	if problem != nil {
		return nil, problem
	}
	return response, nil
}

func (c *Client) checkLink(text string) (*url.URL, *spec.Problem) {
	plainAllowed := c.origin.Scheme == "http"
	if c.config.PlainLinks != nil {
		plainAllowed = *c.config.PlainLinks
	}
	link, err := url.Parse(text)
	switch {
	case err != nil || link.Host == "" || (link.Scheme != "https" && link.Scheme != "http"):
		return nil, linkRefused("not_a_link", "is not an http or https address")
	case link.User != nil:
		return nil, linkRefused("credentials", "holds a user name")
	case link.Scheme == "http" && !plainAllowed:
		return nil, linkRefused("plain_http", "is not encrypted").
			Next("If the storage is on a network that you trust, set PIPELEX_MCP_ARTIFACTS_ALLOW_HTTP=true.")
	}
	return link, nil
}

func linkRefused(reason, why string) *spec.Problem {
	return spec.Problemf(spec.ClientLinkRefused, "The server's link to a stored file %s.", why).
		With("reason", reason).Next("Ask the server's operator to check its storage settings.")
}

func storageRefusal(status int) *spec.Problem {
	switch {
	case status/100 == 3:
		return linkRefused("redirect", "leads to another address")
	case status == http.StatusNotFound || status == http.StatusGone:
		return spec.Problemf(spec.InputReferenceNotFound, "The storage no longer has the file.")
	case status == http.StatusRequestEntityTooLarge:
		return spec.Problemf(spec.RequestTooLarge, "The storage refused the file as too large.")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return spec.Problemf(spec.RuntimeUnavailable, "The storage refused the link, which may have expired.")
	}
	return spec.Problemf(spec.RuntimeUnavailable, "The storage answered %d.", status)
}

func (c *Client) putLink(ctx context.Context, target spec.UploadTarget, data []byte) error {
	target.Method = cmp.Or(target.Method, http.MethodPut)
	response, err := c.followLink(ctx, target, data)
	if err != nil {
		return err
	}
	_ = response.Body.Close() // the status has said that the bytes are stored
	return nil
}

func (c *Client) getLink(ctx context.Context, link string) (io.ReadCloser, error) {
	response, err := c.followLink(ctx, spec.UploadTarget{Method: http.MethodGet, URL: link}, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
