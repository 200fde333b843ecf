package table

import (
	"bytes"
	"encoding/csv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// looksLikeFormula reports whether a spreadsheet would work a text out, were it typed or imported.
func looksLikeFormula(text string) bool {
	trimmed := strings.TrimLeft(text, " \n")
	return trimmed != "" && strings.IndexByte("=+-@\t\r", trimmed[0]) >= 0
}

// csv begins with a byte order mark only if it is not ASCII, which Excel would misread without one.
func (s *sheet) csv() []byte {
	var out bytes.Buffer
	writer := csv.NewWriter(&out)
	for _, row := range append([][]cell{s.header()}, s.rows...) {
		record := make([]string, len(s.columns))
		for i, c := range row {
			switch {
			case c.Type == gjson.String && looksLikeFormula(c.Str):
				record[i] = "'" + c.Str
			case c.Type == gjson.String:
				record[i] = c.Str
			case c.Type != gjson.Null:
				record[i] = c.Raw
			}
		}
		_ = writer.Write(record) // a buffer does not fail
	}
	writer.Flush()
	if utf8.RuneCount(out.Bytes()) == out.Len() {
		return out.Bytes()
	}
	return append([]byte("\ufeff"), out.Bytes()...)
}
