package fakeapi

import (
	"cmp"
	"encoding/base64"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

// Signature starts the secret part of every signed link, so that a test can look for leaks.
const Signature = "signed-secret-"

const (
	maxUploadBody = 10 << 20
	maxGrantBytes = 50 << 20
)

// A link gives data or, if receive is set, takes it.
type link struct {
	data        []byte
	contentType string
	receive     func([]byte) (status int)
}

type file struct {
	id, createdAt, name, contentType, kind, methodID string
	data                                             []byte
}

func (f *file) uri() string { return "pipelex-storage://org_1/assets/" + f.id + path.Ext(f.name) }

func expiry() string { return time.Now().UTC().Add(15 * time.Minute).Format(time.RFC3339) }

func createOnly() object { return object{"If-None-Match": "*"} }

func (s *Server) sign(l link) string {
	signature, _ := s.next(Signature)
	s.links[signature] = l
	return s.URL + "/storage?signature=" + signature
}

func (s *Server) storage(w http.ResponseWriter, r *http.Request) {
	s.expect(r.Header.Get("Authorization") == "", "a key was sent to a signed link")
	s.expect(!strings.Contains(r.UserAgent(), "pipelain"), "the API's User-Agent was sent to a signed link")
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	l, signed := s.links[r.URL.Query().Get("signature")]
	status := http.StatusOK
	switch isPut := r.Method == http.MethodPut; {
	case !signed || isPut != (l.receive != nil) || isPut && r.Header.Get("If-None-Match") != "*":
		status, l.data = http.StatusForbidden, nil
	case isPut:
		status = l.receive(body)
	}
	s.mu.Unlock()
	w.Header().Set("Content-Type", cmp.Or(l.contentType, "application/octet-stream"))
	w.WriteHeader(status)
	_, _ = w.Write(l.data)
}

// PutFile stores a file as if a run had made it, and returns its storage URI.
func (s *Server) PutFile(name, contentType string, data []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := &file{name: name, contentType: contentType, kind: "generated", data: data}
	f.id, f.createdAt = s.next("fl_")
	s.files = append(s.files, f)
	return f.uri()
}

func (s *Server) newFile(r request) *file {
	f := &file{
		name: r.body.Get("filename").Str, contentType: r.body.Get("content_type").Str,
		kind: cmp.Or(r.body.Get("kind").Str, "uploaded"), methodID: r.body.Get("method_id").Str,
	}
	f.id, f.createdAt = s.next("fl_")
	return f
}

func (s *Server) upload(r request) reply {
	if len(r.body.Raw) > maxUploadBody {
		return reply{http.StatusRequestEntityTooLarge, object{"message": "Request Too Long"}}
	}
	f := s.newFile(r)
	var err error
	f.data, err = base64.StdEncoding.Strict().DecodeString(r.body.Get("data").Str)
	switch {
	case err != nil || f.name == "" || f.contentType == "":
		return invalid("data")
	case (f.kind == "test") != (f.methodID != ""):
		return invalid("method_id")
	case f.methodID != "" && s.method(f.methodID) == nil:
		return notInCatalog("method")
	}
	s.files = append(s.files, f)
	return reply{http.StatusOK, object{"uri": f.uri(), "filename": f.name, "file_id": f.id}}
}

func (s *Server) grant(r request) reply {
	f, size := s.newFile(r), r.body.Get("size").Int()
	if size > maxGrantBytes {
		return refuse(http.StatusRequestEntityTooLarge, "request.too_large", object{"params": object{"limit": maxGrantBytes, "size": size}})
	}
	url := s.sign(link{receive: func(data []byte) int {
		switch {
		case int64(len(data)) != size:
			return http.StatusForbidden
		case f.data != nil:
			return http.StatusPreconditionFailed
		}
		f.data, s.files = data, append(s.files, f)
		return http.StatusOK
	}})
	return reply{http.StatusOK, object{"uri": f.uri(), "url": url, "headers": createOnly(), "expires_at": expiry(), "max_bytes": maxGrantBytes}}
}

func (s *Server) resolve(r request) reply {
	uris := r.body.Get("uris").Array()
	if len(uris) > 100 {
		return invalid("uris")
	}
	items := []object{}
	for _, uri := range uris {
		item := object{"uri": uri.Str, "url": nil, "expires_at": nil, "content_type": nil, "error": object{"code": "forbidden", "detail": "Not yours."}}
		if i := slices.IndexFunc(s.files, func(f *file) bool { return f.uri() == uri.Str }); i >= 0 {
			f := s.files[i]
			item = object{"uri": uri.Str, "url": s.sign(link{data: f.data, contentType: f.contentType}), "expires_at": expiry(), "content_type": f.contentType, "error": nil}
		}
		items = append(items, item)
	}
	return reply{http.StatusOK, object{"items": items}}
}

func (s *Server) listFiles(r request) reply {
	query := r.URL.Query()
	passes := func(filter, value string) bool { return !query.Has(filter) || slices.Contains(query[filter], value) }
	return page(r, s.files, func(f *file) object {
		format := strings.TrimPrefix(path.Ext(f.name), ".")
		if strings.HasPrefix(f.contentType, "image/") {
			format = "image"
		}
		if !containsFold(f.name, query.Get("q")) || !passes("kind", f.kind) || !passes("format", format) || !passes("method_id", f.methodID) {
			return nil
		}
		return object{
			"file_id": f.id, "uri": f.uri(), "name": f.name, "media_type": f.contentType, "format": format, "size": len(f.data),
			"kind": f.kind, "created_at": f.createdAt, "created_by": "user_1", "origin": object{"method_id": orNull(f.methodID, f.methodID != "")},
		}
	})
}
