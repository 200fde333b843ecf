package apiclient

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	// maxInlineUpload is what fits through the hosted gateway as base64, with a margin.
	maxInlineUpload = 7 << 20
	maxResolveURIs  = 100
	// linkMargin is how long a link must still last to be worth following.
	linkMargin = 10 * time.Second
)

// Upload stores a file: a small one in the request, a large one through a grant.
func (c *Client) Upload(ctx context.Context, upload spec.Upload) (*spec.StoredFile, error) {
	header := spec.FileHeader{Filename: upload.Filename, ContentType: cmp.Or(upload.ContentType, "application/octet-stream")}
	if upload.Kind != spec.FileUploaded {
		header.Kind = upload.Kind
	}
	header.MethodID = upload.MethodID
	store := c.uploadInline
	if len(upload.Data) > maxInlineUpload {
		store = c.uploadByGrant
	}
	stored, err := store(ctx, header, upload.Data)
	if errors.Is(err, spec.RequestNotFound) {
		return nil, c.unsupported("store this file").Next("Give the file as a public https URL.")
	}
	return stored, err
}

func (c *Client) uploadInline(ctx context.Context, header spec.FileHeader, data []byte) (*spec.StoredFile, error) {
	if data == nil {
		data = []byte{}
	}
	return ask[spec.StoredFile](ctx, c, call{
		method: http.MethodPost, path: "upload", body: spec.UploadBody{FileHeader: header, Data: data},
		wait: slowWait, once: true, members: []string{"uri"},
	})
}

func (c *Client) uploadByGrant(ctx context.Context, header spec.FileHeader, data []byte) (*spec.StoredFile, error) {
	if header.Kind != "" {
		return nil, c.unsupported("keep a file of over 7 MiB as a test file").Next("Upload it as an ordinary file, or use a smaller one.")
	}
	size := int64(len(data))
	grant, err := ask[spec.Grant](ctx, c, call{
		method: http.MethodPost, path: "upload/grant", body: spec.GrantBody{FileHeader: header, Size: size}, members: []string{"uri", "url"},
	})
	if err != nil {
		return nil, err
	}
	if grant.MaxBytes > 0 && size > grant.MaxBytes {
		return nil, spec.Problemf(spec.RequestTooLarge, "%q has %d bytes, and the server takes at most %d.", header.Filename, size, grant.MaxBytes).
			With("size", size).With("limit", grant.MaxBytes)
	}
	if err := c.putLink(ctx, grant.UploadTarget, data); err != nil {
		return nil, err
	}
	return &spec.StoredFile{URI: grant.URI, Filename: header.Filename}, nil
}

// ListFiles returns a page of the stored files.
func (c *Client) ListFiles(ctx context.Context, query spec.FileQuery) (*spec.Page[spec.FileRow], error) {
	filters := url.Values{"q": {query.Text}, "kind": {string(query.Kind)}, "format": query.Formats, "method_id": {query.MethodID}}
	return list[spec.FileRow](ctx, c, "files", filters, query.Paging, "file_id", "uri", "name", "size")
}

// Resolve gets a signed link for each storage URI.
func (c *Client) Resolve(ctx context.Context, uris []string) ([]spec.ResolvedFile, error) {
	files := make([]spec.ResolvedFile, 0, len(uris))
	for chunk := range slices.Chunk(uris, maxResolveURIs) {
		var links spec.Links
		call := call{method: http.MethodPost, path: "resolve-storage-url/bulk", body: spec.ResolveBody{URIs: chunk}}
		err := c.do(ctx, call, func(a *answer) *spec.Problem {
			problem := a.decode(&links, "items")
			if problem == nil && !slices.EqualFunc(links.Items, chunk, func(link spec.Link, uri string) bool { return link.URI == uri }) {
				return a.unreadable("its links are not for the files that were asked for")
			}
			return problem
		})
		if err != nil {
			return nil, err
		}
		for _, link := range links.Items {
			file := spec.ResolvedFile{URI: link.URI, ContentType: link.ContentType, URL: link.URL, ExpiresAt: link.ExpiresAt}
			if link.Error != nil {
				file.Problem = spec.Problemf(spec.InputReferenceNotFound, "The server has no file %s for this key: %s", link.URI, link.Error.Detail)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// Open downloads a resolved file, with a fresh link if its own is about to expire.
func (c *Client) Open(ctx context.Context, file spec.ResolvedFile) (io.ReadCloser, error) {
	if expires, err := time.Parse(time.RFC3339, file.ExpiresAt); err == nil && time.Until(expires) < linkMargin {
		fresh, err := c.Resolve(ctx, []string{file.URI})
		if err != nil {
			return nil, err
		}
		file = fresh[0]
	}
	if file.Problem != nil {
		return nil, file.Problem
	}
	return c.getLink(ctx, file.URL)
}
