package spec

import "encoding/json"

// A MethodQuery selects saved methods, which are listed newest first.
type MethodQuery struct {
	// Text is looked for in names and descriptions, ignoring case.
	Text string
	Paging
}

// A MethodRow is a saved method as a listing shows it.
type MethodRow struct {
	ID              string         `json:"method_id"`
	Name            string         `json:"name"`
	CreatedAt       string         `json:"created_at"`
	Description     *string        `json:"description"`
	DraftDigest     string         `json:"draft_digest,omitempty"`
	LatestVersion   int            `json:"latest_version,omitempty"`
	LatestPublished *MethodVersion `json:"latest_published,omitempty"`
}

// A SavedMethod is a method in a catalog.
type SavedMethod struct {
	MethodRow
	// UpdatedAt is the draft's concurrency token. Echo it untouched.
	UpdatedAt string       `json:"updated_at"`
	Files     []MethodFile `json:"files,omitzero"`
	// CreatedBy is, on a server, the user who saved the method first.
	CreatedBy string `json:"created_by_user_id"`
	// InputData is a JSON object that an editor keeps beside the draft.
	InputData  json.RawMessage `json:"input_data,omitempty"`
	CopiedFrom *MethodOrigin   `json:"copied_from,omitempty"`
}

// A MethodOrigin is the method that another was copied from, as it stood then.
type MethodOrigin struct {
	Organization string `json:"org_id"`
	ID           string `json:"method_id"`
	DraftDigest  string `json:"draft_digest,omitempty"`
}

// A MethodVersion is a published, immutable version.
type MethodVersion struct {
	Version     int          `json:"version"`
	PublishedAt string       `json:"published_at"`
	PublishedBy string       `json:"published_by"`
	TreeDigest  string       `json:"tree_digest,omitempty"`
	Fingerprint string       `json:"crate_fingerprint,omitempty"`
	Files       []MethodFile `json:"files,omitzero"`
}

// A MethodFile is a file of a draft or version.
type MethodFile struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	// URL is a signed link, which is a secret.
	URL       string `json:"url"`
	ExpiresAt string `json:"expires_at"`
}

// PublishOutcome is how a publish ended.
type PublishOutcome string

// The outcomes of a publish.
const (
	Published PublishOutcome = "published"
	Unchanged PublishOutcome = "unchanged"
	Refused   PublishOutcome = "refused"
)

// A Publication is the answer to a publish.
type Publication struct {
	Outcome PublishOutcome `json:"outcome"`
	Method  SavedMethod    `json:"method"`
	Version *MethodVersion `json:"version,omitempty"`
	// A refusal has a Reason (invalid or not_runnable), a Message and the Validation behind it.
	Reason     string   `json:"reason,omitempty"`
	Message    string   `json:"message,omitempty"`
	Validation *Verdict `json:"validation,omitempty"`
}
