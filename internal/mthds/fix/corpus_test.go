package fix_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func readTree(t testing.TB, path string) *spec.Tree {
	dir, err := confine.Open(path)
	require.NoError(t, err)
	tree, err := bundle.ReadTree("", dir, spec.DefaultTreeLimits())
	require.NoError(t, err)
	return tree
}

// aged returns the published methods that are invalid today and have a twin that was brought up to date.
func aged(t testing.TB) []testkit.CorpusCase {
	return slices.DeleteFunc(testkit.Corpus(t), func(c testkit.CorpusCase) bool {
		_, err := os.Stat(strings.Replace(c.Dir, c.Name, c.Name+"-current", 1))
		return err != nil || c.Expected.Get("is_valid").Bool()
	})
}

func TestAgedMethodsBecomeValid(t *testing.T) {
	var left []string
	cases := aged(t)
	for _, c := range cases {
		if len(load(repaired(t, readTree(t, c.Dir)).Tree).Errors) > 0 {
			left = append(left, c.Name)
		}
	}
	assert.GreaterOrEqual(t, len(cases)-len(left), 17, "still invalid: %v", left)
}

func TestNoRepairLosesAStepOrAWord(t *testing.T) {
	word := regexp.MustCompile(`[\pL\pN_]+`)
	for _, c := range testkit.Corpus(t) {
		t.Run(c.Name, func(t *testing.T) {
			tree := readTree(t, c.Dir)
			repair := repaired(t, tree)
			if c.Expected.Get("is_valid").Bool() {
				assert.Same(t, tree, repair.Tree, "a valid method is left alone")
				return
			}
			before, after := load(tree), load(repair.Tree)
			require.Len(t, after.Library.Pipes, len(before.Library.Pipes))
			for i, was := range before.Library.Pipes {
				now := after.Library.Pipes[i]
				if was.Body == nil {
					continue
				}
				assert.Equal(t, callsOf(was), callsOf(now), was.Code)
				for j, template := range was.Templates() {
					assert.Equal(t, word.FindAllString(template.Src.Text, -1), word.FindAllString(now.Templates()[j].Src.Text, -1), was.Code)
				}
			}
			if c.Expected.Get("mutant_of").Exists() { // an older method may hide further errors behind its first
				assert.LessOrEqual(t, len(after.Errors), len(before.Errors))
				for _, left := range after.Errors {
					assert.Contains(t, codesOf(before.Errors), left.Code, left.Detail)
				}
			}
			if mutation := c.Expected.Get("mutation").Str; strings.HasPrefix(mutation, "step") || strings.HasSuffix(mutation, "_typo") {
				assert.Empty(t, repair.Applied, "a lost step or a misspelt name is never papered over")
			}
		})
	}
}

func callsOf(pipe *ir.Pipe) (codes []string) {
	for _, call := range pipe.Calls() {
		_, _, code := ir.SplitRef(call.Ref)
		codes = append(codes, code)
	}
	return codes
}
