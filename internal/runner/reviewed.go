package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/runner/review"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const notesDir = "checks"

func (r *Runner) notePath(runID string) string {
	return filepath.Join(r.store.Home(), notesDir, fingerprint(runID)[:32]+".json")
}

// hostedRunsEndWithin is how long a note is kept at least, since only its server knows whether a run has ended.
const hostedRunsEndWithin = 24 * time.Hour

// removeNotes deletes the notes of the given runs, and those of runs that began before cutoff.
func (r *Runner) removeNotes(runIDs []string, cutoff time.Time) error {
	dir := filepath.Join(r.store.Home(), notesDir)
	notes, _ := os.ReadDir(dir)
	if len(notes) == 0 || r.store.IsShared() {
		return nil
	}
	removed := map[string]bool{}
	for _, runID := range runIDs {
		removed[r.notePath(runID)] = true
	}
	for _, note := range notes {
		path := filepath.Join(dir, note.Name())
		info, err := note.Info()
		if err == nil && (removed[path] || info.ModTime().Before(cutoff) && time.Since(info.ModTime()) > hostedRunsEndWithin) {
			err = os.Remove(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return store.Explain(path, err)
		}
	}
	return nil
}

// StartReviewed has start begin a run on server, and keeps the method's checks for [Runner.Reviewed].
func (r *Runner) StartReviewed(ctx context.Context, server spec.Checker, req spec.StartRequest, start func() (*spec.Run, error)) (*spec.Run, error) {
	note, err := review.NewNote(ctx, server, req)
	if err != nil {
		return nil, err
	} else if note == nil {
		return start()
	}
	if _, err := r.env.MakeHome(notesDir); err != nil {
		return nil, err
	}
	started, err := start()
	if err != nil {
		return nil, err
	}
	document, err := json.Marshal(note)
	if err = cmp.Or(err, confine.WriteFile(r.notePath(started.ID), document, confine.WriteOptions{})); err != nil {
		problem := spec.Problemf(spec.ClientWriteFailed, "Run %s has started, but its checks could not be kept: %v.", started.ID, err).Next("Do not start it again. Its output will not be checked.")
		problem.RunID = started.ID
		return nil, problem
	}
	return started, nil
}

// Reviewed returns the results that keeper has of a run, with what its checks find if it was started with any.
func (r *Runner) Reviewed(ctx context.Context, keeper spec.Runner, runID string, artifacts []spec.Artifact) (*spec.Results, error) {
	document, err := os.ReadFile(r.notePath(runID))
	if errors.Is(err, fs.ErrNotExist) || r.store.Home() == "" || len(artifacts) > 0 && !slices.Contains(artifacts, spec.ArtifactMainStuff) {
		return keeper.Results(ctx, runID, artifacts...)
	}
	var note review.Note
	if err = cmp.Or(err, json.Unmarshal(document, &note)); err != nil {
		return nil, spec.Problemf(spec.ClientFileUnreadable, "The checks of run %s cannot be read: %v.", runID, err).Next("Remove %s to read its output unchecked.", r.notePath(runID))
	}
	if len(artifacts) > 0 && !slices.Contains(artifacts, spec.ArtifactWorkingMemory) {
		artifacts = append(slices.Clip(artifacts), spec.ArtifactWorkingMemory)
	}
	results, err := keeper.Results(ctx, runID, artifacts...)
	if err != nil {
		return nil, err
	}
	found, err := note.Apply(ctx, keeper, results)
	results.Review = &found
	return results, err
}
