package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

const invalid = "client.argument_invalid/"

func TestBadArgumentsAreRefusedByName(t *testing.T) {
	session := newAuthor(t).Connect()
	for _, c := range []struct{ tool, arguments, problem, says string }{
		{"validate", `{}`, invalid + "missing", "method_dir"},
		{"validate", `{"methodDir":"greet"}`, invalid + "unknown", "Did you mean method_dir?"},
		{"validate", `{"files":[{"paht":"a.mthds"}]}`, invalid + "unknown", "files[0].paht"},
		{"validate", `{"method_dir":" "}`, invalid + "empty", "method_dir"},
		{"validate", `{"method_dir":["greet"]}`, invalid + "wrong_type", "must be a string"},
		{"validate", `{"method_dir":"greet","method_id":"mt_a"}`, invalid + "mutually_exclusive", "method_id"},
		{"validate", `{"method_dir":"nowhere"}`, "client.file_unreadable/not_found", "nowhere"},
		{"inputs_template", `{"method_dir":"greet","format":"yaml"}`, invalid + "out_of_range", "json, toml"},
		{"inputs_template", `{"method_dir":"greet","pipe_ref":"demo.gret"}`, "request.pipe_not_found", "gret"},
		{"prepare_inputs", `{"method_dir":"greet"}`, invalid + "missing", "inputs"},
		{"prepare_inputs", `{"method_dir":"greet","inputs":{},"pipe_ref":"greet"}`, invalid + "not_qualified", "domain.greet"},
		{"run", `{"method_dir":"greet","inputs":{},"inputs_path":"a.json"}`, invalid + "mutually_exclusive", "inputs_path"},
		{"run", `{"method_dir":"greet","inputs":"\"{}\""}`, invalid + "wrong_type", "must be an object"},
		{"run", `{"method_dir":"greet","pipe_code":"a","pipe_ref":"b"}`, invalid + "mutually_exclusive", "pipe_code"},
		{"run", `{"method_dir":"greet","method_id":"mt_a@2"}`, invalid + "version_suffix", "method_id"},
		{"run", `{"method_dir":"greet","max_calls":0}`, invalid + "out_of_range", "1 or more"},
		{"run", `{"method_dir":"greet","max_cost_usd":0}`, invalid + "out_of_range", "max_cost_usd"},
		{"run", `{"method_dir":"greet","inputs":{"who":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}}`, invalid + "too_deep", "nested"},
		{"run_status", `{}`, invalid + "missing", "run_id"},
		{"list_runs", `{"limit":51}`, invalid + "out_of_range", "1 to 50"},
		{"list_runs", `{"limit":1.5}`, invalid + "wrong_type", "an integer"},
	} {
		result := session.Call("mthds_"+c.tool, c.arguments)
		requireProblem(t, result, c.problem)
		assert.Contains(t, result.Text, c.says)
	}
	assert.Equal(t, "[]", session.OK("mthds_list_runs", `{}`).Get("runs").Raw)
}

func TestStringifiedArgumentsAreDecodedOnce(t *testing.T) {
	session := newAuthor(t).Write(map[string]string{"[1]/main.mthds": greetMethod}).Connect()
	run := session.OK("mthds_run", `{"method_dir":"[1]","inputs":"{\"who\":\"{\\\"a\\\":1}\"}","wait_seconds":"120","dry_run":"false","model":null,"files":"[]"}`)
	assert.Equal(t, `Hello {"a":1}`, run.Get("main_stuff.text").Str)
	assert.EqualValues(t, 1, session.OK("mthds_list_runs", `{"limit":"10"}`).Get("returned_count").Int())
}

