package page

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A seat is where on the chart a step of a run belongs.
type seat struct {
	node *node
	// above is the seat of the nearest step that has another node.
	above *seat
	// repeats marks a step with batch_over, whose items are the runs of its node.
	repeats bool
	// inside marks a step within a controller that is not drawn out there.
	inside bool
}

// seatBelow seats the step whose path adds segment to that of s.
func (s *seat) seatBelow(segment string) *seat {
	if s.repeats {
		return &seat{node: s.node, above: s.above}
	}
	for _, child := range s.node.children {
		if !s.inside && (child.use.Segment == segment || s.node.pipe.Arrangement == spec.PerItem) {
			return &seat{node: child, above: s, repeats: child.use.BatchOver != "" && child.use.Segment != ""}
		}
	}
	return &seat{node: s.node, above: s.above, inside: true}
}

// markRun marks each node with what its steps did, and returns those steps. Parents come first in steps.
func markRun(entry *node, steps []spec.Step) map[*node][]spec.Step {
	stepsOf, spent := map[*node][]spec.Step{}, map[*node]*tally{}
	entry.walk(func(n *node) { spent[n] = &tally{} })
	seats := map[string]*seat{steps[0].Path: {node: entry}}
	for _, step := range steps {
		if cut := strings.LastIndexByte(step.Path, '/'); cut >= 0 && seats[step.Path[:cut]] != nil {
			seats[step.Path] = seats[step.Path[:cut]].seatBelow(step.Path[cut+1:])
		}
		own := seats[step.Path]
		if own != nil && !own.inside {
			stepsOf[own.node] = append(stepsOf[own.node], step)
		}
		for s := own; s != nil; s = s.above {
			spent[s.node].add(step.Calls)
		}
	}
	entry.walk(func(n *node) {
		if own := stepsOf[n]; len(own) > 0 {
			n.mark = mark{state: worstState(own), note: spent[n].describe(own)}
			if n.mark.state != string(spec.StepSucceeded) {
				n.mark.note = n.mark.state + " · " + n.mark.note
			}
		} else if n.pipe != nil {
			n.mark = mark{state: "idle"}
		}
	})
	return stepsOf
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}
