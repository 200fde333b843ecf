package check

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A table is a TOML table whose keys have been checked. A misspelt key answers
// to the name that it was meant to have, so that its mistake has no echo.
type table struct {
	p    *pass
	node *syntax.Node
	// what names the table in a sentence: "a step".
	what  string
	meant map[string]*syntax.Node
	// strays means that it has keys whose meaning is unknown, or may lack some that were written.
	strays bool
}

// silentKeys are accepted, but are not for authors.
const silentKeys words = "source pipe_category"

// open reports the keys of node that are in none of the lists.
func (p *pass) open(node *syntax.Node, what string, lists ...words) table {
	t := table{p: p, node: node, what: what, strays: p.unit.damaged[node]}
	var retired, others []*syntax.Node // a retired key has the first claim to its successor
	for _, member := range node.Members() {
		switch {
		case slices.ContainsFunc(lists, func(list words) bool { return list.has(member.Key) }):
		case successors(member.Key) != "":
			retired = append(retired, member)
		default:
			others = append(others, member)
		}
	}
	for _, member := range append(retired, others...) {
		var all, free []string
		for _, list := range lists {
			all = append(all, slices.DeleteFunc(list.list(), silentKeys.has)...)
		}
		free = slices.DeleteFunc(slices.Clone(all), func(key string) bool { return t.get(key) != nil })
		t.refuse(member, all, free)
	}
	return t
}

// topKeys belong to the bundle. Written below a header, TOML puts them in that header's table.
const topKeys words = "domain main_pipe"

const moveToTop = "move it to the top of the file, above the first [header]."

func (t *table) refuse(member *syntax.Node, all, free []string) {
	d := t.p.violation(member, "%q is not a key of %s", member.Key, t.what).atKey()
	d.Successor = successor(member.Key, words(strings.Join(free, " ")))
	near := t.p.near(member.Key, func() []string { return free })
	switch {
	case d.Successor != "":
		d.Detail, near = d.Detail+": write "+d.Successor+" in its place.", []string{d.Successor}
		d.Suggestions = near
	case topKeys.has(member.Key) && !member.File.Root.Has(member.Key):
		d.Detail, near = d.Detail+": "+moveToTop, nil
	case keyAdvice(member.Key, all) != "":
		d.Detail, near = d.Detail+": "+keyAdvice(member.Key, all), nil
	case len(near) > 0:
		d.Detail += "."
		d.suggest(near...)
	default:
		d.Detail += ": remove it, or use one of " + strings.Join(all, ", ") + "."
	}
	if len(near) == 0 {
		t.strays = true
		return
	}
	if t.meant == nil {
		t.meant = map[string]*syntax.Node{}
	}
	t.meant[near[0]] = member
}

// keyAdvice is for a key whose meaning is written elsewhere than in a table with the allowed keys.
func keyAdvice(key string, allowed []string) string {
	switch key {
	case "temperature", "max_tokens":
		if slices.Contains(allowed, "system_prompt") && slices.Contains(allowed, "model") {
			return `it is a setting of the model, as in model = { model = "@default-general", temperature = 0.2, max_tokens = 2000 }.`
		}
	case "input", "inputs", "args", "with":
		if slices.Contains(allowed, "batch_over") {
			return `its pipe takes values by name, so remove it. To rename one, put the step { from = "old", result = "new" } before it.`
		}
	case "combined_output":
		return "make its value the pipe's output, and remove it."
	case "nb_output", "multiple_output":
		return `write the count in the pipe's output, as in "Image[3]" or "Idea[]", and remove it.`
	case "page_images":
		return "remove it, and limit the images with max_page_images."
	}
	return ""
}

// get returns a member, or nil.
func (t table) get(key string) *syntax.Node {
	if member := t.node.Get(key); member != nil {
		return member
	}
	return t.meant[key]
}

// need returns a member, and reports it if it is missing. Example is a value for it.
func (t table) need(key, example string) *syntax.Node {
	member := t.get(key)
	if member == nil && !t.strays {
		t.p.violation(t.node, "%s is missing from %s: add %s = %s.", key, t.what, key, example).
			with("field_path", strings.TrimPrefix(fieldPath(t.node)+"."+key, "."))
	}
	return member
}

// exclusive reports two members that cannot stand together.
func (t table) exclusive(first, second string) bool {
	both := t.get(first) != nil && t.get(second) != nil
	if both {
		t.p.violation(t.get(second), "%s and %s exclude each other: remove one.", first, second).atKey()
	}
	return both
}

// oneOf reports unless exactly one of two members is there.
func (t table) oneOf(first, second string) bool {
	if t.get(first) == nil && t.get(second) == nil {
		if !t.strays {
			t.p.violation(t.node, "Either %s or %s is needed in %s: add one.", first, second, t.what)
		}
		return false
	}
	return !t.exclusive(first, second)
}

// nameOf names a node in a sentence.
func nameOf(node *syntax.Node) string {
	if node.Parent.Kind == syntax.Array {
		return "Each item of " + node.Parent.Key
	}
	return node.Key
}

