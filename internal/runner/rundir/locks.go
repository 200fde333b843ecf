package rundir

import (
	"context"
	"time"

	"github.com/gofrs/flock"
)

// A run's process holds runLock for as long as it works, and the system frees
// it if the process dies. Whoever starts that process holds startLock until it
// has runLock, so a run is never without both by chance. Onlookers take shared
// locks, for an instant.
const (
	runLock   = "run.lock"
	startLock = "start.lock"
)

func (d Dir) lock(ctx context.Context, name string) (release func(), err error) {
	lock := flock.New(d.file(name))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func (d Dir) held(name string) bool {
	lock := flock.New(d.file(name))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// LockStart waits for the sole right to start the run's process.
func (d Dir) LockStart(ctx context.Context) (release func(), err error) {
	return d.lock(ctx, startLock)
}

// Working reports whether the run's process is at work.
func (d Dir) Working() bool { return d.held(runLock) }

// Attended reports whether the run's process is at work or being started.
func (d Dir) Attended() bool { return d.held(startLock) || d.Working() }

// AwaitIdle returns once the run's process has ended its work, or died.
func (d Dir) AwaitIdle() {
	lock := flock.New(d.file(runLock))
	_ = lock.RLock()
	_ = lock.Close()
}
