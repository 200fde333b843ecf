package store

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// reserveBytes is for removing a few runs from the index and folding its log in, which take room before they give any.
const reserveBytes = 2 << 20

func (s *Store) reservePath() string { return filepath.Join(s.home, "reserve") }

// KeepReserve sets room aside for [Store.SpendReserve], but no more than half of what is free.
func (s *Store) KeepReserve() {
	file, err := os.OpenFile(s.reservePath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	// Zeros would take no room on a disk that compresses.
	written, _ := io.CopyN(file, rand.NewChaCha8([32]byte{}), 2*reserveBytes)
	if errors.Join(file.Truncate(written/2), file.Close()) != nil || written == 0 {
		s.SpendReserve()
	}
}

// SpendReserve frees the room that was set aside.
func (s *Store) SpendReserve() { _ = os.Remove(s.reservePath()) }
