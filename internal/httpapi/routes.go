package httpapi

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An access is who may use a route.
type access int

const (
	writers access = iota
	readers
	// signed routes check their link's signature in place of a key.
	signed
	public
)

// A route's handler returns the body of a 200 answer, a [reply], or nil if it has answered itself.
type route struct {
	pattern string
	access  access
	handle  func(*call) (any, error)
}

// routes is the one list of routes. A test holds openapi.yaml to it.
func routes() []route {
	return []route{
		{"GET /health", public, (*call).health},
		{"GET /v1/version", public, (*call).version},
		{"GET /openapi.json", readers, func(*call) (any, error) { return openAPI() }},
		{"GET /v1/me", readers, (*call).me},

		{"GET /v1/models", readers, (*call).models},
		{"GET /v1/models/check", readers, (*call).checkModel},
		{"POST /v1/validate", readers, (*call).validate},
		{"POST /v1/pipe-io", readers, (*call).pipeIO},
		{"POST /v1/codegen", readers, (*call).codegen},

		{"POST /v1/start", writers, (*call).start},
		{"POST /v1/execute", writers, (*call).execute},
		{"GET /v1/runs", readers, (*call).listRuns},
		{"GET /v1/runs/{id}", readers, (*call).status},
		{"GET /v1/runs/{id}/status", readers, (*call).status},
		{"GET /v1/runs/{id}/progress", readers, (*call).progress},
		{"GET /v1/runs/{id}/results", readers, (*call).results},
		{"GET /v1/runs/{id}/steps", readers, (*call).steps},
		{"POST /v1/runs/{id}/cancel", writers, (*call).cancel},
		{"POST /v1/runs/{id}/answers", writers, (*call).answer},

		{"GET /v1/methods", readers, (*call).listMethods},
		{"POST /v1/methods", writers, (*call).createMethod},
		{"GET /v1/methods/{id}", readers, (*call).getMethod},
		{"PATCH /v1/methods/{id}", writers, (*call).renameMethod},
		{"DELETE /v1/methods/{id}", writers, (*call).deleteMethod},
		{"PUT /v1/methods/{id}/draft", writers, (*call).writeDraft},
		{"POST /v1/methods/{id}/publish", writers, (*call).publish},
		{"GET /v1/methods/{id}/versions", readers, (*call).listVersions},
		{"GET /v1/methods/{id}/versions/{n}", readers, (*call).getVersion},

		{"GET /v1/files", readers, (*call).listFiles},
		{"POST /v1/upload", writers, (*call).upload},
		{"POST /v1/upload/grant", writers, (*call).grant},
		{"POST /v1/blobs/missing", writers, (*call).missingBlobs},
		{"POST /v1/resolve-storage-url", readers, (*call).resolveOne},
		{"POST /v1/resolve-storage-url/bulk", readers, (*call).resolveMany},
		{"GET /v1/blobs", signed, (*call).download},
		{"PUT /v1/blobs", signed, (*call).receive},

		{"GET /api/health", public, (*call).conversationHealth},
		{"POST /api/run", writers, (*call).converse},
	}
}

//go:embed openapi.yaml
var openAPISource string

var openAPI = sync.OnceValues(func() (json.RawMessage, error) { return yaml.YAMLToJSON([]byte(openAPISource)) })

// noRoute tells a path that does not exist from one that takes other methods.
func (c *call) noRoute() (any, error) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := c.mux.Handler(&http.Request{Method: method, URL: c.request.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return nil, spec.Problemf(spec.RequestNotFound, "This server has no such route.").Next("GET /openapi.json lists its routes.")
	}
	c.writer.Header().Set("Allow", strings.Join(allowed, ", "))
	return nil, spec.Problemf(spec.RequestMethodNotAllowed, "This route takes %s.", strings.Join(allowed, " or "))
}

type health struct {
	Status string `json:"status"`
	Mode   string `json:"mode,omitempty"`
}

// health fails while the database is out of reach.
func (c *call) health() (any, error) {
	return health{Status: "ok"}, c.store.Read(c.ctx, func(store.Tx) error { return nil })
}

func (c *call) version() (any, error) {
	return spec.ServerInfo{
		ProtocolVersion: "2.0.0", Implementation: "pipelain-mcp", ImplementationVersion: c.Version, BlobStore: true,
		Limits: spec.ServerLimits{MethodTree: c.Backend.Limits(c.ctx)},
		Extensions: []spec.Extension{
			spec.ExtensionVersions, spec.ExtensionIdempotency, spec.ExtensionRunOptions, spec.ExtensionCancel,
			spec.ExtensionSteps, spec.ExtensionAllRuns, spec.ExtensionKinds, spec.ExtensionAnswers, spec.ExtensionWait,
		},
	}, nil
}

// me gives the key's name for the account, since the server knows no people.
func (c *call) me() (any, error) {
	return spec.Account{UserID: c.key.Name, Email: c.key.Name, FullName: c.key.Name}, nil
}
