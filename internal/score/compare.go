package score

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A mark is one thing that a case expects, and what came.
type mark struct {
	place
	right         bool
	expected, got json.RawMessage
	// follows is set if it is wrong only because another is.
	follows bool
}

// The fields under which what is not a value of the output is scored.
const (
	runField   field = "(run)"
	flagsField field = "(flags)"
)

// marks holds an item against a case. The same case always gives marks for the same fields, whatever came.
func (c *Case) marks(item spec.ItemResult) []mark {
	failed := item.Problem != nil
	if c.fails {
		return []mark{{place: place{field: runField}, right: failed, expected: json.RawMessage(`"a failure"`), got: item.Output}}
	}
	var marks []mark
	output := gjson.ParseBytes(item.Output)
	if c.expect.Exists() {
		marks = c.compare(c.expect, output, place{})
	}
	for _, absent := range c.absent {
		m := mark{place: place{absent, string(absent)}, right: true, expected: json.RawMessage("null")}
		for at, value := range leaves(output, place{}) {
			if absent.holds(at.field) && value.Type != gjson.Null && value.Raw != `""` {
				m.path, m.right, m.got = at.path, false, json.RawMessage(value.Raw)
				break
			}
		}
		marks = append(marks, m)
	}
	if c.flags != nil {
		var raised []string
		for _, flag := range item.Flags {
			raised = append(raised, flag.Check)
		}
		expected, got := asSet(c.flags), asSet(raised)
		marks = append(marks, mark{place: place{flagsField, string(flagsField)}, right: slices.Equal(expected, got), expected: expected, got: got})
	}
	for i := range marks {
		marks[i].right = marks[i].right && !failed
	}
	return marks
}

func asSet(names []string) json.RawMessage {
	encoded, _ := json.Marshal(append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...))
	return encoded
}

func (o *options) compare(expected, got gjson.Result, at place) (marks []mark) {
	if inner, key := bare(got); key != "" && !expected.IsObject() && at.field != "" {
		got = inner
	} else if key != "" && !expected.IsObject() {
		got, at = inner, at.member(key)
	}
	switch {
	case expected.IsObject():
		for name, value := range expected.ForEach {
			marks = append(marks, o.compare(value, member(got, name.Str), at.member(name.Str))...)
		}
		return marks
	case expected.IsArray():
		return o.compareLists(expected.Array(), got, at)
	}
	return []mark{{place: at, right: o.equal(expected, got, at.field), expected: json.RawMessage(expected.Raw), got: json.RawMessage(cmp.Or(got.Raw, "null"))}}
}

func (o *options) compareLists(expected []gjson.Result, list gjson.Result, at place) []mark {
	var got []gjson.Result
	if list.IsArray() {
		got = list.Array()
	}
	length := func(n int) json.RawMessage { return fmt.Appendf(nil, `"a list of %d"`, n) }
	marks := []mark{{
		place: place{at.field.child("(length)"), at.path}, right: len(got) == len(expected) && (list.IsArray() || list.Type == gjson.Null),
		expected: length(len(expected)), got: length(len(got)),
	}}
	partners := make([]int, len(expected))
	for i := range partners {
		partners[i] = i
	}
	if anyHolds(o.unordered, at.field) {
		var paired bool
		if partners, paired = o.pair(expected, got, at); !paired {
			marks[0].right = false
			marks[0].got = fmt.Appendf(nil, `"a list of %d, of which too many differ to pair them in any order (the limit is %d pairs); compare it in order"`, len(got), mostPairs)
		}
	}
	for i, partner := range partners {
		if partner < len(got) {
			marks = append(marks, o.compare(expected[i], got[partner], at.item(partner))...)
			continue
		}
		for _, m := range o.compare(expected[i], gjson.Result{}, at.item(i)) {
			m.right, m.follows = false, true
			marks = append(marks, m)
		}
	}
	return marks
}

func countWrong(marks []mark) (wrong int) {
	for _, m := range marks {
		if !m.right {
			wrong++
		}
	}
	return wrong
}

func (o *options) equal(expected, got gjson.Result, of field) bool {
	switch {
	case expected.Type != got.Type:
		return false
	case expected.Type == gjson.Number:
		tolerance := o.toleranceOf(of)
		a, errA := strconv.ParseInt(expected.Raw, 10, 64)
		if b, errB := strconv.ParseInt(got.Raw, 10, 64); errA == nil && errB == nil && tolerance == 0 {
			return a == b
		}
		// The last term allows for binary fractions, in which 0.1 + 0.2 is not 0.3.
		return math.Abs(expected.Num-got.Num) <= tolerance+1e-14*max(math.Abs(expected.Num), math.Abs(got.Num))
	case expected.Type != gjson.String, norm.NFC.String(expected.Str) == norm.NFC.String(got.Str):
		return true
	case anyHolds(o.loose, of):
		a, _ := loosen(expected.Str)
		if b, _ := loosen(got.Str); a == b && strings.TrimSpace(a) != "" && signs(expected.Str) == signs(got.Str) {
			return true
		}
	}
	a, errA := time.Parse(time.RFC3339, expected.Str)
	b, errB := time.Parse(time.RFC3339, got.Str)
	return errA == nil && errB == nil && a.Equal(b)
}

// signs returns the marks that are no mere punctuation, as in -5, <5, 5%, C++, C# and the grade A-.
func signs(text string) string {
	var found []rune
	for word := range strings.FieldsSeq(strings.ReplaceAll(norm.NFKC.String(text), "−", "-")) {
		word = strings.Trim(word, `.,;:()"'`)
		for at, r := range word {
			starts := r == '-' && at == 0 && len(word) > 1 && isDigit(word[1])
			ends := (r == '-' || r == '#') && at > 0 && at == len(word)-1
			if starts || ends || strings.ContainsRune("+<>≤≥≠±%", r) {
				found = append(found, r)
			}
		}
	}
	return string(found)
}

// toleranceOf is that of the nearest field that has one.
func (o *options) toleranceOf(of field) float64 {
	for {
		if tolerance, set := o.tolerance[of]; set || of == "" {
			return tolerance
		}
		of = of[:max(0, strings.LastIndexByte(string(of), '.'))]
	}
}
