// Package datafile reads JSON, TOML and CSV files, as people save them, into JSON.
package datafile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

// An Error says what is wrong in a file and how to mend it. Line counts from 1, and is 0 if unknown.
type Error struct {
	Line   int
	Detail string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Detail
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Detail)
}

func errorf(line int, format string, args ...any) *Error {
	return &Error{Line: line, Detail: fmt.Sprintf(format, args...)}
}

// Text returns a file's text with \n as its only line end.
func Text(data []byte) (string, error) {
	text, err := textfile.Decode(data)
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), err
}

// JSON returns the one JSON value of a file, compacted.
func JSON(data []byte) ([]byte, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	var value json.RawMessage
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &value)); ok {
		before, rest := text[:max(fault.Offset-1, 0)], text[max(fault.Offset-1, 0):]
		detail := fault.Error()
		switch next, _ := utf8.DecodeRuneInString(rest); {
		case strings.Contains(detail, "max depth"): // the decoder's own limit, which is far above ours
			detail = fmt.Sprintf("it is nested more than %d deep", maxDepth)
		case strings.Contains(detail, " in ") || !strings.HasPrefix(detail, "invalid character"): // inside a value, or at the end
		case next == '/' || next == '#':
			detail = "JSON has no comments, so remove this one"
		case (next == '}' || next == ']') && strings.HasSuffix(strings.TrimSpace(before), ","):
			detail = fmt.Sprintf("JSON allows no comma before %c, so remove it", next)
		case strings.ContainsRune("'‘’“”", next):
			detail = fmt.Sprintf(`JSON takes only plain double quotes, so write " for %c`, next)
		case next == '\u00a0':
			detail = "this is a no-break space, so type a plain one in its place"
		}
		return nil, errorf(1+strings.Count(before, "\n"), "%s", detail)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, value)
	return compact.Bytes(), err
}

// JSONLines returns the values of a file that has one on each line. Blank lines are left out.
// A file that is one array over several lines gives that array's items.
// It stops at one row more than most.
func JSONLines(data []byte, most int) ([]Row, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	var rows []Row
	if whole := strings.TrimSpace(text); strings.HasPrefix(whole, "[") && strings.Contains(whole, "\n") && json.Valid([]byte(whole)) {
		line, offset := 1, 0
		for _, item := range gjson.Parse(text).ForEach {
			if len(rows) > most {
				break
			}
			at := offset + strings.Index(text[offset:], item.Raw)
			line += strings.Count(text[offset:at], "\n")
			rows = append(rows, Row{Line: line, JSON: item.Get("@ugly").Raw})
			line, offset = line+strings.Count(item.Raw, "\n"), at+len(item.Raw)
		}
		return rows, nil
	}
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		if number++; len(rows) > most {
			break
		} else if strings.TrimSpace(line) == "" {
			continue
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(line)); err != nil {
			rows = append(rows, Row{Line: number, Err: errorf(number, "%v; write one whole JSON value on each line", err)})
		} else {
			rows = append(rows, Row{Line: number, JSON: compact.String()})
		}
	}
	return rows, nil
}
