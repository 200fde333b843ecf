package main

import (
	"errors"
	"math"
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

const (
	// unbounded stands for any length, and is how far an anchored pattern is followed.
	unbounded = 16 << 10
	// nearby is how far from its keyword any other pattern is looked for.
	nearby = 1 << 10
	// maxKeywords bounds the spelling out of a pattern's start.
	maxKeywords = 12
)

// A shape is what all matches of a pattern have in common, and is cheap to test.
type shape struct {
	keywords            []string
	anchored, wordStart bool
	reach               int
	runs                []run
}

type run struct {
	class          [2]uint64
	length, within int
}

// analyse anchors a pattern at the words that it starts with, or else falls back on the rule's keywords.
func analyse(pattern string, keywords []string) (shape, error) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return shape{}, err
	}
	starts, _ := prefixes(re)
	slices.Sort(starts)
	s := shape{keywords: slices.Compact(starts), anchored: true, wordStart: startsWord(re), reach: min(maxLength(re)+1, unbounded), runs: runs(re, 0)}
	weak := func(word string) bool { return len(word) < 2 || strings.HasPrefix(word, "http") }
	// A pattern that skips over any text costs too much to try at every keyword.
	if len(keywords) > 0 && (slices.ContainsFunc(s.keywords, weak) || skipsText(re)) {
		s.keywords, s.anchored, s.wordStart, s.reach = keywords, false, false, nearby
		for i := range s.runs {
			s.runs[i].within = 3 * nearby
		}
	}
	if slices.ContainsFunc(s.keywords, weak) {
		return shape{}, errors.New("it has no keyword to look for")
	}
	return s, nil
}

// prefixes returns lowercase words, one of which starts every match, and whether they are the whole of it.
func prefixes(re *syntax.Regexp) (words []string, whole bool) {
	switch re.Op {
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}, true
	case syntax.OpEmptyMatch, syntax.OpWordBoundary:
		return []string{""}, true
	case syntax.OpCapture:
		return prefixes(re.Sub[0])
	case syntax.OpQuest:
		words, whole = prefixes(re.Sub[0])
		return append(words, ""), whole
	case syntax.OpCharClass:
		for c := range rune(unicode.MaxASCII) {
			if inClass(re, c) && !slices.Contains(words, string(unicode.ToLower(c))) {
				words = append(words, string(unicode.ToLower(c)))
			}
		}
		if len(words) <= maxKeywords/2 {
			return words, true
		}
	case syntax.OpAlternate:
		whole = true
		for _, sub := range re.Sub {
			more, complete := prefixes(sub)
			words, whole = append(words, more...), whole && complete
		}
		return words, whole
	case syntax.OpConcat:
		return concatPrefixes(re.Sub)
	}
	return []string{""}, false
}

func concatPrefixes(parts []*syntax.Regexp) (words []string, whole bool) {
	words = []string{""}
	for _, part := range parts {
		endings, complete := prefixes(part)
		var longer []string
		for _, word := range words {
			for _, ending := range endings {
				longer = append(longer, word+ending)
			}
		}
		if len(longer) > maxKeywords {
			return words, false
		}
		if words = longer; !complete {
			return words, false
		}
	}
	return words, true
}

func startsWord(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpCapture, syntax.OpConcat:
		return startsWord(re.Sub[0])
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !startsWord(sub) })
	}
	return re.Op == syntax.OpWordBoundary
}

func skipsText(re *syntax.Regexp) bool {
	return re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL || slices.ContainsFunc(re.Sub, skipsText)
}

// maxLength bounds a match in ASCII text.
func maxLength(re *syntax.Regexp) int {
	length := 0
	switch re.Op {
	case syntax.OpLiteral:
		length = len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		length = 1
	case syntax.OpStar, syntax.OpPlus:
		length = unbounded
	case syntax.OpRepeat:
		if length = re.Max * maxLength(re.Sub[0]); re.Max < 0 {
			length = unbounded
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			length = max(length, maxLength(sub))
		}
	default:
		for _, sub := range re.Sub {
			length += maxLength(sub)
		}
	}
	return min(length, unbounded)
}

// runs returns the rarest runs of which one is in every match of re, which starts at most offset bytes in.
func runs(re *syntax.Regexp, offset int) []run {
	var best []run
	switch re.Op {
	case syntax.OpCapture:
		return runs(re.Sub[0], offset)
	case syntax.OpRepeat:
		class := re.Sub[0]
		if class.Op != syntax.OpCharClass || re.Min == 0 || inClass(class, 'é') {
			return nil
		}
		r := run{length: re.Min, within: min(offset+re.Min, unbounded)}
		for c := range rune(unicode.MaxASCII + 1) {
			if inClass(class, c) {
				r.class[c/64] |= 1 << (c % 64)
			}
		}
		return []run{r}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := runs(sub, offset)
			if more == nil {
				return nil
			}
			best = append(best, more...)
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if candidate := runs(sub, offset); rarity(candidate) > rarity(best) {
				best = candidate
			}
			offset += maxLength(sub)
		}
	}
	return best
}

// rarity scores runs by the commonest of them. One that may be anywhere costs more to look for.
func rarity(runs []run) float64 {
	if len(runs) == 0 {
		return 0
	}
	least := math.Inf(1)
	for _, r := range runs {
		score := float64(r.length) * math.Log2(128/float64(bits.OnesCount64(r.class[0])+bits.OnesCount64(r.class[1])))
		if r.within == unbounded {
			score /= 100
		}
		least = min(least, score)
	}
	return least
}

func inClass(class *syntax.Regexp, c rune) bool {
	for bounds := range slices.Chunk(class.Rune, 2) {
		if bounds[0] <= c && c <= bounds[1] {
			return true
		}
	}
	return false
}
