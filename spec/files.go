package spec

// StorageScheme starts the URI of every stored file.
const StorageScheme = "pipelex-storage://"

// FileKind says how a file came to be stored.
type FileKind string

// The kinds of stored file.
const (
	FileUploaded  FileKind = "uploaded"
	FileGenerated FileKind = "generated"
	FileTest      FileKind = "test"
)

// An Upload is a file to store.
type Upload struct {
	Filename    string
	ContentType string
	Data        []byte
	// Kind is FileUploaded if empty. FileTest needs a MethodID.
	Kind     FileKind
	MethodID string
}

// A StoredFile is the answer to an upload.
type StoredFile struct {
	URI      string `json:"uri"`
	Filename string `json:"filename"`
	FileID   string `json:"file_id,omitempty"`
}

// A FileQuery selects stored files, which are listed newest first.
type FileQuery struct {
	Text     string
	Kind     FileKind
	Formats  []string
	MethodID string
	Paging
}

// A FileRow is a stored file as a listing shows it.
type FileRow struct {
	FileID    string     `json:"file_id"`
	URI       string     `json:"uri"`
	Name      string     `json:"name"`
	MediaType string     `json:"media_type"`
	Format    string     `json:"format"`
	Size      int64      `json:"size"`
	Kind      FileKind   `json:"kind"`
	CreatedAt string     `json:"created_at"`
	Origin    FileOrigin `json:"origin"`
}

// FileOrigin says where a file came from; nil means unknown.
type FileOrigin struct {
	Surface       *string  `json:"surface"`
	RunID         *string  `json:"run_id"`
	MethodID      *string  `json:"method_id"`
	MethodVersion *Version `json:"method_version"`
}

// A ResolvedFile is a stored file that is ready to open, or the reason why it is not.
type ResolvedFile struct {
	URI         string
	ContentType string
	// URL is a signed link, which is a secret. The local runner has none.
	URL       string
	ExpiresAt string
	Problem   *Problem
}
