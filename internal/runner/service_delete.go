package runner

import (
	"context"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// DeleteMethod removes a method with its versions and its runs, and cancels those that are unfinished.
// The method goes last, so that a deletion which is cut short can be repeated.
func (s *Service) DeleteMethod(ctx context.Context, methodID string) error {
	if err := s.CheckMethod(ctx, methodID); err != nil {
		return err
	}
	for {
		page, err := s.ListRuns(ctx, spec.RunQuery{MethodID: methodID, Paging: spec.Paging{Limit: pruneBatch}})
		if err != nil {
			return err
		} else if len(page.Items) == 0 {
			return s.Catalog.DeleteMethod(ctx, methodID)
		}
		var runIDs []string
		for _, run := range page.Items {
			if runIDs = append(runIDs, run.ID); !run.Status.IsTerminal() {
				if _, err := s.Cancel(ctx, run.ID); err != nil {
					return err
				}
			}
		}
		// Its files stay, since a client may have uploaded them for another run.
		if err := s.removeRuns(ctx, runIDs, time.Unix(0, 0), &spec.Pruned{}); err != nil {
			return err
		}
	}
}
