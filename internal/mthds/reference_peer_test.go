//go:build peers

package mthds_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

var (
	mutantCount   = flag.Int("mutants", 25, "how many mutants the differential test makes")
	mutantSeed    = flag.Uint64("seed", 1, "the seed of the differential test")
	referencePort = flag.String("reference-port", "", "the loopback port of a reference server that is already running")
)

// An answer is the reference's verdict, or the problem that it gives in place of one.
type answer struct {
	spec.Verdict
	Status int       `json:"status"`
	Code   spec.Code `json:"code"`
}

func ask(t *testing.T, server *testkit.Server, route string, tree *spec.Tree) (a answer) {
	_, body := server.Post(t, "/v1/"+route, map[string]any{"files": testkit.Texts(tree.Files())})
	require.NoError(t, json.Unmarshal(body, &a))
	return a
}

// agree checks our verdict against the reference's, and reports whether the reference gave one.
func agree(t *testing.T, theirs answer, ours *spec.Verdict, about string) bool {
	about += "\ntheirs: " + string(theirs.Code) + details(theirs.Errors) + "\nours: " + details(ours.Errors)
	switch theirs.Status {
	case 0:
		if assert.Equal(t, theirs.IsValid, ours.IsValid, about) {
			assert.Equal(t, theirs.IsRunnable, ours.IsRunnable, about)
			assert.Subset(t, codesOf(ours.Errors), codesOf(theirs.Errors), about)
			assert.Subset(t, codesOf(ours.Warnings), codesOf(theirs.Warnings), about)
		}
	case http.StatusNotImplemented: // it depends on the deployment
	default:
		assert.False(t, ours.IsValid, about)
	}
	return theirs.Status == 0
}

func TestPeerReferenceGivesTheSameVerdicts(t *testing.T) {
	server, kind := &testkit.Server{URL: "http://127.0.0.1:" + *referencePort}, newKind(t)
	if *referencePort == "" {
		server = testkit.Reference(t, testkit.ReferenceOptions{})
	}

	t.Run("conformance", func(t *testing.T) {
		entries, err := filepath.Glob(filepath.Join(testkit.ReferenceCorpus(t), "*", "entry.toml"))
		require.NoError(t, err)
		require.Len(t, entries, 107)
		for _, entry := range entries {
			declared, err := os.ReadFile(entry)
			require.NoError(t, err)
			files := slices.Clone(readTree(t, filepath.Dir(entry)).Files())
			tree := spec.NewTree(slices.DeleteFunc(files, func(file spec.File) bool { return !strings.HasSuffix(file.Path, ".mthds") })...)
			name, ours := filepath.Base(filepath.Dir(entry)), analyze(t, kind, tree)
			assert.Equal(t, bytes.Contains(declared, []byte(`validity = "valid"`)), ours.IsValid, "%s\n%s", name, details(ours.Errors))
			if !ours.IsValid {
				agree(t, ask(t, server, "validate", tree), ours, name)
			} else if theirs := ask(t, server, "pipe-io", tree); theirs.Status != http.StatusNotImplemented {
				require.Equal(t, theirs.DefaultPipeRef, ours.DefaultPipeRef, name)
				assert.Equal(t, contractOf(t, theirs.Contracts[ours.DefaultPipeRef]), contractOf(t, ours.Contracts[ours.DefaultPipeRef]), name)
			}
		}
	})

	t.Run("mutants", func(t *testing.T) {
		random := rand.New(rand.NewPCG(*mutantSeed, 0))
		small := slices.DeleteFunc(readCorpus(t), func(c corpusCase) bool {
			return !c.IsValid || len(analyze(t, kind, c.tree).Describe().Pipes) > 9
		})
		compared := 0
		for range *mutantCount {
			parent := small[random.IntN(len(small))]
			tree, change := mutate(random, parent.tree)
			ours := analyze(t, kind, tree)
			if !outcomesDisagree(ours.Describe()) && agree(t, ask(t, server, "validate", tree), ours, parent.name+": "+change) {
				compared++
			}
		}
		assert.Greater(t, compared, *mutantCount*8/10)
	})
}

// outcomesDisagree reports whether a condition's outcomes take one input as
// different types, where the reference's verdict is a matter of chance.
func outcomesDisagree(d *spec.Description) bool {
	inputs := map[string][]spec.Slot{}
	for _, pipe := range d.Pipes {
		inputs[pipe.Ref] = pipe.Inputs
	}
	for _, pipe := range d.Pipes {
		taken := map[string]spec.Slot{}
		for _, child := range pipe.Children {
			for _, input := range inputs[child.PipeRef] {
				input.Presence = ""
				if other, met := taken[input.Name]; met && other != input && pipe.Arrangement == spec.ByChoice {
					return true
				}
				taken[input.Name] = input
			}
		}
	}
	return false
}
