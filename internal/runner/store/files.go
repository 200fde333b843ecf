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
	sha256 string
	data   []byte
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
	var methodID string
	if file.Origin.MethodID != nil {
		methodID = *file.Origin.MethodID
	}
	_, err = tx.Exec(`
		INSERT INTO files (id, created, uri, name, folded_name, media_type, format, kind, sha256, origin, method_id)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET created = excluded.created, origin = excluded.origin`,
		file.FileID, time.Now().UnixMicro(), file.URI, file.Name, strings.ToLower(file.Name), file.MediaType,
		file.Format, string(file.Kind), file.sha256, string(origin), methodID)
	return err
}

// HoldFile keeps the file at uri for as long as a run is kept, or returns [ErrNotFound].
func (tx Tx) HoldFile(runID, uri string) error {
	id, err := Column[string](tx.QueryRow(`SELECT id FROM files WHERE uri = $1`, uri))
	if err != nil {
		return notFound(err)
	}
	_, err = tx.Exec(`INSERT INTO file_holds (run_id, file_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, runID, id)
	return err
}

// MarkGenerated has the file at uri listed as generated, if it is [Intermediate].
func (tx Tx) MarkGenerated(uri string) error {
	_, err := tx.Exec(`UPDATE files SET kind = $1 WHERE uri = $2 AND kind = $3`, string(spec.FileGenerated), uri, string(Intermediate))
	return err
}

const selectFiles = `SELECT created, id, uri, name, media_type, format, size, kind, origin FROM files JOIN blobs USING (sha256)`

func scanFile(row Row, at *Position) (file spec.FileRow, err error) {
	var origin []byte
	if err := row.Scan(&at.Created, &at.ID, &file.URI, &file.Name, &file.MediaType, &file.Format, &file.Size, &file.Kind, &origin); err != nil {
		return file, err
	}
	file.FileID, file.CreatedAt = at.ID, Timestamp(time.UnixMicro(at.Created))
	return file, json.Unmarshal(origin, &file.Origin)
}

// File describes the file at uri, or returns [ErrNotFound].
func (tx Tx) File(uri string) (spec.FileRow, error) {
	file, err := scanFile(tx.QueryRow(selectFiles+` WHERE uri = $1`, uri), new(Position))
	return file, notFound(err)
}

// FileData returns the bytes of the file at uri, or [ErrNotFound].
func (tx Tx) FileData(uri string) ([]byte, error) {
	sum, err := Column[string](tx.QueryRow(`SELECT sha256 FROM files WHERE uri = $1`, uri))
	if err != nil {
		return nil, notFound(err)
	}
	return tx.Blob(sum)
}

// ListFiles returns a page of files, newest first.
func (tx Tx) ListFiles(query spec.FileQuery) (*spec.Page[spec.FileRow], error) {
	var f Filter
	f.Add("kind <> ?", string(Intermediate))
	if query.Kind != "" {
		f.Add("kind = ?", string(query.Kind))
	}
	if query.MethodID != "" {
		f.Add("method_id = ?", query.MethodID)
	}
	if query.Text != "" {
		// Unlike LIKE, this gives no character a meaning of its own.
		f.Add("replace(folded_name, ?, '') <> folded_name", strings.ToLower(query.Text))
	}
	addOneOf(&f, "format", query.Formats)
	return ListPage(tx, selectFiles, f, query.Paging, scanFile)
}
