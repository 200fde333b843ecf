package ir

import (
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Call is a reference from a controller to another pipe.
type Call struct {
	// Ref is as written.
	Ref string
	// Pipe is nil in an invalid method, and for a ref through a bare alias
	// ("tools->x.y"), which names no package that could be loaded.
	Pipe *Pipe
	Src  *syntax.Node
}

// A Step is one step of a sequence or one branch of a parallel.
type Step struct {
	// Call is nil for a binding, which has From.
	Call *Call
	From Path
	// Result is the name that the step writes; it may be empty.
	Result string
	// Count is nb_output, or 0; Multiple is multiple_output, or nil.
	Count    int
	Multiple *bool
	// BatchOver names the list whose items the pipe reads as BatchAs. With more
	// than one segment, it is bound first as From would be.
	BatchOver Path
	BatchAs   string
	// Bound is what From or BatchOver leads to; see [Bind].
	Bound Spec
	Src   *syntax.Node
}

// Gives returns what one run of the step's pipe gives, once nb_output and
// multiple_output are applied. A batch gives a list of these.
func (s *Step) Gives() Spec {
	if s.Call.Pipe == nil {
		return One(nil)
	}
	output := s.Call.Pipe.Output
	switch {
	case s.Count == 1 && !output.IsList():
		return output
	case s.Count > 0:
		return Exactly(s.Count, output.Concept)
	case s.Multiple != nil && *s.Multiple && !output.IsList():
		return Many(output.Concept)
	}
	return output
}

// Output returns what the step writes.
func (s *Step) Output() Spec {
	switch {
	case s.Call == nil:
		return s.Bound
	case s.BatchOver != nil:
		return Many(s.Gives().Concept)
	}
	return s.Gives()
}

// A Sequence runs its steps in order, in its caller's memory.
type Sequence struct{ Steps []*Step }

// A Parallel runs its branches at once and combines their results by name.
type Parallel struct {
	Branches      []*Step
	AddEachOutput bool
}

// A Condition runs the pipe that its expression selects.
type Condition struct {
	// Expression is a whole template: expression = "e" is parsed as {{ e }}.
	Expression *Template
	Outcomes   []*Outcome
	Default    *Outcome
	// Alias is add_alias_from_expression_to, or empty.
	Alias string
}

// The outcomes that run no pipe.
const (
	Fail     = "fail"
	Continue = "continue"
)

// An Outcome is one way out of a [Condition].
type Outcome struct {
	// Value selects it; it is empty for the default.
	Value string
	// Action is Fail or Continue; otherwise Call is set.
	Action string
	Call   *Call
	Src    *syntax.Node
}

// All returns the outcomes in the order written, then the default.
func (c *Condition) All() []*Outcome {
	if c.Default == nil {
		return c.Outcomes
	}
	return append(slices.Clip(c.Outcomes), c.Default)
}

// A Batch runs one pipe on each item of a list.
type Batch struct {
	Branch   *Call
	ListName string
	ItemName string
}

// Type implements [Body].
func (*Sequence) Type() string { return "PipeSequence" }

// Type implements [Body].
func (*Parallel) Type() string { return "PipeParallel" }

// Type implements [Body].
func (*Condition) Type() string { return "PipeCondition" }

// Type implements [Body].
func (*Batch) Type() string { return "PipeBatch" }

// Arrangement says how a controller runs its children; it is empty for any other pipe.
func (p *Pipe) Arrangement() spec.Arrangement {
	switch p.Body.(type) {
	case *Sequence:
		return spec.InSequence
	case *Parallel:
		return spec.InParallel
	case *Condition:
		return spec.ByChoice
	case *Batch:
		return spec.PerItem
	}
	return ""
}
