package runner

import (
	"context"
	"path/filepath"

	"github.com/pipelain/pipelain-mcp/internal/kind"
)

var _, _ kind.FolderHost = (*planningHost)(nil), (*runningHost)(nil)

func (h *host) Workplace() kind.Workplace {
	return kind.Workplace{Models: h.order.Models, Shared: h.order.Each != nil}
}

func (h *runningHost) Workplace() kind.Workplace {
	place := h.host.Workplace()
	place.RunID, place.Scratch = h.run.ID, filepath.Join(string(h.runner.dir(h.run.ID)), "work")
	return place
}

func (h *host) Waits(ctx context.Context, runID string) bool {
	run, err := h.runner.run(ctx, runID)
	return err == nil && !run.Status.IsTerminal() && h.runner.waits(run)
}
