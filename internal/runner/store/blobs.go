package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"io"

	"github.com/pipelain/pipelain-mcp/spec"
)

const chunkSize = 1 << 20

// ErrNotFound means that the store holds nothing under the given name.
var ErrNotFound = errors.New("not in the store")

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// putBlob stores data, whose hash is sum, unless it is there already.
func (tx Tx) putBlob(sum string, data []byte) error {
	blob := spec.Blob{SHA256: sum, Size: int64(len(data))}
	if added, err := tx.addBlob(blob); err != nil {
		return err
	} else if !added {
		return tx.mendBlob(sum, data)
	}
	return tx.writeChunks(blob, bytes.NewReader(data))
}

func (tx Tx) putChunks(blob spec.Blob, from io.ReaderAt) error {
	if added, err := tx.addBlob(blob); !added {
		return err
	}
	return tx.writeChunks(blob, from)
}

func (tx Tx) addBlob(blob spec.Blob) (added bool, err error) {
	return Changed(tx, `INSERT INTO blobs (sha256, size) VALUES ($1, $2) ON CONFLICT DO NOTHING`, blob.SHA256, blob.Size)
}

func (tx Tx) writeChunks(blob spec.Blob, from io.ReaderAt) error {
	buffer := make([]byte, min(blob.Size, chunkSize))
	for offset := int64(0); offset < blob.Size; offset += chunkSize {
		chunk := buffer[:min(blob.Size-offset, chunkSize)]
		if _, err := from.ReadAt(chunk, offset); err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT INTO blob_chunks (sha256, seq, data) VALUES ($1, $2, $3)`, blob.SHA256, offset/chunkSize, chunk); err != nil {
			return err
		}
	}
	return nil
}

// Blob returns the bytes whose SHA-256 is sum, checked against it, or [ErrNotFound].
func (tx Tx) Blob(sum string) ([]byte, error) {
	var data []byte
	chunks, err := Collect(tx, func(row Row) (size int, err error) {
		var chunk sql.Null[sql.RawBytes] // an empty blob has none
		if err = row.Scan(&size, &chunk); data == nil {
			data = make([]byte, 0, min(max(0, size), 1<<30)) // the size too may be damaged
		}
		data = append(data, chunk.V...)
		return size, err
	}, `SELECT size, data FROM blobs LEFT JOIN blob_chunks USING (sha256) WHERE sha256 = $1 ORDER BY seq`, sum)
	if err != nil || len(chunks) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	if hash(data) != sum {
		return nil, damagedFile(sum)
	}
	return data, nil
}

func damagedFile(sum string) error {
	return spec.Problemf(spec.RuntimeMisconfigured, "A stored file is damaged: %v (SHA-256 %.12s).", ErrDamaged, sum).
		Next("Save or run the method again from its folder, or give the input file again, which mends it.")
}

// Changed runs a statement and reports whether it touched a row.
func Changed(q Querier, query string, args ...any) (bool, error) {
	result, err := q.Exec(query, args...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

func notFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}
