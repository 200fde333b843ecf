package capabilities

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/plural"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// An outputPath picks a part of a JSON value: $.items[2].name, text[4000:],
// items[*].total or ["odd key"]. A slice counts characters, items or members.
type outputPath []pathStep

type pathStep struct {
	kind     stepKind
	name     string
	from, to int // a negative index counts from the end; to is -1 if open
}

type stepKind int

const (
	stepMember stepKind = iota
	stepItem
	stepSlice
	stepEach
)

func isNameRune(r rune) bool {
	return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

func parseOutputPath(text string) (outputPath, error) {
	var path outputPath
	for rest := strings.TrimPrefix(strings.TrimSpace(text), "$"); rest != ""; {
		step, length := parseStep(rest)
		if length == 0 {
			return nil, spec.InvalidArgument("path", "not_a_path", "%q is not a path.", clip.Ellipsis(text, 200)).
				Next("Write it as items[2].name, items[*].name, items[10:20] or text[4000:].")
		}
		path, rest = append(path, step), rest[length:]
	}
	return path, nil
}

// parseStep reads the first step of text. Its length is zero if there is none.
func parseStep(text string) (step pathStep, length int) {
	if strings.HasPrefix(text, `["`) {
		name := gjson.Parse(text[1:])
		if !strings.HasPrefix(text[1+len(name.Raw):], "]") {
			return step, 0
		}
		return pathStep{name: name.Str}, len(name.Raw) + len("[]")
	}
	if strings.HasPrefix(text, "[") {
		inside, _, closed := strings.Cut(text[1:], "]")
		step, ok := parseSubscript(inside)
		if !closed || !ok {
			return step, 0
		}
		return step, len(inside) + len("[]")
	}
	name := strings.TrimPrefix(text, ".")
	dot := len(text) - len(name)
	if end := strings.IndexAny(name, ".["); end >= 0 {
		name = name[:end]
	}
	if name == "" {
		return step, 0
	}
	return pathStep{name: name}, dot + len(name)
}

func parseSubscript(text string) (pathStep, bool) {
	if text == "" || text == "*" {
		return pathStep{kind: stepEach}, true
	}
	first, last, isSlice := strings.Cut(text, ":")
	from, fromErr := strconv.Atoi(cmp.Or(first, "0"))
	if !isSlice {
		return pathStep{kind: stepItem, from: from}, fromErr == nil
	}
	to, toErr := strconv.Atoi(cmp.Or(last, "-1"))
	return pathStep{kind: stepSlice, from: from, to: to}, fromErr == nil && toErr == nil && from >= 0 && (last == "" || to >= from)
}

// pick returns the part of value that the path names, and its position.
func (p outputPath) pick(value gjson.Result) (gjson.Result, position, error) {
	return p.pickAt(value, position{path: "$"})
}

func (p outputPath) pickAt(value gjson.Result, at position) (gjson.Result, position, error) {
	if len(p) == 0 {
		return value, at, nil
	}
	step := p[0]
	if index, err := strconv.Atoi(step.name); err == nil && value.IsArray() {
		step = pathStep{kind: stepItem, from: index}
	}
	switch {
	case step.kind == stepMember:
		if member := memberOf(value, step.name); member.Exists() {
			return p[1:].pickAt(member, at.member(step.name))
		}
	case step.kind == stepSlice && (value.Type == gjson.String || value.Type == gjson.JSON):
		at.offset += step.from
		return p[1:].pickAt(gjson.Parse(step.slice(value)), at)
	case step.kind == stepEach && value.IsArray():
		return p[1:].pickEach(value.Array(), at)
	case step.kind == stepItem && value.IsArray():
		items := value.Array()
		if step.from < 0 {
			step.from += len(items)
		}
		if step.from >= 0 && step.from < len(items) {
			return p[1:].pickAt(items[step.from], at.item(step.from))
		}
	}
	return value, at, spec.InvalidArgument("path", "not_found", "The output has nothing at that path: %s is %s.", at.path, describeValue(value)).
		Next("Correct path, or leave it out to see the whole output.")
}

// firstItem returns where in a list the path starts to read, if it takes one item or whole items in a row.
func (p outputPath) firstItem() (index int, ok bool) {
	if len(p) == 0 {
		return 0, true
	}
	return p[0].from, p[0].kind == stepItem && p[0].from >= 0 || p[0].kind == stepSlice && len(p) == 1
}

// pickEach follows the path in every item. An item that lacks it gives null, unless all do.
func (p outputPath) pickEach(items []gjson.Result, at position) (gjson.Result, position, error) {
	picked := slices.Repeat([]string{"null"}, len(items))
	var firstErr error
	found := len(items) == 0
	for i, item := range items {
		if part, _, err := p.pickAt(item, at.item(i)); err == nil {
			picked[i], found = part.Raw, true
		} else {
			firstErr = cmp.Or(firstErr, err)
		}
	}
	if !found {
		return gjson.Result{}, at, firstErr
	}
	at.each = p.String()
	return gjson.Parse(arrayOf(picked)), at, nil
}

// String writes the path without its "$".
func (p outputPath) String() string {
	var at position
	for _, step := range p {
		switch step.kind {
		case stepMember:
			at = at.member(step.name)
		case stepItem:
			at = at.item(step.from)
		case stepEach:
			at.path += "[*]"
		case stepSlice:
			at.path = at.from(step.from)
			if step.to >= 0 {
				at.path = strings.TrimSuffix(at.path, "]") + strconv.Itoa(step.to) + "]"
			}
		}
	}
	return at.path
}

func (s pathStep) slice(value gjson.Result) string {
	if value.Type == gjson.String {
		return quote(string(sliceOf([]rune(value.Str), s)))
	}
	var parts object
	for key, part := range value.ForEach {
		if value.IsObject() {
			parts.add(key.Str, part.Raw)
		} else {
			parts = append(parts, part.Raw)
		}
	}
	if value.IsObject() {
		return object(sliceOf(parts, s)).String()
	}
	return arrayOf(sliceOf(parts, s))
}

func sliceOf[T any](all []T, s pathStep) []T {
	if s.to >= 0 {
		all = all[:min(s.to, len(all))]
	}
	return all[min(s.from, len(all)):]
}

func describeValue(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "a list of " + plural.Count(len(value.Array()), "item")
	case value.IsObject():
		return "an object with the members " + clip.Ellipsis(strings.Join(keysOf(value), ", "), 500)
	}
	return describeType(value)
}
