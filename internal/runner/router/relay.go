package router

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A server that has only /v1/execute answers when the run has ended, and then
// forgets it. Such a run is relayed: the local runner records it and gives it an
// id, and its detached process makes the one request and keeps the answer.

// relayed is the local runner as the keeper of relayed runs and their files.
type relayed struct{ *runner.Runner }

func (relayed) Identity() spec.Identity { return spec.Identity{Name: spec.Hosted} }

func (relayed) Steps(context.Context, string, spec.StepQuery) ([]spec.Step, error) {
	return nil, spec.Problemf(spec.RuntimeUnsupported, "The server that ran this does not report a step's prompt or output.").
		Next("Read the run's results whole, or set PIPELAIN_RUNNER=local and run the method on this machine.")
}

func (relayed) Cancel(context.Context, string) (*spec.Run, error) {
	return nil, spec.Problemf(spec.RuntimeUnsupported, "The server that has this run cannot cancel it.").Next("Let the run end.")
}

// ListRuns leaves out the runs that were made on this machine.
func (r relayed) ListRuns(ctx context.Context, query spec.RunQuery) (*spec.Page[spec.Run], error) {
	for {
		page, err := r.Runner.ListRuns(ctx, query)
		if err != nil {
			return nil, err
		}
		page.Items = slices.DeleteFunc(page.Items, func(run spec.Run) bool { return !runner.IsRelayed(run.ID) })
		if len(page.Items) > 0 || page.NextCursor == nil {
			return page, nil
		}
		query.Cursor = *page.NextCursor
	}
}

func (r relayed) Resolve(ctx context.Context, uris []string) ([]spec.ResolvedFile, error) {
	files, err := r.Runner.Resolve(ctx, uris)
	for i, file := range files {
		if file.Problem != nil && errors.Is(file.Problem, spec.InputReferenceNotFound) {
			files[i].Problem = spec.Problemf(spec.InputReferenceNotFound, "%s is not on this machine, and the server has no route to read its files.", file.URI).
				Next("Take the file from the server's own storage, or set PIPELAIN_RUNNER=local and run the method on this machine.")
		}
	}
	return files, err
}

// serverAt connects a run's own process to the server that the run was meant for.
func (r *Router) serverAt(ctx context.Context, origin string) (*apiclient.Client, error) {
	credentials, err := r.keys.Pipelex(ctx)
	if err != nil {
		return nil, err
	}
	server, err := r.connect(credentials)
	if err != nil {
		return nil, err
	}
	if server.Origin() != origin {
		return nil, spec.Problemf(spec.ClientNotConfigured, "The run was meant for %s, but the base URL is now %s, so it was not sent.", origin, server.Origin()).
			With("setting", "base_url").Next("Start the run again.")
	}
	return server, nil
}

// relay makes a relayed run's request, from the run's own process.
func (r *Router) relay(ctx context.Context, origin string, req spec.StartRequest) (*spec.Results, error) {
	server, err := r.serverAt(ctx, origin)
	if err != nil {
		return nil, err
	}
	if req.Inputs, err = embedFiles(ctx, r.local, req.Inputs); err != nil {
		return nil, err
	}
	results, err := server.Execute(ctx, req)
	return results, locateProblem(ctx, r.analyzer, req.Method, err)
}

// embedFiles replaces the URIs of files on this machine with data URLs. Other URIs may be the server's own.
func embedFiles(ctx context.Context, files spec.Files, inputs json.RawMessage) (json.RawMessage, error) {
	written := map[string]string{} // each URI, by the JSON that spells it
	collectURIs(gjson.ParseBytes(inputs), written)
	for spelling, uri := range written {
		resolved, err := files.Resolve(ctx, []string{uri})
		if err != nil {
			return nil, err
		}
		if resolved[0].Problem != nil {
			continue
		}
		url, err := dataURL(ctx, files, resolved[0])
		if err != nil {
			return nil, err
		}
		inputs = bytes.ReplaceAll(inputs, []byte(spelling), gjson.AppendJSONString(nil, url))
	}
	return inputs, nil
}

func collectURIs(value gjson.Result, written map[string]string) {
	if strings.HasPrefix(value.Str, spec.StorageScheme) {
		written[value.Raw] = value.Str
	}
	if value.Type == gjson.JSON {
		for _, member := range value.ForEach {
			collectURIs(member, written)
		}
	}
}

func dataURL(ctx context.Context, files spec.Files, file spec.ResolvedFile) (string, error) {
	body, err := files.Open(ctx, file)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	mediaType, _, _ := strings.Cut(cmp.Or(file.ContentType, "application/octet-stream"), ";")
	return dataurl.Encode(mediaType, data), err
}
