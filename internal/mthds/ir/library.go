// Package ir is an MTHDS method once it is loaded: its concepts and pipes, with
// every reference resolved and every template parsed. Package check builds it,
// and nothing changes it afterwards, so it may be shared between goroutines.
//
// In the library of an invalid method, what could not be read or resolved is nil.
package ir

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Library is all the bundles of one method, or of one of its dependencies.
type Library struct {
	// Address is empty for the method itself.
	Address  string
	Tree     *spec.Tree
	Manifest *Manifest
	// ManifestFault says why the tree's METHODS.toml could not be read, if it could not.
	ManifestFault string
	Bundles       []*Bundle
	// Concepts and Pipes are in the order written, without those of dependencies.
	Concepts     []*Concept
	Pipes        []*Pipe
	Dependencies []*Library

	concepts map[name]*Concept
	pipes    map[name]*Pipe
	// The domains that declare each code, in the order written.
	conceptDomains, pipeDomains map[string][]string
}

type name struct{ domain, code string }

// A Bundle is one .mthds file.
type Bundle struct {
	Library     *Library
	File        *syntax.File
	Domain      string
	Description string
	// MainPipe is a bare code, or empty.
	MainPipe string
}

// A Manifest is a METHODS.toml.
type Manifest struct {
	Name        string
	DisplayName string
	Address     string
	Version     string
	Description string
	MainPipe    string
	// Exports are the codes of the exported pipes, by domain.
	Exports map[string][]string
	File    *syntax.File
}

// AddConcept declares a concept whose name is still free.
func (l *Library) AddConcept(c *Concept) {
	if l.concepts == nil {
		l.concepts, l.conceptDomains = map[name]*Concept{}, map[string][]string{}
	}
	l.Concepts, l.concepts[name{c.Domain, c.Code}] = append(l.Concepts, c), c
	l.conceptDomains[c.Code] = append(l.conceptDomains[c.Code], c.Domain)
}

// AddPipe declares a pipe, in the place of any other of its name.
func (l *Library) AddPipe(p *Pipe) {
	if l.pipes == nil {
		l.pipes, l.pipeDomains = map[name]*Pipe{}, map[string][]string{}
	}
	key := name{p.Bundle.Domain, p.Code}
	if old := l.pipes[key]; old != nil {
		l.Pipes[slices.Index(l.Pipes, old)] = p
	} else {
		l.Pipes, l.pipeDomains[p.Code] = append(l.Pipes, p), append(l.pipeDomains[p.Code], key.domain)
	}
	l.pipes[key] = p
}

// ConceptIn returns the concept of that domain and code, or nil.
func (l *Library) ConceptIn(domain, code string) *Concept {
	if domain == nativeDomain {
		return Native(NativeCode(code))
	}
	return l.concepts[name{domain, code}]
}

// ConceptsCalled returns the concepts of any domain that have that code, in the order written.
func (l *Library) ConceptsCalled(code string) []*Concept {
	return called(l.concepts, l.conceptDomains[code], code)
}

// PipesCalled returns the pipes of any domain that have that code, in the order written.
func (l *Library) PipesCalled(code string) []*Pipe { return called(l.pipes, l.pipeDomains[code], code) }

func called[T any](declared map[name]T, domains []string, code string) (found []T) {
	for _, domain := range domains {
		found = append(found, declared[name{domain, code}])
	}
	return found
}

// PipeIn returns the pipe of that domain and code, or nil.
func (l *Library) PipeIn(domain, code string) *Pipe { return l.pipes[name{domain, code}] }

// Concept returns the concept that ref names, or nil. It reads what [Concept.Ref]
// writes, and a bare code that is native or belongs to only one domain.
func (l *Library) Concept(ref string) *Concept {
	library, domain, code := l.locate(ref)
	if library == nil {
		return nil
	}
	if domain != "" {
		return library.ConceptIn(domain, code)
	}
	found := Native(NativeCode(code))
	for _, concept := range library.ConceptsCalled(code) {
		if found != nil {
			return nil
		}
		found = concept
	}
	return found
}

// Pipe returns the pipe whose [Pipe.Ref] is ref, or nil.
func (l *Library) Pipe(ref string) *Pipe {
	if library, domain, code := l.locate(ref); library != nil {
		return library.PipeIn(domain, code)
	}
	return nil
}

// Dependency returns the loaded package of that address, or nil.
func (l *Library) Dependency(address string) *Library {
	for _, dependency := range l.Dependencies {
		if strings.EqualFold(dependency.Address, address) {
			return dependency
		}
	}
	return nil
}

