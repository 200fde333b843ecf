// Package review holds a run's output to its method's checks, whether the run was made here or on a server.
package review

import (
	"context"
	"io"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// largestFile bounds what is read of a source that a server keeps.
const largestFile = 256 << 20

// Lint adds the mistakes in a method's checks and test cases to its verdict.
func Lint(ctx context.Context, k kind.Kind, method spec.Method, verdict *spec.Verdict) {
	score.AddFindings(verdict, score.Lint(method.Tree, func(pipe string) (*spec.PipeIO, error) {
		if !verdict.IsValid || pipe == "" {
			return &spec.PipeIO{Verdict: *verdict, PipeRef: verdict.DefaultPipeRef}, nil
		}
		program, err := k.Load(ctx, method)
		if err != nil {
			return nil, err
		}
		return program.PipeIO(pipe)
	}))
}

// ChecksOf returns the checks that hold for the output of a pipe, or nil.
func ChecksOf(method spec.Method, program kind.Program, pipeRef string) (*score.Checks, error) {
	return score.ChecksOf(method.Tree, pipeRef, program.PipeIO)
}

// Apply reviews the result of a run whose files its host can read.
func Apply(ctx context.Context, checks *score.Checks, host kind.Host, result kind.Result) spec.Review {
	return checks.Apply(result.MainStuff, result.WorkingMemory, filesOf(ctx, host))
}

func filesOf(ctx context.Context, host kind.Host) score.ReadPages {
	return func(url string) ([]string, error) {
		file, err := host.ReadFile(ctx, url)
		if err != nil {
			return nil, err
		}
		return run.TextOf(ctx, file)
	}
}

func filesKeptBy(ctx context.Context, files spec.Files) score.ReadPages {
	return func(uri string) ([]string, error) {
		resolved, err := files.Resolve(ctx, []string{uri})
		if err != nil {
			return nil, err
		} else if problem := resolved[0].Problem; problem != nil {
			return nil, problem
		}
		body, err := files.Open(ctx, resolved[0])
		if err != nil {
			return nil, err
		}
		defer body.Close()
		data, err := io.ReadAll(io.LimitReader(body, largestFile))
		if err != nil {
			return nil, err
		}
		return run.TextOf(ctx, &kind.File{MediaType: resolved[0].ContentType, Data: data})
	}
}

// A Note is what it takes to review a run that a server keeps, which knows nothing of checks.
type Note struct {
	Source []byte       `json:"source"`
	IO     *spec.PipeIO `json:"io"`
}

// NewNote returns the checks of a run that server is about to make, or nil.
func NewNote(ctx context.Context, server spec.Checker, req spec.StartRequest) (*Note, error) {
	if req.Method.Tree == nil || req.DryRun {
		return nil, nil
	}
	file, found := req.Method.Tree.File(score.ChecksFile)
	if !found {
		return nil, nil
	}
	describe := func(pipe string) (*spec.PipeIO, error) {
		return server.PipeIO(ctx, spec.Method{Tree: req.Method.Tree, Dependencies: req.Method.Dependencies}, pipe)
	}
	described, err := describe(req.Pipe)
	if err != nil || !described.IsValid {
		return nil, err // the start says what is wrong with the method
	}
	if checks, err := score.ChecksOf(req.Method.Tree, described.PipeRef, describe); checks == nil {
		return nil, err
	}
	return &Note{Source: file.Data, IO: described}, nil
}

// Apply reviews results that have a main output and a working memory.
func (n *Note) Apply(ctx context.Context, files spec.Files, results *spec.Results) (spec.Review, error) {
	tree := spec.NewTree(spec.NewFile(score.ChecksFile, n.Source))
	checks, err := score.ChecksOf(tree, n.IO.PipeRef, func(string) (*spec.PipeIO, error) { return n.IO, nil })
	if checks == nil {
		return spec.Review{}, err
	}
	return checks.Apply(results.MainStuff, results.WorkingMemory, filesKeptBy(ctx, files)), nil
}
