package spec

import (
	"encoding/json"
	"slices"
)

// This file holds the bodies of the run API that no [Runner] method takes or
// returns as they are. Each is named after its route under /v1.

// ServerInfo answers GET version.
type ServerInfo struct {
	ProtocolVersion       string       `json:"protocol_version"`
	Implementation        string       `json:"implementation,omitempty"`
	ImplementationVersion string       `json:"implementation_version,omitempty"`
	BlobStore             bool         `json:"blob_store"`
	Extensions            []Extension  `json:"extensions,omitempty"`
	Limits                ServerLimits `json:"limits,omitzero"`
}

// ServerLimits are the bounds that a server announces. Zero means unannounced.
type ServerLimits struct {
	MethodTree TreeLimits `json:"method_tree"`
}

// An Extension is something that a server offers beyond the protocol.
type Extension string

// The extensions. All but the first are this product's.
const (
	// ExtensionVersions says that a bare method id means the newest published version, not the draft.
	ExtensionVersions Extension = "method_versions"
	// ExtensionIdempotency says that POST start honours Idempotency-Key.
	ExtensionIdempotency Extension = "pipelain.idempotent_start"
	// ExtensionRunOptions says that POST start takes [RunOptions].
	ExtensionRunOptions Extension = "pipelain.run_options"
	// ExtensionCancel adds POST runs/{id}/cancel, which answers with the [Run].
	ExtensionCancel Extension = "pipelain.cancel"
	// ExtensionSteps adds GET runs/{id}/steps?step=&limit=, which answers with {items: [Step]}.
	ExtensionSteps Extension = "pipelain.steps"
	// ExtensionAllRuns says that GET runs needs no method_id.
	ExtensionAllRuns Extension = "pipelain.all_runs"
	// ExtensionKinds says that the server runs every kind of method, not only MTHDS.
	ExtensionKinds Extension = "pipelain.kinds"
	// ExtensionAnswers adds POST runs/{id}/answers, which takes an [AnswerBody] and answers with the [Run].
	ExtensionAnswers Extension = "pipelain.answers"
	// ExtensionWait says that GET runs/{id}/status?wait_ms= may hold its answer until the run has ended.
	ExtensionWait Extension = "pipelain.wait"
)

// Has reports whether the server announces extension.
func (s *ServerInfo) Has(extension Extension) bool { return slices.Contains(s.Extensions, extension) }

// An Account answers GET me.
type Account struct {
	UserID   string `json:"user_id"`
	Email    string `json:"email"`
	FullName string `json:"full_name"`
}

// A WireMethod is a [Method] as it travels.
type WireMethod struct {
	Files        WireTree            `json:"files,omitzero"`
	Dependencies map[string]WireTree `json:"dependencies,omitempty"`
	Ref          string              `json:"method_ref,omitempty"`
	ID           string              `json:"method_id,omitempty"`
}

// ValidateBody is the body of POST validate.
type ValidateBody struct {
	WireMethod
	AllowSignatures bool     `json:"allow_signatures,omitempty"`
	Render          []string `json:"render,omitempty"`
	Views           []string `json:"views,omitempty"`
}

// PipeIOBody is the body of POST pipe-io.
type PipeIOBody struct {
	WireMethod
	PipeRef string `json:"pipe_ref,omitempty"`
	// AllPipes asks for the maps of every pipe, and IncludeFiles for the texts of the bundles.
	AllPipes     bool `json:"all_pipes,omitempty"`
	IncludeFiles bool `json:"include_files,omitempty"`
}

// CodegenBody is the body of POST codegen.
type CodegenBody struct {
	WireMethod
	Kind   string `json:"kind"`
	Target string `json:"target"`
}

// GeneratedCode answers POST codegen. An invalid method has only Errors.
type GeneratedCode struct {
	IsValid       bool            `json:"is_valid"`
	Errors        []Item          `json:"errors,omitempty"`
	Kind          string          `json:"kind,omitempty"`
	Target        string          `json:"target,omitempty"`
	Fingerprint   string          `json:"crate_fingerprint,omitempty"`
	EngineVersion string          `json:"engine_version,omitempty"`
	Artifacts     []GeneratedFile `json:"artifacts,omitempty"`
	Lock          string          `json:"lock,omitempty"`
	LockFilename  string          `json:"lock_filename,omitempty"`
	// MethodVersion is what a catalog id resolved to.
	MethodVersion Version `json:"-"`
}

