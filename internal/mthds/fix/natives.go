package fix

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
)

// redeclaredNative removes a declaration that only describes a native concept,
// and renames one that has a content of its own, from before there was that native.
func (r *round) redeclaredNative(d *check.Diagnostic) *repair {
	if d.Params.Text("conflict") != "native_concept" {
		return nil
	}
	node := d.Node
	own := r.Library.ConceptIn(node.File.Root.Get("domain").Str(), node.Key)
	_, _, parent := ir.SplitRef(node.Get("refines").Str())
	switch {
	case own == nil:
	case node.Has("structure") || parent != "" && parent != node.Key:
		return r.renameConcept(own)
	case parent == node.Key || r.meansNative(own):
		return newRepair(remove(node), "Removed the declaration of %s, so the native concept is used.", node.Key)
	case slices.ContainsFunc(r.Library.Pipes, func(pipe *ir.Pipe) bool {
		return pipe.Output.Concept == own && (is[*ir.LLM](pipe) || is[*ir.Compose](pipe))
	}):
		return r.renameConcept(own) // it is written as a text
	}
	return nil
}

// meansNative reports whether a concept with only a description stands for the native of its name, and not for a text.
func (r *round) meansNative(c *ir.Concept) bool {
	// These are texts themselves, or were never free to declare.
	if slices.Contains(strings.Fields("Text Markdown Image Number Page TextAndImages Anything Dynamic"), c.Code) {
		return true
	}
	return slices.ContainsFunc(r.Library.Pipes, func(pipe *ir.Pipe) bool {
		switch pipe.Body.(type) {
		case *ir.Extract:
			return slices.ContainsFunc(pipe.Inputs, func(input *ir.Input) bool { return input.Concept == c })
		case *ir.Search, *ir.Judge, *ir.DocGen, *ir.Parallel:
			return pipe.Output.Concept == c
		}
		return false
	})
}

func (r *round) renameConcept(c *ir.Concept) *repair {
	code := "Custom" + c.Code
	if r.Library.ConceptIn(c.Domain, code) != nil {
		return nil
	}
	edits := renameKey(c.Src, code)
	for _, bundle := range r.Library.Bundles {
		for _, use := range conceptUses(bundle.File.Root) {
			if ref, _ := splitSpec(use.Str()); ref == c.Ref() || ref == c.Code && bundle.Domain == c.Domain {
				edits = append(edits, setRef(use, strings.TrimSuffix(ref, c.Code)+code)...)
			}
		}
	}
	return newRepair(edits, "Renamed the concept %s to %s, since a native concept has its name.", c.Code, code)
}

// conceptUses returns the places of a bundle that may name a concept. Some are nil.
func conceptUses(root *syntax.Node) (uses []*syntax.Node) {
	for _, concept := range root.Get("concept").Members() {
		uses = append(uses, concept.Get("refines"))
		for _, field := range concept.Get("structure").Members() {
			uses = append(uses, field.Get("concept_ref"), field.Get("item_concept_ref"))
		}
	}
	for _, pipe := range root.Get("pipe").Members() {
		uses = append(uses, pipe.Get("output"))
		for _, input := range pipe.Get("inputs").Members() {
			uses = append(uses, specNode(input))
		}
	}
	return uses
}
