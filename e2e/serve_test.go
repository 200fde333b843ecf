package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

func TestServe(t *testing.T) { testServe(t, testkit.NewUser) }

// testServe holds on either database. Each operator has an empty one.
func testServe(t *testing.T, newOperator func(testing.TB) *testkit.User) {
	t.Run("contract", func(t *testing.T) { contract.Run(t, newTeam(t, newOperator(t)).Client) })
	t.Run("keys", func(t *testing.T) { testServeKeys(t, newTeam(t, newOperator(t))) })
	t.Run("bad requests", func(t *testing.T) { testServeBadRequests(t, newTeam(t, newOperator(t))) })
	t.Run("delete and prune", func(t *testing.T) { testServeRemoval(t, newTeam(t, newOperator(t))) })
	t.Run("file records", func(t *testing.T) { testServeFileRecords(t, newTeam(t, newOperator(t))) })
	t.Run("queued runs", func(t *testing.T) { testServeQueuedRuns(t, newOperator(t)) })
	t.Run("a conversation", func(t *testing.T) { testServeConversation(t, newOperator(t)) })
	t.Run("a person and trusted code", func(t *testing.T) { testServePipeline(t, newOperator(t)) })

	t.Run("a batch, its cap and its reuse", func(t *testing.T) {
		model := newGate(t, "nothing")
		s := newTeam(t, newOperator(t).UseModel(model.URL))
		req, want := teamsOf("nul\x00", 40)
		want = strings.ReplaceAll(want, "\x00", `\u0000`)
		first := s.begin(req)
		assert.JSONEq(t, want, s.output(first))
		req.ReuseRunID = first
		assert.JSONEq(t, want, s.output(s.begin(req)))
		assert.Len(t, model.Requests(), 120)
		req.ReuseRunID, req.MaxCalls = "", 119
		_, err := s.Start(t.Context(), req)
		require.ErrorIs(t, err, spec.RunCapReached)
	})

	t.Run("cancel stops one run, and frees its place", func(t *testing.T) {
		model := newGate(t, "2 ")
		s := newTeam(t, newOperator(t).UseModel(model.URL), "--max-runs", "2")
		doomed, spared := s.begin(relayOf("x")), s.begin(relayOf("y"))
		nextOf(t, model.held)
		nextOf(t, model.held)
		body, _ := json.Marshal(spec.RunBody{WireMethod: spec.WireMethod{Files: contract.Greeter("Hi").Wire(false)}, Inputs: json.RawMessage(`{"who":"Ada"}`)})
		status, problem := s.send(s.key, "POST /v1/start", string(body))
		assert.Equal(t, http.StatusTooManyRequests, status)
		assert.Positive(t, problem.Get("retry_after").Num)

		run, err := s.Cancel(t.Context(), doomed)
		require.NoError(t, err)
		assert.Equal(t, spec.Cancelled, run.Status)
		assert.Equal(t, "2 1 x", nextOf(t, model.dropped))
		status, _ = s.send(s.key, "POST /v1/execute", string(body))
		assert.Equal(t, http.StatusOK, status)
		model.open()
		assert.JSONEq(t, `{"text":"3 2 1 y"}`, s.output(spared))
		assert.NotContains(t, model.prompts(), "3 2 1 x")
	})

	t.Run("a kill repeats only the calls in flight", func(t *testing.T) {
		model := newGate(t, "2 ")
		s := newTeam(t, newOperator(t).UseModel(model.URL), "--lease", "1s")
		req, want := teamsOf("k", 5)
		runID := s.begin(req)
		for range 5 {
			nextOf(t, model.held)
		}
		s.Kill()
		model.open()
		s.restart()
		assert.JSONEq(t, want, s.output(runID))
		assert.Len(t, model.Requests(), 15+5)
		progress, err := s.Progress(t.Context(), runID)
		require.NoError(t, err)
		assert.Equal(t, &spec.BatchProgress{Total: 5, Done: 5}, progress.Invocations[0].Batch)
	})
}

