package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	hashing "hash"
	"io"
	"os"

	"github.com/pipelain/pipelain-mcp/spec"
)

// blobNamed describes the bytes whose SHA-256 is sum, or returns [ErrNotFound].
func (tx Tx) blobNamed(sum string) (spec.Blob, error) {
	size, err := Column[int64](tx.QueryRow(`SELECT size FROM blobs WHERE sha256 = $1`, sum))
	return spec.Blob{SHA256: sum, Size: size}, notFound(err)
}

// HasBlob reports whether the store holds bytes of that hash and size.
func (tx Tx) HasBlob(blob spec.Blob) (bool, error) {
	held, err := tx.blobNamed(blob.SHA256)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return held == blob, err
}

// A Spool is bytes that have arrived whole, and wait in a temporary file to be stored.
type Spool struct {
	spec.Blob
	file *os.File
}

// NewSpool reads from to its end. The caller must close the spool.
func NewSpool(from io.Reader) (*Spool, error) {
	file, err := os.CreateTemp("", "pipelain-upload-")
	if err != nil {
		return nil, err
	}
	s, sum := &Spool{file: file}, sha256.New()
	if s.Size, err = io.Copy(io.MultiWriter(file, sum), from); err != nil {
		s.Close()
		return nil, err
	}
	s.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return s, nil
}

// Close removes the temporary file.
func (s *Spool) Close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

// PutSpool stores a spool's bytes, a chunk at a time.
func (tx Tx) PutSpool(s *Spool) error { return tx.putChunks(s.Blob, s.file) }

// NewFileOf is [NewFile] for an upload whose bytes are stored already, and whose id was promised before they came.
func NewFileOf(upload spec.Upload, id string, blob spec.Blob) *File {
	file := NewFile(upload)
	file.sha256, file.Size = blob.SHA256, blob.Size
	file.name(id)
	return file
}

// OpenBlob reads a blob a chunk at a time, with no transaction open in between. Damage fails the last read.
func (s *Store) OpenBlob(ctx context.Context, blob spec.Blob) io.Reader {
	return &blobReader{blob: blob, sum: sha256.New(), chunk: func(seq int64) (data []byte, err error) {
		err = s.Read(ctx, func(tx Tx) error {
			return tx.QueryRow(`SELECT data FROM blob_chunks WHERE sha256 = $1 AND seq = $2`, blob.SHA256, seq).Scan(&data)
		})
		return data, err
	}}
}

type blobReader struct {
	blob    spec.Blob
	chunk   func(seq int64) ([]byte, error)
	sum     hashing.Hash
	fetched int64
	rest    []byte
}

func (r *blobReader) Read(into []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.fetched >= r.blob.Size {
			return 0, io.EOF
		}
		data, err := r.chunk(r.fetched / chunkSize)
		if err != nil {
			return 0, err
		}
		r.sum.Write(data)
		r.fetched += int64(len(data))
		if last := r.fetched >= r.blob.Size || len(data) != chunkSize; last && hex.EncodeToString(r.sum.Sum(nil)) != r.blob.SHA256 {
			return 0, fmt.Errorf("%w (%s)", ErrDamaged, r.blob.SHA256)
		}
		r.rest = data
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
