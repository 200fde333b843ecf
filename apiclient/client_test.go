package apiclient

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

func connect(t *testing.T, config Config) *Client {
	t.Helper()
	client, err := New(config)
	require.NoError(t, err)
	return client
}

// serve makes the test parallel, since most of these wait between attempts.
func serve(t *testing.T, options fakeapi.Options) (*fakeapi.Server, *Client) {
	t.Helper()
	t.Parallel()
	api := fakeapi.New(t, options)
	return api, connect(t, Config{BaseURL: api.URL, Key: fakeapi.Key, KeySource: "the keyring", BaseURLSource: "PIPELEX_BASE_URL"})
}

// refused checks that err is a problem with the code, and that it holds no secret.
func refused(t *testing.T, err error, code spec.Code) spec.Problem {
	t.Helper()
	problem, ok := errors.AsType[*spec.Problem](err)
	require.True(t, ok, "want %s, got %v", code, err)
	require.Equal(t, code, problem.Code, problem.Detail)
	encoded, err := json.Marshal(problem)
	require.NoError(t, err)
	for _, secret := range []string{fakeapi.Key, fakeapi.Signature, "diagnostics", "hunter2"} {
		assert.NotContains(t, string(encoded), secret)
	}
	return *problem
}

func greeting() spec.StartRequest {
	return contract.Greeting(spec.Method{Tree: contract.Greeter("Hello")})
}

func TestContract(t *testing.T) {
	_, client := serve(t, fakeapi.Options{})
	contract.Run(t, client)
}

func TestBaseURL(t *testing.T) {
	for text, want := range map[string]string{
		"https://API.example.test:443//": "https://api.example.test",
		" http://[::1]:8080 ":            "http://[::1]:8080",
		"http://example.test:8080":       "http://example.test:8080",
	} {
		assert.Equal(t, want, connect(t, Config{BaseURL: text}).Origin())
	}
	for _, text := range []string{"", "example.test", "ftp://a.test", "https://a.test/v1", "https://a.test?", "https://a.test#x", "https://me:hunter2@a.test"} {
		_, err := New(Config{BaseURL: text, BaseURLSource: "the home file"})
		problem := refused(t, err, spec.ClientNotConfigured)
		assert.Equal(t, "base_url", problem.Params.Text("setting"))
		assert.Contains(t, problem.Message, "the home file")
	}
}

func TestUserAgent(t *testing.T) {
	api, _ := serve(t, fakeapi.Options{})
	client := connect(t, Config{BaseURL: api.URL, Key: fakeapi.Key, Agent: Agent{"1.2.0", " Claude (Code)\r\nX: é", "2.1"}})
	account, err := client.Me(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "ada@example.com", account.Email)
	assert.Regexp(t, `^pipelain-mcp/1\.2\.0 \(workshop; host=claude-code-x/2\.1\) go/\S+ \(\w+; \w+\)$`,
		api.Requests("GET /v1/me")[0].Header.Get("User-Agent"))
	assert.NotContains(t, Agent{HostName: strings.Repeat("a", 600)}.header(), "host=")
}

func TestNoKeyIsNotARefusedKey(t *testing.T) {
	api, _ := serve(t, fakeapi.Options{})
	_, err := connect(t, Config{BaseURL: api.URL}).Me(t.Context())
	assert.Contains(t, refused(t, err, spec.AuthMissingCredential).Message, "No key was found. Run `pipelain-mcp login`")

	_, err = connect(t, Config{BaseURL: api.URL, Key: "hunter2", KeySource: "the keyring"}).Me(t.Context())
	message := refused(t, err, spec.AuthInvalidCredential).Message
	assert.Contains(t, message, "The key from the keyring was refused. Run `pipelain-mcp login`")
	assert.Contains(t, message, api.URL)

	_, err = New(Config{BaseURL: api.URL, Key: "hunter2\nX: y"})
	refused(t, err, spec.AuthInvalidCredential)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestHostedServiceIsNotCalledWithoutAKey(t *testing.T) {
	client := connect(t, Config{BaseURL: DefaultBaseURL, Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
		t.Errorf("%s was called", r.URL)
		return nil, io.EOF
	})})
	_, err := client.Validate(t.Context(), greeting().Method)
	refused(t, err, spec.AuthMissingCredential)
}

