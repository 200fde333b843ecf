package mthds_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// mutate returns a valid method with one random edit, and says what it is.
func mutate(random *rand.Rand, tree *spec.Tree) (*spec.Tree, string) {
	for {
		files := slices.Clone(tree.Files())
		i := random.IntN(len(files))
		if !strings.HasSuffix(files[i].Path, ".mthds") {
			continue
		}
		file, _ := syntax.Parse(files[i].Path, string(files[i].Data))
		nodes := inlineNodes(file.Root)
		node := pick(random, nodes...)
		span, replacement := edit(random, node, nodes)
		was := file.Text[span.Start:span.End]
		// Descriptions and the keys of fields are most of a method, and the least of its rules.
		isDull := node.Key == "description" || strings.HasPrefix(node.Path(), "concept.")
		if replacement == was || isDull && random.IntN(4) > 0 {
			continue
		}
		files[i] = spec.NewFile(file.Path, []byte(file.Text[:span.Start]+replacement+file.Text[span.End:]))
		return spec.NewTree(files...), fmt.Sprintf("%s: %.80q became %.80q", node.Path(), was, replacement)
	}
}

func inlineNodes(node *syntax.Node) (nodes []*syntax.Node) {
	if node.Form == syntax.Inline {
		nodes = append(nodes, node)
	}
	for _, item := range node.Items {
		nodes = append(nodes, inlineNodes(item)...)
	}
	return nodes
}

func edit(random *rand.Rand, node *syntax.Node, all []*syntax.Node) (syntax.Range, string) {
	text := node.File.Text
	source := func(n *syntax.Node) string { return text[n.Range.Start:n.Range.End] }
	switch roll := random.IntN(20); {
	case roll < 3: // leave it out
		span := node.Entry
		if rest := strings.TrimLeft(text[span.End:], " "); strings.HasPrefix(rest, ",") {
			span.End = len(text) - len(rest) + 1
		}
		return span, ""
	case roll == 3 && node.Key != "": // misspell its key
		return node.KeyRange, node.Key[:len(node.Key)/2] + "x" + node.Key[len(node.Key)/2:]
	case roll == 4: // give it another type
		return node.Range, pick(random, `""`, "1", "true", "[]", "{}", `"x"`, `["x"]`, "2026-01-01")
	case roll < 10: // confuse it with another of its kind
		kin := slices.DeleteFunc(slices.Clone(all), func(n *syntax.Node) bool { return n.Kind != node.Kind || role(n) != role(node) })
		return node.Range, source(pick(random, kin...))
	case role(node) == "spec":
		bare := strings.TrimRight(node.Text, "[]0123456789?!")
		native := pick(random, "Text", "Markdown", "Number", "YesNo", "Image", "Document", "Page", "Html", "JSON", "Date", "Anything", "Dynamic", "Composite", "TextAndImages")
		return node.Range, `"` + pick(random, bare, bare+"[]", bare+"[2]", bare+"?", bare+"?", bare+"!", native+node.Text[len(bare):], native+node.Text[len(bare):]) + `"`
	case node.Kind == syntax.Table && node.Has("pipe"):
		at := node.Range.Start + 1
		return syntax.Range{Start: at, End: at}, pick(random, " nb_output = 2,", " nb_output = 1,", " multiple_output = true,")
	case node.Kind == syntax.String && node.Key != "description":
		if reads := regexp.MustCompile(`[$@]\??([a-z_.]*[a-z])`).FindAllStringSubmatchIndex(source(node), -1); reads != nil && node.Key != "model" {
			read := pick(random, reads...)
			form := pick(random, "", "$%s", "@%s", "@?%s", "$%s.text", "$%s.nope", "{{ %s.nope }}", "{{ %s.a.b }}", "{{ %s | length }}", "{{ %s | upper }}", "{{ %s + 1 }}",
				"{{ %s[0] }}", "{{ %s | with_images }}", "{%% for x in %s %%}{{ x }}{%% endfor %%}", "{%% if %s %%}yes{%% endif %%}", "{{ %s | nope }}", "{{ %s")
			span := syntax.Range{Start: node.Range.Start + read[0], End: node.Range.Start + read[1]}
			if form == "" {
				return span, ""
			}
			return span, fmt.Sprintf(form, source(node)[read[2]:read[3]])
		}
		if roll < 14 && !strings.Contains(source(node), "\n") {
			return syntax.Range{Start: node.Range.End - 1, End: node.Range.End - 1}, "x"
		}
	}
	return node.Range, source(node)
}

// role groups the values that an author could confuse.
func role(node *syntax.Node) string {
	switch {
	case node.Kind == syntax.String && (node.Key == "output" || node.Parent.Key == "inputs"):
		return "spec"
	case node.Key == "pipe" || node.Key == "branch_pipe_code" || node.Parent.Key == "outcomes":
		return "call"
	case node.Key == "":
		return node.Parent.Key
	}
	return node.Key
}

func TestEveryMutantGetsAPlacedVerdictAndADescription(t *testing.T) {
	kind, random := newKind(t), rand.New(rand.NewPCG(1, 0))
	valid := slices.DeleteFunc(readCorpus(t), func(c corpusCase) bool { return !c.IsValid })
	var invalid, single float64
	for range 2000 {
		parent := pick(random, valid...)
		tree, change := mutate(random, parent.tree)
		require.NotPanics(t, func() {
			verdict := analyze(t, kind, tree)
			assert.NotNil(t, verdict.Describe())
			errors := verdict.Errors
			for _, item := range slices.Concat(errors, verdict.Warnings) {
				assert.Positive(t, item.Location.Line, change)
				assert.NotContains(t, item.Detail, "%!", change)
			}
			invalid += min(1, float64(len(errors)))
			if len(errors) == 1 {
				single++
			} else if len(errors) > 1 && testing.Verbose() {
				t.Logf("%s: %s\n%s", parent.name, change, details(errors))
			}
		}, "%s: %s", parent.name, change)
	}
	// Some edits, such as one prompt in the place of another, are several mistakes.
	t.Logf("%v of %v invalid mutants have exactly one error", single, invalid)
	assert.Greater(t, single/invalid, 0.85)
}
