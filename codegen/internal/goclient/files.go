package goclient

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// UploadFile stores a file of this machine on the server, and returns the URL to give a Document or an Image.
func (c *Client) UploadFile(ctx context.Context, path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return c.Upload(ctx, filepath.Base(path), data)
}

// Upload is [Client.UploadFile] for a file's name and bytes. For a server that stores no files, the URL holds them itself.
func (c *Client) Upload(ctx context.Context, name string, data []byte) (string, error) {
	mediaType, _, _ := strings.Cut(cmp.Or(mime.TypeByExtension(filepath.Ext(name)), http.DetectContentType(data)), ";")
	encoded := base64.StdEncoding.EncodeToString(data)
	var stored struct {
		URI string `json:"uri"`
	}
	err := c.post(ctx, "upload", map[string]string{"filename": name, "content_type": mediaType, "data": encoded}, &stored)
	var refusal *RunError
	if errors.As(err, &refusal) && refusal.Status == http.StatusNotFound {
		return "data:" + mediaType + ";base64," + encoded, nil
	}
	return stored.URI, err
}

// Download returns the bytes of a Document or an Image that a run has stored, given its URL.
func (c *Client) Download(ctx context.Context, storedURL string) ([]byte, error) {
	var link struct {
		URL string `json:"url"`
	}
	if err := c.post(ctx, "resolve-storage-url", map[string]string{"uri": storedURL}, &link); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.URL, nil) // it is signed, and takes no key
	if err != nil {
		return nil, err
	}
	response, err := cmp.Or(c.HTTPClient, http.DefaultClient).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download %s: %s", storedURL, response.Status)
	}
	return io.ReadAll(response.Body)
}