func TestLimits(t *testing.T) {
	api, client := serve(t, fakeapi.Options{Version: map[string]any{"limits": map[string]any{"method_tree": map[string]any{
		"max_files": 7, "max_file_bytes": "9", "max_total_bytes": -1, "max_inline_bytes": 100,
	}}}})
	want := spec.DefaultTreeLimits()
	want.MaxFiles, want.MaxInlineBytes = 7, 100
	assert.Equal(t, want, client.Limits(t.Context()))

	_, err := client.Validate(t.Context(), greeting().Method)
	require.NoError(t, err)
	assert.Len(t, api.Requests("PUT /storage"), 1, "a small tree goes by blob past the announced limit")
	assert.Len(t, api.Requests("GET /v1/version"), 1)
}

func TestLargeTreeGoesByBlobOnce(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("PUT /storage", fakeapi.AfterServing(fakeapi.Drop), fakeapi.Answer(503, ""))
	api.Inject("POST /v1/validate", fakeapi.Problem(422, "request.blobs_missing", nil))
	verdict, err := client.Validate(t.Context(), spec.Method{Tree: contract.Bulky("Hello")})
	require.NoError(t, err)
	assert.True(t, verdict.IsValid)
	assert.Len(t, api.Requests("PUT /storage"), 10+2, "each distinct file, and the two that failed")
	assert.Len(t, api.Requests("POST /v1/blobs/missing"), 2)
	assert.Less(t, len(api.Requests("POST /v1/validate")[1].Body), 4000)
}

func TestLargeTreeGoesInlineWithoutABlobStore(t *testing.T) {
	api, client := serve(t, fakeapi.Options{Version: map[string]any{"blob_store": false}})
	_, err := client.Validate(t.Context(), spec.Method{Tree: contract.Bulky("Hello")})
	require.NoError(t, err)
	assert.Empty(t, api.Requests("POST /v1/blobs/missing"))
}

func TestOlderServer(t *testing.T) {
	api, client := serve(t, fakeapi.Options{Version: map[string]any{"extensions": nil}})
	api.Inject("POST /v1/validate", fakeapi.Answer(200, `{"is_valid":true,"bundle_blueprint":{"domain":"d","main_pipe":"p"}}`))
	verdict, err := client.Validate(t.Context(), spec.Method{ID: "mt_1"})
	require.NoError(t, err)
	assert.Equal(t, &spec.Verdict{IsValid: true, IsRunnable: true, PendingSignatures: []string{}, DefaultPipeRef: "d.p", MethodVersion: spec.Draft}, verdict)

	api.Inject("GET /v1/runs/{id}/status", fakeapi.Answer(200, `{"pipeline_run_id":"r","status":"FAILED","error":"it broke"}`))
	run, err := client.Status(t.Context(), "r", 0)
	require.NoError(t, err)
	assert.Equal(t, &spec.Run{ID: "r", Status: spec.Failed}, run)

	api.Inject("GET /v1/methods/{id}", fakeapi.Answer(404, `{"code":"not_found","detail":"No such method."}`))
	_, err = client.GetMethod(t.Context(), "mt_1")
	refused(t, err, spec.CatalogNotFound)
	api.Inject("GET /v1/runs/{id}/status", fakeapi.Answer(404, `{"code":"not_found"}`), fakeapi.Answer(404, ""))
	_, err = client.Status(t.Context(), "r", 0)
	refused(t, err, spec.RunNotFound)
	_, err = client.Status(t.Context(), "r", 0)
	refused(t, err, spec.RuntimeUnsupported)
}

func TestOptionsAreRefusedUnlessAnnounced(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	req := greeting()
	req.DryRun, req.MaxCalls = true, 3
	_, err := client.Start(t.Context(), req)
	assert.Contains(t, refused(t, err, spec.RuntimeUnsupported).NextStep.Detail, "dry_run, max_calls")
	_, err = client.Execute(t.Context(), req)
	refused(t, err, spec.RuntimeUnsupported)
	_, err = client.ListRuns(t.Context(), spec.RunQuery{})
	refused(t, err, spec.RuntimeUnsupported)
	assert.Zero(t, api.Billed())
}

