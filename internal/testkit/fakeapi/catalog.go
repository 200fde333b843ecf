package fakeapi

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type method struct {
	id, name, createdAt, updatedAt string
	draft                          tree
	versions                       []version
}

type version struct {
	files       tree
	publishedAt string
}

func (m *method) version(number int) object {
	v := m.versions[number-1]
	return object{
		"version": number, "published_at": v.publishedAt, "published_by": "user_1", "tree_digest": v.files.digest(),
		"crate_fingerprint": nil, "runner_version": nil, "description": nil,
	}
}

func (m *method) row() object {
	description := load(m.draft).Description
	row := object{
		"method_id": m.id, "name": m.name, "created_at": m.createdAt, "description": orNull(description, description != ""),
		"deletion_state": nil, "draft_digest": m.draft.digest(), "latest_version": nil, "latest_published": nil,
	}
	if latest := len(m.versions); latest > 0 {
		row["latest_version"], row["latest_published"] = latest, m.version(latest)
	}
	return row
}

func (m *method) record() object {
	record := m.row()
	maps.Copy(record, object{"org_id": "org_1", "created_by_user_id": "user_1", "updated_at": m.updatedAt, "input_data": nil})
	return record
}

func notInCatalog(resource string) reply {
	return refuse(http.StatusNotFound, "pipelex.catalog.not_found", object{"params": object{"resource": resource}})
}

func conflict(field string) reply {
	return refuse(http.StatusConflict, "pipelex.catalog.update_conflict", object{
		"location": object{"field": field}, "next_step": object{"kind": "refresh", "detail": "Read the method again."},
	})
}

func (s *Server) method(id string) *method {
	if i := slices.IndexFunc(s.methods, func(m *method) bool { return m.id == id }); i >= 0 {
		return s.methods[i]
	}
	return nil
}

func (s *Server) withMethod(serve func(request, *method) reply) func(request) reply {
	return func(r request) reply {
		if m := s.method(r.PathValue("id")); m != nil {
			return serve(r, m)
		}
		return notInCatalog("method")
	}
}

func (s *Server) resolveID(id string) (tree, any, *reply) {
	bare, suffix, pinned := strings.Cut(id, "@")
	m := s.method(bare)
	number, err := strconv.Atoi(suffix)
	switch {
	case m == nil:
		return nil, nil, new(notInCatalog("method"))
	case suffix == "draft":
		return m.draft, "draft", nil
	case !pinned && len(m.versions) == 0:
		return nil, nil, new(refuse(http.StatusConflict, "pipelex.catalog.not_published", nil))
	case !pinned:
		number = len(m.versions)
	case err != nil || number < 1:
		return nil, nil, new(refuse(http.StatusUnprocessableEntity, "pipelex.catalog.selector_invalid", nil))
	case number > len(m.versions):
		return nil, nil, new(notInCatalog("version"))
	}
	return m.versions[number-1].files, number, nil
}

func (s *Server) listMethods(r request) reply {
	return page(r, s.methods, func(m *method) object {
		if !containsFold(m.name+"\n"+load(m.draft).Description, r.URL.Query().Get("q")) {
			return nil
		}
		return m.row()
	})
}

func (s *Server) createMethod(r request) reply {
	m := &method{name: r.body.Get("name").Str}
	if m.name == "" {
		return invalid("name")
	}
	var refusal *reply
	if m.draft, refusal = s.readTree(r.body.Get("files")); refusal != nil {
		return *refusal
	}
	m.id, m.createdAt = s.next("mt_")
	m.updatedAt = m.createdAt
	s.methods = append(s.methods, m)
	return reply{http.StatusCreated, m.record()}
}

func (s *Server) getMethod(_ request, m *method) reply {
	record := m.record()
	record["files"] = s.listTree(m.draft)
	return reply{http.StatusOK, record}
}

func (s *Server) getVersion(r request, m *method) reply {
	number, _ := strconv.Atoi(r.PathValue("n"))
	if number < 1 || number > len(m.versions) {
		return notInCatalog("version")
	}
	record := m.version(number)
	record["method_id"], record["files"] = m.id, s.listTree(m.versions[number-1].files)
	return reply{http.StatusOK, record}
}

func (s *Server) listTree(files tree) []object {
	listed := []object{}
	for _, path := range files.paths() {
		data := files[path]
		listed = append(listed, object{"path": path, "sha256": hash(data), "size": len(data), "url": s.sign(link{data: data}), "expires_at": expiry()})
	}
	return listed
}

func (s *Server) rename(r request, m *method) reply {
	name := r.body.Get("name").Str
	if name == "" {
		return invalid("name")
	}
	m.name = name
	return reply{http.StatusOK, m.record()}
}

func (s *Server) writeDraft(r request, m *method) reply {
	if !r.body.Get("files").Exists() {
		return invalid("files")
	}
	if token := r.body.Get("expected_updated_at"); token.Exists() && token.Str != m.updatedAt {
		return conflict("expected_updated_at")
	}
	draft, refusal := s.readTree(r.body.Get("files"))
	if refusal != nil {
		return *refusal
	}
	m.draft = draft
	_, m.updatedAt = s.next("")
	return reply{http.StatusOK, m.record()}
}

func (s *Server) publish(r request, m *method) reply {
	if r.body.Get("expected_draft_updated_at").Str != m.updatedAt {
		return conflict("expected_draft_updated_at")
	}
	if len(m.draft) == 0 {
		return refuse(http.StatusUnprocessableEntity, "method.package_invalid", object{"params": object{"reason": "empty_tree"}})
	}
	outcome := "unchanged"
	if latest := len(m.versions); latest == 0 || m.versions[latest-1].files.digest() != m.draft.digest() {
		if verdict := load(m.draft).verdict(); verdict["is_runnable"] == false {
			reason := map[any]string{true: "not_runnable", false: "invalid"}[verdict["is_valid"]]
			return reply{http.StatusOK, object{
				"outcome": "refused", "reason": reason, "message": "The draft cannot be published.", "validation": verdict, "method": m.record(),
			}}
		}
		_, now := s.next("")
		outcome, m.versions = "published", append(m.versions, version{m.draft, now})
	}
	return reply{http.StatusOK, object{"outcome": outcome, "version": m.version(len(m.versions)), "method": m.record()}}
}
