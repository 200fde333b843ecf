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
		{"GET /v1/pipelex-api-keys", readers, (*call).listKeys},
		{"POST /v1/pipelex-api-keys", writers, (*call).addKey},
		{"DELETE /v1/pipelex-api-keys/{id}", writers, (*call).revokeKey},
		{"POST /v1/pipelex-api-keys/{id}/rotate", writers, (*call).rotateKey},
		{"GET /v1/organizations/memberships", readers, (*call).memberships},
		{"POST /v1/organizations", writers, (*call).oneOrganization},
		{"PATCH /v1/organizations/{id}", writers, (*call).oneOrganization},
		{"PATCH /v1/organizations/{id}/branding", writers, (*call).oneOrganization},
		{"GET /v1/branding", readers, (*call).branding},
		{"POST /v1/onboarding/submit", writers, (*call).noOnboarding},
		{"GET /v1/billing/subscription", readers, (*call).subscription},
		{"GET /v1/billing/plans", readers, (*call).none},
		{"GET /v1/billing/invoices", readers, (*call).none},
		{"GET /v1/billing/portal", readers, (*call).noBilling},
		{"POST /v1/billing/checkout", writers, (*call).noBilling},
		{"POST /v1/billing/change-plan", writers, (*call).noBilling},

		{"GET /v1/models", readers, (*call).models},
		{"GET /v1/models/check", readers, (*call).checkModel},
		{"POST /v1/validate", readers, (*call).validate},
		{"POST /v1/pipe-io", readers, (*call).pipeIO},
		{"POST /v1/resolve", readers, (*call).resolveCrate},
		{"POST /v1/codegen", readers, (*call).codegen},

		{"POST /v1/start", writers, (*call).start},
		{"POST /v1/execute", writers, (*call).execute},
		{"GET /v1/runs", readers, (*call).listRuns},
		{"GET /v1/runs/{id}", readers, (*call).getRun},
		{"PUT /v1/runs/{id}", writers, (*call).updateRun},
		{"GET /v1/runs/{id}/files", readers, (*call).runFiles},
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
		{"POST /v1/methods/{id}/draft/files/from-file", writers, (*call).addToDraft},
		{"POST /v1/methods/{id}/copy", writers, (*call).copyMethod},
		{"GET /v1/methods/{id}/copies", readers, (*call).listCopies},

		{"GET /v1/methods/{id}/examples", readers, (*call).listExamples},
		{"POST /v1/methods/{id}/examples", writers, withChange((*call).createExample)},
		{"POST /v1/methods/{id}/examples/assistant-save", writers, withChange((*call).saveAssistantExample)},
		{"GET /v1/methods/{id}/examples/{example}", readers, (*call).getExample},
		{"PATCH /v1/methods/{id}/examples/{example}", writers, withChange((*call).updateExample)},
		{"DELETE /v1/methods/{id}/examples/{example}", writers, (*call).deleteExample},
		{"PUT /v1/methods/{id}/examples/{example}/latest-run", writers, withChange((*call).recordExampleRun)},

		{"GET /v1/files", readers, (*call).listFiles},
		{"GET /v1/files/by-uri", readers, (*call).filesAt},
		{"GET /v1/files/{id}", readers, (*call).getFile},
		{"PATCH /v1/files/{id}", writers, (*call).renameFile},
		{"POST /v1/files/links", readers, (*call).linkFiles},
		{"POST /v1/files/archives", writers, (*call).createArchive},
		{"GET /v1/files/archives/{id}", readers, (*call).getArchive},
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
