// Package spill keeps a run's large texts out of its database, in files named by
// their content. A large output is the record of its step, of its checkpoint and
// of the results: this way it is written once, and in one piece. A text that stays
// in the database gets a checksum, since SQLite does not notice a changed byte.
package spill

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

const (
	// Large is the size from which a text costs less as a file, though that must be synced.
	Large = 256 << 10
	// mark starts a reference. A text that starts so is spilled whatever its size, so none is taken for one.
	mark = "\x01spilled:"
	// sealMark starts any other text, followed by its checksum in hex.
	sealMark = "\x02"
	sealSize = len(sealMark) + 2*crc32.Size
)

// A Dir is the folder that holds the files. With the empty Dir, every text stands for itself.
type Dir string

func (d Dir) path(digest []byte) string {
	return filepath.Join(string(d), hex.EncodeToString(digest)+".txt")
}

// Takes reports whether text is kept in a file, from which it comes back whole or not at all.
func (d Dir) Takes(text []byte) bool {
	return d != "" && (len(text) >= Large || bytes.HasPrefix(text, []byte(mark)))
}

// Put returns what to store in place of text: the text with its checksum, or a reference to a file that is on the disk.
func (d Dir) Put(text []byte) ([]byte, error) {
	if d == "" || len(text) == 0 || string(text) == "null" { // queries look for these
		return text, nil
	} else if !d.Takes(text) {
		return append(seal(text), text...), nil
	}
	digest := sha256.Sum256(text)
	path := d.path(digest[:])
	_, err := os.Stat(path)
	if err != nil {
		err = confine.WriteFile(path, text, confine.WriteOptions{Perm: 0o600})
	}
	return fmt.Appendf(nil, mark+"%x %d", digest, crc32.ChecksumIEEE(text)), err
}

func seal(text []byte) []byte { return fmt.Appendf(nil, sealMark+"%08x", crc32.ChecksumIEEE(text)) }

// Get returns the text for which [Dir.Put] returned stored.
func (d Dir) Get(stored []byte) ([]byte, error) {
	if d != "" && bytes.HasPrefix(stored, []byte(sealMark)) {
		if len(stored) < sealSize || !bytes.Equal(stored[:sealSize], seal(stored[sealSize:])) {
			return nil, store.ErrDamaged
		}
		return stored[sealSize:], nil
	}
	if d == "" || !bytes.HasPrefix(stored, []byte(mark)) {
		return stored, nil
	}
	var digest []byte
	var checksum uint32
	if _, err := fmt.Sscanf(string(stored), mark+"%x %d", &digest, &checksum); err != nil {
		return nil, store.ErrDamaged
	}
	text, err := os.ReadFile(d.path(digest))
	if errors.Is(err, fs.ErrNotExist) || err == nil && crc32.ChecksumIEEE(text) != checksum {
		return nil, fmt.Errorf("%w (a part of it, %s, is missing or changed)", store.ErrDamaged, d.path(digest))
	}
	return text, err
}

// Value is [Dir.Put] as the argument of a statement.
func Value[T ~string | ~[]byte](d Dir, text T) driver.Valuer { return value{d, []byte(text)} }

type value struct {
	dir  Dir
	text []byte
}

func (v value) Value() (driver.Value, error) {
	stored, err := v.dir.Put(v.text)
	return string(stored), err
}

// Into is [Dir.Get] as the destination of a column. It leaves text alone if the column is empty.
func Into[T ~string | ~[]byte](d Dir, text *T) sql.Scanner { return into[T]{d, text} }

type into[T ~string | ~[]byte] struct {
	dir  Dir
	text *T
}

func (i into[T]) Scan(column any) error {
	var stored sql.Null[[]byte]
	if err := stored.Scan(column); err != nil || len(stored.V) == 0 {
		return err
	}
	text, err := i.dir.Get(stored.V)
	*i.text = T(text)
	return err
}