func TestLocalRefusalsSendNothing(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{
		"../elsewhere/main.mthds": greetMethod, "../elsewhere/inputs.json": `{"who":"a"}`,
		"odd/main.mthds": greetMethod, "odd/tool.exe": "MZ",
		"leaky/main.mthds": greetMethod + "# " + leakedKey + "\n",
		"leaky.json":       `{"who":"line\n` + leakedKey + `"}`, "broken.json": "{\n\"who\": }", "list.json": "[]", "inputs.yaml": "who: a",
	})
	require.NoError(t, os.Symlink(filepath.Join(user.Workspace, "..", "elsewhere"), filepath.Join(user.Workspace, "link")))
	api := fakeapi.New(t, fakeapi.Options{})
	session := user.Setenv(api.Env()...).Connect()
	for arguments, problem := range map[string]string{
		`"method_dir":"../elsewhere"`:                                     "outside_workspace",
		`"method_dir":"link"`:                                             "outside_workspace",
		`"files":[{"path":"link/main.mthds"}]`:                            "outside_workspace",
		`"method_dir":"greet","inputs_path":"link/inputs.json"`:           "outside_workspace",
		`"method_dir":"odd"`:                                              "wrong_extension",
		`"files":[{"path":"greet/main.mthds"},{"path":"odd/tool.exe"}]`:   "wrong_extension",
		`"method_dir":"greet","inputs_path":"inputs.yaml"`:                "wrong_extension",
		`"method_dir":"leaky"`:                                            "secret_suspected",
		`"method_dir":"greet","inputs_path":"leaky.json"`:                 "secret_suspected",
		`"method_dir":"greet","inputs":{"who":"a\n` + leakedKey + `"}`:    "secret_suspected",
		`"method_dir":"greet","inputs":{"who":"data: ` + leakedKey + `"}`: "secret_suspected",
		`"method_dir":"greet","inputs_path":"broken.json"`:                "not_json",
		`"method_dir":"greet","inputs_path":"list.json"`:                  "not_an_object",
	} {
		result := session.Call("mthds_run", "{"+arguments+"}")
		requireProblem(t, result, invalid+problem)
		assert.NotContains(t, result.Text+result.Raw, leakedKey)
		assert.False(t, result.Get("files_sent").Exists(), arguments)
	}
	for _, route := range []string{"validate", "pipe-io", "start", "upload"} {
		assert.Empty(t, api.Requests("POST /v1/"+route))
	}
}

func TestWordsThatLookLikeKeysPass(t *testing.T) {
	const words = "task-brief risk-check-for-quarterly-vendor-review AKIA" + "IOSFODNN7EXAMPLE"
	session := newAuthor(t).Write(map[string]string{"greet/README.md": words}).Connect()
	run := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":%q},"wait_seconds":120}`, words)
	assert.Equal(t, "Hello "+words, run.Get("main_stuff.text").Str)
}

func TestBadInputsSpendNothing(t *testing.T) {
	user := newAuthor(t)
	model := testkit.ScriptedModel(t, testkit.Echo)
	session := user.UseModel(model.URL).Connect()
	for inputs, problem := range map[string]string{
		`{}`: "input.missing", `{"topic":3}`: "input.invalid", `{"topic":null}`: "input.invalid", `{"topic":"a","topic":"b"}`: "input.invalid",
		`{"topic":["a","b"]}`: "input.wrong_multiplicity", `{"topik":"a"}`: "input.unexpected", `{"topic":{"from_file":"no.txt"}}`: "input.file_unreadable",
	} {
		result := session.Call("mthds_run", `{"method_dir":"chain","inputs":%s}`, inputs)
		requireProblem(t, result, problem)
		assert.Contains(t, result.Text, "topic")
	}
	assert.Empty(t, model.Requests())
	assert.Equal(t, "[]", session.OK("mthds_list_runs", `{}`).Get("runs").Raw)
}

func TestWithNoModelARunIsRefusedAndSaysHowToSetOne(t *testing.T) {
	session := newAuthor(t).Connect()
	result := session.Call("mthds_run", `{"method_dir":"chain","inputs":{"topic":"a"}}`)
	requireProblem(t, result, "client.not_configured")
	assert.Equal(t, "local", result.Get("runner").Str)
	assert.Contains(t, result.Text, "API_KEY")
	assert.Contains(t, result.Text, "login")
}

func TestAProvidersRefusalFailsTheRunAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	for status, code := range map[int]string{401: "provider.credential_refused", 429: "provider.rate_limited", 500: "provider.unavailable"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			const key = "the-users-own-key"
			user := newAuthor(t)
			model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
				if strings.HasPrefix(request.Prompt(), "Draft") {
					return testkit.Echo(ctx, request)
				}
				return testkit.ModelReply{Status: status, Text: "refused " + key, Header: http.Header{"Retry-After-Ms": {"1"}}}
			})
			session := user.UseModel(model.URL).Setenv("PIPELAIN_API_KEY=" + key).Connect()
			run := session.OK("mthds_run", `{"method_dir":"chain","inputs":{"topic":"a"},"wait_seconds":200}`)
			assert.Equal(t, "FAILED", run.Get("run_status").Str)
			assert.Equal(t, code, run.Get("run_error.code").Str, run.Text)
			assert.Contains(t, run.Get("next_step").Str, "reuse_run_id")
			assert.NotContains(t, run.Text, key)
			kept := session.OK("mthds_run_results", `{"run_id":%s,"step":"draft"}`, run.Get("run_id").Raw)
			assert.Equal(t, "Draft a", kept.Get("steps.0.output.text").Str)
		})
	}
}
