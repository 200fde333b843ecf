package score

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Suite is a method's test cases.
type Suite struct {
	// PipeRef is the pipe that they run.
	PipeRef string
	Cases   []Case
}

// A Case is inputs, and what must come of them.
type Case struct {
	Name   string
	Inputs json.RawMessage
	// Answer, if set, is what a person would say to each question.
	Answer *string

	expect gjson.Result
	absent []field
	// flags, unless nil, are the checks that must fail, and no others.
	flags         []string
	fails         bool
	modelLabelled bool
	options
}

// options say how loosely values are compared, each for a field and all inside it. The empty field is the whole output.
type options struct {
	tolerance        map[field]float64
	loose, unordered []field
}

// WithoutTests returns a method less its cases and their files, which no run needs and which may be private.
// A pipeline's step that is named like their folder stays, and so do bundles and Python files, which are part of the method wherever they are.
func WithoutTests(method spec.Method) spec.Method {
	if method.Tree == nil {
		return method
	}
	if _, tested := method.Tree.File(CasesFile); !tested {
		return method
	}
	_, isStep := method.Tree.File(TestsDir + "/SKILL.md")
	method.Tree = spec.NewTree(slices.DeleteFunc(slices.Clone(method.Tree.Files()), func(f spec.File) bool {
		if isStep {
			return f.Path == CasesFile || f.Path == RecordingFile
		}
		return strings.HasPrefix(f.Path, TestsDir+"/") && !slices.Contains([]string{".mthds", ".py"}, path.Ext(f.Path))
	})...)
	return method
}

// SuiteOf reads a method's cases. It fails if it has none, or with method.invalid if they have mistakes.
func SuiteOf(tree *spec.Tree, describe Describe) (*Suite, error) {
	suite, err := Existing(tree, describe)
	if err == nil && len(suite.Cases) == 0 {
		return nil, spec.Problemf(spec.MethodResourceMissing, "The method has no test cases.").At(spec.Location{File: CasesFile}).
			Next("Write them in %s, as mthds_guide shows under the topic testing; or draft them from a run with `pipelain-mcp test --accept RUN_ID`.", CasesFile)
	}
	return suite, err
}

// Existing is [SuiteOf] for a method that need not have any case yet.
func Existing(tree *spec.Tree, describe Describe) (*Suite, error) {
	r := open(tree, CasesFile, describe)
	if r == nil {
		return &Suite{}, nil
	}
	suite := r.cases()
	return suite, r.problem()
}

func (r *reader) cases() *Suite {
	r.only(r.root, "pipe", "compare", "case")
	suite, shared, taken := &Suite{PipeRef: r.pipeRef}, r.options(r.root, options{}), map[string]bool{}
	for _, table := range r.list(r.root, "case", syntax.Table) {
		r.only(table, "name", "inputs", "answer", "expect", "absent", "flags", "fails", "compare", "labelled")
		c := Case{Name: r.name(table, taken), Inputs: r.caseInputs(table), absent: r.fields(table, "absent"), options: r.options(table, shared)}
		if expect := table.Get("expect"); expect != nil && r.finite(expect) {
			r.fit(expect, r.output)
			c.expect = gjson.ParseBytes(expect.JSON())
		}
		if answer := r.optional(table, "answer", syntax.String); answer != nil {
			c.Answer = &answer.Text
		}
		if table.Has("flags") {
			c.flags = r.flags(table)
		}
		if fails := r.optional(table, "fails", syntax.Bool); fails != nil {
			c.fails = fails.Bool()
		}
		if by := r.optional(table, "labelled", syntax.String); by != nil {
			if c.modelLabelled = by.Text == "model"; !c.modelLabelled && by.Text != "person" {
				r.unknown(spec.MethodSchemaViolation, by.Pos(), "labeller", by.Text, []string{"model", "person"})
			}
		}
		expects := table.Has("expect") && c.expect.Raw != "{}" || len(c.absent) > 0 || c.flags != nil
		if expects && c.fails {
			r.fault(spec.MethodSchemaViolation, table.Get("fails").KeyPos(), "A run that fails has no output to compare. Keep either fails or what the case expects.")
		} else if !expects && !c.fails && len(table.Items) > 0 && !r.misspelt(table) {
			r.fault(spec.MethodSchemaViolation, table.Pos(), "This case expects nothing, so it would always pass. Give it expect = { … }.")
		}
		suite.Cases = append(suite.Cases, c)
	}
	return suite
}

// misspelt reports whether a case has a key that is already noted as unknown, and may be what it lacks.
func (r *reader) misspelt(table *syntax.Node) bool {
	line, _ := table.Pos().LineColumn()
	return slices.ContainsFunc(r.findings, func(f spec.Item) bool { return f.Location.Line >= line && slices.Contains(f.Suggestions, "expect") })
}

func (r *reader) finite(node *syntax.Node) bool {
	if node.Kind == syntax.Float && (math.IsNaN(node.Float()) || math.IsInf(node.Float(), 0)) {
		r.fault(spec.MethodSchemaViolation, node.Pos(), "%s is not a number that a method can take or give.", node.Text)
		return false
	}
	return !slices.ContainsFunc(node.Items, func(item *syntax.Node) bool { return !r.finite(item) })
}

func (r *reader) flags(table *syntax.Node) []string {
	var known []string
	checks := open(r.tree, ChecksFile, func(string) (*spec.PipeIO, error) { return &spec.PipeIO{}, nil })
	if checks != nil {
		for _, rule := range checks.checks().rules {
			known = append(known, rule.name)
		}
		known = append(known, groundedCheck)
	}
	flags := []string{}
	for _, name := range r.list(table, "flags", syntax.String) {
		if flags = append(flags, name.Text); !slices.Contains(known, name.Text) && (checks == nil || checks.root != nil) {
			r.unknown(spec.MethodSchemaViolation, name.Pos(), "check", name.Text, known)
		}
	}
	return flags
}

