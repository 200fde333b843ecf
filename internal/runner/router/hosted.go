package router

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// hosted is the client of a server, with what this machine adds to it: lines
// for its errors and, if it only executes, the runs and files that it does not keep.
type hosted struct {
	*apiclient.Client
	analyzer spec.Analyzer
	relayed  relayed
}

func (h hosted) Validate(ctx context.Context, method spec.Method) (*spec.Verdict, error) {
	verdict, err := h.Client.Validate(ctx, score.WithoutTests(method))
	if err == nil {
		locate(ctx, h.analyzer, method, verdict.Errors, verdict.Warnings)
		verdict.Repairable = !verdict.IsValid && h.canRepair(ctx, method)
		h.lint(ctx, method, verdict)
	}
	return verdict, err
}

func (h hosted) canRepair(ctx context.Context, method spec.Method) bool {
	if method.Tree == nil {
		return false
	}
	verdict, err := h.analyzer.Check(ctx, method)
	return err == nil && verdict.Repairable
}

func (h hosted) PipeIO(ctx context.Context, method spec.Method, pipeRef string) (*spec.PipeIO, error) {
	pipe, err := h.Client.PipeIO(ctx, method, pipeRef)
	if err == nil {
		locate(ctx, h.analyzer, method, pipe.Errors)
	}
	return pipe, err
}

// Codegen is not part of [spec.Runner]: a caller asks for it by its own interface.
func (h hosted) Codegen(ctx context.Context, method spec.Method, target string) (*spec.GeneratedCode, error) {
	code, err := h.Client.Codegen(ctx, method, target)
	if err == nil {
		locate(ctx, h.analyzer, method, code.Errors)
	}
	return code, err
}

func (h hosted) start(ctx context.Context, req spec.StartRequest) (*spec.Run, error) {
	executesOnly, err := h.ExecutesOnly(ctx)
	if err != nil {
		return nil, err
	}
	if !executesOnly {
		run, err := h.Client.Start(ctx, req)
		if !lacksRoute(err) {
			return run, locateProblem(ctx, h.analyzer, req.Method, err)
		}
	}
	if err := h.CheckOptions(ctx, req.RunOptions); err != nil {
		return nil, err
	}
	return h.relayed.StartRelayed(ctx, h.Origin(), req)
}

// lacksRoute reports whether the server answered that it does not serve a route, and so did nothing.
func lacksRoute(err error) bool {
	return errors.Is(err, spec.RequestNotFound) || errors.Is(err, spec.RuntimeUnsupported) && spec.AsProblem(err).Status != 0
}

// keeper returns who keeps runs and files: the server, or this machine on its behalf.
func (h hosted) keeper(ctx context.Context, runID string) (spec.Runner, error) {
	if runner.IsRelayed(runID) {
		return h.relayed, nil
	}
	executesOnly, err := h.ExecutesOnly(ctx)
	if executesOnly {
		return h.relayed, nil
	}
	return h.Client, err
}

// kept asks the keeper of a run, or of files if runID is empty.
func kept[T any](ctx context.Context, h hosted, runID string, ask func(spec.Runner) (T, error)) (T, error) {
	keeper, err := h.keeper(ctx, runID)
	if err != nil {
		var none T
		return none, err
	}
	return ask(keeper)
}

func (h hosted) Status(ctx context.Context, runID string, wait time.Duration) (*spec.Run, error) {
	return kept(ctx, h, runID, func(r spec.Runner) (*spec.Run, error) { return r.Status(ctx, runID, wait) })
}

func (h hosted) Progress(ctx context.Context, runID string) (*spec.Progress, error) {
	return kept(ctx, h, runID, func(r spec.Runner) (*spec.Progress, error) { return r.Progress(ctx, runID) })
}

func (h hosted) Results(ctx context.Context, runID string, artifacts ...spec.Artifact) (*spec.Results, error) {
	return kept(ctx, h, runID, func(r spec.Runner) (*spec.Results, error) {
		if _, local := r.(relayed); local {
			return r.Results(ctx, runID, artifacts...)
		}
		return h.relayed.Reviewed(ctx, r, runID, artifacts)
	})
}

func (h hosted) ListRuns(ctx context.Context, query spec.RunQuery) (*spec.Page[spec.Run], error) {
	page, err := kept(ctx, h, "", func(r spec.Runner) (*spec.Page[spec.Run], error) { return r.ListRuns(ctx, query) })
	if errors.Is(err, spec.RuntimeUnsupported) {
		// A server may only execute without saying so, which its relayed runs show.
		if page, err := h.relayed.ListRuns(ctx, query); err == nil && len(page.Items) > 0 {
			return page, nil
		}
	}
	return page, err
}

func (h hosted) Upload(ctx context.Context, upload spec.Upload) (*spec.StoredFile, error) {
	return kept(ctx, h, "", func(r spec.Runner) (*spec.StoredFile, error) { return r.Upload(ctx, upload) })
}

func (h hosted) ListFiles(ctx context.Context, query spec.FileQuery) (*spec.Page[spec.FileRow], error) {
	return kept(ctx, h, "", func(r spec.Runner) (*spec.Page[spec.FileRow], error) { return r.ListFiles(ctx, query) })
}

func (h hosted) Resolve(ctx context.Context, uris []string) ([]spec.ResolvedFile, error) {
	return kept(ctx, h, "", func(r spec.Runner) ([]spec.ResolvedFile, error) { return r.Resolve(ctx, uris) })
}

func (h hosted) Open(ctx context.Context, file spec.ResolvedFile) (io.ReadCloser, error) {
	return kept(ctx, h, "", func(r spec.Runner) (io.ReadCloser, error) { return r.Open(ctx, file) })
}
