package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/runner/queue"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// WorkOptions set up a worker.
type WorkOptions = queue.Options

// Work makes this process a worker, and returns what carries out runs until its context ends.
// On SQLite there can be only one, which takes over at once from the last.
func (s *Service) Work(ctx context.Context, options WorkOptions) (func(context.Context) error, error) {
	if err := os.MkdirAll(s.store.Home(), 0o700); err != nil {
		return nil, store.Explain(s.store.Home(), err)
	}
	lock := flock.New(filepath.Join(s.store.Home(), "work.lock"))
	if s.store.OnPostgres() {
		if err := lock.Lock(); err != nil {
			return nil, store.Explain(s.store.Home(), err)
		}
		defer lock.Close()
	} else if err := s.workAlone(ctx, lock); err != nil {
		return nil, err
	}
	disk, err := s.diskName()
	if err != nil {
		return nil, store.Explain(s.store.Home(), err)
	}
	return func(ctx context.Context) error {
		defer lock.Close()
		return s.queue.Work(ctx, options, queue.Disk{Name: disk, Lock: flock.New(filepath.Join(s.store.Home(), "disk.lock"))})
	}, nil
}

func (s *Service) workAlone(ctx context.Context, lock *flock.Flock) error {
	if alone, err := lock.TryLock(); err != nil {
		return store.Explain(s.store.Home(), err)
	} else if !alone {
		return spec.Problemf(spec.RuntimeMisconfigured, "Another server is using %s, and SQLite serves one at a time.", s.store.Home()).
			Next("Stop it, give this one another PIPELAIN_HOME, or let them share PostgreSQL with PIPELAIN_DATABASE_URL.")
	}
	return s.store.Write(ctx, queue.ExpireAll)
}

// diskName is the same for the workers that share a home folder.
func (s *Service) diskName() (string, error) {
	path := filepath.Join(s.store.Home(), "disk")
	name, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		name = []byte(rand.Text())
		err = confine.WriteFile(path, name, confine.WriteOptions{Perm: 0o600})
	}
	return string(name), err
}
