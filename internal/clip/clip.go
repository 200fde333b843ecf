// Package clip shortens text without splitting a character.
package clip

import "unicode/utf8"

// Bytes returns the start of text, in at most limit bytes.
func Bytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > max(limit-utf8.UTFMax, 0) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Runes returns the start of text, in at most limit code points.
func Runes(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i]
		}
	}
	return text
}

// Ellipsis returns text in at most limit code points, of which the last marks a cut.
func Ellipsis(text string, limit int) string {
	if len(Runes(text, limit)) == len(text) {
		return text
	}
	return Runes(text, limit-1) + "…"
}