func (r *reader) caseInputs(table *syntax.Node) json.RawMessage {
	inputs := r.optional(table, "inputs", syntax.Table)
	known, before := names(r.inputs), len(r.findings)
	for _, input := range inputs.Members() {
		if i := slices.Index(known, input.Key); i >= 0 {
			r.findFiles(input, element(r.inputs[i]))
		} else if r.pipeRef != "" {
			r.unknown(spec.InputUnexpected, input.KeyPos(), "input", input.Key, known)
		}
	}
	for _, input := range r.inputs {
		if input.Required && input.Gating != nil && *input.Gating && !inputs.Has(input.Name) && len(r.findings) == before {
			r.fault(spec.InputMissing, cmp.Or(inputs, table).Pos(), "The case does not give the input %q.", input.Name)
		}
	}
	if inputs == nil || !r.finite(inputs) {
		return json.RawMessage("{}")
	}
	return inputs.JSON()
}

func (r *reader) findFiles(input *syntax.Node, node spec.Node) {
	if node.Kind != spec.NodeDocument && node.Kind != spec.NodeImage {
		return
	}
	if input.Kind == syntax.Array {
		for _, item := range input.Items {
			r.findFiles(item, node)
		}
	}
	inside := path.Join(TestsDir, input.Str())
	if _, found := FileOf(r.tree, input.Str()); !found && input.Str() != "" && !strings.Contains(input.Str(), ":") && !path.IsAbs(input.Str()) && !strings.HasPrefix(inside, "../") {
		r.fault(spec.MethodResourceMissing, input.Pos(), "The method has no file %s. A case's paths start at %s/.", inside, TestsDir)
	}
}

// FileOf returns the method's file that a case names, from the folder of the cases or else from the method's.
func FileOf(tree *spec.Tree, name string) (spec.File, bool) {
	name = norm.NFC.String(strings.ReplaceAll(name, `\`, "/"))
	if file, found := tree.File(path.Join(TestsDir, name)); found && !path.IsAbs(name) {
		return file, true
	}
	return tree.File(path.Clean(name))
}

// fit notes what a case expects that the output can never be.
func (r *reader) fit(expected *syntax.Node, node spec.Node) {
	var kinds []syntax.Kind
	switch node.Kind {
	case spec.NodeText, spec.NodeProse, spec.NodeEnum:
		kinds = []syntax.Kind{syntax.String, syntax.Date, syntax.Time, syntax.DateTime}
	case spec.NodeDate:
		kinds = []syntax.Kind{syntax.Date, syntax.DateTime, syntax.String}
	case spec.NodeNumber:
		kinds = []syntax.Kind{syntax.Float, syntax.Integer}
	case spec.NodeBoolean:
		kinds = []syntax.Kind{syntax.Bool}
	case spec.NodeList:
		kinds = []syntax.Kind{syntax.Array}
	case spec.NodeObject:
		kinds = []syntax.Kind{syntax.Table}
	default:
		return
	}
	isOutput := expected.Parent.Get("expect") == expected
	switch {
	case expected.Kind == syntax.Table && (node.Kind == spec.NodeObject || isOutput || node.ConceptRef != "" && node.Kind != spec.NodeList):
		for _, member := range expected.Items {
			r.fit(member, r.into(content(node), member.Key, member.KeyPos()))
		}
	case node.Kind == spec.NodeObject && node.ConceptRef == "native.Date" && expected.Kind != syntax.Array:
	case !slices.Contains(kinds, expected.Kind):
		r.fault(spec.MethodSchemaViolation, expected.Pos(), "The output has %s here, so it cannot be %s.", strings.Replace(kinds[0].String(), "float", "number", 1), expected.Kind)
	case node.Kind == spec.NodeEnum && !slices.Contains(node.Choices, expected.Text):
		r.unknown(spec.MethodSchemaViolation, expected.Pos(), "choice", expected.Text, node.Choices)
	case node.Item != nil:
		for _, item := range expected.Items {
			r.fit(item, *node.Item)
		}
	}
}

// options reads a table's compare, over those that it inherits.
func (r *reader) options(table *syntax.Node, o options) options {
	compare := r.optional(table, "compare", syntax.Table)
	r.only(compare, "tolerance", "loose", "unordered")
	if tolerance := r.optional(compare, "tolerance", syntax.Float, syntax.Integer, syntax.Table); tolerance != nil {
		o.tolerance = maps.Collect(maps.All(o.tolerance))
		r.tolerances(tolerance, "", o.tolerance)
	}
	which := func(key string, inherited []field) []field {
		switch given := r.optional(compare, key, syntax.Array, syntax.Bool); {
		case given == nil:
			return inherited
		case given.Kind == syntax.Array:
			return r.fields(compare, key)
		case given.Bool():
			return []field{""}
		}
		return nil
	}
	o.loose, o.unordered = which("loose", o.loose), which("unordered", o.unordered)
	return o
}

func (r *reader) tolerances(node *syntax.Node, of field, into map[field]float64) {
	for _, member := range node.Members() {
		r.tolerances(member, of.child(member.Key), into)
	}
	if node.Kind == syntax.Table || !r.finite(node) {
		return
	}
	if of != "" {
		of = r.field(string(of), node.KeyPos())
	}
	amount := gjson.ParseBytes(node.JSON())
	if into[of] = amount.Num; amount.Type != gjson.Number || amount.Num < 0 {
		r.fault(spec.MethodSchemaViolation, node.Pos(), "A tolerance is a number, 0 or more.")
	}
}
