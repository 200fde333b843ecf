package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// Intermediate is the kind of a file that a run wrote, until it proves to be
// part of a main output. Such files are not listed.
const Intermediate spec.FileKind = "intermediate"

// A File is a file that is ready to store.
type File struct {
	spec.FileRow
	// CreatedBy is the name of a server's key.
	CreatedBy string
	sha256    string
	data      []byte
}

// NewFile names an upload by all that it consists of, so that the same upload
// always has the same URI and is stored once.
func NewFile(upload spec.Upload) *File {
	file := &File{sha256: hash(upload.Data), data: upload.Data}
	file.Name = cmp.Or(upload.Filename, "file")
	file.MediaType = cmp.Or(upload.ContentType, http.DetectContentType(upload.Data))
	file.Kind = cmp.Or(upload.Kind, spec.FileUploaded)
	file.Size = int64(len(upload.Data))
	if upload.MethodID != "" {
		file.Origin.MethodID = &upload.MethodID
	}
	identity := fmt.Appendf(nil, "%q", []string{file.sha256, file.Name, file.MediaType, string(file.Kind), upload.MethodID})
	file.name("fl_" + hash(identity)[:24])
	file.Format = format(file.MediaType, plainExtension(file.Name))
	return file
}

func (f *File) name(id string) {
	f.FileID, f.URI = id, strings.TrimSuffix(spec.StorageScheme+"local/"+id+"."+plainExtension(f.Name), ".")
}

// UploadedBy credits a new file to a server's key, if there is one. The same upload by another key is another file.
func (f *File) UploadedBy(name string) *File {
	if f.CreatedBy = name; name != "" {
		f.name("fl_" + hash([]byte(f.FileID + name))[:24])
	}
	return f
}

// Data returns the file's bytes. The caller must not change them.
func (f *File) Data() []byte { return f.data }

// plainExtension returns a name's extension, if it is safe in a URI.
func plainExtension(name string) string {
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
	if len(extension) > 10 || strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return ""
	}
	return extension
}

// format names a file's family, such as "pdf" or "image".
func format(mediaType, extension string) string {
	mediaType, _, _ = mime.ParseMediaType(mediaType)
	switch family, subtype, _ := strings.Cut(mediaType, "/"); {
	case family == "image", family == "audio", family == "video":
		return family
	case subtype == "pdf", subtype == "html":
		return subtype
	}
	return cmp.Or(extension, "other")
}

// PutFile stores a file. One that is there already counts as new again, so that
// a prune does not take it from the run that is about to use it.
func (tx Tx) PutFile(file *File) error {
	origin, err := json.Marshal(file.Origin)
	if err != nil {
		return err
	}
	if err := tx.putBlob(file.sha256, file.data); err != nil {
		return err
	}
	now := time.Now().UnixMicro()
	if _, err := tx.Exec(`
		INSERT INTO files (id, created, uri, name, folded_name, media_type, format, kind, sha256, origin, created_by)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET created = excluded.created, origin = excluded.origin, created_by = excluded.created_by`,
		file.FileID, now, file.URI, file.Name, strings.ToLower(file.Name), file.MediaType,
		file.Format, string(file.Kind), file.sha256, string(origin), file.CreatedBy); err != nil {
		return err
	}
	if _, err := tx.Exec(`UPDATE method_files SET listed_created = $1 WHERE listed_file = $2`, now, file.FileID); err != nil || file.Kind != spec.FileTest {
		return err
	}
	return tx.listFor(*file.Origin.MethodID, file.URI)
}

// A FileRecord is all that is known of a stored file, as the run API shows it.
type FileRecord struct {
	spec.FileRow
	CreatedBy    string `json:"created_by"`
	OriginalName string `json:"original_name"`
	SHA256       string `json:"sha256"`
	// Role is "final" or "intermediate" for a file that a run made.
	Role  string `json:"role,omitempty"`
	State string `json:"state"`
}

// Blob names the file's bytes.
func (f FileRecord) Blob() spec.Blob { return spec.Blob{SHA256: f.SHA256, Size: f.Size} }

