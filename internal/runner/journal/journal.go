// Package journal records what a run did: its steps, its model calls and its
// results. It shares a database with the engine's checkpoints, so after a power
// cut no checkpoint is left without the calls that it paid for.
package journal

import (
	"database/sql"
	_ "embed"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/internal/runner/spill"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Schema creates the journal's tables. It is a server's first migration of them, so
// once it is released, a change needs a further one.
//
//go:embed schema.sql
var Schema string

// A Journal is the record of one run. It is safe for concurrent use.
type Journal struct {
	db    *sql.DB
	runID string
	large spill.Dir

	prompts openPrompts

	flushing sync.Mutex
	mu       sync.Mutex
	pending  map[string]spec.Step
	items    map[int]json.RawMessage
}

// New returns the journal of a run in a database that has the [Schema].
func New(db *sql.DB, runID string) *Journal { return &Journal{db: db, runID: runID} }

// Spilling makes a new journal keep its large texts in dir, and returns it.
func (j *Journal) Spilling(dir spill.Dir) *Journal {
	j.large = dir
	return j
}

// RunID names the journal's run.
func (j *Journal) RunID() string { return j.runID }

func (j *Journal) transact(do func(*sql.Tx) error) error {
	tx, err := j.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// LastStep returns when a step or a call last ended or a question was answered, or the zero time.
func (j *Journal) LastStep() (time.Time, error) {
	last, err := store.Column[string](j.db.QueryRow(`
		SELECT coalesce(max(ended_at), '') FROM (
			SELECT ended_at FROM run_steps WHERE run_id = $1 UNION ALL
			SELECT answered_at FROM run_questions WHERE run_id = $1 UNION ALL
			SELECT ended_at FROM run_calls WHERE run_id = $1) AS ends`, j.runID))
	if err != nil || last == "" {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, last)
}

// SaveResults records a run's results, each member apart, so that reading one does not cost the rest.
func (j *Journal) SaveResults(results *spec.Results) error {
	return j.transact(func(tx *sql.Tx) error { return j.SaveResultsIn(tx, results) })
}

// SaveResultsIn is [Journal.SaveResults] as part of a transaction.
func (j *Journal) SaveResultsIn(tx *sql.Tx, results *spec.Results) error {
	rest := *results // the output may be large, and encoding would only copy it
	rest.MainStuff, rest.WorkingMemory = nil, resultOf(results).LeanMemory()
	document, err := plainjson.Marshal(rest)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM run_results WHERE run_id = $1 AND member LIKE $2`, j.runID, itemMember+"%"); err != nil {
		return err
	}
	for member, value := range gjson.ParseBytes(document).Map() {
		if err := j.writeResult(tx, member, []byte(value.Raw)); err != nil {
			return err
		}
	}
	if len(results.MainStuff) == 0 {
		return nil
	}
	return j.writeResult(tx, string(spec.ArtifactMainStuff), results.MainStuff)
}

func resultOf(results *spec.Results) kind.Result {
	return kind.Result{MainStuff: results.MainStuff, WorkingMemory: results.WorkingMemory}
}

func (j *Journal) writeResult(tx *sql.Tx, member string, value []byte) error {
	_, err := tx.Exec(`
		INSERT INTO run_results (run_id, member, value) VALUES ($1, $2, $3)
		ON CONFLICT (run_id, member) DO UPDATE SET value = excluded.value`, j.runID, member, spill.Value(j.large, value))
	return err
}

// Results returns the given artifacts of the saved results, or all if none is given.
func (j *Journal) Results(artifacts ...spec.Artifact) (*spec.Results, error) {
	members, err := store.Collect(j.db, store.Column[spec.Artifact], `SELECT member FROM run_results WHERE run_id = $1`, j.runID)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(members, spec.ArtifactMainStuff) {
		return nil, store.ErrDamaged
	}
	var results spec.Results
	wanted := func(artifact spec.Artifact) bool { return len(artifacts) == 0 || slices.Contains(artifacts, artifact) }
	for _, member := range members {
		artifact := member
		switch member {
		case "usage_assembly_error":
			artifact = spec.ArtifactUsage
		case "review", "each":
			artifact = spec.ArtifactMainStuff
		}
		if !wanted(artifact) && (member != spec.ArtifactMainStuff || !wanted(spec.ArtifactWorkingMemory)) {
			continue
		}
		if err := j.readMember(member, &results); err != nil {
			return nil, err
		}
	}
	if resultOf(&results).FillMemory(); !wanted(spec.ArtifactMainStuff) {
		results.MainStuff = nil
	}
	results.RunID = j.runID
	return &results, nil
}

func (j *Journal) readMember(member spec.Artifact, results *spec.Results) error {
	var value []byte
	err := j.db.QueryRow(`SELECT value FROM run_results WHERE run_id = $1 AND member = $2`, j.runID, string(member)).Scan(spill.Into(j.large, &value))
	if err != nil {
		return err
	}
	// The output may be large, and decoding would only copy it.
	if member == spec.ArtifactMainStuff && (j.large.Takes(value) || gjson.ValidBytes(value)) {
		results.MainStuff = value
		return nil
	}
	return json.Unmarshal(slices.Concat([]byte(`{"`+member+`":`), value, []byte("}")), results)
}
