// Package score says whether a method is right: it reads the method's test cases
// and checks, applies the checks to an output, and scores a run against the cases.
package score

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The files, by their paths in a method's folder.
const (
	ChecksFile    = "checks.toml"
	TestsDir      = "tests"
	CasesFile     = TestsDir + "/cases.toml"
	RecordingFile = TestsDir + "/replies.json"
)

// IsFile reports whether path is that of the checks or of the cases.
func IsFile(path string) bool { return path == ChecksFile || path == CasesFile }

// Describe says what a pipe of the method takes and gives. An empty name means the entry pipe.
type Describe func(pipe string) (*spec.PipeIO, error)

// Lint returns the mistakes in a method's checks and cases. It does no work for a method that has neither.
func Lint(tree *spec.Tree, describe Describe) (findings []spec.Item) {
	if r := open(tree, ChecksFile, describe); r != nil {
		r.checks()
		findings = r.findings
	}
	if r := open(tree, CasesFile, describe); r != nil {
		r.cases()
		findings = append(findings, r.findings...)
	}
	return findings
}

// isWarning is true of a missing file, which may be on the disk and only ignored by git.
func isWarning(finding spec.Item) bool { return finding.Code == spec.MethodResourceMissing }

// AddFindings makes what [Lint] found a part of a verdict.
func AddFindings(verdict *spec.Verdict, findings []spec.Item) {
	for _, finding := range findings {
		if isWarning(finding) {
			verdict.Warnings = append(verdict.Warnings, finding)
		} else {
			verdict.Errors, verdict.IsValid, verdict.IsRunnable = append(verdict.Errors, finding), false, false
		}
	}
}

// A reader reads one of the files, and notes each mistake at its place.
type reader struct {
	tree *spec.Tree
	path string
	// root is nil if the file is not TOML.
	root     *syntax.Node
	findings []spec.Item

	// pipeRef is empty, and nothing is held against inputs and output, if the pipe is not known.
	pipeRef string
	inputs  []spec.Node
	output  spec.Node
}

// open returns nil if the tree has no such file.
func open(tree *spec.Tree, path string, describe Describe) *reader {
	file, found := tree.File(path)
	if !found {
		return nil
	}
	r := &reader{tree: tree, path: path, output: spec.Node{Kind: spec.NodeUnknown}}
	text, err := textfile.Decode(file.Data)
	if fault, ok := errors.AsType[*textfile.EncodingError](err); ok {
		r.findings = []spec.Item{{Code: spec.MethodSyntax, Detail: "The file is not UTF-8 text. Save it as UTF-8.", Location: &spec.Location{File: path, Line: fault.Line, Column: fault.Column}}}
		return r
	}
	parsed, faults := syntax.Parse(path, text)
	for _, fault := range faults {
		r.fault(spec.MethodSyntax, fault.Pos, "%s", fault.Message)
	}
	if len(faults) > 0 {
		return r
	}
	r.root = parsed.Root
	pipe := r.optional(r.root, "pipe", syntax.String)
	described, err := describe(pipe.Str())
	switch {
	case err != nil && pipe != nil:
		r.fault(spec.MethodPipeUnresolved, pipe.Pos(), "%s", spec.AsProblem(err).Item().Detail)
	case err == nil && described.IsValid && described.PipeRef != "":
		r.pipeRef, r.inputs = described.PipeRef, described.InputForm[described.PipeRef].Fields
		if form, ok := described.OutputForm[described.PipeRef]; ok {
			r.output = form.Field
		}
	}
	return r
}

func (r *reader) fault(code spec.Code, at syntax.Pos, format string, args ...any) *spec.Item {
	line, column := at.LineColumn()
	r.findings = append(r.findings, spec.Item{Code: code, Detail: fmt.Sprintf(format, args...), Location: &spec.Location{File: r.path, Line: max(line, 1), Column: max(column, 1)}})
	return &r.findings[len(r.findings)-1]
}

// unknown notes a name that is not among those known, with the nearest of them.
func (r *reader) unknown(code spec.Code, at syntax.Pos, what, name string, known []string) {
	advice := "There is none here."
	if meant := nearest.Name(name, known); meant != "" {
		advice = fmt.Sprintf("Did you mean %s?", meant)
	} else if len(known) > 0 {
		advice = fmt.Sprintf("Use one of: %s.", strings.Join(known, ", "))
	}
	r.fault(code, at, "There is no %s %.100q. %s", what, name, advice).Suggestions = nearest.Names(name, known)
}

func (r *reader) only(table *syntax.Node, keys ...string) {
	for _, member := range table.Members() {
		if !slices.Contains(keys, member.Key) {
			r.unknown(spec.MethodSchemaViolation, member.KeyPos(), "key", member.Key, keys)
		}
	}
}

// optional returns a table's member if it is there and of one of the kinds.
func (r *reader) optional(table *syntax.Node, key string, kinds ...syntax.Kind) *syntax.Node {
	member := table.Get(key)
	if member == nil || slices.Contains(kinds, member.Kind) {
		return member
	}
	r.fault(spec.MethodSchemaViolation, member.Pos(), "%s must be %s, not %s.", key, kinds[0], member.Kind)
	return nil
}

func (r *reader) required(table *syntax.Node, key string) *syntax.Node {
	member := r.optional(table, key, syntax.String)
	if !table.Has(key) || member != nil && strings.TrimSpace(member.Text) == "" {
		r.fault(spec.MethodSchemaViolation, table.Pos(), "This needs %s = \"…\".", key)
		return nil
	}
	return member
}

// list returns the items of an array whose items are all of one kind.
func (r *reader) list(table *syntax.Node, key string, kind syntax.Kind) (items []*syntax.Node) {
	if member := table.Get(key); member != nil && member.Kind == syntax.Table && kind == syntax.Table {
		r.fault(spec.MethodSchemaViolation, member.Pos(), "Write each as [[%s]], with two brackets.", key)
	} else if member := r.optional(table, key, syntax.Array); member != nil {
		for _, item := range member.Items {
			if item.Kind == kind {
				items = append(items, item)
			} else {
				r.fault(spec.MethodSchemaViolation, item.Pos(), "Each item of %s must be %s, not %s.", key, kind, item.Kind)
			}
		}
	}
	return items
}

// name returns a table's name, which must not be among the taken ones.
func (r *reader) name(table *syntax.Node, taken map[string]bool) string {
	name := r.required(table, "name")
	if name != nil && taken[name.Text] {
		r.fault(spec.MethodNameConflict, name.Pos(), "The name %.100q is used twice. Rename one.", name.Text)
	}
	taken[name.Str()] = true
	return name.Str()
}

// problem returns the file's errors as one, or nil.
func (r *reader) problem() error {
	faults := slices.DeleteFunc(r.findings, isWarning)
	if len(faults) == 0 {
		return nil
	}
	problem := spec.Problemf(spec.MethodInvalid, "%s:%d: %s", r.path, faults[0].Location.Line, faults[0].Detail).Next("Correct %s and try again.", r.path)
	problem.Errors = faults
	return problem
}
