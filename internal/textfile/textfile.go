// Package textfile turns the bytes of a file that a person saved into text.
package textfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An EncodingError places the first byte that is not UTF-8. Line and Column count from 1.
type EncodingError struct {
	Line, Column int
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("line %d is not UTF-8 text; save the file as UTF-8", e.Line)
}

// Decode returns data as UTF-8 without a byte order mark. The data is UTF-8, or
// UTF-16 with a mark; anything else is an [*EncodingError]. Line ends are kept.
func Decode(data []byte) (string, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		lineStart := bytes.LastIndexByte(text, '\n') + 1
		return "", &EncodingError{Line: bytes.Count(text, []byte("\n")) + 1, Column: utf8.RuneCount(text[lineStart:]) + 1}
	}
	return string(text), nil
}