const (
	// With a join for the size, SQLite would sort all the files of several formats to give a page of them.
	fileColumns = `created, id, uri, name, media_type, format, (SELECT size FROM blobs WHERE blobs.sha256 = files.sha256),
		kind, origin, created_by, COALESCE(original_name, name), sha256`
	selectFiles = `SELECT ` + fileColumns + ` FROM files`
)

func scanFile(row Row, at *Position) (FileRecord, error) { return scanFileWith(row, at) }

func scanFileWith(row Row, at *Position, more ...any) (file FileRecord, err error) {
	var origin []byte
	if err := row.Scan(append([]any{
		&at.Created, &at.ID, &file.URI, &file.Name, &file.MediaType, &file.Format, &file.Size, &file.Kind, &origin,
		&file.CreatedBy, &file.OriginalName, &file.SHA256,
	}, more...)...); err != nil {
		return file, err
	}
	file.FileID, file.CreatedAt, file.State = at.ID, Timestamp(time.UnixMicro(at.Created)), "stored"
	switch file.Kind {
	case spec.FileGenerated:
		file.Role = "final"
	case Intermediate:
		file.Kind, file.Role = spec.FileGenerated, string(Intermediate)
	}
	return file, json.Unmarshal(origin, &file.Origin)
}

// File describes the file at uri, or returns [ErrNotFound].
func (tx Tx) File(uri string) (FileRecord, error) {
	file, err := scanFile(tx.QueryRow(selectFiles+` WHERE uri = $1`, uri), new(Position))
	return file, notFound(err)
}

// FileByID describes a file, or returns [ErrNotFound].
func (tx Tx) FileByID(id string) (FileRecord, error) {
	file, err := scanFile(tx.QueryRow(selectFiles+` WHERE id = $1`, id), new(Position))
	return file, notFound(err)
}

// RenameFile changes the name under which a file is shown. A search finds it by its first name too.
func (tx Tx) RenameFile(file *FileRecord, name string) error {
	file.Name = name
	_, err := tx.Exec(`UPDATE files SET name = $1, original_name = $2, folded_name = $3 WHERE id = $4`,
		name, file.OriginalName, strings.ToLower(name+"\n"+file.OriginalName), file.FileID)
	return err
}

// FileData returns the bytes of the file at uri, or [ErrNotFound].
func (tx Tx) FileData(uri string) ([]byte, error) {
	sum, err := Column[string](tx.QueryRow(`SELECT sha256 FROM files WHERE uri = $1`, uri))
	if err != nil {
		return nil, notFound(err)
	}
	return tx.Blob(sum)
}

// A FileQuery has the filters that only a server is asked for.
type FileQuery struct {
	spec.FileQuery
	// RunID selects a run's outputs and inline inputs, which are listed in the order of their URIs.
	RunID      string
	MediaTypes []string
	Creation
}

// ListFiles returns a page of files, newest first.
func (tx Tx) ListFiles(query FileQuery) (*spec.Page[FileRecord], error) {
	var f Filter
	source := selectFiles
	switch {
	case query.RunID != "":
		f.Sorting, source = Sorting{ID: "file_id", Ascending: true}, source+` JOIN file_holds ON file_id = id`
		f.Add("run_id = ? AND (is_output OR input_name = '')", query.RunID)
		if query.MethodID != "" {
			f.Add("EXISTS (SELECT 1 FROM runs WHERE runs.id = ? AND method_id = ?)", query.RunID, query.MethodID)
		}
	case query.MethodID != "":
		f.Sorting, source = Sorting{Created: "listed_created", ID: "listed_file"}, source+` JOIN method_files ON listed_file = id`
		f.Add("listed_for = ?", query.MethodID)
	}
	f.Add("kind <> 'intermediate'") // spelt out as in the indexes
	if query.Kind != "" {
		f.Add("kind = ?", string(query.Kind))
	}
	if query.Text != "" {
		// Unlike LIKE, this gives no character a meaning of its own.
		f.Add("replace(folded_name, ?, '') <> folded_name", strings.ToLower(query.Text))
	}
	addOneOf(&f, "format", query.Formats)
	addOneOf(&f, "media_type", query.MediaTypes)
	f.addCreation(query.Creation)
	return ListPage(tx, source, f, query.Paging, scanFile)
}
