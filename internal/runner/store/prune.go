package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// idsInStatement is how many runs one statement removes. The driver's time to bind arguments grows with their square.
const idsInStatement = 64

// An Ending says when a run ended, as a [Timestamp], which is empty if it has not.
type Ending struct{ RunID, At string }

// Endings returns that of each run, in the order of the tables. Removing runs in that order changes the fewest pages.
func (tx Tx) Endings() ([]Ending, error) {
	return Collect(tx, func(row Row) (ending Ending, err error) {
		var document sql.RawBytes
		err = row.Scan(&ending.RunID, &document)
		ending.At = gjson.GetBytes(document, "finished_at").Str
		return ending, err
	}, `SELECT id, run FROM runs`)
}

// RemoveRuns unlists runs, with the files that only they held and that are older
// than cutoff. It returns how many files those were. A method's test files stay.
func (tx Tx) RemoveRuns(ids []string, cutoff time.Time) (files int, err error) {
	var held []string
	for some := range slices.Chunk(ids, idsInStatement) {
		var f Filter
		addOneOf(&f, "", some)
		among := f.conditions[0]
		more, err := Collect(tx, Column[string], `SELECT DISTINCT file_id FROM file_holds WHERE run_id`+among, f.args...)
		if err != nil {
			return 0, err
		}
		held = append(held, more...)
		for _, statement := range []string{`DELETE FROM runs WHERE id`, `DELETE FROM tree_holds WHERE holder`} {
			if _, err := tx.Exec(statement+among, f.args...); err != nil {
				return 0, err
			}
		}
	}
	for _, fileID := range held {
		removed, err := Changed(tx, `
			DELETE FROM files WHERE id = $1 AND kind <> $2 AND created < $3
			AND NOT EXISTS (SELECT 1 FROM file_pins WHERE file_id = $1)
			AND NOT EXISTS (SELECT 1 FROM file_holds WHERE file_id = $1)`, fileID, string(spec.FileTest), cutoff.UnixMicro())
		if err != nil {
			return 0, err
		}
		if removed {
			files++
		}
	}
	return files, nil
}

// Sweep frees expired sessions, the trees that nothing holds and the blobs that nothing names,
// and returns the size of those blobs.
func (s *Store) Sweep(ctx context.Context) (freed int64, err error) {
	_, err = s.WriteSome(ctx, 1, func(tx Tx, _ int) error {
		freed = 0
		if err := tx.dropStaleSessions(time.Now()); err != nil {
			return err
		}
		if _, err := tx.Exec(`DELETE FROM trees WHERE NOT EXISTS (SELECT 1 FROM tree_holds WHERE digest = trees.digest)`); err != nil {
			return err
		}
		sizes, err := Collect(tx, Column[int64], `
			DELETE FROM blobs
			WHERE NOT EXISTS (SELECT 1 FROM tree_files WHERE sha256 = blobs.sha256)
			AND NOT EXISTS (SELECT 1 FROM files WHERE sha256 = blobs.sha256)
			RETURNING size`)
		if err != nil {
			return err
		}
		for _, size := range sizes {
			freed += size
		}
		return nil
	})
	if err != nil || s.OnPostgres() {
		return freed, err
	}
	return freed, s.shrink(ctx)
}

// shrink gives the index's free pages back to the disk. Each page that moves goes through the log.
func (s *Store) shrink(ctx context.Context) (err error) {
	for pages, given := 16, 1; given > 0 && err == nil; pages = min(2*pages, 4096) {
		pages, err = s.WriteSome(ctx, pages, func(tx Tx, pages int) error {
			// The pragma gives back one page for each row that is read from it.
			rows, err := Collect(tx, func(Row) (struct{}, error) { return struct{}{}, nil }, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pages))
			given = len(rows)
			return err
		})
	}
	s.checkpoint(ctx) // the files shrink only then
	return err
}

// WriteSome is [Store.Write] for work on up to most things, of which it does
// fewer if the disk has no room for all. It returns how many that was.
func (s *Store) WriteSome(ctx context.Context, most int, do func(tx Tx, count int) error) (count int, err error) {
	for count, folded := most, false; ; {
		switch err := s.Write(ctx, func(tx Tx) error { return do(tx, count) }); {
		case !errors.Is(err, spec.ClientWriteFailed) || folded:
			return count, err
		case count > 1:
			count = max(1, count/4)
		default:
			// This is left to the last, since one that runs out of room takes all that there is.
			s.checkpoint(ctx)
			folded = true
		}
	}
}

// checkpoint moves SQLite's log into the index if it can, and gives back the log's room.
func (s *Store) checkpoint(ctx context.Context) {
	if db, err := s.open(ctx); err == nil && !s.OnPostgres() {
		_, _ = db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
}
