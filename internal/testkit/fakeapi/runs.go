package fakeapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

type run struct {
	id, createdAt, methodID, pipeRef string
	// request is the body that started it.
	request string
	version any
	gate    chan struct{}
	// failure is the problem that it ends with, or nil.
	failure   any
	artifacts object
}

// Billed counts the runs that have been started or executed.
func (s *Server) Billed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.runs)
}

// SetOutput makes content, a JSON object, the output of later runs. Without it a run's output
// is its pipe's template with the text inputs filled in, or else a fixed text.
func (s *Server) SetOutput(content string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output = json.RawMessage(content)
}

// Hold keeps later runs from ending until release is called. Others end at once.
func (s *Server) Hold() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gate := make(chan struct{})
	s.gate = gate
	return sync.OnceFunc(func() { close(gate) })
}

func (s *Server) begin(r request) (*run, *reply) {
	files, version, refusal := s.selected(r)
	if refusal != nil {
		return nil, refusal
	}
	b := load(files)
	if b.errors != nil {
		return nil, new(refuse(http.StatusUnprocessableEntity, "method.invalid", object{"errors": b.errors}))
	}
	code, refusal := b.find(r.body.Get("pipe_code").Str)
	if refusal != nil {
		return nil, refusal
	}
	inputs := r.body.Get("inputs")
	for name := range b.Pipe[code].Inputs {
		if !inputs.Get(name).Exists() {
			return nil, new(refuse(http.StatusUnprocessableEntity, "input.missing", object{"location": object{"input": name}}))
		}
	}

	started := &run{request: r.body.Raw, pipeRef: b.ref(code), version: version, gate: s.gate, artifacts: b.ioMaps()}
	started.id, started.createdAt = s.next("run_")
	started.methodID, _, _ = strings.Cut(r.body.Get("method_id").Str, "@")
	text, succeeded := b.evaluate(code, inputs)
	if !succeeded {
		started.failure = refuse(http.StatusUnprocessableEntity, "pipe.condition_refused", object{"domain": "method"}).body
	}
	var content any = object{"text": text}
	if s.output != nil {
		content = s.output
	}
	output, _ := b.slot("", b.Pipe[code].Output)
	maps.Copy(started.artifacts, object{
		"main_stuff": content, "tokens_usages": []object{}, "graph_spec": nil,
		"working_memory": object{
			"root":    object{"result": object{"concept": output["concept_ref"], "content": content}},
			"aliases": object{"main_stuff": "result"},
		},
	})
	s.runs = append(s.runs, started)
	return started, nil
}

func (s *Server) start(r request) reply {
	if s.options.ExecuteOnly {
		return refuse(http.StatusNotImplemented, "runtime.unsupported", object{"domain": "operator"})
	}
	key := r.Header.Get("Idempotency-Key")
	started := s.starts[key]
	if started == nil || key == "" {
		var refusal *reply
		if started, refusal = s.begin(r); refusal != nil {
			return *refusal
		}
		s.starts[key] = started
	}
	if started.request != r.body.Raw {
		return refuse(http.StatusConflict, "request.idempotency_conflict", nil)
	}
	return reply{http.StatusAccepted, object{"pipeline_run_id": started.id, "method_version": started.version, "method_provenance": nil}}
}

func (s *Server) execute(r request) reply {
	started, refusal := s.begin(r)
	if refusal != nil {
		return *refusal
	}
	s.mu.Unlock()
	select {
	case <-started.gate:
	case <-r.Context().Done():
	case <-s.closed:
	}
	s.mu.Lock()
	if started.failure != nil {
		return reply{http.StatusUnprocessableEntity, started.failure}
	}
	return reply{http.StatusOK, object{
		"pipeline_run_id": started.id, "state": "COMPLETED", "main_stuff_name": "main_stuff",
		"pipe_output": object{
			"pipeline_run_id": started.id, "working_memory": started.artifacts["working_memory"], "tokens_usages": []object{},
			"usage_assembly_error": nil, "pipe_io_artifacts": started.pick("pipe_io_contracts", "input_form", "output_form"),
		},
	}}
}

func (r *run) pick(names ...string) object {
	picked := object{}
	for _, name := range names {
		picked[name] = r.artifacts[name]
	}
	return picked
}

func (r *run) status() string {
	select {
	case <-r.gate:
	default:
		return "RUNNING"
	}
	if r.failure != nil {
		return "FAILED"
	}
	return "COMPLETED"
}

func (r *run) row() object {
	status := r.status()
	return object{
		"pipeline_run_id": r.id, "status": status, "created_at": r.createdAt, "finished_at": orNull(r.createdAt, status != "RUNNING"),
		"pipe_code": r.pipeRef, "error": orNull(r.failure, status == "FAILED"), "method_version": r.version, "source_digest": nil,
	}
}

func (s *Server) withRun(serve func(request, *run) reply) func(request) reply {
	return func(r request) reply {
		i := slices.IndexFunc(s.runs, func(candidate *run) bool { return candidate.id == r.PathValue("id") })
		if i < 0 {
			return refuse(http.StatusNotFound, "run.not_found", nil)
		}
		return serve(r, s.runs[i])
	}
}

func (s *Server) status(_ request, r *run) reply { return reply{http.StatusOK, r.row()} }

func (s *Server) progress(_ request, r *run) reply {
	status := map[string]string{"RUNNING": "running", "FAILED": "failed", "COMPLETED": "succeeded"}[r.status()]
	_, code, _ := strings.Cut(r.pipeRef, ".")
	return reply{http.StatusOK, object{
		"pipeline_run_id": r.id, "mode": "live", "status": status, "version": 1, "assembled_at": r.createdAt, "summary": "1 pipe " + status,
		"invocations": []object{{
			"path": r.pipeRef, "pipe_code": code, "pipe_ref": r.pipeRef, "pipe_type": "PipeCompose", "status": status,
			"started_at": r.createdAt, "ended_at": orNull(r.createdAt, status != "running"),
		}},
	}}
}

func (s *Server) results(req request, r *run) reply {
	switch r.status() {
	case "RUNNING":
		return reply{http.StatusAccepted, object{}}
	case "FAILED":
		return refuse(http.StatusConflict, "run.failed", object{
			"domain": "runtime", "pipeline_run_id": r.id, "params": object{"run_status": "FAILED"}, "run_error": r.failure,
		})
	}
	names := slices.Collect(maps.Keys(r.artifacts))
	if query := req.URL.Query(); query.Has("artifacts") {
		names = strings.Split(query.Get("artifacts"), ",")
	}
	for _, name := range names {
		if _, known := r.artifacts[name]; !known {
			return refuse(http.StatusBadRequest, "request.invalid", nil)
		}
	}
	results := r.pick(names...)
	results["pipeline_run_id"] = r.id
	return reply{http.StatusOK, results}
}

func (s *Server) listRuns(r request) reply {
	query := r.URL.Query()
	id := query.Get("method_id")
	if id == "" || strings.Contains(id, "@") {
		return refuse(http.StatusBadRequest, "request.invalid", nil)
	}
	return page(r, s.runs, func(listed *run) object {
		if listed.methodID != id || query.Has("status") && !slices.Contains(query["status"], listed.status()) {
			return nil
		}
		return listed.row()
	})
}
