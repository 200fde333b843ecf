//go:build peers

package e2e

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Every method that needs only a language model runs from its own template, unless the reference fails on it too.
func TestPeerCorpusRunsFromItsTemplates(t *testing.T) {
	model := testkit.StandInModel(t, 0)
	user := testkit.NewUser(t).UseModel(model.URL)
	session := user.Connect()
	needsMore := regexp.MustCompile(`"Pipe(Extract|ImgGen|Search|Judge|DocGen|Func)"`)
	var reference *testkit.Server
	completed := 0
	for _, c := range testkit.Corpus(t, "is_runnable", "main_pipe") {
		files := textFilesIn(t, c.Dir)
		user.Copy(c.Name, c.Dir)
		inputs := session.OK("mthds_inputs_template", `{"method_dir":%q}`, c.Name).Get("inputs").Raw
		skip := strings.Contains(inputs, "mock.invalid")
		for _, text := range files {
			skip = skip || needsMore.MatchString(text)
		}
		if skip {
			continue
		}
		run := session.Call("mthds_run", `{"method_dir":%q,"inputs":%s,"model":"stand-in","wait_seconds":120}`, c.Name, inputs)
		if run.Get("run_status").Str == "COMPLETED" {
			completed++
			continue
		}
		if reference == nil {
			reference = testkit.Reference(t, testkit.ReferenceOptions{Model: model})
		}
		status, answer := executeOn(t, reference, files, inputs)
		assert.NotEqual(t, http.StatusOK, status, "%s completes on the reference: %s", c.Name, run.Text)
		t.Logf("%s fails on both: %s\n%s", c.Name, run.Get("summary"), answer)
	}
	t.Logf("%d completed", completed)
	assert.NotZero(t, completed)
}

func textFilesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(os.DirFS(dir), path)
		files[path] = string(data)
		return err
	}))
	return files
}

func executeOn(t *testing.T, server *testkit.Server, files map[string]string, inputs string) (status int, answer []byte) {
	t.Helper()
	return server.Post(t, "/v1/execute", spec.RunBody{WireMethod: spec.WireMethod{Files: testkit.Tree(files).Wire(false)}, Inputs: json.RawMessage(inputs)})
}
