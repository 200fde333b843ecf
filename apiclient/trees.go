package apiclient

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/spec"
)

const parallelUploads = 8

// sendMethod hands send the method as it travels to this server, and what the
// server announced, if it is known. A large tree is uploaded first and named by hash.
func sendMethod[T any](ctx context.Context, c *Client, method spec.Method, send func(spec.WireMethod, *spec.ServerInfo) (*T, error)) (*T, error) {
	info, err := c.serverOrNil(ctx)
	if err != nil {
		return nil, err
	}
	files := filesOf(method)
	if info == nil || !info.BlobStore || fitsInline(method, files, treeLimits(info).MaxInlineBytes) {
		return send(wireMethod(method, false), info)
	}
	// A server may drop a blob between its upload and the request, so this is tried twice.
	for attempt := 1; ; attempt++ {
		if err := c.uploadBlobs(ctx, files); err != nil {
			return nil, err
		}
		value, err := send(wireMethod(method, true), info)
		if attempt == 2 || !errors.Is(err, spec.RequestBlobsMissing) {
			return value, err
		}
	}
}

func filesOf(method spec.Method) []spec.File {
	var files []spec.File
	if method.Tree != nil {
		files = append(files, method.Tree.Files()...)
	}
	for _, tree := range method.Dependencies {
		files = append(files, tree.Files()...)
	}
	return files
}

func sizeOf(files []spec.File) (size int64) {
	for _, file := range files {
		size += int64(len(file.Data))
	}
	return size
}

func fitsInline(method spec.Method, files []spec.File, limit int64) bool {
	if len(files) == 0 {
		return true
	}
	if sizeOf(files) > limit {
		return false
	}
	encoded, err := json.Marshal(wireMethod(method, false))
	return err == nil && int64(len(encoded)) <= limit
}

func wireMethod(method spec.Method, byHash bool) spec.WireMethod {
	wire := spec.WireMethod{Ref: method.Ref, ID: method.ID, Dependencies: map[string]spec.WireTree{}}
	if method.Tree != nil {
		wire.Files = method.Tree.Wire(byHash)
	}
	for address, tree := range method.Dependencies {
		wire.Dependencies[address] = tree.Wire(byHash)
	}
	return wire
}

// uploadBlobs sends the files that the server does not hold yet.
func (c *Client) uploadBlobs(ctx context.Context, files []spec.File) error {
	data := make(map[spec.Blob][]byte, len(files))
	for _, file := range files {
		data[file.Blob()] = file.Data
	}
	blobs := slices.SortedFunc(maps.Keys(data), func(a, b spec.Blob) int { return strings.Compare(a.SHA256, b.SHA256) })
	var lacking spec.MissingBlobs
	err := c.do(ctx, call{method: http.MethodPost, path: "blobs/missing", body: spec.BlobsBody{Blobs: blobs}}, func(a *answer) *spec.Problem {
		if problem := a.decode(&lacking, "missing"); problem != nil {
			return problem
		}
		for _, missing := range lacking.Missing {
			if _, ours := data[missing.Blob]; !ours {
				return a.unreadable("it asks for a file that the method does not have")
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for _, missing := range lacking.Missing {
		group.Go(func() error { return c.putLink(ctx, missing.Upload, data[missing.Blob]) })
	}
	return group.Wait()
}
