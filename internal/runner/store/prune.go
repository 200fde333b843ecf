package store

import (
	"context"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// EndedBefore lists the runs that ended before a time.
func (tx Tx) EndedBefore(cutoff time.Time) (ids []string, err error) {
	runs, err := Collect(tx, func(row Row) (spec.Run, error) {
		run, err := scanRun(row, new(Position))
		return spec.Run{ID: run.ID, FinishedAt: run.FinishedAt}, err
	}, `SELECT created, id, run FROM runs WHERE created < $1`, cutoff.UnixMicro())
	for _, run := range runs {
		if run.FinishedAt != "" && run.FinishedAt < Timestamp(cutoff) {
			ids = append(ids, run.ID)
		}
	}
	return ids, err
}

// RemoveRun unlists a run, with the files that only it held and that are older
// than cutoff. It returns how many files those were. A method's test files stay.
func (tx Tx) RemoveRun(id string, cutoff time.Time) (files int, err error) {
	held, err := Collect(tx, Column[string], `SELECT file_id FROM file_holds WHERE run_id = $1`, id)
	if err != nil {
		return 0, err
	}
	if _, err := tx.Exec(`DELETE FROM runs WHERE id = $1`, id); err != nil {
		return 0, err
	}
	for _, fileID := range held {
		removed, err := Changed(tx, `
			DELETE FROM files WHERE id = $1 AND kind <> $2 AND created < $3
			AND NOT EXISTS (SELECT 1 FROM file_holds WHERE file_id = $1)`, fileID, string(spec.FileTest), cutoff.UnixMicro())
		if err != nil {
			return 0, err
		}
		if removed {
			files++
		}
	}
	return files, tx.ReleaseTrees(id)
}

// Sweep frees expired sessions, the trees that nothing holds and the blobs that nothing names,
// and returns the size of those blobs.
func (s *Store) Sweep(ctx context.Context) (freed int64, err error) {
	if err := s.checkpoint(ctx); err != nil {
		return 0, err
	}
	err = s.Write(ctx, func(tx Tx) error {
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
		if s.OnPostgres() {
			return nil
		}
		// The pragma gives back one page for each row that is read from it.
		_, err = Collect(tx, func(Row) (struct{}, error) { return struct{}{}, nil }, `PRAGMA incremental_vacuum`)
		return err
	})
	if err != nil {
		return freed, err
	}
	return freed, s.checkpoint(ctx) // the file shrinks only then
}

// checkpoint moves SQLite's log into the index, so that the next write reuses the log's room.
func (s *Store) checkpoint(ctx context.Context) error {
	if s.OnPostgres() {
		return nil
	}
	db, err := s.open(ctx)
	if err == nil {
		_, err = db.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
	}
	return Explain(s.indexPath(), err)
}
