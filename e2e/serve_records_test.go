package e2e

import (
	"archive/zip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// passOn gives back the documents that it takes.
const passOn = `domain = "pass"
main_pipe = "on"
[pipe.on]
type = "PipeSequence"
description = "Pass documents on"
inputs = { docs = "Document[]" }
output = "Document[]"
steps = [{ from = "docs", result = "same" }]
`

// ok makes a request with the team's key that must succeed. Its body is a format.
func (s *team) ok(route, body string, args ...any) gjson.Result {
	s.t.Helper()
	status, answer := s.send(s.key, route, fmt.Sprintf(body, args...))
	require.Less(s.t, status, http.StatusMultipleChoices, "%s: %.500s", route, answer.Raw)
	return answer
}

func (s *team) upload(name, content string) *spec.StoredFile {
	s.t.Helper()
	stored, err := s.Upload(s.t.Context(), spec.Upload{Filename: name, ContentType: "text/plain", Data: []byte(content)})
	require.NoError(s.t, err)
	return stored
}

func (s *team) download(link gjson.Result) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, link.Get("url").Str, nil)
	require.NoError(s.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return string(content)
}

func testServeFileRecords(t *testing.T, s *team) {
	method := s.ok("POST /v1/methods", `{"name":"Pass",%s}`, filesOf(passOn)).Get("method_id").Str
	pinned, inForm, loose := s.upload("a.txt", "1"), s.upload("A.txt", "2"), s.upload(`../..\up.txt`, "3")
	run := s.ok("POST /v1/execute", `{"method_id":"%s@draft","inputs":{"docs":[%q,%q,%q,"data:text/plain;base64,NA=="]}}`,
		method, pinned.URI, inForm.URI, loose.URI).Get("pipeline_run_id").Str
	files := s.ok("GET /v1/runs/"+run+"/files", "")
	assert.JSONEq(t, `[4,["docs","docs","docs"],4,0]`, files.Get("[inputs.#,inputs.#.input_name,outputs.#,intermediates.#]").Raw)

	bob := s.clientWith(s.operator.ServerKey("bob"))
	same, err := bob.Upload(t.Context(), spec.Upload{Filename: "a.txt", ContentType: "text/plain", Data: []byte("1")})
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf("[%q]", same.URI), s.ok("GET /v1/files?created_by=bob", "").Get("items.#.uri").Raw)
	assert.Len(t, s.ok("GET /v1/files?created_by=me&kind=uploaded", "").Get("items").Array(), 4)
	assert.Empty(t, s.ok("GET /v1/runs?created_by=bob", "").Get("items").Array())

	archive := s.ok("POST /v1/files/archives", `{"file_ids":[%q,%q,%q,%[1]q]}`, pinned.FileID, inForm.FileID, loose.FileID)
	content := s.download(archive)
	zipped, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	var names []string
	for _, file := range zipped.File {
		names = append(names, file.Name)
	}
	assert.Equal(t, []string{"a.txt", "A (2).txt", ".._.._up.txt"}, names)

	// A prune leaves the files that an example or a form names.
	s.ok("POST /v1/methods/"+method+"/examples", `{"name":"One","inputs":{"docs":[%q]}}`, pinned.URI)
	s.ok("PUT /v1/methods/"+method+"/draft", `{"files":null,"input_data":{"docs":[%q]}}`, inForm.URI)
	require.Contains(t, s.operator.Run("serve", "prune", "--days", "0").Stdout, "Removed runs: 1.")
	assert.JSONEq(t, `["A.txt","a.txt"]`, s.ok("GET /v1/files?method_id="+method, "").Get("items.#.name").Raw)
	assert.Equal(t, "1", s.download(s.ok("POST /v1/resolve-storage-url", `{"uri":%q}`, pinned.URI)))
	assert.JSONEq(t, `["failed","file_gone"]`, s.ok("GET /v1/files/archives/"+archive.Get("archive_id").Str, "").Get("[state,failure.code,url]").Raw)
	s.ok("DELETE /v1/methods/"+method, "")
}

func testServeQueuedRuns(t *testing.T, operator *testkit.User) {
	model := newGate(t, "1 ")
	s := newTeam(t, operator.UseModel(model.URL), "--concurrency", "1")
	first := s.begin(relayOf("x"))
	nextOf(t, model.held)
	second := s.begin(relayOf("y"))
	for status, runID := range map[string]string{"RUNNING": first, "PENDING": second} {
		assert.Equal(t, status, s.ok("GET /v1/runs/"+runID+"/status", "").Get("status").Str)
		assert.Equal(t, strings.ToLower(status), s.ok("GET /v1/runs/"+runID+"/progress", "").Get("status").Str)
		assert.JSONEq(t, fmt.Sprintf("[%q]", runID), s.ok("GET /v1/runs?status="+status, "").Get("items.#.pipeline_run_id").Raw)
	}
	model.open()
	assert.JSONEq(t, `{"text":"3 2 1 y"}`, s.output(second))
}
