package apiclient

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/pipelain/pipelain-mcp/spec"
)

// askMethod makes a call whose path follows the method's.
func askMethod[T any](ctx context.Context, c *Client, methodID string, call call) (*T, error) {
	if !spec.IsID(methodID) {
		return nil, spec.Problemf(spec.CatalogNotFound, "%.200q is not a bare method id.", methodID)
	}
	call.path, call.absent = "methods/"+methodID+call.path, spec.CatalogNotFound
	return ask[T](ctx, c, call)
}

// ListMethods returns a page of the catalog.
func (c *Client) ListMethods(ctx context.Context, query spec.MethodQuery) (*spec.Page[spec.MethodRow], error) {
	return list[spec.MethodRow](ctx, c, "methods", url.Values{"q": {query.Text}}, query.Paging, "method_id", "name", "created_at")
}

// CreateMethod saves a new method. It is never sent twice, since that would make two.
func (c *Client) CreateMethod(ctx context.Context, name string, tree *spec.Tree) (*spec.SavedMethod, error) {
	return sendMethod(ctx, c, spec.Method{Tree: tree}, func(wire spec.WireMethod, _ *spec.ServerInfo) (*spec.SavedMethod, error) {
		return ask[spec.SavedMethod](ctx, c, call{
			method: http.MethodPost, path: "methods", body: spec.MethodBody{Name: name, Files: wire.Files},
			once: true, members: []string{"method_id", "updated_at"},
			unsure: &spec.NextStep{Kind: spec.StepRefresh, Detail: "The method may have been created. List the catalog before saving it as new again."},
		})
	})
}

// GetMethod returns the method with the files of its draft. UpdatedAt is empty
// for another organization's public method.
func (c *Client) GetMethod(ctx context.Context, methodID string) (*spec.SavedMethod, error) {
	return askMethod[spec.SavedMethod](ctx, c, methodID, call{method: http.MethodGet, members: []string{"method_id"}})
}

// GetVersion returns a published version with its files.
func (c *Client) GetVersion(ctx context.Context, methodID string, version int) (*spec.MethodVersion, error) {
	return askMethod[spec.MethodVersion](ctx, c, methodID, call{
		method: http.MethodGet, path: "/versions/" + strconv.Itoa(version), members: []string{"version", "files"},
	})
}

// ReadMethodFile downloads a listed file and checks its size and hash.
func (c *Client) ReadMethodFile(ctx context.Context, file spec.MethodFile) ([]byte, error) {
	if file.Size > maxAnswerBytes {
		return nil, spec.Problemf(spec.ClientDownloadLimitExceeded, "%q is larger than 128 MiB.", file.Path).With("limit", maxAnswerBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	body, err := c.getLink(ctx, file.URL)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, file.Size+1))
	if err != nil {
		return nil, spec.AsProblem(err)
	}
	if spec.NewFile(file.Path, data).Blob() != (spec.Blob{SHA256: file.SHA256, Size: file.Size}) {
		return nil, spec.Problemf(spec.ClientResponseUnreadable, "The download of %q does not match its size and hash.", file.Path).
			At(spec.Location{File: file.Path})
	}
	return data, nil
}

// WriteDraft replaces the draft. It is never sent twice, since a write that had landed would conflict with itself.
func (c *Client) WriteDraft(ctx context.Context, methodID string, tree *spec.Tree, expectedUpdatedAt string) (*spec.SavedMethod, error) {
	return sendMethod(ctx, c, spec.Method{Tree: tree}, func(wire spec.WireMethod, _ *spec.ServerInfo) (*spec.SavedMethod, error) {
		body := spec.DraftBody{ExpectedUpdatedAt: expectedUpdatedAt}
		if len(wire.Files) > 0 {
			body.Files = wire.Files
		}
		return askMethod[spec.SavedMethod](ctx, c, methodID, call{
			method: http.MethodPut, path: "/draft", body: body, once: true, members: []string{"method_id", "updated_at"},
			unsure: &spec.NextStep{Kind: spec.StepRefresh, Detail: "The draft may have been written. Read the method before saving again."},
		})
	})
}

// RenameMethod changes the method's name.
func (c *Client) RenameMethod(ctx context.Context, methodID, name string) (*spec.SavedMethod, error) {
	return askMethod[spec.SavedMethod](ctx, c, methodID, call{
		method: http.MethodPatch, body: spec.MethodBody{Name: name}, members: []string{"method_id", "name"},
	})
}

// Publish makes the draft a version, if it is still the one that the token names.
func (c *Client) Publish(ctx context.Context, methodID, expectedUpdatedAt string) (*spec.Publication, error) {
	return askMethod[spec.Publication](ctx, c, methodID, call{
		method: http.MethodPost, path: "/publish", body: spec.PublishBody{ExpectedUpdatedAt: expectedUpdatedAt},
		wait: slowWait, members: []string{"outcome", "method.method_id", "[version.version,reason].0"},
	})
}
