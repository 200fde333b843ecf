package fakeapi

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

type tree map[string][]byte

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

// digest is nil for an empty tree.
func (t tree) digest() any {
	var lines []byte
	for _, path := range t.paths() {
		lines = fmt.Appendf(lines, "%s  %s\n", hash(t[path]), path)
	}
	return orNull("sha256:"+hash(lines), len(t) > 0)
}

// readTree reads a files map, or says how it is refused.
func (s *Server) readTree(files gjson.Result) (tree, *reply) {
	read := tree{}
	var missing []string
	for path, entry := range files.Map() {
		if !fs.ValidPath(path) || strings.ContainsAny(path, `\:`) || strings.Contains("/"+path, "/.") {
			return nil, new(refuse(http.StatusUnprocessableEntity, "method.package_invalid", object{"params": object{"reason": "invalid_tree_path", "path": path}}))
		}
		switch members := entry.Map(); {
		case entry.Type == gjson.String:
			read[path] = []byte(entry.Str)
		case len(members) == 1 && members["base64"].Type == gjson.String:
			data, err := base64.StdEncoding.Strict().DecodeString(members["base64"].Str)
			s.expect(err == nil && !utf8.Valid(data), "%s is not canonical base64 of bytes that are not text", path)
			read[path] = data
		default:
			data, held := s.blobs[members["sha256"].Str]
			if !held {
				missing = append(missing, members["sha256"].Str)
			}
			s.expect(len(members) == 2 && (!held || members["size"].Raw == fmt.Sprint(len(data))), "%s is a malformed entry", path)
			read[path] = data
		}
	}
	if missing != nil {
		return nil, new(refuse(http.StatusUnprocessableEntity, "request.blobs_missing", object{"params": object{"missing_blobs": missing}}))
	}
	return read, nil
}

func (s *Server) missingBlobs(r request) reply {
	missing, seen := []object{}, map[string]bool{}
	for _, blob := range r.body.Get("blobs").Array() {
		sum := blob.Get("sha256").Str
		s.expect(!seen[sum], "the hash %s is asked about twice", sum)
		seen[sum] = true
		if _, held := s.blobs[sum]; held {
			continue
		}
		url := s.sign(link{receive: func(data []byte) int {
			if hash(data) != sum {
				return http.StatusUnprocessableEntity
			}
			if _, held := s.blobs[sum]; held {
				return http.StatusPreconditionFailed
			}
			s.blobs[sum] = data
			return http.StatusNoContent
		}})
		missing = append(missing, object{"sha256": sum, "size": blob.Get("size").Int(), "upload": object{"method": "PUT", "url": url, "headers": createOnly()}})
	}
	return reply{http.StatusOK, object{"missing": missing}}
}

// selected returns the tree that a request names, and its version if it is from the catalog.
func (s *Server) selected(r request) (tree, any, *reply) {
	files, id := r.body.Get("files"), r.body.Get("method_id")
	switch {
	case files.Exists():
		isRun := r.Pattern == "POST /v1/start" || r.Pattern == "POST /v1/execute"
		s.expect(!id.Exists() || isRun && !strings.Contains(id.Str, "@"), "%s has both files and the method_id %s", r.Pattern, id)
		read, refusal := s.readTree(files)
		return read, nil, refusal
	case id.Exists():
		return s.resolveID(id.Str)
	case r.body.Get("method_ref").Exists():
		return nil, nil, new(refuse(http.StatusNotFound, "method.not_found", nil))
	}
	return nil, nil, new(invalid("files"))
}
