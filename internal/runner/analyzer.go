package runner

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An Analyzer is the [spec.Analyzer] that hands a method to the first kind that detects it.
type Analyzer []kind.Kind

// Check reports every mistake in the method.
func (a Analyzer) Check(ctx context.Context, method spec.Method) (*spec.Verdict, error) {
	k, err := a.kindOf(method)
	if err != nil {
		return nil, err
	}
	verdict, err := k.Check(ctx, method)
	if err == nil {
		review.Lint(ctx, k, method, verdict)
	}
	return verdict, err
}

// Fix returns the method's files with the safe repairs made.
func (a Analyzer) Fix(ctx context.Context, method spec.Method) (*spec.Repair, error) {
	k, err := a.kindOf(method)
	if err != nil {
		return nil, err
	}
	return k.Fix(ctx, method)
}

func (a Analyzer) load(ctx context.Context, method spec.Method) (kind.Program, error) {
	k, err := a.kindOf(method)
	if err != nil {
		return nil, err
	}
	return k.Load(ctx, method)
}

func (a Analyzer) kindOf(method spec.Method) (kind.Kind, error) {
	for _, k := range a {
		if method.Tree != nil && k.Detect(method.Tree) {
			return k, nil
		}
	}
	return nil, spec.Problemf(spec.MethodPackageInvalid, "None of the files is a method.").
		Next("Give a folder that holds a .mthds file; `pipelain-mcp new NAME` starts one.")
}
