package runner

import (
	"cmp"
	"context"
	"errors"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/runner/catalog"
	"github.com/pipelain/pipelain-mcp/internal/runner/gitref"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A source is a method whose tree is at hand, and where that came from.
type source struct {
	method     spec.Method
	methodID   string
	version    spec.Version
	provenance *spec.Provenance
}

// resolve finds the tree that method names. Only a catalog id opens the store.
func (r *Runner) resolve(ctx context.Context, method spec.Method) (s source, err error) {
	s.method = spec.Method{Tree: method.Tree, Dependencies: method.Dependencies, Folder: method.Folder}
	if method.ID != "" {
		if s.methodID, _, err = spec.ParseMethodID(method.ID); err != nil {
			return s, err
		}
	}
	switch {
	case method.Ref != "" && (method.Tree != nil || method.ID != ""), method.Ref == "" && method.Tree == nil && method.ID == "":
		err = spec.Problemf(spec.RequestInvalid, "Name the method in exactly one way: by its files, its address or its id.")
	case method.Tree != nil:
		err = catalog.CheckTree(method.Tree)
		for _, tree := range method.Dependencies {
			err = cmp.Or(err, catalog.CheckTree(tree))
		}
	case method.Ref != "":
		s.method.Tree, s.provenance, err = gitref.Fetch(ctx, r.venue.gitEnv(), method.Ref)
	default:
		s.method.Tree, s.version, err = r.Catalog.Resolve(ctx, method.ID)
	}
	return s, err
}

// Validate gives the verdict on a method.
func (r *Runner) Validate(ctx context.Context, method spec.Method) (*spec.Verdict, error) {
	s, err := r.resolve(ctx, method)
	if err != nil {
		return nil, err
	}
	return r.verdict(ctx, s)
}

func (r *Runner) verdict(ctx context.Context, s source) (*spec.Verdict, error) {
	verdict, err := r.analyzer.Check(ctx, s.method)
	if err != nil {
		return nil, err
	}
	verdict.MethodVersion = s.version
	return verdict, nil
}

// PipeIO describes a pipe of a valid method, and gives only the verdict on an invalid one.
func (r *Runner) PipeIO(ctx context.Context, method spec.Method, pipeRef string) (*spec.PipeIO, error) {
	return r.Inspect(ctx, method, pipeRef, false)
}

// Inspect is [Runner.PipeIO] and, if all is set, describes every other pipe too. The method then needs no entry pipe.
func (r *Runner) Inspect(ctx context.Context, method spec.Method, pipeRef string, all bool) (*spec.PipeIO, error) {
	s, err := r.resolve(ctx, method)
	if err != nil {
		return nil, err
	}
	program, err := r.analyzer.load(ctx, s.method)
	if errors.Is(err, spec.MethodInvalid) {
		verdict, err := r.verdict(ctx, s)
		if err != nil {
			return nil, err
		}
		return &spec.PipeIO{Verdict: *verdict}, nil
	} else if err != nil {
		return nil, err
	}
	described, err := program.PipeIO(pipeRef)
	if all && pipeRef == "" && (errors.Is(err, spec.RequestPipeUnspecified) || errors.Is(err, spec.RequestPipeAmbiguous)) {
		var verdict *spec.Verdict
		if verdict, err = r.verdict(ctx, s); err == nil {
			described = &spec.PipeIO{Verdict: *verdict}
		}
	}
	if err == nil && all && described.Library != nil {
		described.IOMaps, err = described.Library.IOMaps()
	}
	if err != nil {
		return nil, err
	}
	described.MethodVersion = s.version
	return described, nil
}

// Models lists the names by which a method may refer to models.
func (r *Runner) Models(_ context.Context, category spec.ModelCategory) (*spec.Deck, error) {
	choice, err := r.chooseModels("")
	if err != nil {
		return nil, err
	}
	return choice.List(category), nil
}

// CheckModel says what a reference stands for with the user's settings.
func (r *Runner) CheckModel(_ context.Context, reference string, category spec.ModelCategory) (*spec.ModelCheck, error) {
	choice, err := r.chooseModels("")
	if err != nil {
		return nil, err
	}
	return choice.Check(reference, category)
}

func (r *Runner) chooseModels(override string) (*deck.Choice, error) {
	today, err := deck.Load(r.env)
	if err != nil {
		return nil, err
	}
	return today.Choose(keystore.In(r.env).Providers(), override), nil
}

// Limits are the default bounds on a tree.
func (*Runner) Limits(context.Context) spec.TreeLimits { return spec.DefaultTreeLimits() }
