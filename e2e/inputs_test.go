package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

func TestInputsComeFromJSONTOMLAndCSV(t *testing.T) {
	session := newAuthor(t).Write(map[string]string{
		"a.JSON":          "\ufeff{\r\n\"people\": [{\"name\": \"Zoë\", \"balance\": 1234.5}]\r\n}",
		"a.toml":          "[[people]]\r\nname = 'Zoë'\r\nbalance = 1234.5\r\n",
		"data/people.csv": "\ufeffBalances\r\n\r\nName;Balance\r\nZoë;1.234,50\r\n",
		"data/in.toml":    `people = "people.csv"`,
		"bad.csv":         "name,balance\nAda,1\nBo,lots\n",
	}).Connect()
	for _, inputs := range []string{`"inputs_path":"a.JSON"`, `"inputs_path":"a.toml"`, `"inputs_path":"data/in.toml"`, `"inputs":{"people":{"url":"data/people.csv"}}`} {
		run := session.OK("mthds_run", `{"method_dir":"people",%s,"wait_seconds":120}`, inputs)
		assert.JSONEq(t, `{"items":[{"text":"Zoë=1234.5"}]}`, run.Get("main_stuff").Raw, inputs)
	}
	bad := session.Call("mthds_run", `{"method_dir":"people","inputs":{"people":"bad.csv"}}`)
	requireProblem(t, bad, "input.invalid")
	assert.Contains(t, bad.Text, `bad.csv:3`)
}

func TestOneRunsOutputIsAnothersInput(t *testing.T) {
	session := newAuthor(t).Connect()
	first := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"},"wait_seconds":120}`)
	for _, who := range []string{first.Get("main_stuff").Raw, `{"from_run":` + first.Get("run_id").Raw + `}`, `{"from_run":` + first.Get("run_id").Raw + `,"path":"text"}`} {
		run := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":%s},"wait_seconds":120}`, who)
		assert.Equal(t, "Hello Hello Ada", run.Get("main_stuff.text").Str)
	}
}

func TestInputFilesAreUploadedOnceEach(t *testing.T) {
	session := newAuthor(t).Write(map[string]string{"a.pdf": smallPDF, "in/b.pdf": smallPDF + "\n"}).Connect()
	inputs := `{"documents":["a.pdf",{"url":"./a.pdf"},"in/b.pdf","data:application/pdf;base64,` + base64.StdEncoding.EncodeToString([]byte(smallPDF+" ")) + `"]}`
	prepared := session.OK("mthds_prepare_inputs", `{"method_dir":"documents","inputs":%s}`, inputs)
	assert.EqualValues(t, 3, prepared.Get("uploads.#").Int())
	assert.Equal(t, prepared.Get("inputs.documents.0.url").Str, prepared.Get("inputs.documents.1.url").Str)
	for _, inputs := range []string{inputs, prepared.Get("inputs").Raw} {
		run := session.OK("mthds_run", `{"method_dir":"documents","inputs":%s,"wait_seconds":120}`, inputs)
		assert.Equal(t, "4 documents", run.Get("main_stuff.text").Str, run.Text)
	}
	requireProblem(t, session.Call("mthds_prepare_inputs", `{"method_dir":"documents","inputs":%s,"kind":"test"}`, inputs), invalid+"unlinked")
}

func TestOneRefusedInputFileStopsEveryUpload(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{
		"a.pdf": smallPDF, "../out.pdf": smallPDF, ".env": "A=1", "notes.txt": "\n" + leakedKey,
		"in/a.pdf": smallPDF + "\n", "in/inputs.json": `{"documents":["a.pdf"]}`,
	})
	session := user.Connect()
	for second, problem := range map[string]string{
		"../out.pdf": invalid + "outside_workspace", ".env": invalid + "excluded_name", "notes.txt": invalid + "secret_suspected",
		"no.pdf": "input.file_unreadable/not_found", "data:;base64,!": "input.file_unreadable", " ": "input.invalid",
		"data:text/plain;base64," + base64.StdEncoding.EncodeToString([]byte(leakedKey)): invalid + "secret_suspected",
	} {
		result := session.Call("mthds_prepare_inputs", `{"method_dir":"documents","inputs":{"documents":["a.pdf",%q]}}`, second)
		requireProblem(t, result, problem)
		assert.False(t, result.Get("uploads").Exists(), second)
		assert.NotContains(t, result.Raw, leakedKey)
	}
	twoMeanings := session.Call("mthds_run", `{"method_dir":"documents","inputs_path":"in/inputs.json"}`)
	requireProblem(t, twoMeanings, "input.invalid")
	assert.Contains(t, twoMeanings.Text, "could be")
}

