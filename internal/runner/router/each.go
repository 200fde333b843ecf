package router

import (
	"context"
	"io"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/runner/each"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A server knows nothing of items, checks or test cases. This machine adds them.

var _ spec.EachRunner = hosted{}

func (h hosted) StartEach(ctx context.Context, req spec.EachRequest) (*spec.Run, error) {
	if err := h.CheckOptions(ctx, spec.RunOptions{DryRun: req.DryRun, Model: req.Model}); err != nil {
		return nil, err
	}
	return h.relayed.StartEachOn(ctx, h, h.Origin(), req)
}

func (h hosted) Start(ctx context.Context, req spec.StartRequest) (*spec.Run, error) {
	return h.relayed.StartReviewed(ctx, h, req, func() (*spec.Run, error) { return h.start(ctx, req) })
}

func (r relayed) Results(ctx context.Context, runID string, artifacts ...spec.Artifact) (*spec.Results, error) {
	return r.Reviewed(ctx, r.Runner, runID, artifacts)
}

// lint adds the mistakes in a method's checks and test cases to a server's verdict, unless it has them.
func (h hosted) lint(ctx context.Context, method spec.Method, verdict *spec.Verdict) {
	if method.Tree == nil || !slices.ContainsFunc(method.Tree.Files(), func(f spec.File) bool { return score.IsFile(f.Path) }) {
		return
	}
	reported := map[string]bool{}
	for _, item := range slices.Concat(verdict.Errors, verdict.Warnings) {
		reported[placeOf(&item).File] = true
	}
	ours := func(item spec.Item) bool { return score.IsFile(placeOf(&item).File) && !reported[placeOf(&item).File] }
	if local, err := h.analyzer.Check(ctx, method); err == nil {
		score.AddFindings(verdict, slices.DeleteFunc(slices.Concat(local.Errors, local.Warnings), func(item spec.Item) bool { return !ours(item) }))
	}
}

// An itemServer is a server as the process of a run of items sees it.
type itemServer struct {
	hosted
	router *Router
}

func (r *Router) itemServer(ctx context.Context, origin string) (each.Server, error) {
	client, err := r.serverAt(ctx, origin)
	return itemServer{hosted{Client: client, analyzer: r.analyzer, relayed: relayed{r.local}}, r}, err
}

func (s itemServer) Begin(ctx context.Context, req spec.StartRequest) (string, *spec.Results, error) {
	executesOnly, err := s.ExecutesOnly(ctx)
	if err != nil {
		return "", nil, err
	}
	if !executesOnly {
		if run, err := s.Client.Start(ctx, req); err == nil {
			return run.ID, nil, nil
		} else if !lacksRoute(err) {
			return "", nil, err
		}
	}
	results, err := s.router.relay(ctx, s.Origin(), req)
	return "", results, err
}

func (s itemServer) Deduplicates(ctx context.Context) bool {
	executesOnly, err := s.ExecutesOnly(ctx)
	return err == nil && !executesOnly && s.Client.Deduplicates(ctx)
}

// eachOnServer keeps a run of items: the run is this machine's, and its files are the server's.
type eachOnServer struct {
	relayed
	router *Router
}

func (e eachOnServer) Steps(ctx context.Context, runID string, query spec.StepQuery) ([]spec.Step, error) {
	return e.Runner.Steps(ctx, runID, query)
}

func (e eachOnServer) Cancel(ctx context.Context, runID string) (*spec.Run, error) {
	return e.Runner.Cancel(ctx, runID)
}

func (e eachOnServer) Resolve(ctx context.Context, uris []string) ([]spec.ResolvedFile, error) {
	server, err := e.router.serverIfAny(ctx, spec.Hosted)
	if err != nil {
		return nil, err
	}
	return server.Resolve(ctx, uris)
}

func (e eachOnServer) Open(ctx context.Context, file spec.ResolvedFile) (io.ReadCloser, error) {
	server, err := e.router.serverIfAny(ctx, spec.Hosted)
	if err != nil {
		return nil, err
	}
	return server.Open(ctx, file)
}
