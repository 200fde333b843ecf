package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// A CorpusCase is someone else's method, with the reference's verdict on it.
type CorpusCase struct {
	Name     string
	Dir      string
	Expected gjson.Result
}

// Corpus returns the cases in ../shared for which each of the named members of the verdict is true or set.
func Corpus(t testing.TB, members ...string) []CorpusCase {
	t.Helper()
	verdicts, err := filepath.Glob(filepath.Join(Shared(t, "corpus", "methods"), "*", "expected.json"))
	require.NoError(t, err)
	var cases []CorpusCase
	for _, path := range verdicts {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		dir, expected := filepath.Dir(path), gjson.ParseBytes(data)
		if !slices.ContainsFunc(members, func(name string) bool { return expected.Get(name).Type <= gjson.False }) {
			cases = append(cases, CorpusCase{Name: filepath.Base(dir), Dir: filepath.Join(dir, "method"), Expected: expected})
		}
	}
	require.NotEmpty(t, cases)
	return cases
}
