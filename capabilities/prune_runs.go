package capabilities

import (
	"context"
	"fmt"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// PruneRequest says which runs to remove. Only a terminal offers it.
type PruneRequest struct {
	From      spec.Pruner
	OlderThan time.Duration
}

// A Pruning says what a prune removed.
type Pruning struct {
	Outcome
	spec.Pruned
}

// PruneRuns removes old runs of this machine, and the files that only they hold.
func (w *Workshop) PruneRuns(ctx context.Context, req PruneRequest, res *Pruning) error {
	w.runner = spec.Local
	pruned, err := req.From.Prune(ctx, req.OlderThan)
	if err != nil {
		return err
	}
	res.Pruned = *pruned
	res.Summary = fmt.Sprintf("Removed %s and %s, freeing %.1f MB.", plural.Count(pruned.Runs, "run"), plural.Count(pruned.Files, "file"), float64(pruned.Bytes)/1e6)
	return nil
}
