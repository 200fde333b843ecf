package fix_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A speller writes a TOML document again, choosing at random among the ways to write each table.
type speller struct{ *rand.Rand }

func (s speller) pick(ways ...string) string { return ways[s.IntN(len(ways))] }

func (s speller) key(node *syntax.Node) string {
	return s.pick(node.File.Text[node.KeyRange.Start:node.KeyRange.End], `"`+node.Key+`"`)
}

func (s speller) section(table *syntax.Node, path string) string {
	var pairs, sections strings.Builder
	for _, member := range table.Items {
		below := strings.TrimPrefix(path+"."+s.key(member), ".")
		switch {
		case member.Kind == syntax.Table && s.IntN(2) == 0:
			body := s.section(member, below)
			if !strings.HasPrefix(body, "[") || s.IntN(2) == 0 {
				body = "[" + below + "] # a table\n" + body
			}
			sections.WriteString(body)
		case member.Kind == syntax.Array && len(member.Items) > 0 && member.Items[0].Kind == syntax.Table && s.IntN(2) == 0:
			for _, item := range member.Items {
				fmt.Fprintf(&sections, "[[ %s ]]\n%s", below, s.section(item, below))
			}
		default:
			for _, pair := range s.pairs(member, "") {
				pairs.WriteString(s.pick("", "\t") + pair + s.pick("\n", " # a pair\n"))
			}
		}
	}
	return pairs.String() + sections.String()
}

func (s speller) pairs(node *syntax.Node, prefix string) (pairs []string) {
	if len(node.Members()) == 0 || s.IntN(2) == 0 {
		return []string{prefix + s.key(node) + s.pick("=", " = ", "   = ") + s.value(node)}
	}
	for _, member := range node.Items {
		pairs = append(pairs, s.pairs(member, prefix+s.key(node)+s.pick(".", " . "))...)
	}
	return pairs
}

func (s speller) value(node *syntax.Node) string {
	if node.Kind != syntax.Table && node.Kind != syntax.Array {
		return node.File.Text[node.Range.Start:node.Range.End]
	}
	var items []string
	shape := "{%s}"
	for _, item := range node.Items {
		if node.Kind == syntax.Table {
			items = append(items, s.pairs(item, "")...)
		} else {
			items = append(items, s.value(item))
		}
	}
	if node.Kind == syntax.Array {
		shape = "[%s]"
	}
	if len(items) == 0 || s.IntN(2) == 0 {
		return fmt.Sprintf(shape, strings.Join(items, s.pick(",", ", ")))
	}
	return fmt.Sprintf(shape, "\n  "+strings.Join(items, s.pick(",\n  ", ", # an item\n  ", "\n  , "))+s.pick("\n", ",\n", " # the last\n"))
}

// withoutEmptyInputs evens out that a last input goes with its table only where that loses no comment.
func withoutEmptyInputs(node *syntax.Node) *syntax.Node {
	node.Items = slices.DeleteFunc(node.Items, func(item *syntax.Node) bool {
		return len(withoutEmptyInputs(item).Items) == 0 && (item.Key == "inputs" || item.Key == "concept" && item.Kind == syntax.Table)
	})
	return node
}

func TestEverySpellingOfTOMLGetsTheSameRepairs(t *testing.T) {
	eachCase(t, func(t *testing.T, _ string, _ *txtar.Archive, tree *spec.Tree) {
		want := repaired(t, tree)
		if len(want.Applied) == 0 {
			return
		}
		for seed := range uint64(25) {
			s := speller{rand.New(rand.NewPCG(seed, 0))}
			respelt := mapFiles(tree, func(file spec.File) []byte {
				if strings.HasSuffix(file.Path, ".py") {
					return file.Data
				}
				return []byte(s.section(parse(t, file), ""))
			})
			for i, file := range repaired(t, respelt).Tree.Files() {
				if strings.HasSuffix(file.Path, ".py") {
					continue
				}
				given := string(respelt.Files()[i].Data)
				wanted, got := withoutEmptyInputs(parse(t, want.Tree.Files()[i])), withoutEmptyInputs(parse(t, file))
				require.JSONEq(t, string(wanted.JSON()), string(got.JSON()), "seed %d:\n%s", seed, given)
				assert.Equal(t, strings.Count(given, "#"), strings.Count(string(file.Data), "#"), "seed %d keeps its comments:\n%s", seed, given)
			}
		}
	})
}

func parse(t testing.TB, file spec.File) *syntax.Node {
	parsed, mistakes := syntax.Parse(file.Path, string(file.Data))
	require.Empty(t, mistakes, "%s", file.Data)
	return parsed.Root
}

// Validation asks every invalid method for its repairs, so no mistake may trip them.
func TestFurtherMistakesNeverBreakAFileOrTheFixedPoint(t *testing.T) {
	value := regexp.MustCompile(`"[^"\n]+"|\[\{.*\}\]|\{[^{}\n]*\}|true|false`)
	eachCase(t, func(t *testing.T, _ string, _ *txtar.Archive, tree *spec.Tree) {
		for seed := range uint64(*rounds) {
			s := speller{rand.New(rand.NewPCG(seed, 1))}
			broken := mapFiles(tree, func(file spec.File) []byte {
				values := append(value.FindAllString(string(file.Data), -1), "1", "[]", "{}", `""`, `"Text[3]"`, `"Page?"`)
				text := value.ReplaceAllStringFunc(string(file.Data), func(old string) string {
					if s.IntN(25) == 0 {
						return s.pick(values...)
					}
					return old
				})
				lines := slices.DeleteFunc(strings.SplitAfter(text, "\n"), func(line string) bool { return strings.Contains(line, " = ") && s.IntN(40) == 0 })
				return []byte(strings.Join(lines, ""))
			})
			before, after := load(broken), load(repaired(t, broken).Tree)
			if len(before.Library.Bundles) == len(after.Library.Bundles) && !slices.Contains(codesOf(before.Errors), spec.MethodSyntax) {
				assert.NotContains(t, codesOf(after.Errors), spec.MethodSyntax)
			}
			require.False(t, t.Failed(), "seed %d:\n%s", seed, broken.Files()[0].Data)
		}
	})
}
