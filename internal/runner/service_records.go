package runner

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// ShowPending gives the status [spec.Pending] to those unfinished runs that have recorded nothing yet.
func (s *Service) ShowPending(ctx context.Context, runs ...*spec.Run) error {
	if !slices.ContainsFunc(runs, func(run *spec.Run) bool { return run.Status == spec.Running }) {
		return nil
	}
	return s.store.Read(ctx, func(tx store.Tx) error {
		for _, run := range runs {
			if run.Status != spec.Running {
				continue
			}
			begun, err := store.Column[bool](tx.QueryRow(`
				SELECT EXISTS (SELECT 1 FROM run_calls WHERE run_id = $1) OR EXISTS (SELECT 1 FROM run_steps WHERE run_id = $1)
				OR EXISTS (SELECT 1 FROM run_questions WHERE run_id = $1)`, run.ID))
			if err != nil {
				return err
			} else if !begun {
				run.Status = spec.Pending
			}
		}
		return nil
	})
}

// FindRuns is [Runner.ListRuns] with a server's filters, and with the statuses of [Service.ShowPending].
// A page that should have only pending runs, or only running ones, may be short.
func (s *Service) FindRuns(ctx context.Context, query spec.RunQuery, creation store.Creation) (*spec.Page[spec.Run], error) {
	wanted := query.Statuses
	if slices.Contains(wanted, spec.Pending) {
		query.Statuses = append(slices.Clip(wanted), spec.Running)
	}
	page, err := store.Within(ctx, s.store.Read, func(tx store.Tx) (*spec.Page[spec.Run], error) { return tx.ListRunsOf(query, creation) })
	if err != nil {
		return nil, err
	}
	runs := make([]*spec.Run, len(page.Items))
	for i := range runs {
		runs[i] = &page.Items[i]
	}
	err = s.ShowPending(ctx, runs...)
	page.Items = slices.DeleteFunc(page.Items, func(run spec.Run) bool { return len(wanted) > 0 && !slices.Contains(wanted, run.Status) })
	return page, err
}

// A RunRecord is what a run was given, as the run API shows it.
type RunRecord struct {
	Inputs json.RawMessage `json:"inputs,omitempty"`
	// Bundles are the texts of its .mthds files, in path order.
	Bundles []string `json:"mthds_contents,omitempty"`
}

// Record returns what a run was given.
func (s *Service) Record(ctx context.Context, run *spec.Run) (RunRecord, error) {
	return store.Within(ctx, s.store.Read, func(tx store.Tx) (record RunRecord, err error) {
		if record.Inputs, err = tx.OrderInputs(run.ID); err != nil {
			return record, orRunNotFound(tx, run.ID, err)
		}
		files, err := tx.TreeFiles(run.SourceDigest)
		for _, file := range files {
			if !strings.HasSuffix(file.Path, ".mthds") {
				continue
			}
			data, err := tx.Blob(file.SHA256)
			if err != nil {
				return record, err
			}
			text, _ := textfile.Decode(data) // the run could not have started otherwise
			record.Bundles = append(record.Bundles, text)
		}
		return record, err
	})
}
