package syntax

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

// explain reports the parser's failure at offset in an author's terms, and
// returns where reading can go on.
func (r *reader) explain(message string, offset int) (resume int) {
	text := r.file.Text
	if strings.Contains(message, "nested more than") { // the parser's own limit, which is far above ours
		r.fail(offset, tooDeepMessage, maxDepth)
		return nextHeader(text, offset)
	}
	message = textfile.NameCharacter(message, text, 1, offset+1)
	start := min(skipFiller(text, r.done), offset)
	if count := len(r.table.Items); count > 0 {
		// A string that is left open ends where the next one was meant to begin.
		last := r.table.Items[count-1]
		if last.Entry.End == r.done && strings.HasSuffix(strings.TrimRight(last.Str(), " "), "=") && strings.Contains(last.Text, "\n") {
			start, message = last.Entry.Start, "incomplete"
		}
	}
	_, value, _ := strings.Cut(text[start:lineEnd(text, start)], "=")
	opener := opening(strings.TrimSpace(value))
	// A value that is left open swallows the tables after it, and fails far from the mistake.
	next := nextHeader(text, start)
	swallowed := next <= offset && strings.Contains(text[next:lineEnd(text, next)], ".")
	if opener != "" && (swallowed || strings.Contains(message, "incomplete") || strings.Contains(message, "multiline") && strings.Contains(message, "terminated")) {
		closer := strings.NewReplacer("[", "]", "{", "}").Replace(opener)
		r.fail(start+strings.Index(text[start:], value)+strings.Index(value, opener), "This %s is never closed: add %s where the value ends.", opener, closer)
		return next
	}
	if before := strings.TrimRight(text[:offset], " \t\r\n"); strings.Contains(message, "expected ','") && strings.Contains(text[len(before):offset], "\n") {
		r.fail(len(before), "This is not valid TOML (%s)%s", message, advice(message)) // it is the line before that lacks something
		return nextHeader(text, len(before))
	}
	r.fail(offset, "This is not valid TOML (%s)%s", message, advice(message))
	return nextHeader(text, offset)
}

// opening returns the delimiter of a value that may run over several lines, or "".
func opening(value string) string {
	for _, opener := range []string{`"""`, "'''", "[", "{"} {
		if strings.HasPrefix(value, opener) {
			return opener
		}
	}
	return ""
}

func advice(message string) string {
	for _, rule := range [...]struct{ symptom, advice string }{
		{"U+000D", "the lines end in a bare carriage return, so save the file with LF or CRLF line ends"},
		{"looks like a space", "type a plain space in its place"},
		{"new lines", `close the string on its line, or put """ around a text of several lines`},
		{"terminated", "add the closing quote"},
		{"escape", `write \\ for a backslash, or put the text in single quotes`},
		{"expected keyword", "put text in quotes, and write true and false in lower case"},
		{"at start of value", "give the key a value, and put text in straight quotes"},
		{"expected '='", "write key = value, and put a key with spaces or accents in quotes"},
		{"start of key", "write key = value, and put a key with spaces or accents in quotes"},
		{"expected ','", "add the missing comma, quote or closing bracket"},
		{"to close", "close the header, and put a name with spaces or accents in quotes"},
		{"expected newline", `end the line after the value, and write \" for a quote inside a string`},
	} {
		if strings.Contains(message, rule.symptom) {
			return ": " + rule.advice + "."
		}
	}
	return ": correct or remove what stands here."
}

// nextHeader returns the start of the first line after offset's that is plainly
// a table header, or the end of the text.
func nextHeader(text string, offset int) int {
	for at := lineEnd(text, offset) + 1; at < len(text); at = lineEnd(text, at) + 1 {
		line, _, _ := strings.Cut(text[at:lineEnd(text, at)], "#")
		line = strings.TrimSpace(line)
		name := strings.Trim(line, "[]")
		if strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") && name != "" && 'a' <= name[0] && name[0] <= 'z' && !strings.ContainsAny(name, " ,[]") {
			return at
		}
	}
	return len(text)
}