func testServeKeys(t *testing.T, s *team) {
	assert.Regexp(t, `^plx_sk_\w{52}$`, s.key)
	reader, revoked := s.operator.ServerKey("reader", "--read-only"), s.operator.ServerKey("former")
	require.Zero(t, s.operator.Run("serve", "keys", "revoke", "former").ExitCode)
	assert.Equal(t, 1, s.operator.Run("serve", "keys", "add", "ada").ExitCode)
	assert.Regexp(t, `^ada +read-write .*\nreader +read-only .*\n$`, s.operator.Run("serve", "keys", "list").Stdout)

	open, reads := "GET /health,GET /v1/version,GET /api/health,", []string{"validate", "pipe-io", "resolve", "codegen", "links", "resolve-storage-url", "bulk"}
	_, document := s.send(s.key, "GET /openapi.json", "")
	require.NotEmpty(t, document.Get("paths").Map())
	for path, item := range document.Get("paths").Map() {
		for method := range item.Map() {
			route := strings.ToUpper(method) + " " + strings.NewReplacer("{id}", "x", "{example}", "x", "{n}", "1").Replace(path)
			if method == "parameters" || strings.Contains(open, route+",") {
				continue
			}
			refusal, writes := http.StatusUnauthorized, method != "get" && !slices.Contains(reads, filepath.Base(path))
			if path == "/v1/blobs" {
				refusal, writes = http.StatusForbidden, true
			}
			for _, key := range []string{"", "plx_sk_other", revoked} {
				status, _ := s.send(key, route, "{}")
				assert.Equal(t, refusal, status, route)
			}
			status, _ := s.send(reader, route, "{}")
			assert.Equal(t, writes, status == http.StatusForbidden, route)
		}
	}

	stored, err := s.Upload(t.Context(), spec.Upload{Filename: "a.txt", Data: []byte("7")})
	require.NoError(t, err)
	files, err := s.clientWith(reader).Resolve(t.Context(), []string{stored.URI})
	require.NoError(t, err)
	_, content := s.send("", "GET "+files[0].URL, "")
	assert.Equal(t, "7", content.Raw)
	status, _ := s.send("", "PUT "+files[0].URL, "8")
	assert.Equal(t, http.StatusForbidden, status)

	kept := s.Log()
	assert.Contains(t, kept, `"route":"GET /v1/blobs"`)
	paths, _ := filepath.Glob(filepath.Join(s.operator.Home, ".pipelain", "serve", "*"))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		kept += string(data)
	}
	_, signature, _ := strings.Cut(files[0].URL, "signature=")
	for _, secret := range []string{s.key, reader, revoked, signature} {
		assert.False(t, strings.Contains(kept, secret), "a secret is in the log or the store") //nolint:testifylint // NotContains would print the store
	}
}

func testServeBadRequests(t *testing.T, s *team) {
	greeter, _ := json.Marshal(contract.Greeter("Hi").Wire(false))
	blob := `{"sha256":"` + strings.Repeat("a", 64) + `","size":%d}`
	for _, test := range []struct {
		route, body string
		code        spec.Code
	}{
		{"GET /v1/nothing", "", spec.RequestNotFound},
		{"DELETE /v1/runs", "", spec.RequestMethodNotAllowed},
		{"GET /v1/runs/a%00%ff/status", "", spec.RunNotFound},
		{"POST /v1/runs/..%2f..%2fx/cancel", "", spec.RunNotFound},
		{"GET /v1/runs?limit=0", "", spec.RequestInvalid},
		{"GET /v1/runs?created_from=2026-01-02", "", spec.RequestInvalid},
		{"GET /v1/files?created_from=2026-01-02T00:00:00Z&created_to=2026-01-01T00:00:00+01:00", "", spec.RequestInvalid},
		{"GET /v1/files?run_id=run_x", "", spec.RunNotFound},
		{"GET /v1/files/fl_x", "", spec.StorageNotFound},
		{"GET /v1/files/archives/arc_x", "", spec.StorageNotFound},
		{"POST /v1/files/archives", `{}`, spec.RequestInvalid},
		{"POST /v1/files/links", `{"files":[{}]}`, spec.RequestInvalid},
		{"GET /v1/methods/mt_x/examples", "", spec.CatalogNotFound},
		{"POST /v1/methods/mt_x/examples", `{"name":"a","inputs":[]}`, spec.RequestInvalid},
		{"POST /v1/methods", `{"name":"a","input_data":{"a":"` + strings.Repeat("x", 256<<10) + `"}}`, spec.RequestTooLarge},
		{"POST /v1/start", `{"files":` + string(greeter) + `,"output_multiplicity":0}`, spec.RequestInvalid},
		{"POST /v1/start", `{"files":`, spec.RequestMalformed},
		{"POST /v1/start", `null`, spec.RequestMalformed},
		{"POST /v1/start", `{"pipe_code":3}`, spec.RequestInvalid},
		{"POST /v1/start", `{"files":` + string(greeter) + `,"output_multiplicity":true}`, spec.RequestInvalid},
		{"POST /v1/start", `{"files":` + string(greeter) + `,"method_id":"mt_unknown"}`, spec.CatalogNotFound},
		{"POST /v1/start", "\ufeff" + `{"files":` + string(greeter) + `}`, spec.InputMissing},
		{"POST /v1/validate", `{"files":{"../a.mthds":""}}`, spec.MethodPackageInvalid},
		{"POST /v1/validate", `{"files":` + string(greeter) + `,"dependencies":{"github.com/a/b":{"../a.mthds":""}}}`, spec.MethodPackageInvalid},
		{"POST /v1/validate", `{"files":{"a.mthds":` + fmt.Sprintf(blob, 1) + `}}`, spec.RequestBlobsMissing},
		{"POST /v1/validate", `{"files":{"a.mthds":` + fmt.Sprintf(blob, 1<<40) + `}}`, spec.MethodPackageInvalid},
		{"POST /v1/upload/grant", `{"filename":"a","size":999999999999}`, spec.RequestTooLarge},
		{"PUT /v1/methods/mt_x/draft", `{}`, spec.RequestInvalid},
	} {
		status, problem := s.send(s.key, test.route, test.body)
		assert.Equal(t, string(test.code), problem.Get("code").Str, "%s %s", test.route, test.body)
		assert.Equal(t, test.code.HTTPStatus(), status, test.route)
	}

	_, grant := s.send(s.key, "POST /v1/upload/grant", `{"filename":"a.txt","size":2}`)
	for _, put := range []struct {
		body   string
		status int
	}{{"abc", 413}, {"a", 422}, {"ab", 204}, {"ab", 204}, {"cd", 409}} {
		status, _ := s.send("", "PUT "+grant.Get("url").Str, put.body)
		assert.Equal(t, put.status, status, put.body)
	}
}

