// Package fix makes the repairs to an MTHDS method that need no judgment, as
// small edits to its text. docs/fixing.md lists them.
//
// Each round checks the method and makes the repairs of the first of the
// [stages] that has any, so a later stage sees names in today's spelling.
package fix

import (
	"context"
	"fmt"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxRounds is far above what a chain of repairs through the deepest nesting takes.
const maxRounds = 300

// A rule returns the repair for an error, or nil if it has none that is safe.
// It is given only errors that have a Node.
type rule func(*round, *check.Diagnostic) *repair

var stages = [...][]rule{
	{(*round).retiredName, (*round).typeAsKey, (*round).ownDomainPrefix, (*round).refinesList, (*round).requiredWithDefault},
	{(*round).retiredKey, (*round).inlineSigil, (*round).dottedInput, (*round).markedList, (*round).modelSpelling, (*round).bareFunction},
	{(*round).redeclaredNative},
	{(*round).foreignName, (*round).privatePipe, (*round).missingImagePrompt, (*round).missingDefault},
	{(*round).fixedOutput, (*round).implicitImage},
	{(*round).listInput},
	{(*round).controllerOutput, (*round).controllerInputType, (*round).missingInput},
	{(*round).unreadInput},
}

// A repair is the edits that mend one error. All of them are made, or none.
type repair struct {
	detail string
	edits  []edit
	cause  *check.Diagnostic
}

func newRepair(edits []edit, format string, args ...any) *repair {
	return &repair{detail: fmt.Sprintf(format, args...), edits: edits}
}

// Method returns the method with the safe repairs made. A valid one comes back as it is.
func Method(ctx context.Context, method spec.Method, options check.Options) (*spec.Repair, error) {
	d := newDraft(method.Tree)
	aged := map[string]bool{}
	for range maxRounds {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		method.Tree = d.tree
		r := newRound(check.Load(method, options), options, aged)
		if files := r.retiredFiles(); len(files) > 0 {
			d.rename(files)
		} else if !r.eachStage(d.apply) {
			break
		}
	}
	return d.result(), nil
}

// Applies reports whether [Method] would repair any error of a checked method.
func Applies(result *check.Result, options check.Options) bool {
	if len(result.Errors) == 0 {
		return false
	}
	r := newRound(result, options, map[string]bool{})
	return len(r.retiredFiles()) > 0 || r.eachStage(func(repairs []*repair) bool { return len(repairs) > 0 })
}

// eachStage offers take the repairs of one stage after another, until it accepts some.
func (r *round) eachStage(take func([]*repair) bool) bool {
	// What broken TOML declares is unknown, so no repair is sure to be right.
	if slices.ContainsFunc(r.Errors, func(d *check.Diagnostic) bool { return d.Code == spec.MethodSyntax }) {
		return false
	}
	for _, rules := range stages {
		var repairs []*repair
		for _, d := range r.Errors {
			if d.Node == nil || !r.own[d.Node.File] {
				continue
			}
			for _, rule := range rules {
				if repair := rule(r, d); repair != nil {
					repair.cause, repairs = d, append(repairs, repair)
					break
				}
			}
		}
		if take(repairs) {
			return true
		}
	}
	return false
}

// A round is one look at the method.
type round struct {
	*check.Result
	options check.Options
	// own holds the method's bundles, as opposed to those of the packages that it calls.
	own   map[*syntax.File]bool
	sites map[*ir.Pipe][]site
	// strays are the pipes of a method with a main pipe that nothing leads to. One may be a step that was lost.
	strays []*ir.Pipe
	// lacksInput holds the pipes that read a name which they do not declare.
	lacksInput map[*ir.Pipe]bool
	// declarations counts the bundles that declare each pipe, by its domain and code.
	declarations map[[2]string]int
	holdings     map[*ir.Pipe]*holdings
	// aged holds the refs of the pipes that were written with a retired key, in any round.
	aged map[string]bool
}

// A site is a place where a pipe is called. The step is nil in a condition or a batch.
type site struct {
	caller *ir.Pipe
	step   *ir.Step
}

func newRound(result *check.Result, options check.Options, aged map[string]bool) *round {
	r := &round{Result: result, options: options, own: map[*syntax.File]bool{}, sites: map[*ir.Pipe][]site{}, aged: aged}
	library, mains := result.Library, map[*ir.Pipe]bool{}
	r.lacksInput, r.declarations, r.holdings = map[*ir.Pipe]bool{}, map[[2]string]int{}, map[*ir.Pipe]*holdings{}
	for _, d := range r.Errors {
		if d.Code == spec.MethodInputUndeclared {
			r.lacksInput[d.Pipe] = true
		}
	}
	for _, bundle := range library.Bundles {
		r.own[bundle.File] = true
		for _, pipe := range bundle.File.Root.Get("pipe").Members() {
			r.declarations[[2]string{bundle.Domain, pipe.Key}]++
		}
		if bundle.MainPipe != "" {
			mains[library.PipeIn(bundle.Domain, bundle.MainPipe)] = true
		}
	}
	for _, pipe := range library.Pipes {
		steps := map[*ir.Call]*ir.Step{}
		for _, step := range pipe.Steps() {
			steps[step.Call] = step
		}
		for _, call := range pipe.Calls() {
			r.sites[call.Pipe] = append(r.sites[call.Pipe], site{pipe, steps[call]})
		}
		if slices.ContainsFunc([]string{"prompt_template", "pipe_map", "multiple_output", "nb_output"}, pipe.Src.Has) {
			aged[pipe.Ref()] = true
		}
	}
	for _, pipe := range library.Pipes {
		if len(mains) > 0 && !mains[pipe] && r.sites[pipe] == nil && pipe.Origin == nil {
			r.strays = append(r.strays, pipe)
		}
	}
	return r
}

// strayGives reports whether a pipe that nothing calls, other than self, gives the concept.
func (r *round) strayGives(concept *ir.Concept, self *ir.Pipe) bool {
	return slices.ContainsFunc(r.strays, func(pipe *ir.Pipe) bool { return pipe != self && pipe.Output.Concept == concept })
}

// mayRetype reports whether a pipe's inputs and output may change: it is the method's own, and no signature promises them.
func (r *round) mayRetype(pipe *ir.Pipe) bool {
	if pipe == nil || !r.own[pipe.Src.File] || is[*ir.Signature](pipe) {
		return false
	}
	elsewhere := r.declarations[[2]string{pipe.Bundle.Domain, pipe.Code}]
	if pipe.Bundle.File.Root.Get("pipe").Has(pipe.Code) {
		elsewhere--
	}
	return elsewhere == 0
}

func is[Body ir.Body](pipe *ir.Pipe) bool {
	if pipe == nil {
		return false
	}
	_, ok := pipe.Body.(Body)
	return ok
}

// isMember reports whether an error is about the member of its pipe that has that key.
func isMember(d *check.Diagnostic, key string) bool {
	return d.Pipe != nil && d.Node == d.Pipe.Src.Get(key)
}

// blamedElsewhere reports whether the checker thinks that another declaration is the wrong one.
func blamedElsewhere(d *check.Diagnostic) bool { return d.Pos != d.Node.Pos() }
