// Package fakeapi is a strict stand-in for the hosted run API, with faults on
// demand. It shares no wire type with the client, and fails the test on a request
// that breaks the protocol.
//
// It knows enough of MTHDS to be run against: see [Server.SetOutput].
package fakeapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Key is the only key that the server accepts.
const Key = "plx_sk_" + "test"

// Options choose what kind of server it is.
type Options struct {
	// ExecuteOnly makes it like the open runner: no runs, catalog or files, and 501 for a start.
	ExecuteOnly bool
	// Version replaces members of the answer to GET /v1/version.
	Version map[string]any
}

// A Server listens on loopback until the test ends.
type Server struct {
	URL string

	t       testing.TB
	options Options
	// closed ends the requests that a fault or a hold keeps open.
	closed chan struct{}

	mu       sync.Mutex
	serial   int
	requests map[string][]Request
	faults   map[string][]Fault
	always   map[string]Fault
	blobs    map[string][]byte
	links    map[string]link
	methods  []*method
	files    []*file
	runs     []*run
	starts   map[string]*run
	output   json.RawMessage
	// gate is closed unless runs are held.
	gate chan struct{}
}

// A Request is one that the server received.
type Request struct {
	Header http.Header
	Query  url.Values
	Body   []byte
}

// New starts a server.
func New(t testing.TB, options Options) *Server {
	t.Helper()
	s := &Server{
		t: t, options: options, closed: make(chan struct{}), gate: make(chan struct{}),
		requests: map[string][]Request{}, faults: map[string][]Fault{}, always: map[string]Fault{},
		blobs: map[string][]byte{}, links: map[string]link{}, starts: map[string]*run{},
	}
	close(s.gate)
	server := httptest.NewUnstartedServer(s.routes())
	s.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(func() {
		close(s.closed)
		server.Close()
	})
	return s
}

// Env is the variables that point the product at the server.
func (s *Server) Env() []string {
	return []string{"PIPELEX_BASE_URL=" + s.URL, "PIPELEX_API_KEY=" + Key}
}

// Requests returns what a route, such as "POST /v1/start", has received.
func (s *Server) Requests(route string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests[route])
}

type (
	object = map[string]any
	// A reply is a status and a body to send as JSON.
	reply struct {
		status int
		body   any
	}
	// A request has its body read.
	request struct {
		*http.Request
		body gjson.Result
	}
)

func (s *Server) routes() http.Handler {
	const selectors, runMembers = "files dependencies method_ref method_id", " pipe_code inputs"
	mux := http.NewServeMux()
	add := func(route, members string, serve func(request) reply) {
		mux.Handle(route, s.intercept(route, s.api(strings.Fields(members), serve)))
	}
	add("/", "", func(request) reply { return refuse(http.StatusNotFound, "request.not_found", nil) })
	add("GET /v1/version", "", s.version)
	add("GET /v1/models", "type", s.models)
	add("GET /v1/models/check", "reference type", s.checkModel)
	add("POST /v1/validate", selectors+" allow_signatures render views", s.validate)
	add("POST /v1/pipe-io", selectors+" pipe_ref all_pipes include_files", s.pipeIO)
	add("POST /v1/execute", selectors+runMembers, s.execute)
	add("POST /v1/start", selectors+runMembers, s.start)
	add("POST /v1/blobs/missing", "blobs digest", s.missingBlobs)
	for _, route := range []string{"GET /storage", "PUT /storage"} {
		mux.Handle(route, s.intercept(route, http.HandlerFunc(s.storage)))
	}
	if s.options.ExecuteOnly {
		return mux
	}
	add("GET /v1/me", "", func(request) reply {
		return reply{http.StatusOK, object{"user_id": "user_1", "email": "ada@example.com", "full_name": "Ada", "onboarding_completed_at": nil}}
	})
	add("GET /v1/runs", "method_id status limit cursor", s.listRuns)
	add("GET /v1/runs/{id}/status", "", s.withRun(s.status))
	add("GET /v1/runs/{id}/progress", "", s.withRun(s.progress))
	add("GET /v1/runs/{id}/results", "artifacts", s.withRun(s.results))
	add("GET /v1/methods", "q published limit cursor", s.listMethods)
	add("POST /v1/methods", "name files input_data", s.createMethod)
	add("GET /v1/methods/{id}", "", s.withMethod(s.getMethod))
	add("PATCH /v1/methods/{id}", "name", s.withMethod(s.rename))
	add("PUT /v1/methods/{id}/draft", "files input_data expected_updated_at", s.withMethod(s.writeDraft))
	add("POST /v1/methods/{id}/publish", "expected_draft_updated_at", s.withMethod(s.publish))
	add("GET /v1/methods/{id}/versions/{n}", "", s.withMethod(s.getVersion))
	add("GET /v1/files", "q kind format method_id limit cursor", s.listFiles)
	add("POST /v1/upload", "filename data content_type kind method_id", s.upload)
	add("POST /v1/upload/grant", "filename content_type size", s.grant)
	add("POST /v1/resolve-storage-url/bulk", "uris", s.resolve)
	return mux
}

