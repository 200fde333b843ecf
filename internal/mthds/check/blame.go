package check

import (
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
)

// When two declarations disagree, either may be the wrong one. The error names
// both, and is placed at the one that is likelier to need the change.

// A claim is one side of a disagreement about the type of a value.
type claim struct {
	ir.Spec
	pipe *ir.Pipe
	node *syntax.Node
}

func outputClaim(pipe *ir.Pipe) claim { return claim{pipe.Output, pipe, outputNode(pipe)} }

func inputClaim(pipe *ir.Pipe, input *ir.Input) claim { return claim{input.Spec, pipe, input.Src} }

// blame moves d to the less credible of two claims about the value called name.
// It stays if they are equally credible, or if one is not a declaration.
func (p *pass) blame(d *Diagnostic, name string, given, wanted claim) {
	if given.pipe == nil || wanted.pipe == nil {
		return
	}
	var lead int // of given over wanted
	if given.Concept == wanted.Concept || p.fits(given.Concept, wanted.Concept) {
		if name != "" && given.IsList() != wanted.IsList() {
			if lead = -1; given.IsList() == looksPlural(name) {
				lead = 1
			}
		}
	} else if lead = specificity(given.Concept) - specificity(wanted.Concept); lead < 0 && p.isLeftOver(wanted.Concept) {
		return // the step that should make it is probably missing
	}
	wrong, other := given, wanted
	if lead > 0 {
		wrong, other = wanted, given
	}
	// A controller's own declarations have been checked against its steps.
	if lead == 0 || wrong.pipe == p.pipe || wrong.pipe.Arrangement() != "" || wrong.pipe.Bundle.Library != p.root.Library {
		return
	}
	line, _ := other.node.Pos().LineColumn()
	d.Pos, d.blamed = wrong.node.Pos(), wrong
	d.Detail += fmt.Sprintf(" The other is in %s on line %d.", other.node.File.Path, line)
}

func looksPlural(name string) bool {
	return strings.HasSuffix(name, "_list") || strings.HasSuffix(name, "s") && !words("ss is us").has(name[max(0, len(name)-2):])
}

// specificity ranks concepts by how unlikely they are to be written by mistake.
func specificity(c *ir.Concept) int {
	switch {
	case !c.IsNative():
		return 2
	case c.Is(ir.Text):
		return 1
	}
	return 0
}

// isLeftOver reports whether a pipe that no other calls gives the concept.
func (p *pass) isLeftOver(c *ir.Concept) bool {
	if p.leftOver == nil {
		p.leftOver = map[*ir.Concept]bool{}
		for _, pipe := range p.root.Pipes {
			if !p.factsOf(pipe).called && !isMain(pipe) && pipe != p.pipe {
				p.leftOver[pipe.Output.Concept] = true
			}
		}
	}
	return p.leftOver[c]
}
