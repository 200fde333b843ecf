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
		for start := 0; start < len(rows); start++ {
			end := start
			for end < len(rows) && !slices.ContainsFunc(rows[end], func(p phrase) bool { return p.left < gutter && p.right > gutter }) {
				end++
			}
			if left, right, ok := columns(rows[start:end], gutter); ok {
				var parts [][]row
				for _, part := range [][]phrase{slices.Concat(rows[:start]...), left, right, slices.Concat(rows[end:]...)} {
					parts = append(parts, regions(part, cuts+1)...)
				}
				return parts
			}
			start = end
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

// columns parts rows at a gutter, if the two sides are texts of their own. Those are drawn one
// after the other, and either their lines are not level or they read as running text.
func columns(rows []row, gutter float64) (left, right []phrase, ok bool) {
	leftRows, rightRows, shared := 0, 0, 0
	for _, r := range rows {
		onLeft, onRight := r[0].left < gutter, r[len(r)-1].left >= gutter
		if onLeft {
			leftRows++
		}
		if onRight {
			rightRows++
		}
		if onLeft && onRight && isFlush(r[0], r[len(r)-1]) {
			shared++
		}
	}
	if min(leftRows, rightRows) < leastLines {
		return nil, nil, false
	}
	drawn := slices.Concat(rows...)
	slices.SortFunc(drawn, func(a, b phrase) int { return a.order - b.order })
	crossings := 0
	for i, p := range drawn {
		if p.left < gutter {
			left = append(left, p)
		} else {
			right = append(right, p)
		}
		if i > 0 && p.left < gutter != (drawn[i-1].left < gutter) {
			crossings++
		}
	}
	// A page's header and footer may add a few crossings.
	inTurn := crossings <= min(5, 1+min(leftRows, rightRows)/4)
	return left, right, inTurn && (isRunningText(left) && isRunningText(right) || 3*shared < min(leftRows, rightRows) && hasSentences(left) && hasSentences(right))
}

func isFlush(a, b phrase) bool { return math.Abs(a.middle()-b.middle()) < 0.2*a.height() }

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
