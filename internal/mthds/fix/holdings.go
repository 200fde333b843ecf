package fix

import (
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
)

// holdings are the values that a controller has.
type holdings struct {
	// written holds the names that its steps, and theirs, write.
	written map[string]bool
	// concepts holds, by name, those of the values that a later step could read. Unread are those that none does.
	concepts map[string][]*ir.Concept
	unread   []*ir.Concept
}

// hasLooseEnd reports whether a controller has a value that may be the needed one: written too late, unread, or under a near name.
func (h *holdings) hasLooseEnd(needed ir.Input, near []string) bool {
	fits := func(held *ir.Concept) bool { return held.FitsStrictly(needed.Concept) }
	return h.written[needed.Name] || slices.ContainsFunc(h.unread, fits) ||
		slices.ContainsFunc(near, func(name string) bool { return slices.ContainsFunc(h.concepts[name], fits) })
}

func (r *round) holdingsOf(pipe *ir.Pipe) *holdings {
	if h := r.holdings[pipe]; h != nil {
		return h
	}
	h, read := &holdings{written: map[string]bool{}, concepts: map[string][]*ir.Concept{}}, namesReadIn(pipe)
	r.holdings[pipe] = h
	hold := func(name string, held ir.Spec) {
		h.concepts[name] = append(h.concepts[name], held.Concept)
		if !read[name] && !slices.Contains(h.unread, held.Concept) {
			h.unread = append(h.unread, held.Concept)
		}
	}
	write := func(step *ir.Step, readable bool) {
		if h.written[step.Result] = true; readable {
			hold(step.Result, step.Output())
		}
	}
	for _, input := range pipe.Inputs {
		hold(input.Name, input.Spec)
	}
	steps := pipe.Steps()
	for i, step := range steps {
		followed := i < len(steps)-1
		write(step, followed && is[*ir.Sequence](pipe))
		if step.Call == nil || step.Call.Pipe == nil {
			continue
		}
		for _, inner := range step.Call.Pipe.Steps() {
			write(inner, followed && is[*ir.Parallel](step.Call.Pipe))
		}
	}
	return h
}

// namesReadIn returns what a controller's templates, its steps and the pipes that it calls read.
func namesReadIn(pipe *ir.Pipe) map[string]bool {
	read := map[string]bool{}
	for _, call := range pipe.Calls() {
		if call.Pipe != nil {
			for _, input := range call.Pipe.Inputs {
				read[input.Name] = true
			}
		}
	}
	for _, t := range pipe.Templates() {
		for _, one := range t.Analysis.Reads {
			read[one.Root] = true
		}
	}
	for _, step := range pipe.Steps() {
		for _, path := range []ir.Path{step.BatchOver, step.From} {
			if len(path) > 0 {
				read[path[0]] = true
			}
		}
	}
	return read
}
