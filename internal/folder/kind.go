// Package folder is the front end for folder pipelines: a pipeline.yaml that
// lists steps, each a folder whose SKILL.md tells a model with tools what to do.
package folder

import (
	"context"
	"net/http"
	"path"
	"slices"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/internal/ownenv"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Kind is the [kind.Kind] of folder pipelines.
type Kind struct {
	// Env leads to the user's settings. A pipeline reads none of its variables.
	Env settings.Env
}

var _ kind.Kind = Kind{}

// Detect reports whether the tree has a pipeline.yaml at its top, and no .mthds file beside it.
func (Kind) Detect(tree *spec.Tree) bool {
	_, found := manifestOf(tree)
	return found && !slices.ContainsFunc(tree.Files(), func(file spec.File) bool { return path.Ext(file.Path) == ".mthds" && path.Dir(file.Path) == "." })
}

// A program is a pipeline with what its folder holds today.
type program struct {
	*pipeline
	env   settings.Env
	trust trust.Store
	// folder is empty for a pipeline that was not read from this machine's disk.
	folder    string
	variables *ownenv.Variables
	// unreadable is why there are no variables.
	unreadable error

	web            func() *http.Client
	modelTransport func() http.RoundTripper

	mu    sync.Mutex
	desks map[string]*desk
}

func (k Kind) open(method spec.Method) *program {
	p := &program{pipeline: read(method.Tree), env: k.Env, trust: trust.In(k.Env), folder: method.Folder, desks: map[string]*desk{}}
	p.variables, p.unreadable = readVariables(p.pipeline, p.folder)
	p.web = sync.OnceValue(func() *http.Client {
		return netguard.Client(netguard.Options{Trusted: p.trust.Host, MaxBytes: maxResponseBytes, Timeout: longestCall})
	})
	p.modelTransport = sync.OnceValue(func() http.RoundTripper { return netguard.Client(netguard.Options{Trusted: p.trust.Host}).Transport })
	return p
}

// Check implements [spec.Analyzer].
func (k Kind) Check(_ context.Context, method spec.Method) (*spec.Verdict, error) {
	p := k.open(method)
	if p.foreign() {
		return nil, spec.Problemf(spec.MethodPackageInvalid, "This pipeline.yaml seems to be another tool's: it names no model, and there is no %s beside or below it.", skillName).
			Next("`pipelain-mcp new NAME --kind pipeline` starts a folder pipeline.")
	}
	if len(p.mistakes) == 0 {
		user, err := deck.Load(k.Env)
		if err != nil {
			return nil, err
		}
		p.warnOfSettings(user, keystore.In(k.Env).Providers())
	}
	verdict := p.verdict()
	verdict.Describe = p.describe
	return verdict, nil
}

// Fix implements [spec.Analyzer]. No mistake in a pipeline has a repair that is sure to be right.
func (Kind) Fix(_ context.Context, method spec.Method) (*spec.Repair, error) {
	return &spec.Repair{Tree: method.Tree}, nil
}

// Load implements [kind.Kind].
func (k Kind) Load(_ context.Context, method spec.Method) (kind.Program, error) {
	p, err := k.load(method)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (k Kind) load(method spec.Method) (*program, error) {
	if !k.Detect(method.Tree) {
		return nil, spec.Problemf(spec.MethodPackageInvalid, "The folder has no pipeline.yaml.").Next("Name the folder of a folder pipeline.")
	}
	p := k.open(method)
	if len(p.mistakes) > 0 {
		return nil, kind.Invalid(p.mistakes)
	}
	return p, nil
}

// Shed returns the drop-in tools of a valid pipeline, at its top and in its steps.
func (k Kind) Shed(method spec.Method) (*droptool.Shed, error) {
	p, err := k.load(method)
	if err != nil {
		return nil, err
	}
	return p.shed(""), nil
}

func (p *program) shed(dir string) *droptool.Shed {
	owner := p.folder
	if owner == "" {
		owner = trust.CodeDigest(spec.Method{Tree: p.tree})
	}
	return &droptool.Shed{
		Env: p.env, Tree: p.tree, Specs: p.allTools(), Owner: owner, Dir: dir,
		Variables: func(tool droptool.Spec) []string { return p.variables.Environ(p.tree, tool) },
	}
}