func TestAnnouncedAdditionsAreUsed(t *testing.T) {
	api, client := serve(t, fakeapi.Options{Version: map[string]any{
		"extensions": []spec.Extension{spec.ExtensionRunOptions, spec.ExtensionCancel, spec.ExtensionSteps},
	}})
	api.Inject("POST /v1/start", fakeapi.Answer(202, `{"pipeline_run_id":"r"}`))
	api.Inject("/", fakeapi.Answer(200, `{"pipeline_run_id":"r","status":"CANCELLED"}`), fakeapi.Answer(200, `{"items":[{"path":"d.p"}]}`))
	req := greeting()
	req.DryRun = true
	_, err := client.Start(t.Context(), req)
	require.NoError(t, err)
	assert.True(t, gjson.GetBytes(api.Requests("POST /v1/start")[0].Body, "dry_run").Bool())
	run, err := client.Cancel(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, spec.Cancelled, run.Status)
	steps, err := client.Steps(t.Context(), "r", spec.StepQuery{Step: "p"})
	require.NoError(t, err)
	assert.Len(t, steps, 1)
}

func TestWaitingForARun(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	release := api.Hold()
	started, err := client.Start(t.Context(), greeting())
	require.NoError(t, err)
	_, err = client.Results(t.Context(), started.ID)
	assert.Equal(t, 5.0, refused(t, err, spec.RunNotFinished).RetryAfter)
	api.Inject("GET /v1/runs/{id}/results", fakeapi.Answer(503, "", "Retry-After", "3"))
	_, err = client.Results(t.Context(), started.ID)
	assert.Equal(t, 3.0, refused(t, err, spec.RunNotFinished).RetryAfter)

	const route = "GET /v1/runs/{id}/status"
	api.Inject(route, fakeapi.Answer(200, `{"pipeline_run_id":"r","status":"RUNNING"}`, "Retry-After", "600"))
	run, err := client.Status(t.Context(), started.ID, 300*time.Millisecond)
	require.NoError(t, err)
	assert.Equal(t, 600.0, run.RetryAfter)
	assert.Len(t, api.Requests(route), 1, "it is not asked again sooner than it said")

	api.Inject(route, fakeapi.AfterServing(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		serve.ServeHTTP(w, r)
		release()
	}), fakeapi.Drop, fakeapi.Answer(502, ""), fakeapi.Answer(502, ""), fakeapi.Answer(502, ""))
	run, err = client.Status(t.Context(), started.ID, time.Minute)
	require.NoError(t, err)
	assert.Equal(t, spec.Completed, run.Status)
	assert.False(t, run.Degraded)
}

func TestExecute(t *testing.T) {
	api, client := serve(t, fakeapi.Options{ExecuteOnly: true})
	results, err := client.Execute(t.Context(), greeting())
	require.NoError(t, err)
	assert.JSONEq(t, `{"text":"Hello Ada"}`, string(results.MainStuff))

	api.Inject("POST /v1/execute", fakeapi.AfterServing(fakeapi.Drop), fakeapi.Answer(202, `{"pipeline_run_id":"r7"}`))
	_, err = client.Execute(t.Context(), greeting())
	refused(t, err, spec.ClientOutcomeUnknown)
	assert.Equal(t, 2, api.Billed())
	_, err = client.Execute(t.Context(), greeting())
	assert.Equal(t, "r7", refused(t, err, spec.ClientOutcomeUnknown).RunID)
}

func TestMalformedDetailIsDroppedAlone(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("POST /v1/validate", fakeapi.Answer(200, `{"is_valid":true,"pipe_io_contracts":{"d.p":{"inputs":3}},"input_form":{"d.p":{"fields":[]}}}`))
	verdict, err := client.Validate(t.Context(), greeting().Method)
	require.NoError(t, err)
	assert.Equal(t, spec.IOMaps{InputForm: map[string]spec.InputForm{"d.p": {Fields: []spec.Node{}}}}, verdict.IOMaps)

	api.Inject("POST /v1/start", fakeapi.Answer(202, `{"pipeline_run_id":"r","method_version":"3"}`))
	run, err := client.Start(t.Context(), greeting())
	require.NoError(t, err)
	assert.Equal(t, "r", run.ID)

	api.Inject("GET /v1/runs/{id}/results", fakeapi.Answer(200, `{"pipeline_run_id":"r","main_stuff":{},"tokens_usages":[{"cost":"1"}]}`))
	results, err := client.Results(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, &spec.Results{RunID: "r", MainStuff: json.RawMessage(`{}`)}, results)
}