func (l *Library) locate(ref string) (library *Library, domain, code string) {
	address, domain, code := SplitRef(ref)
	if address != "" {
		return l.Dependency(address), domain, code
	}
	return l, domain, code
}

// SplitRef takes "address->domain.code" apart. The first two parts may be missing.
func SplitRef(ref string) (address, domain, code string) {
	if before, after, found := strings.Cut(ref, "->"); found {
		address, ref = before, after
	}
	if dot := strings.LastIndexByte(ref, '.'); dot >= 0 {
		return address, ref[:dot], ref[dot+1:]
	}
	return address, "", ref
}

// PendingSignatures returns the sorted refs of the pipes that are not yet written.
func (l *Library) PendingSignatures() []string {
	refs := []string{}
	for _, pipe := range l.Pipes {
		if _, pending := pipe.Body.(*Signature); pending {
			refs = append(refs, pipe.Ref())
		}
	}
	slices.Sort(refs)
	return refs
}

// Entry returns the pipe that a caller names, by ref or by a bare code that only
// one domain has. With no name it returns the method's main pipe. The error is a *spec.Problem.
func (l *Library) Entry(ref string) (*Pipe, error) {
	if ref == "" {
		return l.mainPipe()
	}
	if pipe := l.Pipe(ref); pipe != nil {
		return pipe, nil
	}
	switch found := l.pipesWhere(func(p *Pipe) bool { return p.Code == ref }); len(found) {
	case 0:
		all := l.pipesWhere(func(p *Pipe) bool { return p.Origin == nil })
		return nil, spec.Problemf(spec.RequestPipeNotFound, "The method has no pipe %q.", ref).
			With("pipe_code", ref).With("pipe_ref", ref).Next("Name one of its pipes: %s.", choices(ref, all))
	case 1:
		return found[0], nil
	default:
		return nil, ambiguous(found, "Several domains have a pipe %q.", ref).With("pipe_code", ref)
	}
}

func (l *Library) mainPipe() (*Pipe, error) {
	if l.ManifestFault != "" {
		return nil, spec.Problemf(spec.MethodPackageInvalid, "The main pipe is not known, since METHODS.toml has a mistake: %s", l.ManifestFault).
			With("reason", "manifest_invalid").Next("Correct it, or name one of the method's pipes: %s.", choices("", l.Pipes))
	}
	mains := map[name]bool{}
	for _, bundle := range l.Bundles {
		mains[name{bundle.Domain, bundle.MainPipe}] = true
	}
	isMain := func(p *Pipe) bool { return mains[name{p.Bundle.Domain, p.Code}] }
	if m := l.Manifest; m != nil && m.MainPipe != "" {
		isMain = func(p *Pipe) bool { return p.Code == m.MainPipe && slices.Contains(m.Exports[p.Bundle.Domain], p.Code) }
	}
	switch found := l.pipesWhere(isMain); len(found) {
	case 0:
		return nil, spec.Problemf(spec.RequestPipeUnspecified, "The method declares no main pipe.").
			Next("Set main_pipe at the top of a bundle, or name one of its pipes: %s.", choices("", l.Pipes))
	case 1:
		return found[0], nil
	default:
		return nil, ambiguous(found, "The method has %d main pipes.", len(found))
	}
}

func (l *Library) pipesWhere(keep func(*Pipe) bool) (found []*Pipe) {
	for _, pipe := range l.Pipes {
		if keep(pipe) {
			found = append(found, pipe)
		}
	}
	return found
}

func ambiguous(candidates []*Pipe, format string, args ...any) *spec.Problem {
	return spec.Problemf(spec.RequestPipeAmbiguous, format, args...).
		With("candidates", refs(candidates)).Next("Name one of them: %s.", choices("", candidates))
}

// choices lists the pipes near to a wrong name, or else the first few.
func choices(wrong string, pipes []*Pipe) string {
	const most = 10
	all := refs(pipes)
	if wrong != "" {
		names := all
		if !strings.Contains(wrong, ".") {
			names = make([]string, len(pipes))
			for i, pipe := range pipes {
				names[i] = pipe.Code
			}
		}
		if near := nearest.Names(wrong, names); len(near) > 0 {
			all = near
		}
	}
	if len(all) > most {
		all = append(all[:most], "and others")
	}
	return strings.Join(all, ", ")
}

func refs(pipes []*Pipe) []string {
	refs := make([]string, len(pipes))
	for i, pipe := range pipes {
		refs[i] = pipe.Ref()
	}
	return refs
}
