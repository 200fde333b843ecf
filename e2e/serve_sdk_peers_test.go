//go:build peers && unix

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// The script fails if the SDK has a public method that it does not call.
func TestPeerOfficialSDKUsesServe(t *testing.T) {
	for name, variables := range map[string][]string{"SQLite": nil, "PostgreSQL": {testkit.StartPostgres(t).NewDatabase()}} {
		t.Run(name, func(t *testing.T) {
			s := newTeam(t, testkit.NewUser(t).Setenv(variables...).UseModel(newGate(t, "1 held").URL))
			s.operator.ServerKey("bob")
			cmd := exec.Command(filepath.Join(testkit.Pip(t, "pipelex-sdk==0.55.0"), "python"), testkit.Root(t, "e2e", "testdata", "serve", "sdk.py"))
			cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(relayRace)
			cmd.Env = []string{"HOME=" + t.TempDir(), "PIPELEX_BASE_URL=" + s.URL, "PIPELEX_API_KEY=" + s.key}
			t.Log(testkit.Run(t, cmd))
			assert.Regexp(t, `^bob [^\n]*\n$`, s.operator.Run("serve", "keys", "list").Stdout, "the script ran to its end, and revoked only its own key")
		})
	}
}

func TestPeerServeAnswersAsTheReferenceDoes(t *testing.T) {
	model := testkit.StandInModel(t, time.Millisecond)
	ours := newTeam(t, testkit.NewUser(t).UseModel(model.URL))
	reference := &team{t: t, Daemon: &testkit.Daemon{Server: *testkit.Reference(t, testkit.ReferenceOptions{Model: model})}}
	both := func(route string, body map[string]any) (want, got gjson.Result) {
		document, err := json.Marshal(body)
		require.NoError(t, err)
		_, want = reference.send("", route, string(document))
		_, got = ours.send(ours.key, route, string(document))
		return want, got
	}

	t.Run("the crates of the conformance cases", func(t *testing.T) {
		methods := map[string]map[string]string{"shapes": {"main.mthds": outputShapes}, "two steps": {"main.mthds": twoSteps}}
		paths, _ := filepath.Glob(filepath.Join(testkit.ReferenceCorpus(t), "*", "*.mthds"))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			name := filepath.Base(filepath.Dir(path))
			if methods[name] == nil {
				methods[name] = map[string]string{}
			}
			methods[name][filepath.Base(path)] = string(text)
		}
		compared := 0
		for name, files := range methods {
			if strings.HasPrefix(name, "invalid") {
				continue
			}
			if want, got := both("POST /v1/resolve", map[string]any{"files": files}); want.Get("is_valid").Bool() {
				assert.JSONEq(t, withoutWording(want.Get("crate")), withoutWording(got.Get("crate")), name)
				compared++
			} else {
				t.Logf("the reference does not resolve %s: %s", name, want.Get("[code,message]"))
			}
		}
		t.Log(compared, "crates")
		assert.Greater(t, compared, 50)
	})

	t.Run("every pipe", func(t *testing.T) {
		want, got := both("POST /v1/pipe-io", map[string]any{"files": map[string]string{"a/b.mthds": outputShapes}, "all_pipes": true, "include_files": true})
		for _, path := range []string{"pipe_ref", "default_pipe_ref", "files", "pipe_io_contracts|@pretty:{\"sortKeys\":true}|@keys"} {
			assert.JSONEq(t, want.Get(path).Raw, got.Get(path).Raw, path)
		}
	})

	t.Run("the output options and the graph", func(t *testing.T) {
		for _, body := range []map[string]any{
			{"pipe_code": "poem", "output_name": "verse"},
			{"pipe_code": "poem", "output_name": "topic"},
			{"pipe_code": "poem", "output_multiplicity": true},
			{"pipe_code": "poem", "output_multiplicity": 1},
			{"pipe_code": "poems", "output_multiplicity": false},
			{"pipe_code": "anything", "dynamic_output_concept_ref": "shapes.Poet"},
			{"pipe_code": "twice", "dynamic_output_concept_ref": "Poet"},
			{"pipe_code": "poem", "dynamic_output_concept_ref": "Poet"},
		} {
			body["files"], body["inputs"] = map[string]string{"main.mthds": outputShapes}, map[string]string{"topic": "rain"}
			want, got := both("POST /v1/execute", body)
			main := "pipe_output.working_memory.root." + want.Get("main_stuff_name").Str
			for _, path := range []string{
				"main_stuff_name", "pipe_output.working_memory.aliases", main + ".concept", main + ".content|@keys",
				"pipe_output.graph_spec.nodes.#.{path,kind,pipe_code,pipe_type,domain_code,status,skip_reason}", "pipe_output.graph_spec.meta",
				`pipe_output.graph_spec.edges.#(kind=="contains")#.kind`,
			} {
				assert.JSONEq(t, want.Get(path).Raw, got.Get(path).Raw, "%v: %s", body["pipe_code"], path)
			}
		}
	})
}

// withoutWording leaves out what each program words or works out for itself.
func withoutWording(crate gjson.Result) string {
	text, _ := sjson.Delete(crate.Raw, "fingerprint")
	for ref, concept := range crate.Get("concepts").ForEach {
		if path := "concepts." + gjson.Escape(ref.Str); strings.HasPrefix(ref.Str, "native.") {
			text, _ = sjson.Delete(text, path+".description")
			for field := range concept.Get("structure").Map() {
				text, _ = sjson.Delete(text, path+".structure."+field+".description")
			}
		}
	}
	for ref := range crate.Get("pipes").Map() {
		if strings.Contains(ref, "__") { // a half of a pipe with preliminary_text
			text, _ = sjson.Delete(text, "pipes."+gjson.Escape(ref)+".description")
		}
	}
	return text
}
