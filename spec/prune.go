package spec

import (
	"context"
	"time"
)

// A Pruner is a [Runner] that can free the space of old runs. The local one is.
type Pruner interface {
	// Prune removes the runs that ended at least olderThan ago, and the files that only they hold.
	Prune(ctx context.Context, olderThan time.Duration) (*Pruned, error)
}

// Pruned counts what a prune removed.
type Pruned struct {
	Runs  int   `json:"runs"`
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}
