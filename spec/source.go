package spec

import "context"

// A RunSource is a [Runner] that keeps the method that each run was bound to.
type RunSource interface {
	Source(ctx context.Context, runID string) (Method, error)
}
