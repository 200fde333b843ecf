package store

import (
	"encoding/json"
	"time"
)

// PutArchive keeps the document that describes an archive until it expires, and drops those that have.
func (tx Tx) PutArchive(id string, expires time.Time, archive any) error {
	document, err := json.Marshal(archive)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM file_archives WHERE expires <= $1`, time.Now().UnixMicro()); err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO file_archives (id, expires, archive) VALUES ($1, $2, $3)`, id, expires.UnixMicro(), string(document))
	return err
}

// Archive reads an archive's document, or returns [ErrNotFound].
func (tx Tx) Archive(id string, into any) error {
	document, err := Column[[]byte](tx.QueryRow(`SELECT archive FROM file_archives WHERE id = $1 AND expires > $2`, id, time.Now().UnixMicro()))
	if err != nil {
		return notFound(err)
	}
	return json.Unmarshal(document, into)
}