// api serves a route whose query and body may have only the given members.
func (s *Server) api(members []string, serve func(request) reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		req := request{r, gjson.ParseBytes(body)}
		if r.Pattern != "/" {
			s.checkForm(req, members)
		}
		switch header := r.Header.Get("Authorization"); {
		case header == "Bearer "+Key || r.URL.Path == "/v1/version":
			s.mu.Lock()
			answer := serve(req)
			s.mu.Unlock()
			answer.write(w)
		case header == "":
			refuse(http.StatusUnauthorized, "auth.missing_credential", nil).write(w)
		default:
			refuse(http.StatusUnauthorized, "auth.invalid_credential", nil).write(w)
		}
	})
}

func (s *Server) checkForm(r request, members []string) {
	s.expect(r.Header.Get("Accept") == "application/json", "%s does not accept JSON", r.Pattern)
	if r.body.Exists() {
		s.expect(r.Header.Get("Content-Type") == "application/json" && gjson.Valid(r.body.Raw), "%s has a body that is not JSON", r.Pattern)
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(r.URL.Query())), maps.Keys(r.body.Map())) {
		s.expect(slices.Contains(members, name), "%s has the unknown member %q", r.Pattern, name)
	}
}

func (s *Server) expect(holds bool, format string, args ...any) {
	if !holds {
		s.t.Errorf("fakeapi: "+format, args...)
	}
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if r.status >= http.StatusBadRequest {
		w.Header().Set("Content-Type", "application/problem+json")
	}
	w.WriteHeader(r.status)
	var body bytes.Buffer
	_ = json.NewEncoder(&body).Encode(r.body)
	_, _ = body.WriteTo(w)
}

// refuse answers with a problem document; members replace or add to the usual ones.
func refuse(status int, code string, members object) reply {
	problem := object{
		"type": "https://mthds.ai/errors/" + code, "title": code, "status": status, "detail": "The server refused: " + code + ".",
		"code": code, "domain": "input", "retry": "no", "next_step": object{"kind": "change_input", "detail": "Change the request."},
		"request_id": "req_1", "diagnostics": object{"error_class": "Internal"},
	}
	maps.Copy(problem, members)
	return reply{status, problem}
}

func invalid(field string) reply {
	return refuse(http.StatusUnprocessableEntity, "request.invalid", object{"params": object{"field": field}})
}

func (s *Server) version(request) reply {
	version := object{
		"protocol_version": "2.0.0", "implementation": "pipelex-hosted", "blob_store": true, "extensions": []string{"method_versions"},
		"limits": object{"method_tree": object{"max_files": 1000, "max_file_bytes": 32 << 20, "max_total_bytes": 64 << 20, "max_inline_bytes": 7 << 20}},
	}
	if s.options.ExecuteOnly {
		version = object{"protocol_version": "2.0.0", "implementation": "pipelex-api", "blob_store": true}
	}
	maps.Copy(version, s.options.Version)
	return reply{http.StatusOK, version}
}

// next returns a new id with the prefix, and a time later than any before.
func (s *Server) next(prefix string) (id, at string) {
	s.serial++
	epoch := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return fmt.Sprintf("%s%04d", prefix, s.serial), epoch.Add(time.Duration(s.serial) * time.Second).Format("2006-01-02T15:04:05.000000+00:00")
}

// page lists rows newest first. As on the hosted service it is cut before it is
// filtered, so it may be empty and still have a cursor; row returns nil to filter.
func page[T any](r request, rows []T, row func(T) object) reply {
	query := r.URL.Query()
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("limit"), "20"))
	end, cursorErr := strconv.Atoi(cmp.Or(query.Get("cursor"), strconv.Itoa(len(rows))))
	if limitErr != nil || limit < 1 || cursorErr != nil || end < 0 || end > len(rows) {
		return invalid("cursor")
	}
	start := max(0, end-limit)
	items := []object{}
	for _, candidate := range slices.Backward(rows[start:end]) {
		if item := row(candidate); item != nil {
			items = append(items, item)
		}
	}
	return reply{http.StatusOK, object{"items": items, "next_cursor": orNull(strconv.Itoa(start), start > 0)}}
}

func orNull(value any, present bool) any {
	if !present {
		return nil
	}
	return value
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
