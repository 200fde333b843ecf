package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// An Order is what a run was asked to do.
type Order struct {
	// IdempotencyKey may be empty. Fingerprint tells a repeated request from another with the same key.
	IdempotencyKey string
	Fingerprint    string
	Document       json.RawMessage
	// Inputs are the run's as they were sent, which only a server keeps.
	Inputs json.RawMessage
}

// AddRun lists a new run as created now.
func (tx Tx) AddRun(run *spec.Run, order Order) error {
	now := time.Now()
	run.CreatedAt = Timestamp(now)
	document, err := json.Marshal(run)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO runs (id, created, status, method_id, run, created_by) VALUES ($1, $2, $3, $4, $5, $6)`,
		run.ID, now.UnixMicro(), string(run.Status), run.MethodID, string(document), run.CreatedBy); err != nil {
		return err
	}
	key := sql.NullString{String: order.IdempotencyKey, Valid: order.IdempotencyKey != ""}
	var inputs sql.NullString
	if tx.IsShared && len(order.Inputs) > 0 {
		inputs = sql.NullString{String: string(order.Inputs), Valid: true}
	}
	_, err = tx.Exec(`INSERT INTO run_orders (run_id, idempotency_key, fingerprint, document, inputs) VALUES ($1, $2, $3, $4, $5)`,
		run.ID, key, order.Fingerprint, string(order.Document), inputs)
	return err
}

// Run returns a run, or [ErrNotFound].
func (tx Tx) Run(id string) (*spec.Run, error) {
	run, err := scanRun(tx.QueryRow(`SELECT created, id, run FROM runs WHERE id = $1`, id), new(Position))
	return &run, notFound(err)
}

func scanRun(row Row, at *Position) (run spec.Run, err error) {
	var document []byte
	if err := row.Scan(&at.Created, &at.ID, &document); err != nil {
		return run, err
	}
	if err := json.Unmarshal(document, &run); err != nil {
		return run, fmt.Errorf("%w (run %s)", ErrDamaged, at.ID)
	}
	return run, nil
}

// OrderDocument returns the document of a run's [Order], or [ErrNotFound].
func (tx Tx) OrderDocument(runID string) (json.RawMessage, error) {
	document, err := Column[[]byte](tx.QueryRow(`SELECT document FROM run_orders WHERE run_id = $1`, runID))
	return document, notFound(err)
}

// OrderInputs returns the inputs of a run's [Order], which may be nil, or [ErrNotFound].
func (tx Tx) OrderInputs(runID string) (json.RawMessage, error) {
	inputs, err := Column[[]byte](tx.QueryRow(`SELECT inputs FROM run_orders WHERE run_id = $1`, runID))
	return inputs, notFound(err)
}

// RunByKey finds the run that was started with an idempotency key, or returns [ErrNotFound].
func (tx Tx) RunByKey(key string) (id, fingerprint string, err error) {
	err = tx.QueryRow(`SELECT run_id, fingerprint FROM run_orders WHERE idempotency_key = $1`, key).Scan(&id, &fingerprint)
	return id, fingerprint, notFound(err)
}

// EndRun gives a run its last status, unless it has one. It returns the run as it then stands.
func (tx Tx) EndRun(id string, status spec.RunStatus, cause *spec.Problem) (*spec.Run, error) {
	run, err := tx.Run(id)
	if err != nil || run.Status.IsTerminal() {
		return run, err
	}
	run.Status, run.Error, run.FinishedAt = status, cause, Timestamp(time.Now())
	document, err := json.Marshal(run)
	if err != nil {
		return nil, err
	}
	ended, err := Changed(tx, `UPDATE runs SET status = $1, run = $2 WHERE id = $3 AND status = $4`, string(status), string(document), id, string(spec.Running))
	if err == nil && !ended { // another writer was first
		return tx.Run(id)
	}
	return run, err
}

// CountStall notes that a run is being resumed, and returns how many times in a
// row that has been from the same last step.
func (tx Tx) CountStall(id string, lastStep time.Time) (int, error) {
	return Column[int](tx.QueryRow(`
		UPDATE runs SET stalls = CASE WHEN last_step = $1 THEN stalls + 1 ELSE 1 END, last_step = $1
		WHERE id = $2 RETURNING stalls`, lastStep.UnixMicro(), id))
}

// ListRuns returns a page of runs, newest first.
func (tx Tx) ListRuns(query spec.RunQuery) (*spec.Page[spec.Run], error) {
	return tx.ListRunsOf(query, Creation{})
}

// ListRunsOf is [Tx.ListRuns] with the filters that only a server is asked for.
func (tx Tx) ListRunsOf(query spec.RunQuery, creation Creation) (*spec.Page[spec.Run], error) {
	var f Filter
	if query.MethodID != "" {
		f.Add("method_id <> '' AND method_id = ?", query.MethodID) // one index has only such rows
	}
	if statuses := slices.Compact(slices.Sorted(slices.Values(query.Statuses))); len(statuses) == 1 {
		f.Add("status = ?", string(statuses[0]))
	} else {
		for _, status := range statuses {
			f.alternatives = append(f.alternatives, f.bind("status = ?", string(status)))
		}
	}
	// Any other status is rarer than a creator, whose index this expression keeps from being chosen.
	if creation.By != "" && len(query.Statuses) > 0 && !slices.Contains(query.Statuses, spec.Completed) {
		f.Add("created_by || '' = ?", creation.By)
		creation.By = ""
	}
	f.addCreation(creation)
	return ListPage(tx, `SELECT created, id, run FROM runs`, f, query.Paging, scanRun)
}
