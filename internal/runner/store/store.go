// Package store is the local runner's index: one SQLite database in the home
// folder that holds blobs, method trees, files, the list of runs and the
// catalog. Any number of processes may use it at once, and a write is on disk
// before it is acknowledged.
//
// Queries keep to the SQL that SQLite and PostgreSQL share, with $1 placeholders.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Store is the index in one home folder. It is safe for concurrent use.
type Store struct {
	home string

	mu sync.Mutex
	db *sql.DB
	// writer queues this process's writes, which SQLite would make poll.
	writer chan struct{}
	// shared is nil in a user's own store.
	shared *shared
}

// New returns the store in home. Nothing is opened or created until it is used.
func New(home string) *Store {
	return &Store{home: home, writer: make(chan struct{}, 1)}
}

// Home is the folder that holds the store.
func (s *Store) Home() string { return s.home }

// Close releases the database. Using the store opens it again.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil
	}
	db := s.db
	s.db = nil
	if s.shared != nil {
		return errors.Join(s.shared.work.Close(), db.Close())
	}
	return db.Close()
}

// A Tx is a transaction, which ends with the context that began it.
type Tx struct {
	*sql.Tx
	// IsShared is that of the store, for the wording of problems.
	IsShared   bool
	onPostgres bool
}

// Read runs do on a consistent view of the store. Like [Store.Write], it
// returns any error as a [*spec.Problem].
func (s *Store) Read(ctx context.Context, do func(Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if s.OnPostgres() {
		options.Isolation = sql.LevelRepeatableRead
	}
	begun := false
	err := s.transact(ctx, options, func(tx Tx) error {
		begun = true
		return do(tx)
	})
	if !begun && s.shared == nil && errors.Is(err, spec.ClientWriteFailed) {
		return s.readUnwritable(ctx, do, err)
	}
	return err
}

// Write runs do as the store's only writer, and commits unless do fails.
// Inside do, use the Tx: a second Write would wait for the first. On PostgreSQL
// writers overlap, and do is run again if it collides with another.
func (s *Store) Write(ctx context.Context, do func(Tx) error) error {
	if s.shared != nil {
		return s.outcome(ctx, s.writeShared(ctx, do))
	}
	select {
	case s.writer <- struct{}{}:
		defer func() { <-s.writer }()
		return s.transact(ctx, nil, do)
	case <-ctx.Done():
		return spec.AsProblem(ctx.Err())
	}
}

func (s *Store) transact(ctx context.Context, options *sql.TxOptions, do func(Tx) error) error {
	db, err := s.open(ctx)
	if err == nil {
		err = s.within(ctx, db, options, do)
	}
	return s.outcome(ctx, err)
}

func (s *Store) outcome(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return spec.AsProblem(ctx.Err())
	}
	return s.Explain(err)
}

// A beginner is a database or one of its connections.
type beginner interface {
	BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
}

func (s *Store) within(ctx context.Context, db beginner, options *sql.TxOptions, do func(Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(Tx{Tx: tx, IsShared: s.IsShared(), onPostgres: s.OnPostgres()}); err != nil {
		return err
	}
	return tx.Commit()
}

// Check opens the store if there is one, and returns what keeps it from being used.
func (s *Store) Check(ctx context.Context) error {
	if _, err := os.Stat(s.indexPath()); os.IsNotExist(err) {
		return nil
	}
	return s.transact(ctx, &sql.TxOptions{ReadOnly: true}, func(tx Tx) error {
		verdict, err := Column[string](tx.QueryRow(`PRAGMA integrity_check(1)`))
		if err == nil && verdict != "ok" {
			return fmt.Errorf("%w (%s)", ErrDamaged, strings.Join(strings.Fields(verdict), " "))
		} else if err == nil {
			_, err = tx.ListRuns(spec.RunQuery{})
		}
		return err
	})
}

func (s *Store) indexPath() string { return filepath.Join(s.home, "index.db") }

func (s *Store) open(ctx context.Context) (db *sql.DB, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.db != nil:
	case s.shared != nil:
		s.db, err = s.openShared(ctx)
	default:
		if db, err = s.openIndex(); err != nil {
			return nil, err
		}
		if err := s.migrate(ctx, db); err != nil {
			return nil, errors.Join(err, db.Close())
		}
		s.db = db
	}
	return s.db, err
}

func (s *Store) openIndex() (*sql.DB, error) {
	if s.home == "" {
		return nil, spec.Problemf(spec.RuntimeMisconfigured, "There is no home folder to keep local runs and methods in.").
			Next("Set PIPELAIN_HOME to a folder that you can write to.")
	}
	if err := os.MkdirAll(s.home, 0o700); err != nil {
		return nil, err
	}
	// With a temporary file and a cache of 2 MiB, a large prune writes the same pages many times.
	return OpenSQLite(s.indexPath(), "synchronous(FULL)", "journal_size_limit(4194304)", "temp_store(MEMORY)", "cache_size(-32768)")
}

// A Querier is a database or a transaction.
type Querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	Exec(query string, args ...any) (sql.Result, error)
}

// A Row is one row of a query's answer.
type Row interface {
	Scan(into ...any) error
}

// Collect runs a query and returns what scan makes of each row.
func Collect[T any](q Querier, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	items := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// Column scans a row of one column, for [Collect].
func Column[T any](row Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}
