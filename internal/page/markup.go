package page

import (
	"bytes"
	"html"
	"strconv"
	"strings"
)

// A markup is a page being written. Values reach it only through put, which
// escapes them, so a method's text stays text. It stands in for html/template
// because a page is written on every validation, and must cost less than one.
type markup struct{ bytes.Buffer }

// A literal is markup written in this package's source. Being a type of its
// own, it takes constants but no string variable.
type literal string

// put writes format with each % replaced by the next value, a string or an int.
func (m *markup) put(format literal, values ...any) {
	rest := string(format)
	for _, value := range values {
		var before string
		before, rest, _ = strings.Cut(rest, "%")
		m.WriteString(before)
		switch v := value.(type) {
		case string:
			m.WriteString(html.EscapeString(v))
		case int:
			m.Write(strconv.AppendInt(m.AvailableBuffer(), int64(v), 10))
		default:
			panic("page: put takes strings and ints")
		}
	}
	m.WriteString(rest)
}
