package kind

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Host is what the runner lends to a [Program] for one run. It is safe for
// concurrent use. What takes a context does I/O, so during a run it belongs
// inside a flow step.
//
// An error is a failure of the step, to be recorded as its result through
// [deck.Problem], unless the context has ended: then the step was cut short.
type Host interface {
	// DryRun reports whether sample values stand in for models and code.
	DryRun() bool

	// Route says which models a reference stands for in this run. It does no I/O.
	// A run has keys only for the routes that Plan asked for.
	Route(ref deck.Ref) (deck.Route, error)
	// Model, Images and Searcher make a route callable on behalf of a step, which
	// is cheap. Calls share the run's window and caps, are retried, recorded and
	// reused, and fall back along the route. In a dry run they fail.
	Model(site Site, route deck.Route) llm.Model
	Images(site Site, route deck.Route) llm.ImageGenerator
	Searcher(site Site, route deck.Route) search.Searcher

	// ExpectCalls fails with run.cap_reached if the run is not allowed count model
	// calls in all. It refuses a batch whose size was not known to Plan, and gives
	// the same answer on recovery.
	ExpectCalls(count int) error

	// ReadFile reads a storage URI, a data: URL or a public http(s) URL, never the disk.
	ReadFile(ctx context.Context, url string) (*File, error)
	// WriteFile stores a file and returns its storage URI, which is the same for the same file.
	WriteFile(ctx context.Context, file File) (uri string, err error)

	// Report records where a step stands and, once it has ended, its Output. It is
	// cheap, and may be called outside a flow step and again on recovery: reports
	// replace each other by Path, and a step that has ended stays so. The runner
	// fills in the times, the Calls that it lent a model for, and a batch's counts from its items' reports,
	// so a batch needs to give only its Total.
	Report(step spec.Step)

	// Session returns what earlier runs left under a key, or nil if there is nothing or it has expired.
	Session(ctx context.Context, key string) (json.RawMessage, error)
	// UpdateSession replaces that with what change makes of it, and keeps it for
	// expiry from now. Updates of one key take turns, across processes.
	UpdateSession(ctx context.Context, key string, expiry time.Duration, change func(json.RawMessage) (json.RawMessage, error)) error

	// CheckTrust fails with security.code_untrusted unless a person has trusted the method's code.
	CheckTrust() error
}

// A Site is the step on whose behalf a model is called.
type Site struct {
	// Path is the step's [spec.Invocation] path.
	Path     string
	PipeCode string
}

// A File is a file's content, with what is known about it.
type File struct {
	Name string
	// MediaType is what the file's source claims, and may be empty.
	MediaType string
	// Charset is the encoding that a web server has named, once it is parted from MediaType.
	Charset string
	Data    []byte
}
