// Package nearest finds the names that a mistyped one may have meant.
package nearest

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	maxNames      = 5
	minSimilarity = 0.5
)

// Names returns up to five of the candidates that are near name, nearest first.
func Names(name string, candidates []string) []string {
	type match struct {
		name       string
		similarity float64
	}
	var matches []match
	for _, candidate := range candidates {
		if s := similarity(strings.ToLower(name), strings.ToLower(candidate)); s >= minSimilarity && candidate != name {
			matches = append(matches, match{candidate, s})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(b.similarity, a.similarity), strings.Compare(a.name, b.name))
	})
	matches = slices.Compact(matches)
	var names []string
	for _, m := range matches[:min(len(matches), maxNames)] {
		names = append(names, m.name)
	}
	return names
}

// Name returns the candidate nearest to name, or "" if none is near.
func Name(name string, candidates []string) string {
	if names := Names(name, candidates); len(names) > 0 {
		return names[0]
	}
	return ""
}

// similarity runs from 0 to 1. A name that is part of the other counts as near,
// since people shorten names as often as they misspell them.
func similarity(a, b string) float64 {
	lengthA, lengthB := utf8.RuneCountInString(a), utf8.RuneCountInString(b)
	shorter, longer := float64(min(lengthA, lengthB)), float64(max(lengthA, lengthB))
	if shorter >= 3 && (strings.Contains(a, b) || strings.Contains(b, a)) {
		return max(minSimilarity, shorter/longer)
	}
	if shorter == 0 || shorter/longer < minSimilarity {
		return 0
	}
	return 1 - float64(levenshtein.ComputeDistance(a, b))/longer
}
