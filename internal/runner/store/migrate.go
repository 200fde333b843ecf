package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/pipelain/pipelain-mcp/spec"
)

// migrations are applied in the order of their names. The store's version is
// how many it has had, so one that is released never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

func (s *Store) migrate(ctx context.Context, db *sql.DB) error {
	scripts := scriptsOf(migrations)
	if version, err := s.version(ctx, db, len(scripts)); err != nil || version == len(scripts) {
		return err
	}
	unlock, err := s.lockIndex(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	version, err := s.version(ctx, db, len(scripts))
	if err != nil || version == len(scripts) {
		return err
	}
	// Most of the store is files, and each page of one costs a system call.
	if _, err := db.ExecContext(ctx, `PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	return s.within(ctx, db, nil, func(tx Tx) error {
		for _, migration := range scripts[version:] {
			if _, err := tx.Exec(migration.Script); err != nil {
				return fmt.Errorf("%s: %w", migration.Name, err)
			}
		}
		_, err := tx.Exec(fmt.Sprintf(`PRAGMA user_version = %d`, len(scripts)))
		return err
	})
}

// lockIndex is for a change of journal mode, which SQLite's own waiting does not cover.
func (s *Store) lockIndex(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(filepath.Join(s.home, "index.lock"))
	_, err = lock.TryLockContext(ctx, 2*time.Millisecond)
	return func() { _ = lock.Close() }, err
}

// version reads the store's version, and refuses one above latest.
func (s *Store) version(ctx context.Context, db *sql.DB, latest int) (version int, err error) {
	if err := db.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&version); err != nil {
		return 0, err
	}
	if version > latest || version < 0 {
		problem := spec.Problemf(spec.RuntimeMisconfigured,
			"%s was written by a newer release (store version %d; this release reads up to %d). It has not been changed.",
			s.indexPath(), version, latest).Next("Upgrade pipelain-mcp, or set PIPELAIN_HOME to another folder.")
		problem.NextStep.Kind = spec.StepUpgrade
		return 0, problem
	}
	return version, nil
}
