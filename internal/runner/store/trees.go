package store

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// HoldTree stores tree under its digest, which it returns, and keeps it until
// holder releases it. A holder is any name of the caller's, such as a run id.
func (tx Tx) HoldTree(holder string, tree *spec.Tree) (string, error) {
	const manyFiles = 100 // below that, planning costs more than a poor plan
	if len(tree.Files()) > manyFiles {
		if err := tx.planAfresh(); err != nil {
			return "", err
		}
	}
	digest := tree.Digest()
	added, err := Changed(tx, `INSERT INTO trees (digest) VALUES ($1) ON CONFLICT DO NOTHING`, digest)
	if err != nil {
		return "", err
	}
	whole := false
	if !added {
		if whole, err = tx.holdsWhole(digest, tree); err == nil && !whole {
			_, err = tx.Exec(`DELETE FROM tree_files WHERE digest = $1`, digest)
		}
		if err != nil {
			return "", err
		}
	}
	if !whole {
		for _, file := range tree.Files() {
			if err := tx.putBlob(file.SHA256, file.Data); err != nil {
				return "", err
			}
			if _, err := tx.Exec(`INSERT INTO tree_files (digest, path, sha256) VALUES ($1, $2, $3)`, digest, file.Path, file.SHA256); err != nil {
				return "", err
			}
		}
	}
	_, err = tx.Exec(`INSERT INTO tree_holds (holder, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING`, holder, digest)
	return digest, err
}

// ReleaseTrees lets go of holder's trees. The next prune frees those that nothing else holds.
func (tx Tx) ReleaseTrees(holder string) error {
	_, err := tx.Exec(`DELETE FROM tree_holds WHERE holder = $1`, holder)
	return err
}

// findTree comes before a query that joins a tree's files, of which there may be many.
func (tx Tx) findTree(digest string) error {
	if err := tx.QueryRow(`SELECT digest FROM trees WHERE digest = $1`, digest).Scan(&digest); err != nil {
		return notFound(err)
	}
	return tx.planAfresh()
}

// TreeFiles lists a tree's files in path order, without links, or returns [ErrNotFound].
func (tx Tx) TreeFiles(digest string) ([]spec.MethodFile, error) {
	if err := tx.findTree(digest); err != nil {
		return nil, err
	}
	files, err := Collect(tx, func(row Row) (file spec.MethodFile, err error) {
		err = row.Scan(&file.Path, &file.SHA256, &file.Size)
		return file, err
	}, `SELECT path, sha256, size FROM tree_files JOIN blobs USING (sha256) WHERE digest = $1`, digest)
	slices.SortFunc(files, func(a, b spec.MethodFile) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// Tree returns the tree with the given digest, or [ErrNotFound].
func (tx Tx) Tree(digest string) (*spec.Tree, error) {
	if err := tx.findTree(digest); err != nil {
		return nil, err
	}
	var files []spec.File
	if _, err := Collect(tx, func(row Row) (none struct{}, err error) {
		var path string
		var size int64
		var chunk sql.RawBytes
		if err = row.Scan(&path, &size, &chunk); len(files) == 0 || files[len(files)-1].Path != path {
			files = append(files, spec.File{Path: path, Data: make([]byte, 0, size)})
		}
		files[len(files)-1].Data = append(files[len(files)-1].Data, chunk...)
		return none, err
	}, `SELECT path, size, data FROM tree_files JOIN blobs USING (sha256) LEFT JOIN blob_chunks USING (sha256) WHERE digest = $1 ORDER BY path, seq`, digest); err != nil {
		return nil, err
	}
	for i, file := range files {
		files[i].SHA256 = hash(file.Data) // the digest then covers the bytes
	}
	tree := spec.NewTree(files...)
	if tree.Digest() != digest {
		return nil, ErrDamaged
	}
	return tree, nil
}
