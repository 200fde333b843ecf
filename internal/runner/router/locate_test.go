package router

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A fixedAnalyzer finds the same mistakes in any method, which has the one pipe d.other.
type fixedAnalyzer struct {
	spec.Analyzer
	errors []spec.Item
}

func (a fixedAnalyzer) Check(context.Context, spec.Method) (*spec.Verdict, error) {
	return &spec.Verdict{Errors: a.errors, Describe: func() *spec.Description {
		return &spec.Description{Pipes: []spec.Pipe{{Ref: "d.other", Span: spec.Span{File: "a.mthds", Line: 40, Column: 1}}}}
	}}, nil
}

func TestEachFindingGetsTheLineOfItsOwnMistake(t *testing.T) {
	finding := func(file, pipe, concept string, line int) spec.Item {
		return spec.Item{
			Code: spec.MethodConceptUnresolved, Params: spec.Params{}.With("concept", concept),
			Location: &spec.Location{File: file, Pipe: pipe, Line: line},
		}
	}
	ours := []spec.Item{finding("a.mthds", "d.p", "A", 3), finding("a.mthds", "d.p", "B", 4), finding("a.mthds", "d.q", "A", 9), finding("b.mthds", "e.p", "A", 2)}
	theirs := []spec.Item{
		finding("a.mthds", "p", "Unseen", 0),
		finding("b.mthds", "p", "A", 0), finding("", "q", "A", 0), finding("a.mthds", "p", "B", 0), finding("a.mthds", "p", "A", 0),
		finding("a.mthds", "p", "A", 77), finding("a.mthds", "other", "A", 0), {Code: spec.ModelUnknown},
	}
	locate(t.Context(), fixedAnalyzer{errors: ours}, spec.Method{Tree: spec.NewTree()}, theirs)
	var lines []int
	for _, item := range theirs {
		lines = append(lines, placeOf(&item).Line)
	}
	assert.Equal(t, []int{0, 2, 9, 4, 3, 77, 40, 0}, lines)
	assert.Equal(t, "a.mthds", theirs[2].Location.File)
}
