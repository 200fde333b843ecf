package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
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
	if added, err := tx.changed(`INSERT INTO blobs (sha256, size) VALUES ($1, $2) ON CONFLICT DO NOTHING`, sum, len(data)); !added {
		return err
	}
	seq := 0
	for chunk := range slices.Chunk(data, chunkSize) {
		if _, err := tx.Exec(`INSERT INTO blob_chunks (sha256, seq, data) VALUES ($1, $2, $3)`, sum, seq, chunk); err != nil {
			return err
		}
		seq++
	}
	return nil
}

// Blob returns the bytes whose SHA-256 is sum, checked against it, or [ErrNotFound].
func (tx Tx) Blob(sum string) ([]byte, error) {
	var size int64
	if err := tx.QueryRow(`SELECT size FROM blobs WHERE sha256 = $1`, sum).Scan(&size); err != nil {
		return nil, notFound(err)
	}
	data := make([]byte, 0, size)
	_, err := Collect(tx, func(row Row) (struct{}, error) {
		chunk, err := Column[sql.RawBytes](row)
		data = append(data, chunk...)
		return struct{}{}, err
	}, `SELECT data FROM blob_chunks WHERE sha256 = $1 ORDER BY seq`, sum)
	if err != nil {
		return nil, err
	}
	if hash(data) != sum {
		return nil, fmt.Errorf("%w (%s)", ErrDamaged, sum)
	}
	return data, nil
}

// changed runs a statement and reports whether it touched a row.
func (tx Tx) changed(query string, args ...any) (bool, error) {
	result, err := tx.Exec(query, args...)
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
