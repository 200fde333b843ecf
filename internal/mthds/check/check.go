// Package check loads an MTHDS method and finds every mistake in it, in one pass
// and without running any of its code. docs/checking.md says what it reports.
//
// Loading reads each bundle into package ir, resolves the names, and then applies
// [rules] to each pipe, callees before callers. Whatever could not be read or
// resolved fits anything afterwards, so that one mistake yields one error.
package check

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The files of a method.
const (
	Extension = ".mthds"
	// RetiredExtension is the one that bundles used to have.
	RetiredExtension = ".plx"
	manifestName     = "METHODS.toml"
)

// Options say what a verdict depends on besides the method.
type Options struct {
	// Deck knows the names of models. Nil means the built-in ones.
	Deck *deck.Deck
}

// A Result is a method as far as it could be read, and what is wrong with it.
type Result struct {
	Library *ir.Library
	// Errors and Warnings are in the order of file, line and column.
	Errors, Warnings []*Diagnostic
}

// Load reads and checks a method, whose Tree must be set.
func Load(method spec.Method, options Options) *Result {
	p := &pass{
		deck:     options.Deck,
		offered:  method.Dependencies,
		facts:    map[*ir.Pipe]*facts{},
		flawed:   map[*ir.Concept]bool{},
		opaque:   map[*ir.Concept]bool{},
		samples:  map[ir.Spec]*value.Content{},
		written:  map[string]bool{},
		packages: map[string]*unit{},
	}
	if p.deck == nil {
		p.deck = &deck.Deck{}
	}
	p.root = &unit{Library: &ir.Library{Tree: method.Tree}}
	p.load(p.root)
	for _, pipe := range p.root.pipes {
		p.visit(pipe)
	}
	for _, dependency := range p.root.Dependencies {
		for _, pipe := range dependency.Pipes {
			if isOffered(pipe) {
				p.visit(pipe)
			}
		}
	}
	p.pipe, p.phase = nil, advising
	p.adviseOnForcedInputs()
	p.adviseOnUnused()
	return p.result()
}

// A rule checks one pipe, whatever its type.
type rule struct {
	phase phase
	check func(*pass, *ir.Pipe)
}

// rules are applied in this order.
var rules = [...]rule{
	{reading, (*pass).inputsAreRead},
	{reading, (*pass).outputSuitsType},
	{building, (*pass).modelsAreKnown},
	{building, (*pass).modelsAreAble},
	{building, (*pass).templatesAreSafe},
	{building, (*pass).inputsSuitOperator},
	{wiring, (*pass).outputSuitsOperator},
	{wiring, (*pass).functionIsUsable},
	{trying, (*pass).doesNotRecurse},
	{wiring, (*pass).sequenceIsWired},
	{wiring, (*pass).parallelIsWired},
	{wiring, (*pass).conditionIsWired},
	{wiring, (*pass).batchIsWired},
	{trying, (*pass).nestingIsBounded},
	{trying, (*pass).fieldsExist},
	{trying, (*pass).runsOnSamples},
	{advising, (*pass).adviseOnInputs},
	{advising, (*pass).adviseOnOutcomes},
	{advising, (*pass).adviseOnLocalRuns},
}

// A pass is one check of one method.
type pass struct {
	// misread counts the errors of the reading phase.
	misread int

	deck    *deck.Deck
	offered map[string]*spec.Tree // the packages that travel with the method

	root     *unit
	packages map[string]*unit // by lower-case address; nil if missing
	facts    map[*ir.Pipe]*facts
	// flawed holds the concepts that have a mistake, or are built from one that has.
	flawed map[*ir.Concept]bool
	// opaque holds those that have no sample: some of their fields cannot be known, or they are too large.
	opaque  map[*ir.Concept]bool
	samples map[ir.Spec]*value.Content
	// written holds every name that any step writes; resultsLost means that some could not be read.
	resultsLost bool
	written     map[string]bool
	leftOver    map[*ir.Concept]bool // see isLeftOver
	fieldLists  map[*ir.Concept]fieldList
	diagnostics []*Diagnostic

	// What is being looked at.
	phase phase
	unit  *unit
	pipe  *ir.Pipe
}

