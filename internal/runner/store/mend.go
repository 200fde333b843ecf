package store

import (
	"bytes"
	"database/sql"

	"github.com/pipelain/pipelain-mcp/spec"
)

// Content is stored once, so a copy that the disk has damaged would spoil every later
// run of the same file. Whoever stores it again has the right bytes, and mends it.
// A server leaves that to its database, and does not read back what it has.

// matches reports whether the chunks that a query gives, as name, number and
// data, are exactly the contents that content gives for so many names.
func (tx Tx) matches(size int64, content func(name string) []byte, query string, args ...any) (same bool, err error) {
	same = true
	_, err = Collect(tx, func(row Row) (none struct{}, err error) {
		var name string
		var seq int
		var chunk sql.RawBytes
		err = row.Scan(&name, &seq, &chunk)
		data := content(name)
		start := min(max(0, seq*chunkSize), len(data))
		same, size = same && bytes.Equal(chunk, data[start:min(start+chunkSize, len(data))]), size-int64(len(chunk))
		return none, err
	}, query, args...)
	return same && size == 0, err
}

// mendBlob writes a stored blob again if it is not data.
func (tx Tx) mendBlob(sum string, data []byte) error {
	if tx.IsShared {
		return nil
	}
	same, err := tx.matches(int64(len(data)), func(string) []byte { return data }, `SELECT sha256, seq, data FROM blob_chunks WHERE sha256 = $1`, sum)
	if same || err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM blob_chunks WHERE sha256 = $1`, sum); err != nil {
		return err
	}
	return tx.writeChunks(spec.Blob{SHA256: sum, Size: int64(len(data))}, bytes.NewReader(data))
}

// holdsWhole reports whether a stored tree still has the files that it was given.
func (tx Tx) holdsWhole(digest string, tree *spec.Tree) (bool, error) {
	if tx.IsShared {
		return true, nil
	}
	var size int64
	for _, file := range tree.Files() {
		size += int64(len(file.Data))
	}
	return tx.matches(size, func(path string) []byte {
		file, _ := tree.File(path)
		return file.Data
	}, `SELECT path, seq, data FROM tree_files JOIN blob_chunks USING (sha256) WHERE digest = $1`, digest)
}
