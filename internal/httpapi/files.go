package httpapi

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxURIs      = 100
	maxNameBytes = 1024
)

func checkHeader(header spec.FileHeader) error {
	switch {
	case header.Filename == "" || len(header.Filename) > maxNameBytes:
		return invalid("filename", "filename is required, and has at most %d bytes.", maxNameBytes)
	case len(header.ContentType) > 255 || strings.ContainsFunc(header.ContentType, func(r rune) bool { return r < ' ' || r > '~' }):
		return invalid("content_type", "content_type is a media type, such as application/pdf.")
	}
	return nil
}

func (c *call) upload() (any, error) {
	var body spec.UploadBody
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if err := checkHeader(body.FileHeader); err != nil {
		return nil, err
	} else if body.Data == nil {
		return nil, invalid("data", "data is required, in base64.")
	}
	return c.Backend.Upload(c.ctx, spec.Upload{Filename: body.Filename, ContentType: body.ContentType, Data: body.Data, Kind: body.Kind, MethodID: body.MethodID})
}

func (c *call) grant() (any, error) {
	var body spec.GrantBody
	if err := c.decode(&body, "method_id"); err != nil {
		return nil, err
	} else if err := checkHeader(body.FileHeader); err != nil {
		return nil, err
	}
	switch {
	case body.Size < 0:
		return nil, invalid("size", "size cannot be negative.")
	case body.Size > maxUploadBytes:
		return nil, tooLarge("The file", maxUploadBytes).Next("Give a smaller file.")
	case body.Kind != "" && body.Kind != spec.FileUploaded:
		return nil, unsupported("kind")
	}
	granted := link{
		Blob: spec.Blob{Size: body.Size}, FileID: "fl_" + strings.ToLower(rand.Text()),
		KeyName: c.key.Name, Name: body.Filename, ContentType: cmp.Or(body.ContentType, "application/octet-stream"),
	}
	target, expires := c.uploadTarget(granted)
	return spec.Grant{URI: granted.file().URI, UploadTarget: target, ExpiresAt: expires, MaxBytes: maxUploadBytes}, nil
}

func (c *call) uploadTarget(l link) (target spec.UploadTarget, expires string) {
	target = spec.UploadTarget{Method: http.MethodPut, Headers: map[string]string{}}
	target.URL, expires = c.sign(http.MethodPut, l)
	return target, expires
}

func (c *call) missingBlobs() (any, error) {
	var body spec.BlobsBody
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	limits, answer := c.Backend.Limits(c.ctx), spec.MissingBlobs{Missing: []spec.MissingBlob{}}
	if len(body.Blobs) > limits.MaxFiles {
		return nil, invalid("blobs", "A method has at most %d files.", limits.MaxFiles)
	}
	err := c.store.Read(c.ctx, func(tx store.Tx) error {
		for _, blob := range body.Blobs {
			if !spec.IsSHA256(blob.SHA256) || blob.Size < 0 {
				return invalid("blobs", "A blob has a sha256, in lowercase hex, and a size.")
			} else if blob.Size > limits.MaxFileBytes {
				return tooLarge("A file of the method", limits.MaxFileBytes).Next("Give it as an input instead.")
			}
			if has, err := tx.HasBlob(blob); err != nil {
				return err
			} else if !has {
				target, _ := c.uploadTarget(link{Blob: blob})
				answer.Missing = append(answer.Missing, spec.MissingBlob{Blob: blob, Upload: target})
			}
		}
		return nil
	})
	return answer, err
}

func (c *call) resolveMany() (any, error) {
	var body spec.ResolveBody
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if len(body.URIs) > maxURIs {
		return nil, invalid("uris", "At most %d URIs can be resolved at a time.", maxURIs)
	}
	items, err := c.resolve(body.URIs...)
	return spec.Links{Items: items}, err
}

func (c *call) resolveOne() (any, error) {
	var body struct {
		URI string `json:"uri"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	items, err := c.resolve(body.URI)
	if err != nil {
		return nil, err
	} else if refusal := items[0].Error; refusal != nil {
		return nil, spec.Problemf(spec.InputReferenceNotFound, "%s", refusal.Detail).At(spec.Location{Field: "uri"})
	}
	return items[0], nil
}

func (c *call) resolve(uris ...string) ([]spec.Link, error) {
	items := make([]spec.Link, len(uris))
	return items, c.store.Read(c.ctx, func(tx store.Tx) error {
		for i, uri := range uris {
			item := &items[i]
			item.URI = uri
			file, err := tx.File(uri)
			if errors.Is(err, store.ErrNotFound) {
				item.Error = &spec.Item{Code: "invalid_storage_uri", Detail: "No file is stored under this URI."}
				continue
			} else if err != nil {
				return err
			}
			item.ContentType = file.MediaType
			item.URL, item.ExpiresAt = c.linkTo(file)
		}
		return nil
	})
}
