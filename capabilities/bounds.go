package capabilities

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Bounds are what the caller can take. A terminal has none, which is the zero value.
type Bounds struct {
	// Bytes is the room for the large part of a result, as compact JSON.
	Bytes int
	// Wait is the longest that a call may wait for a run.
	Wait time.Duration
}

// HostBounds fit every MCP host. A result travels twice, as text and as
// structure, and hosts cut one that passes about 35,000 characters; Codex gives
// up on a call after 300 seconds.
func HostBounds() Bounds { return Bounds{Bytes: 15_000, Wait: 240 * time.Second} }

// StructureBounds are for a host that shows the model a result's structure, so that the text need not repeat it.
func StructureBounds() Bounds { return Bounds{Bytes: 28_000, Wait: HostBounds().Wait} }

// share is the room for a part that may take 1/n of a result.
func (b Bounds) share(n int) int {
	if b.Bytes == 0 {
		return math.MaxInt
	}
	return b.Bytes / n
}

// fitting returns the first items whose JSON fits in room, at least one, and how many are left out.
func fitting[T any](items []T, room int) (kept []T, omitted int) {
	for i, item := range items {
		if room -= len(marshal(item)) + 1; room < 0 && i > 0 {
			return items[:i], len(items) - i
		}
	}
	return items, 0
}

// errorsOmitted is the member of a trimmed problem that counts the findings left out.
const errorsOmitted = "errors_omitted"

const (
	// problemRoom is for a problem's sentences and findings. It keeps an error under the 8,000 characters that every host shows.
	problemRoom = 6500
	// maxProblemEntries is the most findings in a problem, suggestions in a finding, and params in either.
	maxProblemEntries = 20
)

// trimProblem returns a copy of a problem that is small enough for a host to show whole.
func (w *Workshop) trimProblem(problem *spec.Problem) *spec.Problem {
	if problem == nil || w.Bounds.Bytes == 0 {
		return problem
	}
	trimmed := *problem
	trimmed.Title = clip.Ellipsis(problem.Title, 300)
	trimmed.Detail = clip.Ellipsis(problem.Detail, 2000)
	trimmed.Message = clip.Ellipsis(problem.Message, 2000)
	trimmed.NextStep.Detail = clip.Ellipsis(problem.NextStep.Detail, 2000)
	trimmed.Params = trimParams(problem.Params)
	trimmed.Location = trimLocation(problem.Location)
	trimmed.RunError = w.trimProblem(problem.RunError)
	trimmed.Extra = trimParams(problem.Extra)
	findings := slices.Clone(problem.Errors[:min(len(problem.Errors), maxProblemEntries)])
	for i := range findings {
		findings[i].Detail = clip.Ellipsis(findings[i].Detail, 500)
	}
	trimmed.Errors, _ = w.trimItems(findings, min(problemRoom-len(trimmed.Detail+trimmed.Message+trimmed.NextStep.Detail), w.Bounds.share(3)))
	if omitted := len(problem.Errors) - len(trimmed.Errors); omitted > 0 {
		trimmed.Extra = trimmed.Extra.With(errorsOmitted, omitted)
	}
	return &trimmed
}

// trimItems returns the first findings that fit in room, each shortened, and how many are left out.
func (w *Workshop) trimItems(items []spec.Item, room int) (kept []spec.Item, omitted int) {
	if w.Bounds.Bytes == 0 {
		return items, 0
	}
	trimmed := slices.Clone(items)
	for i := range trimmed {
		item := &trimmed[i]
		item.Detail, item.Params, item.Location = clip.Ellipsis(item.Detail, 800), trimParams(item.Params), trimLocation(item.Location)
		suggestions, _ := fitting(item.Suggestions[:min(len(item.Suggestions), maxProblemEntries)], 500)
		item.Suggestions, item.SuggestionsOmitted = suggestions, item.SuggestionsOmitted+len(item.Suggestions)-len(suggestions)
		if utf8.RuneCount(item.SuggestedFix) > 2000 {
			item.SuggestedFix, item.SuggestedFixOmitted = nil, true
		}
	}
	return fitting(trimmed, room)
}

func trimParams(params spec.Params) spec.Params {
	const paramRoom = 500 + len(`""`)
	if params == nil {
		return nil
	}
	trimmed := spec.Params{}
	for _, name := range slices.Sorted(maps.Keys(params))[:min(len(params), maxProblemEntries)] {
		value, _ := shrink(string(params[name]), paramRoom)
		trimmed[clip.Ellipsis(name, 100)] = json.RawMessage(value)
	}
	if omitted := len(params) - maxProblemEntries; omitted > 0 {
		mark := "…"
		for trimmed[mark] != nil {
			mark += "…"
		}
		trimmed = trimmed.With(mark, omitted)
	}
	return trimmed
}

func trimLocation(location *spec.Location) *spec.Location {
	if location == nil {
		return nil
	}
	trimmed := *location
	for _, text := range []*string{&trimmed.Pipe, &trimmed.Input, &trimmed.Field, &trimmed.File} {
		*text = clip.Ellipsis(*text, 300)
	}
	trimmed.Path, _ = fitting(trimmed.Path, 600)
	return &trimmed
}
