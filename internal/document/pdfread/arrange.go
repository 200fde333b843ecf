package pdfread

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A phrase is a word, or a run of words on one line with no wide gap. Its top is less than its bottom.
type phrase struct {
	text                     string
	left, right, top, bottom float64
	// turn is its direction, in eighths of a circle.
	turn int
}

// Distances, in heights of a line.
const (
	cellGap      = 0.8
	paragraphGap = 0.6
	letterWidth  = 0.4
)

// maxIndent bounds the spaces that place a cell.
const maxIndent = 200

func (p *phrase) cover(q phrase) {
	p.left, p.right, p.top, p.bottom = min(p.left, q.left), max(p.right, q.right), min(p.top, q.top), max(p.bottom, q.bottom)
}

func (p *phrase) height() float64 { return p.bottom - p.top }
func (p *phrase) middle() float64 { return (p.top + p.bottom) / 2 }

// level reports whether two phrases are on one line.
func (p *phrase) level(q phrase) bool {
	return math.Abs(p.middle()-q.middle()) <= 0.5*min(p.height(), q.height())
}

// near reports whether no more than the space between two words parts two phrases.
func (p *phrase) near(q phrase) bool {
	return max(q.left-p.right, p.left-q.right) < cellGap*min(p.height(), q.height())
}

// arrange puts words in reading order. Those that run in another direction than most come last.
func arrange(words []phrase) string {
	byTurn := map[int][]phrase{}
	for _, word := range words {
		byTurn[word.turn] = append(byTurn[word.turn], word)
	}
	var texts []string
	for _, turn := range slices.SortedFunc(maps.Keys(byTurn), func(a, b int) int { return cmp.Or(len(byTurn[b])-len(byTurn[a]), a-b) }) {
		for _, region := range regions(phrases(byTurn[turn]), 0) {
			texts = append(texts, write(region))
		}
	}
	return strings.Join(texts, "\n\n")
}

// phrases joins each word to the one drawn before it, where it goes on from there.
func phrases(words []phrase) (all []phrase) {
	for start := 0; start < len(words); {
		joined, texts := words[start], []string{words[start].text}
		for start++; start < len(words); start++ {
			last, word := words[start-1], words[start]
			onward := word.left >= last.left || isRightToLeft(word.text) || isRightToLeft(joined.text)
			if !onward || !last.level(word) || !joined.near(word) {
				break
			}
			joined.cover(word)
			texts = append(texts, word.text)
		}
		joined.text = strings.Join(texts, " ")
		all = append(all, joined)
	}
	return all
}

func isRightToLeft(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxLatin1 && unicode.In(r, unicode.Arabic, unicode.Hebrew) })
}

// A row is the phrases of one line, from left to right.
type row []phrase

func rowsOf(all []phrase) (rows []row) {
	for _, p := range slices.SortedStableFunc(slices.Values(all), func(a, b phrase) int { return cmp.Compare(a.middle(), b.middle()) }) {
		if last := len(rows) - 1; last >= 0 && rows[last][0].level(p) {
			rows[last] = append(rows[last], p)
		} else {
			rows = append(rows, row{p})
		}
	}
	for _, r := range rows {
		slices.SortStableFunc(r, func(a, b phrase) int { return cmp.Compare(a.left, b.left) })
	}
	return rows
}

// write spaces the cells of a table as the page does, so that an empty cell shifts no other out of its column.
func write(rows []row) string {
	margin, heights := math.Inf(1), make([]float64, len(rows))
	for i, r := range rows {
		margin, heights[i] = min(margin, r[0].left), r[0].height()
	}
	slices.Sort(heights)
	letter := max(1, letterWidth*heights[len(heights)/2])
	var text strings.Builder
	inTable := false
	for i, r := range rows {
		if i > 0 {
			text.WriteByte('\n')
			if above := rows[i-1][0]; r[0].top-above.bottom > paragraphGap*min(above.height(), r[0].height()) {
				inTable = false
				if len(r) == 1 || len(rows[i-1]) == 1 || r[0].top-above.bottom > 2*above.height() {
					text.WriteByte('\n')
				}
			}
		}
		inTable = inTable || len(r) > 1
		column := 0
		for j, p := range r {
			spaces := min(int((p.left-margin)/letter), maxIndent) - column
			switch {
			case j > 0 && r[j-1].near(p):
				spaces = 1
			case j > 0:
				spaces = max(spaces, 2)
			case !inTable || spaces < 4:
				spaces = 0
			}
			text.WriteString(strings.Repeat(" ", spaces))
			text.WriteString(p.text)
			column += spaces + utf8.RuneCountInString(p.text)
		}
	}
	return text.String()
}
