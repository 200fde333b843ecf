package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"

	"github.com/pipelain/pipelain-mcp/spec"
)

// ReadSQLite opens the database at path for a moment's reading, where [OpenSQLite]
// cannot: even to read a database that has a write-ahead log, SQLite writes beside it.
func ReadSQLite(path string) (*sql.DB, error) {
	query := url.Values{"mode": {"ro"}, "immutable": {"1"}}
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		query = url.Values{"mode": {"ro"}, "readonly_shm": {"1"}, "_pragma": {busyTimeout}}
	}
	return connect(path, query)
}

// readUnwritable is [Store.Read] on a disk that is full or read-only, which refusal says.
func (s *Store) readUnwritable(ctx context.Context, do func(Tx) error, refusal error) error {
	db, err := ReadSQLite(s.indexPath())
	if err != nil {
		return refusal
	}
	defer db.Close()
	latest := len(scriptsOf(migrations))
	version, err := s.version(ctx, db, latest)
	if err == nil && version == latest {
		return s.outcome(ctx, s.within(ctx, db, &sql.TxOptions{ReadOnly: true}, do))
	}
	if err = s.outcome(ctx, err); err == nil || errors.Is(err, spec.ClientWriteFailed) {
		return refusal // there is no store yet, or it must be upgraded first
	}
	return err
}
