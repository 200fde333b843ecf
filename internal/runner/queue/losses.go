package queue

import (
	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A strand's losses are the workers that have died with it since its last step. The strands
// of a dead worker share the blame at first. From suspectLosses they are tried one at a time,
// and only the one on trial is blamed. At mostLosses it is taken for the cause.
const (
	lossesAttribute = "losses"
	suspectLosses   = 3
	mostLosses      = 10
)

func lossesOf(strand dbos.WorkflowStatus) int {
	losses, _ := strand.Attributes[lossesAttribute].(float64)
	return int(losses)
}

func (w *worker) setLosses(strandID string, losses int) error {
	return dbos.SetWorkflowAttributes(w.dbos, strandID, map[string]any{lossesAttribute: losses})
}

// blame counts a loss for the strands of a dead worker.
func (w *worker) blame(strands []dbos.WorkflowStatus) error {
	for _, strand := range strands {
		if losses := lossesOf(strand); losses < suspectLosses {
			if err := w.setLosses(strand.ID, losses+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// beginTrial has a suspect wait for the others, and counts its loss beforehand.
func (c *claim) beginTrial() error {
	if c.losses < suspectLosses {
		return nil
	} else if c.losses >= mostLosses {
		return spec.Problemf(spec.RunLost, "%d workers died while they had this run, perhaps for lack of memory.", mostLosses).
			Next("To go on, run it again with reuse_run_id %q: the replies that it has paid for are kept.", c.runID)
	}
	if err := c.enter(c.trial); err != nil {
		return err
	}
	if c.onTrial = true; c.setLosses(c.strand, c.losses+1) != nil {
		return errCutShort
	}
	return nil
}

func (c *claim) endTrial() {
	if c.onTrial {
		c.onTrial = false
		<-c.trial
	}
}

// acquit clears a strand that has taken a step, or that only waits.
func (c *claim) acquit() {
	if c.losses > 0 && c.setLosses(c.strand, 0) == nil {
		c.losses = 0
	}
	c.endTrial()
}