// is reports whether node is there and of that kind. One of another kind is an error.
func (p *pass) is(node *syntax.Node, kind syntax.Kind) bool {
	if node != nil && node.Kind != kind {
		p.mistyped(node, kind.String())
	}
	return node != nil && node.Kind == kind
}

func (p *pass) mistyped(node *syntax.Node, wanted string) {
	// A misspelt key has its error already, and may have been meant as another.
	// The items of an array that are wrong in the same way are one mistake.
	told := func(d *Diagnostic) bool {
		return d.Node == node || d.Node != nil && node.Parent.Kind == syntax.Array && d.Node.Parent == node.Parent && d.Node.Kind == node.Kind
	}
	if !slices.ContainsFunc(p.diagnostics[max(0, len(p.diagnostics)-10):], told) {
		p.violation(node, "%s must be %s, not %s: change its value.", nameOf(node), wanted, node.Kind)
	}
}

// The readers below take nil for a key that is left out, and then return the zero value.

func (p *pass) text(node *syntax.Node) string {
	p.is(node, syntax.String)
	return node.Str()
}

func (p *pass) filled(node *syntax.Node) string {
	if p.is(node, syntax.String) && strings.TrimSpace(node.Text) == "" {
		p.violation(node, "%s is blank: write something in it.", nameOf(node))
	}
	return node.Str()
}

func (p *pass) texts(node *syntax.Node) (texts []string) {
	for _, item := range p.items(node) {
		texts = append(texts, p.text(item))
	}
	return texts
}

func (p *pass) items(node *syntax.Node) []*syntax.Node {
	if p.is(node, syntax.Array) {
		return node.Items
	}
	return nil
}

func (p *pass) members(node *syntax.Node) []*syntax.Node {
	p.is(node, syntax.Table)
	return node.Members()
}

// choice returns one of allowed, or "".
func (p *pass) choice(node *syntax.Node, allowed words) string {
	if !p.is(node, syntax.String) || allowed.has(node.Text) {
		return node.Str()
	}
	d := p.violation(node, "%q is not a value of %s: use one of %s.", node.Text, node.Key, allowed)
	p.suggestAmong(d, node.Text, allowed)
	return ""
}

func (p *pass) suggestAmong(d *Diagnostic, wrong string, allowed words) {
	if d.Successor = cmp.Or(successor(wrong, allowed), inLowerCase(wrong, allowed)); d.Successor != "" {
		d.suggest(d.Successor)
	} else {
		d.suggest(p.near(wrong, allowed.list)...)
	}
}

// inLowerCase returns wrong in lower case if that is allowed, or "".
func inLowerCase(wrong string, allowed words) string {
	if lower := strings.ToLower(wrong); allowed.has(lower) {
		return lower
	}
	return ""
}

// flag reads a boolean. Like the reference, it takes the usual words for one, and 0 and 1.
func (p *pass) flag(node *syntax.Node) *bool {
	const yes, no words = "true yes on y t 1 1.0", "false no off n f 0 0.0"
	if node == nil {
		return nil
	}
	if word := strings.ToLower(node.Text); yes.has(word) || no.has(word) {
		return new(yes.has(word))
	}
	p.mistyped(node, "true or false")
	return nil
}

func (p *pass) isSet(node *syntax.Node) bool { return orZero(p.flag(node)) }

const unbounded = math.MinInt32

// integer reads a whole number from least up. Like the reference, it takes "2" and 2.0.
func (p *pass) integer(node *syntax.Node, least int) *int {
	number := p.number(node)
	if number == nil {
		return nil
	}
	if *number != math.Trunc(*number) || math.Abs(*number) > 1<<53 {
		p.violation(node, "%s must be a whole number: change %s.", node.Key, node.Text)
		return nil
	}
	if least != unbounded && *number < float64(least) {
		p.violation(node, "%s must be at least %d: change %s.", node.Key, least, node.Text)
		return nil
	}
	return new(int(*number))
}

// number reads a number, which may be in quotes.
func (p *pass) number(node *syntax.Node) *float64 {
	if node == nil {
		return nil
	}
	if node.Kind == syntax.Integer || node.Kind == syntax.Float {
		return new(node.Float())
	}
	if number, err := strconv.ParseFloat(strings.TrimSpace(node.Str()), 64); err == nil {
		return &number
	}
	p.mistyped(node, "a number")
	return nil
}

// unquoted returns node unless it is a string, which is an error.
func (p *pass) unquoted(node *syntax.Node) *syntax.Node {
	if node != nil && node.Kind == syntax.String {
		p.mistyped(node, "a number")
		return nil
	}
	return node
}

// identifier checks a name under which a value is stored.
func (p *pass) identifier(node *syntax.Node) string {
	if p.is(node, syntax.String) && !isSnake(node.Text) {
		p.badName(node, "input_name", node.Text)
	}
	return node.Str()
}

func (p *pass) badName(node *syntax.Node, kind, name string) *Diagnostic {
	d := p.errorf(spec.MethodIdentifierInvalid, node, "%q is not a valid name: %s.", name, snakeRule)
	d.Params = nil
	return d.with("identifier_kind", kind).with("name", name).suggest(asSnake(name[strings.LastIndexByte(name, '.')+1:])...)
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