func TestTheHostedRunnerGetsInputsInAFormThatItTakes(t *testing.T) {
	user := newAuthor(t)
	api := fakeapi.New(t, fakeapi.Options{})
	session := user.Setenv(api.Env()...).Connect()
	run := session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":{"text":"Ada"}},"wait_seconds":120}`)
	assert.Equal(t, "hosted", run.Get("runner").Str)
	assert.Equal(t, "COMPLETED", run.Get("run_status").Str, run.Text)
	assert.JSONEq(t, `["greet/main.mthds"]`, run.Get("files_sent").Raw)
	starts := api.Requests("POST /v1/start")
	require.Len(t, starts, 1)
	assert.JSONEq(t, `{"who":{"concept":"native.Text","content":{"text":"Ada"}}}`, gjson.GetBytes(starts[0].Body, "inputs").Raw)
	assert.Contains(t, starts[0].Header.Get("User-Agent"), "host=test/1")

	refused := session.Call("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"},"max_calls":3}`)
	assert.True(t, refused.IsError, "an option that the runner cannot honour is never dropped")
	assert.Equal(t, 1, api.Billed())
}

func TestADroppedStartIsBilledOnce(t *testing.T) {
	user := newAuthor(t)
	api := fakeapi.New(t, fakeapi.Options{})
	api.Inject("POST /v1/start", fakeapi.AfterServing(fakeapi.Drop))
	result := user.Setenv(api.Env()...).Connect().Call("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"}}`)
	assert.Equal(t, 1, api.Billed())
	require.False(t, result.IsError, result.Text)
	assert.NotEmpty(t, result.Get("run_id").Str)
}

func TestAStartedRunsIDSurvivesAFailedWait(t *testing.T) {
	user := newAuthor(t)
	api := fakeapi.New(t, fakeapi.Options{})
	api.Always("GET /v1/runs/{id}/status", fakeapi.Problem(403, "auth.forbidden", map[string]any{"detail": strings.Repeat("no ", 20_000)}))
	run := user.Setenv(api.Env()...).Connect().OK("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"},"wait_seconds":120}`)
	assert.NotEmpty(t, run.Get("run_id").Str)
	assert.Contains(t, run.Get("next_step").Str, "Do not start it again")
	assert.Less(t, len(run.Text), 8000)
}

func TestADroppedStartIsNotResentToAServerThatWouldBillItTwice(t *testing.T) {
	user := newAuthor(t)
	api := fakeapi.New(t, fakeapi.Options{Version: map[string]any{"implementation": "another"}})
	api.Inject("POST /v1/start", fakeapi.AfterServing(fakeapi.Drop))
	result := user.Setenv(api.Env()...).Connect().Call("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"}}`)
	requireProblem(t, result, "client.outcome_unknown")
	assert.Len(t, api.Requests("POST /v1/start"), 1)
}

func TestAnIDOrAnAddressIsForwardedAsItIs(t *testing.T) {
	user := newAuthor(t)
	api := fakeapi.New(t, fakeapi.Options{})
	api.Always("POST /v1/validate", fakeapi.Problem(404, "method.not_found", nil))
	session := user.Setenv(api.Env()...).Connect()
	for i, selector := range [][2]string{{"method_id", "mt_abc@draft"}, {"method_ref", "github.com/owner/repo/a@v1"}} {
		result := session.Call("mthds_validate", `{%q:%q}`, selector[0], selector[1])
		requireProblem(t, result, "method.not_found")
		assert.Equal(t, "false", result.Get("is_valid").Raw)
		assert.Equal(t, selector[1], gjson.GetBytes(api.Requests("POST /v1/validate")[i].Body, selector[0]).Str)
	}
}
