package router

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// locate gives a server's findings the lines and columns that the analyzer finds
// for the same mistakes. It changes no verdict, and adds and removes no finding.
func locate(ctx context.Context, analyzer spec.Analyzer, method spec.Method, findings ...[]spec.Item) {
	var unplaced []*spec.Item
	for _, items := range findings {
		for i := range items {
			if placeOf(&items[i]).Line == 0 {
				unplaced = append(unplaced, &items[i])
			}
		}
	}
	if method.Tree == nil || len(unplaced) == 0 {
		return
	}
	local, err := analyzer.Check(ctx, method)
	if err != nil {
		return // the server's answer stands without the lines
	}
	for _, pair := range pairs(unplaced, slices.Concat(local.Errors, local.Warnings)) {
		if placeOf(pair.theirs).Line == 0 && pair.ours.Location != nil {
			adopt(pair.theirs, *pair.ours)
			pair.ours.Location = nil // it is taken
		}
	}
	unplaced = slices.DeleteFunc(unplaced, func(item *spec.Item) bool { return placeOf(item).Line > 0 })
	if len(unplaced) > 0 && local.Describe != nil {
		placeAtPipes(unplaced, local.Describe().Pipes)
	}
}

// locateProblem is locate for the findings that come with a refusal. It returns err.
func locateProblem(ctx context.Context, analyzer spec.Analyzer, method spec.Method, err error) error {
	if errors.Is(err, spec.MethodInvalid) {
		locate(ctx, analyzer, method, spec.AsProblem(err).Errors)
	}
	return err
}

func placeOf(item *spec.Item) spec.Location {
	if item.Location == nil {
		return spec.Location{}
	}
	return *item.Location
}

// A pair is two findings that may be about one mistake.
type pair struct {
	theirs, ours *spec.Item
	likeness     int
}

// pairs returns the likeliest first, and otherwise keeps the findings' order.
func pairs(theirs []*spec.Item, ours []spec.Item) []pair {
	var found []pair
	for _, item := range theirs {
		for i := range ours {
			if score := likeness(item, &ours[i]); score > 0 && placeOf(&ours[i]).Line > 0 {
				found = append(found, pair{item, &ours[i], score})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b pair) int { return b.likeness - a.likeness })
	return found
}

// likeness is zero for findings that differ in code, file or pipe, and grows with what else they share.
func likeness(theirs, ours *spec.Item) int {
	a, b := placeOf(theirs), placeOf(ours)
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	if theirs.Code != ours.Code || differ(a.File, b.File) || differ(lastName(a.Pipe), lastName(b.Pipe)) {
		return 0
	}
	score := 1
	for _, same := range []bool{lastName(a.Pipe) == lastName(b.Pipe), lastName(a.Field) == lastName(b.Field)} {
		if same {
			score += 2
		}
	}
	for name, value := range theirs.Params {
		if bytes.Equal(value, ours.Params[name]) {
			score++
		}
	}
	return score
}

func lastName(dotted string) string { return dotted[strings.LastIndex(dotted, ".")+1:] }

func adopt(theirs *spec.Item, ours spec.Item) {
	place(theirs, ours.Location.File, ours.Location.Line, ours.Location.Column)
	if len(theirs.Suggestions) == 0 {
		theirs.Suggestions = ours.Suggestions
	}
}

// placeAtPipes puts each finding that only the server made at the pipe that it names, if that is one pipe.
func placeAtPipes(findings []*spec.Item, pipes []spec.Pipe) {
	for _, finding := range findings {
		at := placeOf(finding)
		named := slices.DeleteFunc(slices.Clone(pipes), func(pipe spec.Pipe) bool {
			return pipe.Ref != at.Pipe && lastName(pipe.Ref) != at.Pipe || at.File != "" && at.File != pipe.Span.File
		})
		if len(named) == 1 {
			place(finding, named[0].Span.File, named[0].Span.Line, named[0].Span.Column)
		}
	}
}

func place(item *spec.Item, file string, line, column int) {
	at := placeOf(item)
	at.File, at.Line, at.Column = file, line, column
	item.Location = &at
}
