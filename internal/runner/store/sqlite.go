package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/pipelain/pipelain-mcp/spec"
)

const busyTimeout = "busy_timeout(30000)"

// OpenSQLite opens the database at path, creating it for its owner alone.
// Each pragma is written as name(value).
func OpenSQLite(path string, pragmas ...string) (*sql.DB, error) {
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	return connect(path, url.Values{"_txlock": {"immediate"}, "_pragma": append([]string{busyTimeout, "foreign_keys(ON)"}, pragmas...)})
}

func connect(path string, query url.Values) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	connector, err := sqlite.NewConnector(name.String())
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(preparing{connector}), nil
}

// createPrivate makes an empty file if there is none. It must not open one that
// exists: closing it would drop the locks that SQLite holds in this process.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// ErrDamaged marks stored data that is not what was written.
var ErrDamaged = errors.New("its content is not what was written")

// Explain turns an error in using the file at path into a problem that says
// what to do. It returns nil for nil.
func Explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if problem, ok := errors.AsType[*spec.Problem](err); ok {
		return problem
	}
	extended := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		extended = failure.Code()
	}
	code := extended & 0xff
	_, isFileError := errors.AsType[*fs.PathError](err)
	switch {
	case code == codes.SQLITE_CORRUPT, code == codes.SQLITE_NOTADB, errors.Is(err, ErrDamaged):
		return spec.Problemf(spec.RuntimeMisconfigured, "%s is damaged: %v.", path, err).
			Next("Restore it from a backup, or move it aside to start afresh.")
	case code == codes.SQLITE_BUSY, code == codes.SQLITE_LOCKED:
		return spec.Problemf(spec.RuntimeUnavailable, "Another process is keeping %s locked.", path)
	case code == codes.SQLITE_FULL, extended == codes.SQLITE_IOERR_SHMSIZE, errors.Is(err, syscall.ENOSPC):
		return spec.Problemf(spec.ClientWriteFailed, "The disk that holds %s is full.", path).
			Next("Free some space, for instance with `pipelain-mcp runs --prune`.")
	case isFileError, code == codes.SQLITE_READONLY, code == codes.SQLITE_CANTOPEN, code == codes.SQLITE_PERM, code == codes.SQLITE_IOERR:
		return spec.Problemf(spec.ClientWriteFailed, "%s cannot be written: %v.", path, err).
			Next("Set PIPELAIN_HOME to a folder that you can write to, on a disk with free space.")
	}
	return spec.AsProblem(err)
}

// IsDiskFault reports whether SQLite failed for a reason that trying again does not remove.
func IsDiskFault(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains([]int{codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_READONLY, codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB}, failure.Code()&0xff)
}