// A unit is a library that is being loaded.
type unit struct {
	*ir.Library
	// pipes are all that are written, also those whose name was taken.
	pipes []*ir.Pipe
	// incomplete means that a name may be declared in text that could not be read.
	incomplete bool
	// damaged holds the tables in which reading TOML failed, and those above them.
	damaged map[*syntax.Node]bool
	// prompts are the domains' system prompts.
	prompts map[string]*domainPrompt
	python  []module        // see modules
	classes map[string]bool // see declaresClass
	// declarations holds, for each class, the statements from its own on.
	declarations map[string][]statement
}

// facts are what the rules have found out about a pipe, for its callers' sake.
type facts struct {
	// order is its place among the pipes as written.
	order  int
	state  visitState
	called bool
	// failed means that it has an error.
	failed bool
	// partial means that some of what it reads could not be found out; vague, that its inputs could not.
	partial, vague bool
	// The errors that leave in doubt whether it takes an input, the type of an input, and its output.
	doubts, typeDoubts map[string]*Diagnostic
	outputDoubt        *Diagnostic

	depth int
	// recursion is the error that it calls itself, from which any other in its wiring may follow.
	recursion *Diagnostic
	// writes are the names that it leaves in its caller's memory. With writesUnknown there may be more.
	writes        map[string]slot
	writesUnknown bool
	// actual is what a run really gives, which may differ from the declared output.
	actual ir.Spec
	// mayLack says, for each input with a "!" that has a caller, whether any caller may lack it.
	mayLack map[string]bool
	tried   map[substitute]*spec.Problem
}

type visitState uint8

const (
	unvisited visitState = iota
	visiting
	visited
)

func (p *pass) factsOf(pipe *ir.Pipe) *facts {
	f := p.facts[pipe]
	if f == nil {
		f = &facts{order: len(p.facts)}
		p.facts[pipe] = f
	}
	return f
}

func (f *facts) doubt(input string, cause *Diagnostic) { keepFirst(&f.doubts, input, cause) }

func (f *facts) doubtType(input string, cause *Diagnostic) { keepFirst(&f.typeDoubts, input, cause) }

func keepFirst(doubts *map[string]*Diagnostic, input string, cause *Diagnostic) {
	if *doubts == nil {
		*doubts = map[string]*Diagnostic{}
	}
	if (*doubts)[input] == nil {
		(*doubts)[input] = cause
	}
}

func (f *facts) doubtOutput(cause *Diagnostic) {
	if f.outputDoubt == nil {
		f.outputDoubt = cause
	}
}

// load reads a library and resolves its names.
func (p *pass) load(u *unit) {
	p.unit, p.pipe, p.phase = u, nil, reading
	p.readManifest()
	for _, file := range u.Tree.Files() {
		if strings.HasSuffix(file.Path, Extension) {
			p.readBundle(file)
		}
	}
	p.noteRetiredFiles()
	for _, bundle := range u.Bundles {
		p.declareConcepts(bundle)
	}
	for _, bundle := range u.Bundles {
		p.readPipes(bundle)
	}
	p.loadDependencies()
	p.defineConcepts()
	for _, pipe := range u.pipes {
		p.link(pipe)
	}
}

// visit applies the rules to a pipe, after those that it calls.
func (p *pass) visit(pipe *ir.Pipe) {
	f := p.factsOf(pipe)
	if f.state != unvisited {
		return
	}
	f.state, f.actual = visiting, pipe.Output
	for _, call := range pipe.Calls() {
		if call.Pipe != nil {
			p.visit(call.Pipe)
		}
	}
	p.pipe = pipe
	for _, rule := range rules {
		p.phase = rule.phase
		rule.check(p, pipe)
	}
	f.state = visited
}
