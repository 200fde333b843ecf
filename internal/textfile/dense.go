package textfile

import (
	"fmt"
	"strings"
)

// mostMarks keeps the parsing of a TOML file, at over 100 bytes for each key and value, to a few hundred megabytes.
const mostMarks = 1_000_000

// CheckTOMLSize refuses a text that may have too many keys and values to parse. Each follows one of a few marks.
func CheckTOMLSize(text string) error {
	marks := 0
	for _, mark := range []string{",", ".", "=", "["} {
		marks += strings.Count(text, mark)
	}
	if marks > mostMarks {
		return fmt.Errorf("it has more than %d commas, dots, equals signs and opening brackets", mostMarks)
	}
	return nil
}
