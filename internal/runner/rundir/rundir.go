// Package rundir keeps each run's folder: its database, its process and the
// locks that tell whether that process is alive.
package rundir

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/spill"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Dir is the path of one run's folder.
type Dir string

// In returns the folder of a run, whose id must be safe as a file name.
func In(home, runID string) Dir { return Dir(filepath.Join(home, "runs", runID)) }

func (d Dir) file(name string) string { return filepath.Join(string(d), name) }

// Database is the path of the run's checkpoints and journal.
func (d Dir) Database() string { return d.file("run.db") }

// Log is the path of what the run's processes wrote to standard error.
func (d Dir) Log() string { return d.file("log.txt") }

// Spill is where the run's large texts are.
func (d Dir) Spill() spill.Dir { return spill.Dir(d) }

// Journal returns the run's journal, in what [Dir.OpenDatabase] returned.
func (d Dir) Journal(db *sql.DB) *journal.Journal {
	return journal.New(db, filepath.Base(string(d))).Spilling(d.Spill())
}

// Make creates the folder, empty.
func (d Dir) Make() error { return os.MkdirAll(string(d), 0o700) }

// CreateDatabase gives the run its database, as a copy of a blank one that all
// runs share: creating the engine's tables takes longer than a short run.
func (d Dir) CreateDatabase() error {
	layout := sha256.Sum256([]byte(engine.TablesVersion() + journal.Schema))
	shared := filepath.Join(filepath.Dir(string(d)), fmt.Sprintf("blank-%x.db", layout[:4]))
	private := confine.WriteOptions{Perm: 0o600}
	sealed, _ := os.ReadFile(shared)
	blank := sealed[:max(0, len(sealed)-crc32.Size)]
	if len(blank) == 0 || !bytes.Equal(sealed[len(blank):], checksum(blank)) {
		var err error
		if blank, err = d.createBlank(); err != nil {
			return err
		}
		if err := confine.WriteFile(shared, slices.Concat(blank, checksum(blank)), private); err != nil {
			return err
		}
	}
	return confine.WriteFile(d.Database(), blank, private)
}

// checksum ends the shared blank's file, so that a damaged one is made again rather than copied into every run.
func checksum(blank []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(blank))
}

func (d Dir) createBlank() ([]byte, error) {
	path := d.file("blank.db")
	defer os.Remove(path)
	db, err := store.OpenSQLite(path, "synchronous(OFF)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	// Small pages suit many small tables and commits.
	if _, err = db.Exec(`PRAGMA page_size = 1024; PRAGMA journal_mode = MEMORY;` + journal.Schema); err == nil {
		err = engine.CreateTables(db)
	}
	if err == nil {
		_, err = db.Exec(`VACUUM; PRAGMA journal_mode = WAL`)
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// OpenDatabase opens the run's database. A commit survives a kill at once, and
// a power cut from the next [Sync].
func (d Dir) OpenDatabase() (*sql.DB, error) {
	switch info, err := os.Stat(d.Database()); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w (%w)", store.ErrDamaged, err)
	case err != nil:
		return nil, err
	case info.Size() == 0:
		return nil, fmt.Errorf("%w (it is empty)", store.ErrDamaged)
	}
	db, err := store.OpenSQLite(d.Database(), "synchronous(NORMAL)", "wal_autocheckpoint(4000)")
	if err != nil {
		return nil, err
	}
	// With more, SQLite's writers would wait for each other by sleeping.
	db.SetMaxOpenConns(1)
	return db, nil
}

// ReadDatabase is [Dir.OpenDatabase] for an onlooker, who can still read on a disk that is full or read-only.
func (d Dir) ReadDatabase() (*sql.DB, error) {
	db, err := d.OpenDatabase()
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec(`PRAGMA schema_version`); errors.Is(store.Explain("", err), spec.ClientWriteFailed) {
		_ = db.Close()
		return store.ReadSQLite(d.Database())
	}
	return db, nil
}

// Sync puts what a run's database has committed on the disk.
func Sync(db *sql.DB) error {
	_, err := db.Exec(`PRAGMA wal_checkpoint(FULL)`)
	return err
}
