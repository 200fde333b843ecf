package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const maxUploadBytes = 256 << 20

// Upload stores a file. The same file under the same name is stored once, and keeps its URI.
func (r *Runner) Upload(ctx context.Context, upload spec.Upload) (*spec.StoredFile, error) {
	switch {
	case len(upload.Data) > maxUploadBytes:
		return nil, spec.Problemf(spec.RequestTooLarge, "%q is larger than %d MiB.", upload.Filename, maxUploadBytes>>20).Next("Give a smaller file.")
	case upload.Kind == spec.FileTest && upload.MethodID != "":
		if err := r.CheckMethod(ctx, upload.MethodID); err != nil {
			return nil, err
		}
	case upload.MethodID != "", upload.Kind != "" && upload.Kind != spec.FileUploaded:
		return nil, spec.Problemf(spec.RequestInvalid, "An upload is of kind %q, or of kind %q with a method's id.", spec.FileUploaded, spec.FileTest).
			At(spec.Location{Field: "kind"})
	}
	file := store.NewFile(upload).UploadedBy(store.CallerOf(ctx).Name)
	if err := r.store.Write(ctx, func(tx store.Tx) error { return tx.PutFile(file) }); err != nil {
		return nil, err
	}
	return &spec.StoredFile{URI: file.URI, Filename: file.Name, FileID: file.FileID}, nil
}

// ListFiles returns a page of the uploaded files and of those in runs' main outputs, newest first.
func (r *Runner) ListFiles(ctx context.Context, query spec.FileQuery) (*spec.Page[spec.FileRow], error) {
	records, err := store.Within(ctx, r.store.Read, func(tx store.Tx) (*spec.Page[store.FileRecord], error) {
		return tx.ListFiles(store.FileQuery{FileQuery: query})
	})
	if err != nil {
		return nil, err
	}
	page := &spec.Page[spec.FileRow]{Items: make([]spec.FileRow, len(records.Items)), NextCursor: records.NextCursor}
	for i, record := range records.Items {
		page.Items[i] = record.FileRow
	}
	return page, nil
}

// Resolve looks up stored files.
func (r *Runner) Resolve(ctx context.Context, uris []string) ([]spec.ResolvedFile, error) {
	return store.Within(ctx, r.store.Read, func(tx store.Tx) ([]spec.ResolvedFile, error) {
		files := make([]spec.ResolvedFile, len(uris))
		for i, uri := range uris {
			row, err := tx.File(uri)
			files[i] = spec.ResolvedFile{URI: uri, ContentType: row.MediaType}
			if errors.Is(err, store.ErrNotFound) {
				files[i].Problem = fileNotFound(uri)
			} else if err != nil {
				return nil, err
			}
		}
		return files, nil
	})
}

// Open returns a stored file's bytes, checked against their hash.
func (r *Runner) Open(ctx context.Context, file spec.ResolvedFile) (io.ReadCloser, error) {
	stored, err := r.readStored(ctx, file.URI)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(stored.Data)), nil
}

func (r *Runner) readStored(ctx context.Context, uri string) (*kind.File, error) {
	return store.Within(ctx, r.store.Read, func(tx store.Tx) (*kind.File, error) {
		row, err := tx.File(uri)
		if err != nil {
			return nil, orFileNotFound(uri, err)
		}
		data, err := tx.FileData(uri)
		return &kind.File{Name: row.Name, MediaType: row.MediaType, Data: data}, err
	})
}

func fileNotFound(uri string) *spec.Problem {
	return spec.Problemf(spec.InputReferenceNotFound, "No file is stored as %.200s.", uri).With("uri", uri).
		Next("Give the file again by its path. It may be another runner's, or have been pruned with its runs.")
}

func orFileNotFound(uri string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fileNotFound(uri)
	}
	return err
}

// holdInputs keeps for a run the stored files that its inputs name.
func holdInputs(tx store.Tx, runID string, inputs json.RawMessage) error {
	for name, value := range gjson.ParseBytes(inputs).ForEach {
		if err := tx.HoldInputs(runID, name.String(), store.URIsIn(json.RawMessage(value.Raw))); err != nil {
			return err
		}
	}
	return nil
}
