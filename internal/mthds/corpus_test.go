package mthds_test

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

type signature struct {
	ConceptRef   string `json:"concept_ref"`
	Multiplicity string `json:"multiplicity"`
	ItemCount    *int   `json:"item_count"`
	Presence     string `json:"presence"`
	Optional     bool   `json:"optional"`
}

type contract struct {
	Inputs map[string]signature `json:"inputs"`
	Output signature            `json:"output"`
}

// A corpusCase is a published method or a mutant of one, with the reference's verdict.
type corpusCase struct {
	name         string
	tree         *spec.Tree
	IsValid      bool        `json:"is_valid"`
	IsRunnable   bool        `json:"is_runnable"`
	Codes        []spec.Code `json:"codes"`
	WarningCodes []spec.Code `json:"warning_codes"`
	MainPipe     string      `json:"main_pipe"`
	contract
	Change *struct {
		File string
		Line int
	}
}

func readTree(t testing.TB, dir string) *spec.Tree {
	var files []spec.File
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files = append(files, spec.NewFile(path, data))
		return err
	}))
	return spec.NewTree(files...)
}

func readCorpus(t testing.TB) (cases []corpusCase) {
	for _, found := range testkit.Corpus(t) {
		c := corpusCase{name: found.Name, tree: readTree(t, found.Dir)}
		require.NoError(t, json.Unmarshal([]byte(found.Expected.Raw), &c))
		cases = append(cases, c)
	}
	return cases
}

func newKind(t testing.TB) mthds.Kind {
	return mthds.Kind{Env: settings.New(settings.Home + "=" + t.TempDir())}
}

func analyze(t testing.TB, kind mthds.Kind, tree *spec.Tree) *spec.Verdict {
	verdict, err := kind.Check(t.Context(), spec.Method{Tree: tree})
	require.NoError(t, err)
	return verdict
}

func codesOf(items []spec.Item) []spec.Code {
	codes := []spec.Code{}
	for _, item := range items {
		codes = append(codes, item.Code)
	}
	return codes
}

func contractOf(t testing.TB, source any) (c contract) {
	data, err := json.Marshal(source)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &c))
	return c
}

func details(items []spec.Item) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, string(item.Code)+" "+cmp.Or(item.Location, &spec.Location{}).Field+": "+item.Detail)
	}
	return strings.Join(lines, "\n")
}

func TestCorpusGetsTheReferencesVerdicts(t *testing.T) {
	kind := newKind(t)
	for _, c := range readCorpus(t) {
		t.Run(c.name, func(t *testing.T) {
			verdict := analyze(t, kind, c.tree)
			require.Equal(t, c.IsValid, verdict.IsValid, "%v\n%s", c.Codes, details(verdict.Errors))
			assert.Equal(t, c.IsRunnable, verdict.IsRunnable)
			assert.Subset(t, codesOf(verdict.Errors), c.Codes, details(verdict.Errors))
			assert.Subset(t, codesOf(verdict.Warnings), c.WarningCodes)
			for _, item := range slices.Concat(verdict.Errors, verdict.Warnings) {
				assert.Positive(t, item.Location.Line, item.Detail)
			}
			if assert.Equal(t, c.MainPipe, verdict.DefaultPipeRef) && c.MainPipe != "" {
				assert.Equal(t, c.contract, contractOf(t, verdict.Contracts[c.MainPipe]))
			}
		})
	}
}

func TestAMutantGetsOneErrorWhereItWasChanged(t *testing.T) {
	kind := newKind(t)
	var mutants, placed, single float64
	for _, c := range readCorpus(t) {
		if c.Change == nil || c.IsValid {
			continue
		}
		verdict := analyze(t, kind, c.tree)
		around := spec.Span{Line: c.Change.Line, EndLine: c.Change.Line}
		holds := func(span spec.Span) {
			if span.File == c.Change.File && span.Line <= c.Change.Line && c.Change.Line <= span.EndLine {
				around = span
			}
		}
		description := verdict.Describe()
		for _, pipe := range description.Pipes {
			holds(pipe.Span)
		}
		for _, typ := range description.Types {
			holds(typ.Span)
		}
		mutants++
		errors := verdict.Errors
		if slices.ContainsFunc(errors, func(item spec.Item) bool {
			return item.Location.File == c.Change.File && around.Line <= item.Location.Line && item.Location.Line <= around.EndLine
		}) {
			placed++
		} else {
			t.Logf("%s: no error near line %d:\n%s", c.name, c.Change.Line, details(errors))
		}
		if len(errors) == 1 {
			single++
		} else {
			t.Logf("%s: several errors:\n%s", c.name, details(errors))
		}
	}
	t.Logf("of %v invalid mutants, %v have an error where they were changed, and %v have exactly one", mutants, placed, single)
	assert.GreaterOrEqual(t, placed/mutants, 0.95)
	assert.GreaterOrEqual(t, single/mutants, 0.95)
}
