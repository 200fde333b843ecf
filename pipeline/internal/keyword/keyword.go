// Package keyword finds words and phrases in a message: as whole words, in any
// case, and in time that does not grow with the number of keywords.
package keyword

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// An Index holds keywords, each with a rank. The zero Index is empty.
type Index struct {
	byFirstWord map[string][]phrase
}

type phrase struct {
	words []string
	Match
}

// A Match is a keyword as it was added.
type Match struct {
	Keyword string
	Rank    int
}

// Add adds a keyword, and reports false for one that is blank.
func (x *Index) Add(keyword string, rank int) bool {
	words := Words(keyword)
	if len(words) == 0 {
		return false
	}
	if x.byFirstWord == nil {
		x.byFirstWord = map[string][]phrase{}
	}
	x.byFirstWord[words[0]] = append(x.byFirstWord[words[0]], phrase{words, Match{keyword, rank}})
	return true
}

// Find returns the keyword of the lowest rank that the text holds.
func (x *Index) Find(text string) (best Match, found bool) {
	if len(x.byFirstWord) == 0 {
		return best, false
	}
	words := Words(text)
	for i, word := range words {
		for _, p := range x.byFirstWord[word] {
			if (!found || p.Rank < best.Rank) && slices.Equal(p.words, words[i:min(i+len(p.words), len(words))]) {
				best, found = p.Match, true
			}
		}
	}
	return best, found
}

// Words splits a text into folded words. A sign such as + or # is a word of its
// own, and so is each letter of a script that is written without spaces.
func Words(text string) []string {
	text = strings.Map(fold, norm.NFKC.String(text))
	words := make([]string, 0, len(text)/5+1)
	start := 0
	for i, r := range text {
		if joins(r) {
			continue
		}
		if start < i {
			words = append(words, text[start:i])
		}
		if start = i + utf8.RuneLen(r); !unicode.IsSpace(r) {
			words = append(words, text[i:start])
		}
	}
	if start < len(text) {
		words = append(words, text[start:])
	}
	return words
}

func fold(r rune) rune {
	switch {
	case r == '-':
		return ' '
	case r < utf8.RuneSelf:
		return unicode.ToLower(r)
	case r == '’':
		return '\''
	case unicode.Is(unicode.Dash, r):
		return ' '
	case r == 'ـ', '\u064b' <= r && r <= '\u0652', unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1 // Arabic's stretching and optional vowels, and what cannot be seen
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// joins reports whether a character makes one word with its neighbours.
func joins(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return unicode.In(r, unicode.L, unicode.N, unicode.M) &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
