// Package queue carries out the runs of a server in any number of workers that
// share one database. Each strand of a run is a row, which a worker claims under
// its lease. Every write names the claim, so a worker that has lost a strand can
// record nothing for it; the next one goes on from the checkpoints.
package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/engine"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

// A Job is one run's share of a worker.
type Job struct {
	*engine.Job
	// Resume is called before a strand goes on from where an earlier claim left it.
	Resume func(strandID string) error
	// Flush writes the run's progress.
	Flush func() error
	// Conclude is given the root's outcome. It returns the last write of a completed run, or why the run failed.
	Conclude func(ctx context.Context, outcome flow.Outcome) (func(store.Tx) error, error)
}

// Runs is what a worker needs to know of runs.
type Runs interface {
	Open(ctx context.Context, runID string) (*Job, error)
	// Fail is the last write of a run that failed.
	Fail(tx store.Tx, runID string, cause error) error
	// Ended follows a run's last write.
	Ended(runID string)
}

// Add queues a run's root task. A run that works on a disk stays in one
// worker at a time, and moves only to another that has the same disk.
func Add(tx store.Tx, runID string, task json.RawMessage, onDisk bool) error {
	disk := ""
	if onDisk {
		disk = "?"
	}
	_, err := tx.Exec(`INSERT INTO strands (id, run_id, run_queued, queued, disk, task) VALUES ($1, $1, $2, $2, $3, $4)`, runID, time.Now().UnixMicro(), disk, string(task))
	return err
}

// Remove takes a run off the queue. The workers that have its strands soon stop them.
func Remove(tx store.Tx, runID string) error {
	_, err := tx.Exec(`DELETE FROM strands WHERE id = $1`, runID)
	return err
}

// ExpireAll ends every lease. It is for a process that knows itself to be the only one.
func ExpireAll(tx store.Tx) error {
	_, err := tx.Exec(`UPDATE workers SET expires = 0`)
	return err
}

// list is the argument of [store.Dialect.Among].
func list(texts []string) string {
	encoded, _ := json.Marshal(append([]string{}, texts...)) // texts always have a JSON form
	return string(encoded)
}
