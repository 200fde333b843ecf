package score

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Report scores a run of test cases. A case that was repeated counts each time.
type Report struct {
	Passed, Total int
	Fields        []FieldScore
	Failures      []Failure
	Flags         []CaseFlag
	// Unstable names the cases whose repeats were not all right in the same fields.
	Unstable []string
	// ModelLabelled counts the cases whose expected values a model wrote, and NotRun those that the run does not have.
	ModelLabelled, NotRun int

	cases []caseScore
}

// A FieldScore counts the values of one field that were right.
type FieldScore struct {
	Field  string `json:"field"`
	Passed int    `json:"passed"`
	Total  int    `json:"total"`
}

// A Failure is a value that is not what its case expects, or a run that failed.
type Failure struct {
	Case string `json:"case"`
	// Repeat counts from 1, and is left out if the case ran once.
	Repeat   int             `json:"repeat,omitempty"`
	Path     string          `json:"path,omitempty"`
	Expected json.RawMessage `json:"expected,omitempty"`
	Got      json.RawMessage `json:"got,omitempty"`
	Step     string          `json:"step,omitempty"`
	Problem  *spec.Problem   `json:"problem,omitempty"`

	item int
}

// A CaseFlag is a check that a case's output did not pass.
type CaseFlag struct {
	Case string `json:"case"`
	spec.Flag
}

type caseScore struct {
	name string
	// digest is that of its inputs.
	digest string
	fields []FieldScore
}

func tally(scores []FieldScore, marks []mark) []FieldScore {
	for _, m := range marks {
		name := cmp.Or(string(m.field), "(output)")
		i := slices.IndexFunc(scores, func(s FieldScore) bool { return s.Field == name })
		if i < 0 {
			i, scores = len(scores), append(scores, FieldScore{Field: name})
		}
		if scores[i].Total++; m.right {
			scores[i].Passed++
		}
	}
	return scores
}

// Score holds a run's items against the cases that they are named for. The digests are those of the items' inputs.
func (s *Suite) Score(items []spec.ItemResult, digests []string) *Report {
	byName := map[string][]int{}
	for i, item := range items {
		byName[item.Source] = append(byName[item.Source], i)
	}
	report := &Report{}
	for _, c := range s.Cases {
		if repeats := byName[c.Name]; len(repeats) > 0 {
			report.add(&c, items, repeats, digests[repeats[0]])
		} else {
			report.NotRun++
		}
	}
	return report
}

func (r *Report) add(c *Case, items []spec.ItemResult, repeats []int, digest string) {
	scored := caseScore{name: c.Name, digest: digest}
	var first []FieldScore
	for n, index := range repeats {
		item := items[index]
		marks := c.marks(item)
		// The failure that a case expects is the method's: not that of a missing file, a provider or a setting.
		if c.fails && item.Problem != nil && (digest == "" || !isTheMethods(item.Problem.Code)) {
			marks[0].right = false
		}
		r.Fields, scored.fields = tally(r.Fields, marks), tally(scored.fields, marks)
		if own := tally(nil, marks); n == 0 {
			first = own
		} else if !slices.Equal(own, first) && !slices.Contains(r.Unstable, c.Name) {
			r.Unstable = append(r.Unstable, c.Name)
		}
		for _, flag := range item.Flags {
			if raised := (CaseFlag{c.Name, flag}); n == 0 || !slices.Contains(r.Flags, raised) {
				r.Flags = append(r.Flags, raised)
			}
		}
		failure := Failure{Case: c.Name, item: index, Step: item.Step, Problem: item.Problem}
		if len(repeats) > 1 {
			failure.Repeat = n + 1
		}
		r.count(c, marks, failure)
	}
	if r.cases = append(r.cases, scored); c.modelLabelled {
		r.ModelLabelled++
	}
}

// count enters one run of a case as passed, or with a copy of failure for each thing that went wrong.
func (r *Report) count(c *Case, marks []mark, failure Failure) {
	switch r.Total++; {
	case countWrong(marks) == 0 && (c.fails || failure.Problem == nil):
		r.Passed++
	case failure.Problem != nil:
		r.Failures = append(r.Failures, failure)
	default:
		for _, m := range marks {
			if failure.Path, failure.Expected, failure.Got = m.path, m.expected, m.got; !m.right && !m.follows {
				r.Failures = append(r.Failures, failure)
			}
		}
	}
}

func isTheMethods(code spec.Code) bool {
	family, _, _ := strings.Cut(string(code), ".")
	return family == "input" || family == "pipe" || code == spec.ModelContentRefused
}

// Blame gives each wrong value the step that it came from: the first that called a model
// and has it, else the first that has it, else the item's last to call a model.
func (r *Report) Blame(steps []spec.Step) {
	type suspect struct {
		spec.Step
		values func() map[namedValue]bool
	}
	byItem := map[int][]suspect{}
	for _, step := range steps {
		_, rest, _ := strings.Cut(step.Path, "/item_")
		number, _, _ := strings.Cut(rest, "/")
		if n, err := strconv.Atoi(number); err == nil {
			byItem[n-1] = append(byItem[n-1], suspect{step, sync.OnceValue(func() map[namedValue]bool { return valuesOf(step.Output) })})
		}
	}
	for i := range r.Failures {
		failure, best := &r.Failures[i], -1
		if failure.Problem != nil {
			continue
		}
		for _, step := range byItem[failure.item] {
			rank := 0
			if len(step.Calls) > 0 {
				rank = 1
			}
			if step.StepCount+step.BranchCount == 0 && step.Batch == nil && step.Condition == nil && holds(step.values(), failure) {
				rank += 2
			}
			if rank > best || rank == 1 && best == 1 {
				failure.Step, best = step.Path, rank
			}
		}
	}
}

// A namedValue is a scalar as JSON with the last part of its path or, if whole, all that a content holds.
type namedValue struct {
	name, raw string
	whole     bool
}

func named(path, raw string) namedValue {
	return namedValue{name: path[strings.LastIndexByte(path, '.')+1:], raw: raw}
}

func valuesOf(output json.RawMessage) map[namedValue]bool {
	value := gjson.ParseBytes(output)
	inner, _ := bare(value)
	values := map[namedValue]bool{{raw: inner.Raw, whole: true}: true}
	for at, leaf := range leaves(value, place{}) {
		values[named(at.path, leaf.Raw)] = true
	}
	return values
}

// holds looks under the same name, or in a content that is only that value.
func holds(values map[namedValue]bool, failure *Failure) bool {
	return values[namedValue{raw: string(failure.Got), whole: true}] || values[named(failure.Path, string(failure.Got))]
}
