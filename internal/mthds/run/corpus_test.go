package run_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// runnableCorpus returns the folders of the valid, runnable corpus methods that have an entry pipe.
func runnableCorpus(t *testing.T) []string {
	var dirs []string
	for _, c := range testkit.Corpus(t, "is_runnable", "main_pipe") {
		dirs = append(dirs, c.Dir)
	}
	return dirs
}

// filesIn returns the bundles and the manifest below dir.
func filesIn(t *testing.T, dir string) (files []spec.File) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".mthds") && path != "METHODS.toml" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files = append(files, spec.NewFile(path, data))
		return err
	}))
	return files
}

func sampleInputs(t *testing.T, library *ir.Library, optional bool) string {
	entry, err := library.Entry("")
	require.NoError(t, err)
	inputs := map[string]spec.Stuff{}
	for _, input := range entry.Inputs {
		if sample := value.Sample(input.Spec); optional || !input.IsOptional() {
			inputs[input.Name] = spec.Stuff{Concept: sample.Concept.Ref(), Content: sample.JSON()}
		}
	}
	encoded, err := json.Marshal(inputs)
	require.NoError(t, err)
	return string(encoded)
}

func TestEveryRunnableCorpusMethodCompletesAsADryRun(t *testing.T) {
	for _, dir := range runnableCorpus(t) {
		t.Run(filepath.Base(filepath.Dir(dir)), func(t *testing.T) {
			library := load(t, filesIn(t, dir)...)
			for _, optional := range []bool{true, false} {
				result, err := (&host{dry: true}).execute(t.Context(), library, sampleInputs(t, library, optional))
				require.NoError(t, err)
				assert.True(t, json.Valid(result.MainStuff))
			}
		})
	}
}
