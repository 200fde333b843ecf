package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pipelain/pipelain-mcp/spec"
)

// sharedMigrations follow [migrations] in a shared store.
//
//go:embed shared/*.sql
var sharedMigrations embed.FS

// A Migration is a change of a shared store's tables. One that is released never changes.
type Migration struct{ Name, Script string }

// shared is what a server's store has beyond a user's.
type shared struct {
	// url is PostgreSQL's, and empty for SQLite.
	url  string
	more []Migration
	// work is the pool that writes. On SQLite it is one connection, which syncs only for [Store.Write].
	work     *sql.DB
	postgres *pgxpool.Pool
	outages  atomic.Int64
}

// NewShared returns a server's store, which also holds its keys, its queue and
// the tables of more. It is in the PostgreSQL database at url or, without one, in home.
func NewShared(home, url string, more ...Migration) *Store {
	s := New(home)
	s.shared = &shared{url: url, more: more}
	return s
}

// IsShared reports whether the store is a server's.
func (s *Store) IsShared() bool { return s.shared != nil }

// OnPostgres reports whether the store is in PostgreSQL, where several processes may carry out runs.
func (s *Store) OnPostgres() bool { return s.shared != nil && s.shared.url != "" }

// Work returns a shared store's database for what runs record as they go. On
// SQLite that survives a kill at once, and a power cut from the next [Store.Write].
func (s *Store) Work(ctx context.Context) (*sql.DB, error) {
	if _, err := s.open(ctx); err != nil {
		return nil, s.Explain(err)
	}
	return s.shared.work, nil
}

// Postgres is the pool behind [Store.Work], or nil on SQLite.
func (s *Store) Postgres() *pgxpool.Pool { return s.shared.postgres }

// Outages counts the times that a shared store's database could not be reached.
func (s *Store) Outages() int64 { return s.shared.outages.Load() }

// Explain is [Explain] for an error of the store's own database.
func (s *Store) Explain(err error) error {
	if s.OnPostgres() && IsOutage(err) {
		return spec.Problemf(spec.RuntimeUnavailable, "PostgreSQL cannot be used: %v.", err).Next("Check PIPELAIN_DATABASE_URL, and that the database is up.")
	} else if s.OnPostgres() {
		return Explain("PostgreSQL", err)
	}
	return Explain(s.indexPath(), err)
}

// A Dialect has the pieces of SQL in which SQLite and PostgreSQL differ.
type Dialect struct {
	// Now is the database's time, in milliseconds since 1970.
	Now string
	// Among follows a column, and is a format for the placeholder of a JSON list of texts.
	Among string
}

// Dialect is that of the store's database.
func (s *Store) Dialect() Dialect {
	if s.OnPostgres() {
		return Dialect{
			Now:   `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`,
			Among: `= ANY(ARRAY(SELECT json_array_elements_text(CAST(CAST(%s AS TEXT) AS JSON))))`,
		}
	}
	return Dialect{Now: `CAST(unixepoch('subsec') * 1000 AS BIGINT)`, Among: `IN (SELECT value FROM json_each(%s))`}
}

func (s *Store) openShared(ctx context.Context) (db *sql.DB, err error) {
	work, prepare := (*sql.DB)(nil), func() error { return nil }
	if s.OnPostgres() {
		s.shared.postgres, db, err = openPostgres(s.shared.url, &s.shared.outages)
		work = db
	} else if db, err = s.openIndex(); err == nil {
		if work, err = OpenSQLite(s.indexPath(), "synchronous(NORMAL)", "wal_autocheckpoint(4000)"); err != nil {
			return nil, errors.Join(err, db.Close())
		}
		// With more, SQLite's writers would wait for each other by sleeping.
		work.SetMaxOpenConns(1)
		db.SetMaxOpenConns(mostConnections)
		db.SetMaxIdleConns(mostConnections)
		prepare = func() error { return s.useWAL(ctx, db) }
	}
	if err != nil {
		return nil, err
	}
	if err = prepare(); err == nil {
		err = s.within(ctx, work, nil, s.migrateShared)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close(), work.Close())
	}
	s.shared.work = work
	return db, nil
}

func (s *Store) useWAL(ctx context.Context, db *sql.DB) error {
	unlock, err := s.lockIndex(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = db.ExecContext(ctx, `PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`)
	return err
}

// Alone runs do while no other process that shares the store is in a call of Alone.
func (s *Store) Alone(ctx context.Context, do func() error) error {
	lock := s.lockIndex
	if s.OnPostgres() {
		lock = s.lockPostgres
	}
	unlock, err := lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// migrateShared applies the migrations that the database has not had. Other processes wait for it.
func (s *Store) migrateShared(tx Tx) error {
	if s.OnPostgres() {
		if _, err := tx.Exec(`SELECT pg_advisory_xact_lock(hashtext('pipelain-mcp migrations'))`); err != nil {
			return err
		}
	}
	if _, err := tx.Exec(`CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)`); err != nil {
		return err
	}
	had, err := Collect(tx, Column[string], `SELECT name FROM migrations`)
	if err != nil {
		return err
	}
	known := slices.Concat(scriptsOf(migrations), scriptsOf(sharedMigrations), s.shared.more)
	for _, name := range had {
		if !slices.ContainsFunc(known, func(m Migration) bool { return m.Name == name }) {
			problem := spec.Problemf(spec.RuntimeMisconfigured, "The server's database was upgraded by a newer release (it has had %s). It has not been changed.", name).
				Next("Upgrade pipelain-mcp, or restore the backup from before the upgrade.")
			problem.NextStep.Kind = spec.StepUpgrade
			return problem
		}
	}
	for _, migration := range known {
		if slices.Contains(had, migration.Name) {
			continue
		}
		if _, err := tx.Exec(migration.Script); err != nil {
			return fmt.Errorf("%s: %w", migration.Name, err)
		}
		if _, err := tx.Exec(`INSERT INTO migrations (name) VALUES ($1)`, migration.Name); err != nil {
			return err
		}
	}
	return nil
}

// scriptsOf lists embedded migrations in the order of their names. Reading them cannot fail.
func scriptsOf(files embed.FS) (scripts []Migration) {
	names, _ := fs.Glob(files, "*/*.sql")
	for _, name := range names {
		script, _ := files.ReadFile(name)
		scripts = append(scripts, Migration{name, string(script)})
	}
	return scripts
}

// writeShared commits do durably. PostgreSQL has several writers at a time, so one that collides goes again.
func (s *Store) writeShared(ctx context.Context, do func(Tx) error) error {
	db, err := s.Work(ctx)
	if err != nil {
		return err
	}
	if s.OnPostgres() {
		for attempt := 1; ; attempt++ {
			if err = s.within(ctx, db, nil, do); attempt == mostAttempts || !collided(err) {
				return err
			}
		}
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The driver would drop a connection whose transaction a context ends.
	ctx = context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(ctx, `PRAGMA synchronous = FULL`); err != nil {
		return err
	}
	defer func() { _, _ = conn.ExecContext(ctx, `PRAGMA synchronous = NORMAL`) }()
	return s.within(ctx, conn, nil, do)
}
