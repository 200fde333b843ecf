// Package mthds is the front end for methods that are written in the MTHDS language.
package mthds

import (
	"context"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/fix"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Kind is the [kind.Kind] of MTHDS methods.
type Kind struct {
	// Env leads to the user's model names, which are read anew for each check.
	Env settings.Env
}

var _ kind.Kind = Kind{}

// Detect reports whether the tree has a bundle, under today's extension or the retired one.
func (Kind) Detect(tree *spec.Tree) bool {
	return slices.ContainsFunc(tree.Files(), func(file spec.File) bool {
		return strings.HasSuffix(file.Path, check.Extension) || strings.HasSuffix(file.Path, check.RetiredExtension)
	})
}

func (k Kind) options(method spec.Method) (check.Options, error) {
	if !k.Detect(method.Tree) {
		return check.Options{}, spec.Problemf(spec.MethodPackageInvalid, "The method has no %s file.", check.Extension).
			With("reason", "no_bundle").Next("Name the folder that holds the method's %s files.", check.Extension)
	}
	models, err := deck.Load(k.Env)
	return check.Options{Deck: models}, err
}

// Check implements [spec.Analyzer].
func (k Kind) Check(_ context.Context, method spec.Method) (*spec.Verdict, error) {
	options, err := k.options(method)
	if err != nil {
		return nil, err
	}
	result := check.Load(method, options)
	verdict, entry := verdictOf(result)
	verdict.Repairable = fix.Applies(result, options)
	if entry != nil {
		verdict.IOMaps = value.IOMaps(entry)
	}
	verdict.Describe = func() *spec.Description { return describe(result.Library) }
	return verdict, nil
}

// Fix implements [spec.Analyzer].
func (k Kind) Fix(ctx context.Context, method spec.Method) (*spec.Repair, error) {
	options, err := k.options(method)
	if err != nil {
		return nil, err
	}
	return fix.Method(ctx, method, options)
}

// Load implements [kind.Kind].
func (k Kind) Load(_ context.Context, method spec.Method) (kind.Program, error) {
	options, err := k.options(method)
	if err != nil {
		return nil, err
	}
	result := check.Load(method, options)
	if len(result.Errors) > 0 {
		return nil, kind.Invalid(check.Items(result.Errors))
	}
	return program{run.New(result.Library), result}, nil
}

// verdictOf returns a verdict without its forms, and the entry pipe if the method is valid and has one.
func verdictOf(result *check.Result) (verdict *spec.Verdict, entry *ir.Pipe) {
	verdict = &spec.Verdict{
		IsValid:           len(result.Errors) == 0,
		PendingSignatures: []string{},
		Errors:            check.Items(result.Errors),
		Warnings:          check.Items(result.Warnings),
	}
	if verdict.IsValid {
		verdict.Library = library{result.Library}
		verdict.PendingSignatures = result.Library.PendingSignatures()
		verdict.IsRunnable = len(verdict.PendingSignatures) == 0
		if entry, _ = result.Library.Entry(""); entry != nil {
			verdict.DefaultPipeRef = entry.Ref()
		}
	}
	return verdict, entry
}

type program struct {
	*run.Program
	result *check.Result
}

// PipeIO implements [kind.Program].
func (p program) PipeIO(pipeRef string) (*spec.PipeIO, error) {
	pipe, err := p.result.Library.Entry(pipeRef)
	if err != nil {
		return nil, err
	}
	verdict, _ := verdictOf(p.result)
	verdict.IOMaps = value.IOMaps(pipe)
	return &spec.PipeIO{Verdict: *verdict, PipeRef: pipe.Ref()}, nil
}
