package pdfread

import (
	"maps"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	// leastLines is how many lines make a column.
	leastLines = 3
	// maxCuts and maxGutters bound the search for columns.
	maxCuts, maxGutters = 8, 24
)

// regions cuts a page where it has columns of text, and returns the parts in reading order.
// The columns of a table are not cut, so that its rows stay whole.
func regions(all []phrase, cuts int) [][]row {
	if len(all) == 0 {
		return nil
	}
	rows := rowsOf(all)
	if cuts == maxCuts {
		return [][]row{rows}
	}
	for _, gutter := range gutters(rows) {
		if parts := cut(all, gutter); parts != nil {
			var inner [][]row
			for _, part := range parts {
				inner = append(inner, regions(part, cuts+1)...)
			}
			return inner
		}
	}
	return [][]row{rows}
}

// gutters returns, from left to right, the places just before those where several phrases start.
func gutters(rows []row) (places []float64) {
	starts := map[float64]int{}
	for _, r := range rows {
		for _, p := range r {
			starts[math.Round(p.left)]++
		}
	}
	for _, x := range slices.Sorted(maps.Keys(starts)) {
		if starts[x] >= leastLines && len(places) < maxGutters {
			places = append(places, x-2)
		}
	}
	return places
}

// cut looks for two texts that are drawn one after the other, on either side of a gutter. It returns
// what is above them, the left, the right and what is below, or nil. The phrases are in the order of drawing.
func cut(all []phrase, gutter float64) [][]phrase {
	const onLeft, onRight, across = 1, 2, 0
	side := func(p phrase) int {
		switch {
		case p.right <= gutter:
			return onLeft
		case p.left >= gutter:
			return onRight
		}
		return across
	}
	var previous []phrase
	for rest := all; len(rest) > 0; {
		length := slices.IndexFunc(rest, func(p phrase) bool { return side(p) != side(rest[0]) })
		if length < 0 {
			length = len(rest)
		}
		run := rest[:length]
		if len(previous) > 0 && side(previous[0])+side(run[0]) == onLeft+onRight && areColumns(previous, run) {
			band, parts := bounds(slices.Concat(previous, run)), make([][]phrase, 4)
			for _, p := range all {
				part := side(p)
				if p.middle() < band.top {
					part = 0
				} else if p.middle() > band.bottom {
					part = 3
				}
				parts[part] = append(parts[part], p)
			}
			return parts
		}
		previous, rest = run, rest[length:]
	}
	return nil
}

func bounds(all []phrase) phrase {
	box := all[0]
	for _, p := range all {
		box.cover(p)
	}
	return box
}

// areColumns reports texts side by side that either read as running text or have lines that are not level.
func areColumns(a, b []phrase) bool {
	if min(len(a), len(b)) < leastLines {
		return false
	}
	rowsA, rowsB, boxA, boxB := len(rowsOf(a)), len(rowsOf(b)), bounds(a), bounds(b)
	if min(rowsA, rowsB) < leastLines || boxA.top > boxB.bottom || boxB.top > boxA.bottom {
		return false
	}
	shared := rowsA + rowsB - len(rowsOf(slices.Concat(a, b)))
	return isRunningText(a) && isRunningText(b) || 2*shared < min(rowsA, rowsB) && hasSentences(a) && hasSentences(b)
}

const longLine = 20

func hasSentences(side []phrase) bool {
	return slices.ContainsFunc(side, func(p phrase) bool { return len(p.text) >= longLine })
}

// isRunningText reports long lines, many of which start in the middle of a sentence, as cells do not.
func isRunningText(side []phrase) bool {
	long, continued := 0, 0
	for _, p := range side {
		if len(p.text) >= longLine {
			long++
			if first, _ := utf8.DecodeRuneInString(p.text); unicode.IsLetter(first) && !unicode.IsUpper(first) {
				continued++
			}
		}
	}
	return 2*long > len(side) && 4*continued >= long
}