// A GeneratedFile is one file of [GeneratedCode].
type GeneratedFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// RunBody is the body of POST start and POST execute.
type RunBody struct {
	WireMethod
	PipeCode string          `json:"pipe_code,omitempty"`
	Inputs   json.RawMessage `json:"inputs,omitempty"`
	RunOptions
}

// AnswerBody is the body of POST runs/{id}/answers.
type AnswerBody struct {
	QuestionID string  `json:"question_id"`
	Answer     *string `json:"answer"`
}

// An Execution answers POST execute.
type Execution struct {
	RunID         string          `json:"pipeline_run_id"`
	State         RunStatus       `json:"state"`
	MainStuffName string          `json:"main_stuff_name"`
	Output        ExecutionOutput `json:"pipe_output"`
}

// ExecutionOutput is what an [Execution] produced.
type ExecutionOutput struct {
	RunID         string         `json:"pipeline_run_id"`
	WorkingMemory *WorkingMemory `json:"working_memory"`
	Usage         []Usage        `json:"tokens_usages"`
	UsageError    string         `json:"usage_assembly_error,omitempty"`
	IOMaps        IOMaps         `json:"pipe_io_artifacts,omitzero"`
}

// BlobsBody is the body of POST blobs/missing.
type BlobsBody struct {
	Blobs []Blob `json:"blobs"`
}

// MissingBlobs answers POST blobs/missing.
type MissingBlobs struct {
	Missing []MissingBlob `json:"missing"`
}

// A MissingBlob says where to send bytes that the server lacks.
type MissingBlob struct {
	Blob
	Upload UploadTarget `json:"upload"`
}

// An UploadTarget is a signed link, which is a secret, and how to send bytes to it.
type UploadTarget struct {
	Method  string            `json:"method,omitempty"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// MethodBody is the body of POST methods and, without Files, of PATCH methods/{id}.
type MethodBody struct {
	Name  string   `json:"name"`
	Files WireTree `json:"files,omitempty"`
}

// DraftBody is the body of PUT methods/{id}/draft. Nil Files empty the draft.
type DraftBody struct {
	Files             WireTree `json:"files"`
	ExpectedUpdatedAt string   `json:"expected_updated_at,omitempty"`
}

// PublishBody is the body of POST methods/{id}/publish.
type PublishBody struct {
	ExpectedUpdatedAt string `json:"expected_draft_updated_at"`
}

// FileHeader describes a file that is being uploaded.
type FileHeader struct {
	Filename    string   `json:"filename"`
	ContentType string   `json:"content_type"`
	Kind        FileKind `json:"kind,omitempty"`
	MethodID    string   `json:"method_id,omitempty"`
}

// UploadBody is the body of POST upload.
type UploadBody struct {
	FileHeader
	Data []byte `json:"data"`
}

// GrantBody is the body of POST upload/grant.
type GrantBody struct {
	FileHeader
	Size int64 `json:"size"`
}

// A Grant answers POST upload/grant. It allows one PUT.
type Grant struct {
	URI string `json:"uri"`
	UploadTarget
	ExpiresAt string `json:"expires_at"`
	MaxBytes  int64  `json:"max_bytes"`
}

// ResolveBody is the body of POST resolve-storage-url/bulk.
type ResolveBody struct {
	URIs []string `json:"uris"`
}

// Links answers POST resolve-storage-url/bulk, with one item per URI, in order.
type Links struct {
	Items []Link `json:"items"`
}

// A Link is a stored file's signed link, which is a secret, or the reason why it has none.
type Link struct {
	URI         string `json:"uri"`
	URL         string `json:"url,omitempty"`
	ExpiresAt   string `json:"expires_at,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Error       *Item  `json:"error,omitempty"`
}
