package each

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Recording holds all that it takes to run test cases again with no model, key or setting.
type Recording struct {
	// Routes are what the method's references stood for, without addresses.
	Routes  []recordedRoute `json:"routes"`
	Replies []recordedReply `json:"replies"`
}

type recordedRoute struct {
	Ref   deck.Ref   `json:"ref"`
	Route deck.Route `json:"route"`
}

type recordedReply struct {
	turn
	// Step is the path below the item's own, and Request the digest of all that was sent.
	Step     string          `json:"step,omitempty"`
	Request  string          `json:"request"`
	Response json.RawMessage `json:"response"`
}

// A turn names an item in a way that outlasts the adding and moving of cases.
type turn struct {
	Case string `json:"case"`
	// Repeat counts the earlier items of the same case.
	Repeat int `json:"repeat,omitempty"`
}

func readRecording(document json.RawMessage) (*Recording, error) {
	var r Recording
	if err := json.Unmarshal(document, &r); err != nil {
		return nil, stale("%s cannot be read: %v.", score.RecordingFile, err)
	}
	return &r, nil
}

func stale(format string, args ...any) *spec.Problem {
	return spec.Problemf(spec.RunRecordingStale, format, args...).Next("Record the replies again: `pipelain-mcp test --record`.")
}

// Route returns what a reference stood for when the recording was made.
func (r *Recording) Route(ref deck.Ref) (deck.Route, error) {
	ref.Own = nil // a recording knows a model by its name
	for _, recorded := range r.Routes {
		if recorded.Ref == ref && len(recorded.Route.Targets) > 0 {
			return recorded.Route, nil
		}
	}
	return deck.Route{}, stale("The recording was not made with the model %q.", cmp.Or(ref.Name, "default"))
}

// A routeRecorder notes the routes that planning asks for.
type routeRecorder struct {
	kind.FolderHost
	mu   sync.Mutex
	into *Recording
}

func (r *routeRecorder) Route(ref deck.Ref) (deck.Route, error) {
	route, err := r.FolderHost.Route(ref)
	ref.Own = nil
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && !slices.ContainsFunc(r.into.Routes, func(known recordedRoute) bool { return known.Ref == ref }) {
		bare := route
		bare.Targets = slices.Clone(route.Targets)
		for i := range bare.Targets {
			target := &bare.Targets[i]
			target.URL, target.KeyVariable, target.Saved, target.Price, target.Access = "", "", false, nil, nil
		}
		r.into.Routes = append(r.into.Routes, recordedRoute{ref, bare})
	}
	return route, err
}

func (o *Order) turns() []turn {
	turns, seen := make([]turn, len(o.Items)), map[string]int{}
	for i, item := range o.Items {
		turns[i] = turn{item.Source, seen[item.Source]}
		seen[item.Source]++
	}
	return turns
}

// split returns the index of the item that a step's path is in, and the rest of the path.
func split(pipe, path string) (index int, below string) {
	number, below, _ := strings.Cut(strings.TrimPrefix(path, pipe+"/item_"), "/")
	index, _ = strconv.Atoi(number) // the path is one that an itemHost made
	return index - 1, below
}

// record makes a recording of the run's ledger, in an order that timing does not change.
func (r *Run) record() (json.RawMessage, error) {
	entries, err := r.Journal.Entries()
	if err != nil {
		return nil, err
	}
	turns, made := r.turns(), Recording{Routes: r.Record.Routes}
	for _, entry := range entries {
		if entry.State != journal.Answered && entry.State != journal.Doubtful {
			continue
		}
		response, err := r.Journal.Response(entry)
		if err != nil {
			return nil, err
		}
		index, step := split(r.Pipe, entry.Path)
		made.Replies = append(made.Replies, recordedReply{turns[index], step, entry.Digest, response})
	}
	slices.SortStableFunc(made.Replies, func(a, b recordedReply) int {
		return cmp.Or(strings.Compare(a.Case, b.Case), a.Repeat-b.Repeat, strings.Compare(a.Step, b.Step))
	})
	return json.Marshal(made)
}

// Replayer gives out each of an item's recorded replies once, to the same request, at the same step if it can.
func (r *Run) Replayer() func(path, digest string) (json.RawMessage, error) {
	type request struct {
		turn
		digest string
	}
	var mu sync.Mutex
	turns, left := r.turns(), map[request][]recordedReply{}
	for _, reply := range r.Replay.Replies {
		key := request{reply.turn, reply.Request}
		left[key] = append(left[key], reply)
	}
	return func(path, digest string) (json.RawMessage, error) {
		index, step := split(r.Pipe, path)
		key := request{turns[index], digest}
		mu.Lock()
		defer mu.Unlock()
		replies := left[key]
		if len(replies) == 0 {
			return nil, stale("The recording has no reply to this request: its prompt, schema, settings or inputs have changed, or the case is new.")
		}
		i := max(0, slices.IndexFunc(replies, func(reply recordedReply) bool { return reply.Step == step }))
		response := replies[i].Response
		left[key] = slices.Delete(replies, i, i+1)
		return response, nil
	}
}
