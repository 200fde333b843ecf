// Package spec declares what the parts of pipelain-mcp say to each other: the
// wire types of the run API, problems, and the Runner and Analyzer interfaces.
// It imports nothing else of this module.
package spec

import (
	"context"
	"io"
	"time"
)

// A Runner checks, runs and keeps methods. The run API's client and the local
// runner both implement it. Every error that its methods return is, or wraps,
// a [*Problem]; an option that it cannot honour is refused, never dropped.
type Runner interface {
	Identity() Identity
	Checker
	Runs
	Catalog
	Files
}

// RunnerName says where the work is done.
type RunnerName string

// The two runners.
const (
	Local  RunnerName = "local"
	Hosted RunnerName = "hosted"
)

// Identity tells one runner's catalog from another's.
type Identity struct {
	Name RunnerName
	// Host is what a link file records as api_host.
	Host string
}

// A Router chooses the runner for one call. A call that makes several requests
// chooses once, so it cannot change runner halfway.
type Router interface {
	Choose(ctx context.Context, about Subject) (Runner, error)
}

// A Subject is what a call is about. The first member that is set decides; with
// none, the user's settings do.
type Subject struct {
	RunID    string
	MethodID string
	// LinkHost is the api_host of the folder's link file.
	LinkHost string
	Tree     *Tree
}

// A Checker answers questions about a method without running it. An invalid
// method is an answer, not an error.
type Checker interface {
	Validate(ctx context.Context, method Method) (*Verdict, error)
	PipeIO(ctx context.Context, method Method, pipeRef string) (*PipeIO, error)
	Models(ctx context.Context, category ModelCategory) (*Deck, error)
	CheckModel(ctx context.Context, reference string, category ModelCategory) (*ModelCheck, error)
	// Limits are the bounds on a method tree sent to this runner.
	Limits(ctx context.Context) TreeLimits
}

// Runs starts and follows runs.
type Runs interface {
	Start(ctx context.Context, req StartRequest) (*Run, error)
	// Status returns the run once it has ended or wait has passed, whichever is first.
	Status(ctx context.Context, runID string, wait time.Duration) (*Run, error)
	Progress(ctx context.Context, runID string) (*Progress, error)
	// Results fails with run.not_finished or run.failed unless the run completed.
	Results(ctx context.Context, runID string, artifacts ...Artifact) (*Results, error)
	// Steps returns what the steps of a run in any state did, parents first.
	Steps(ctx context.Context, runID string, query StepQuery) ([]Step, error)
	ListRuns(ctx context.Context, query RunQuery) (*Page[Run], error)
	Cancel(ctx context.Context, runID string) (*Run, error)
}

// A Catalog keeps methods: one draft each, and immutable published versions.
// Method ids are bare here.
type Catalog interface {
	ListMethods(ctx context.Context, query MethodQuery) (*Page[MethodRow], error)
	CreateMethod(ctx context.Context, name string, tree *Tree) (*SavedMethod, error)
	// GetMethod returns the method with the files of its draft.
	GetMethod(ctx context.Context, methodID string) (*SavedMethod, error)
	GetVersion(ctx context.Context, methodID string, version int) (*MethodVersion, error)
	// ReadMethodFile returns a listed file's bytes, checked against its size and hash.
	ReadMethodFile(ctx context.Context, file MethodFile) ([]byte, error)
	// WriteDraft replaces the draft, provided that expectedUpdatedAt is empty or still its token.
	WriteDraft(ctx context.Context, methodID string, tree *Tree, expectedUpdatedAt string) (*SavedMethod, error)
	RenameMethod(ctx context.Context, methodID, name string) (*SavedMethod, error)
	Publish(ctx context.Context, methodID, expectedUpdatedAt string) (*Publication, error)
}

// Files keeps the files that runs read and write, named by storage URI.
type Files interface {
	Upload(ctx context.Context, upload Upload) (*StoredFile, error)
	ListFiles(ctx context.Context, query FileQuery) (*Page[FileRow], error)
	// Resolve answers with one entry per URI, in order. A URI that fails alone fails in its entry.
	Resolve(ctx context.Context, uris []string) ([]ResolvedFile, error)
	Open(ctx context.Context, file ResolvedFile) (io.ReadCloser, error)
}

// A Page is part of a listing. Only a nil NextCursor ends the listing.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor"`
}

// Paging selects a page. A zero Limit means the runner's default.
type Paging struct {
	Limit  int
	Cursor string
}
