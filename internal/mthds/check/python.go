package check

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A statement is one logical line of Python, without comments, and with its strings emptied.
type statement struct {
	text     string
	indented bool
	// source is the line with its strings.
	source string
}

// statementsOf splits a module into statements, and reports whether its quotes and brackets all close.
func statementsOf(file spec.File) (statements []statement, closed bool) {
	source, err := textfile.Decode(file.Data)
	if err != nil {
		return nil, false
	}
	source = strings.ReplaceAll(source, "\r\n", "\n") + "\n"
	var line, whole strings.Builder
	depth := 0
	for at := 0; at < len(source); at++ {
		switch char := source[at]; {
		case char == '#':
			at += strings.IndexByte(source[at:], '\n') - 1
		case char == '"' || char == '\'':
			end := endOfString(source, at)
			if end < 0 {
				return statements, false
			}
			if quoted := strings.Trim(source[at:end], `"'`); dotted(quoted, isIdentifier) {
				line.WriteString(quoted) // an annotation may be in quotes
			}
			whole.WriteString(source[at:end])
			at = end - 1
		case char == '\\':
			at++
		case char == '\n' && depth == 0:
			if text := line.String(); strings.TrimSpace(text) != "" {
				statements = append(statements, statement{strings.Join(strings.Fields(text), " "), text[0] == ' ' || text[0] == '\t', strings.TrimSpace(whole.String())})
			}
			line.Reset()
			whole.Reset()
		default:
			if strings.IndexByte("([{", char) >= 0 {
				depth++
			} else if strings.IndexByte(")]}", char) >= 0 {
				depth--
			}
			line.WriteByte(char)
			whole.WriteByte(char)
		}
	}
	return statements, depth == 0
}

// endOfString returns where the string that opens at start ends, or -1.
func endOfString(source string, start int) int {
	quote := source[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(source[start:], triple) {
		quote = triple
	}
	for at := start + len(quote); at < len(source); at++ {
		switch {
		case source[at] == '\\':
			at++
		case strings.HasPrefix(source[at:], quote):
			return at + len(quote)
		case source[at] == '\n' && len(quote) == 1:
			return -1
		}
	}
	return -1
}

// defines returns the name that a top-level def or class statement defines, and what follows the name.
func (s statement) defines(keyword string) (name, rest string) {
	head, found := strings.CutPrefix(strings.TrimPrefix(s.text, "async "), keyword+" ")
	end := strings.IndexAny(head, " ([:")
	if s.indented || !found || end < 0 {
		return "", ""
	}
	return head[:end], strings.ReplaceAll(head[end:], " ", "")
}

// A module is a Python file of the library.
type module struct {
	// name is the path from the tree's root, with dots.
	name, path string
	statements []statement
	closed     bool
}

// modules returns the library's Python files, which are read on first use.
func (u *unit) modules() []module {
	if u.python == nil {
		u.python = []module{}
		for _, file := range u.Tree.Files() {
			if stem, isPython := strings.CutSuffix(file.Path, ".py"); isPython {
				m := module{name: strings.ReplaceAll(strings.TrimSuffix(stem, "/__init__"), "/", "."), path: file.Path}
				m.statements, m.closed = statementsOf(file)
				u.python = append(u.python, m)
			}
		}
	}
	return u.python
}
