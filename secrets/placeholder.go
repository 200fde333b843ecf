package secrets

import (
	"slices"
	"strings"
)

// isPlaceholder reports whether a match is a vendor's published example, a
// blank to fill in, or words. A value known only by the name before it may be
// one word, as in "LinkedIn, communications"; one with a prefix takes three.
func isPlaceholder(secret string, named bool) bool {
	lower := strings.ToLower(secret)
	if slices.ContainsFunc(stopwords, func(word string) bool { return strings.Contains(lower, word) }) {
		return true
	}
	parts := strings.FieldsFunc(secret, func(r rune) bool { return strings.ContainsRune(`-_.:"' `, r) })
	if len(parts) == 0 {
		return true
	}
	if last := parts[len(parts)-1]; len(last) >= 16 && strings.Trim(last, last[:1]) == "" {
		return true
	}
	if !named && len(parts) < 3 {
		return false
	}
	const longestWord, longestNumber = 24, 6
	letters := 0
	for _, part := range parts {
		word := strings.TrimRight(part, "0123456789")
		if len(word) > longestWord || len(part)-len(word) > longestNumber || !isWords(word) {
			return false
		}
		letters += len(word)
	}
	return letters*2 > len(secret)
}

// isWords reports whether text can be spoken and is written as words are: lower, UPPER or camelCase.
func isWords(text string) bool {
	allUpper := text == strings.ToUpper(text)
	consonants := 0
	for i := range len(text) {
		switch c := text[i]; {
		case !isUpper(c) && !isLower(c):
			return false
		case isUpper(c) && !allUpper:
			if i+2 >= len(text) || !isLower(text[i+1]) || !isLower(text[i+2]) {
				return false
			}
			consonants = 0
		}
		if consonants++; strings.IndexByte("aeiouy", text[i]|0x20) >= 0 {
			consonants = 0
		}
		if consonants > 4 {
			return false
		}
	}
	return true
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isAlphanumeric(c byte) bool { return isUpper(c) || isLower(c) || '0' <= c && c <= '9' }