func testServeRemoval(t *testing.T, s *team) {
	method, err := s.CreateMethod(t.Context(), "Greeter", contract.Greeter("Hi"))
	require.NoError(t, err)
	_, err = s.Publish(t.Context(), method.ID, method.UpdatedAt)
	require.NoError(t, err)
	filed, loose := s.begin(contract.Greeting(spec.Method{ID: method.ID})), s.begin(contract.Greeting(spec.Method{Tree: contract.Greeter("Ho")}))
	assert.NotContains(t, method.ID+filed, "_local_")
	s.output(filed)
	s.output(loose)

	status, _ := s.send(s.key, "DELETE /v1/methods/"+method.ID, "")
	assert.Equal(t, http.StatusAccepted, status)
	_, err = s.GetMethod(t.Context(), method.ID)
	require.ErrorIs(t, err, spec.CatalogNotFound)
	assert.Contains(t, s.operator.Run("serve", "prune").Stdout, "Removed runs: 0.")
	assert.Contains(t, s.operator.Run("serve", "prune", "--days", "0").Stdout, "Removed runs: 1.")
	for _, runID := range []string{filed, loose} {
		_, err = s.Status(t.Context(), runID, 0)
		require.ErrorIs(t, err, spec.RunNotFound)
	}
}

func TestServeReadsNoDiskAndNoPrivateAddressForAClient(t *testing.T) {
	var reached atomic.Bool
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer private.Close()
	model := newGate(t, "nothing")
	operator := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"own.txt": "the operator's"})
	s := newTeam(t, operator)
	reader := spec.NewTree(spec.NewFile("main.mthds", []byte("domain = \"d\"\nmain_pipe = \"read\"\n[pipe.read]\ntype = \"PipeLLM\"\ndescription = \"Read\"\n"+
		"inputs = { doc = \"Document\" }\noutput = \"Text\"\nprompt = \"Read $doc\"\n")))
	own := filepath.ToSlash(filepath.Join(operator.Workspace, "own.txt"))
	for _, url := range []string{own, "own.txt", "file://" + own, private.URL + "/a.txt"} {
		_, err := s.Execute(t.Context(), spec.StartRequest{Method: spec.Method{Tree: reader}, Inputs: fmt.Appendf(nil, `{"doc":%q}`, url)})
		require.Error(t, err, url)
		assert.Regexp(t, `^(input\.|security\.address_refused)`, spec.AsProblem(err).Code)
	}
	assert.False(t, reached.Load())
	assert.Empty(t, model.Requests())
}

func TestServeOnSQLiteIsOneProcess(t *testing.T) {
	s := newTeam(t, testkit.NewUser(t))
	assert.Contains(t, s.operator.Run("serve", "--listen", "127.0.0.1:0").Stderr, "Another server")
	assert.Contains(t, s.operator.Run("worker").Stderr, "PIPELAIN_DATABASE_URL is not set")
	refusal := s.operator.Setenv("PIPELAIN_DATABASE_URL=postgres://ada:hunter2@127.0.0.1:none/x").Run("worker")
	assert.Equal(t, 1, refusal.ExitCode)
	assert.NotContains(t, refusal.Stderr, "hunter2")
}

func TestWorkshopUsesServe(t *testing.T) {
	s := newTeam(t, testkit.NewUser(t).UseModel(newGate(t, "nothing").URL))
	workshop := testkit.NewUser(t).Setenv("PIPELEX_BASE_URL="+s.URL, "PIPELEX_API_KEY="+s.key).Write(map[string]string{"race/main.mthds": relayRace}).Connect()
	run := workshop.OK("mthds_run", `{"method_dir":"race","inputs":{"baton":"w"},"wait_seconds":40,"max_calls":3}`)
	assert.Equal(t, "hosted", run.Get("runner").Str)
	assert.Contains(t, run.Raw, "3 2 1 w")
	assert.Contains(t, workshop.OK("mthds_run_results", `{"run_id":%q,"step":"second"}`, run.Get("run_id").Str).Raw, "2 1 w")
	workshop.OK("mthds_codegen", `{"method_dir":"race","target":"ts-zod"}`)
}
