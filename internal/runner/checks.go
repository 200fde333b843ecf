package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// lint adds the mistakes in a method's checks and test cases to its verdict.
func lint(ctx context.Context, k kind.Kind, method spec.Method, verdict *spec.Verdict) {
	score.AddFindings(verdict, score.Lint(method.Tree, func(pipe string) (*spec.PipeIO, error) {
		if !verdict.IsValid || pipe == "" {
			return &spec.PipeIO{Verdict: *verdict, PipeRef: verdict.DefaultPipeRef}, nil
		}
		program, err := k.Load(ctx, method)
		if err != nil {
			return nil, err
		}
		return program.PipeIO(pipe)
	}))
}

// checksOf returns the checks that hold for the output of a pipe, or nil.
func checksOf(method spec.Method, program kind.Program, pipeRef string) (*score.Checks, error) {
	return score.ChecksOf(method.Tree, pipeRef, program.PipeIO)
}

// review applies the method's checks to the results of a run of its own.
func review(ctx context.Context, host *runningHost, program kind.Program, results *spec.Results) error {
	checks, err := checksOf(host.method, program, host.order.Pipe)
	if checks != nil {
		results.Review = new(checks.Apply(results.MainStuff, results.WorkingMemory, filesOf(ctx, host)))
	}
	return err
}

func filesOf(ctx context.Context, host kind.Host) score.ReadPages {
	return func(url string) ([]string, error) {
		file, err := host.ReadFile(ctx, url)
		if err != nil {
			return nil, err
		}
		return run.TextOf(ctx, file)
	}
}

func filesKeptBy(ctx context.Context, files spec.Files) score.ReadPages {
	return func(uri string) ([]string, error) {
		resolved, err := files.Resolve(ctx, []string{uri})
		if err != nil {
			return nil, err
		} else if problem := resolved[0].Problem; problem != nil {
			return nil, problem
		}
		body, err := files.Open(ctx, resolved[0])
		if err != nil {
			return nil, err
		}
		defer body.Close()
		data, err := io.ReadAll(io.LimitReader(body, maxUploadBytes))
		if err != nil {
			return nil, err
		}
		return run.TextOf(ctx, &kind.File{MediaType: resolved[0].ContentType, Data: data})
	}
}

// A checksNote is what it takes to review a run that a server keeps, which knows nothing of checks.
type checksNote struct {
	Source []byte       `json:"source"`
	IO     *spec.PipeIO `json:"io"`
}

// noteChecks returns the checks of a run that server is about to make, or nil.
func noteChecks(ctx context.Context, server spec.Checker, req spec.StartRequest) (*checksNote, error) {
	if req.Method.Tree == nil || req.DryRun {
		return nil, nil
	}
	file, found := req.Method.Tree.File(score.ChecksFile)
	if !found {
		return nil, nil
	}
	describe := func(pipe string) (*spec.PipeIO, error) {
		return server.PipeIO(ctx, spec.Method{Tree: req.Method.Tree, Dependencies: req.Method.Dependencies}, pipe)
	}
	described, err := describe(req.Pipe)
	if err != nil || !described.IsValid {
		return nil, err // the start says what is wrong with the method
	}
	if checks, err := score.ChecksOf(req.Method.Tree, described.PipeRef, describe); checks == nil {
		return nil, err
	}
	return &checksNote{Source: file.Data, IO: described}, nil
}

// apply reviews results that have a main output and a working memory.
func (n *checksNote) apply(ctx context.Context, files spec.Files, results *spec.Results) (spec.Review, error) {
	tree := spec.NewTree(spec.NewFile(score.ChecksFile, n.Source))
	checks, err := score.ChecksOf(tree, n.IO.PipeRef, func(string) (*spec.PipeIO, error) { return n.IO, nil })
	if checks == nil {
		return spec.Review{}, err
	}
	return checks.Apply(results.MainStuff, results.WorkingMemory, filesKeptBy(ctx, files)), nil
}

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
	note, err := noteChecks(ctx, server, req)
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
	var note checksNote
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
	found, err := note.apply(ctx, keeper, results)
	results.Review = &found
	return results, err
}
