package textfile

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// NameCharacter corrects the message of a parser that stopped in text at a line and a column of
// bytes, both from 1, and took the first byte of the character there for the character.
func NameCharacter(message, text string, line, column int) string {
	for range line - 1 {
		_, text, _ = strings.Cut(text, "\n")
	}
	if column < 1 || column > len(text) {
		return message
	}
	character, _ := utf8.DecodeRuneInString(text[column-1:])
	name := fmt.Sprintf("%#U", character)
	if character > unicode.MaxASCII && unicode.Is(unicode.Zs, character) {
		name += ", which only looks like a space,"
	}
	return strings.Replace(message, fmt.Sprintf("%#U", text[column-1]), name, 1)
}
