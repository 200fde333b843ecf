package router

import (
	"bytes"
	"cmp"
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
	analysis, err := analyzer.Check(ctx, method)
	if err != nil {
		return // the server's answer stands without the lines
	}
	ours := slices.DeleteFunc(slices.Concat(analysis.Verdict.Errors, analysis.Verdict.Warnings), func(item spec.Item) bool {
		return placeOf(&item).Line == 0
	})
	unplaced = slices.DeleteFunc(unplaced, func(theirs *spec.Item) bool {
		i := bestMatch(theirs, ours)
		if i >= 0 {
			adopt(theirs, ours[i])
			ours = slices.Delete(ours, i, i+1)
		}
		return i >= 0
	})
	if len(unplaced) > 0 && analysis.Describe != nil {
		placeAtPipes(unplaced, analysis.Describe().Pipes)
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
	return *cmp.Or(item.Location, &spec.Location{})
}

// bestMatch returns the index of the finding that is most like theirs, or -1 if none is about the same mistake.
func bestMatch(theirs *spec.Item, ours []spec.Item) int {
	best, bestScore := -1, 0
	for i := range ours {
		if score := likeness(theirs, &ours[i]); score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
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
