package fix

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
)

// An edit puts text in the place of a range of a file.
type edit struct {
	file *syntax.File
	syntax.Range
	text string
	// subject is the offset to show a reader.
	subject int
}

func replace(file *syntax.File, start, end int, text string) []edit {
	return []edit{{file, syntax.Range{Start: start, End: end}, text, start}}
}

func insert(file *syntax.File, at int, text string) []edit { return replace(file, at, at, text) }

func source(node *syntax.Node) string { return node.File.Text[node.Range.Start:node.Range.End] }

// setString gives an inline value new content that needs no escapes, in the quotes that it had.
func setString(node *syntax.Node, content string) []edit {
	quote := `"`
	if strings.HasPrefix(source(node), "'") {
		quote = "'"
	}
	return replace(node.File, node.Range.Start, node.Range.End, quote+content+quote)
}

// appendLine ends a string with a paragraph that needs no escapes.
func appendLine(node *syntax.Node, line string) []edit {
	raw, eol := source(node), lineBreak(node.File)
	closing := 1
	if strings.HasPrefix(raw, `"""`) || strings.HasPrefix(raw, "'''") {
		closing = 3
	}
	switch {
	case closing == 3 && strings.HasSuffix(node.Text, "\n"):
		line = eol + line + eol
	case raw[0] == '"':
		line = `\n\n` + line
	case closing == 3:
		line = eol + eol + line
	default:
		line = " " + line
	}
	return insert(node.File, node.Range.End-closing, line)
}

// statements returns the headers and the "key = value" pairs by which a node is written.
func statements(node *syntax.Node) (all []*syntax.Node) {
	if node.Form == syntax.Inline {
		return []*syntax.Node{node}
	}
	if node.Form == syntax.Header && node.Kind == syntax.Table {
		all = append(all, node)
	}
	for _, item := range node.Items {
		all = append(all, statements(item)...)
	}
	return all
}

// A mention is a place where a node's key is written: a.b.c mentions a, b and c.
type mention struct {
	syntax.Range
	statement *syntax.Node
}

func mentions(node *syntax.Node) (all []mention) {
	for _, statement := range statements(node) {
		segments := keySegments(statement)
		at := len(segments) - 1
		for below := statement; below != node; below = below.Parent {
			if below.Parent.Kind != syntax.Array {
				at--
			}
		}
		if at >= 0 {
			all = append(all, mention{segments[at], statement})
		}
	}
	return all
}

func keySegments(statement *syntax.Node) (segments []syntax.Range) {
	written := statement.File.Text[statement.Entry.Start:statement.KeyRange.End]
	key := strings.TrimLeft(written, "[ \t")
	base := statement.KeyRange.End - len(key)
	var parser unstable.Parser
	parser.Reset([]byte(key + "=0"))
	if parser.NextExpression() {
		for parts := parser.Expression().Key(); parts.Next(); {
			raw := parts.Node().Raw
			segments = append(segments, syntax.Range{Start: base + int(raw.Offset), End: base + int(raw.Offset+raw.Length)})
		}
	}
	return segments
}

// renameKey gives a node a bare or dotted key wherever it is mentioned. A padded equals sign keeps its column.
func renameKey(node *syntax.Node, key string) (edits []edit) {
	for _, m := range mentions(node) {
		rest := node.File.Text[m.End:]
		padding, text := len(rest)-len(strings.TrimLeft(rest, " ")), key
		if padding > 1 && strings.HasPrefix(rest[padding:], "=") {
			m.End += padding
			text += strings.Repeat(" ", max(1, m.End-m.Start-len(key)))
		}
		edits = append(edits, replace(node.File, m.Start, m.End, text)...)
	}
	return edits
}

// remove takes a member out of its table. Comments stay.
func remove(node *syntax.Node) (edits []edit) {
	text := node.File.Text
	for _, statement := range statements(node) {
		span := statement.Entry
		if statement.Form == syntax.Header {
			span = statement.Range
		}
		subject, kept := span.Start, commentsIn(statement)
		if inBraces(statement) {
			before := strings.TrimRight(text[:span.Start], " \t")
			if after, found := strings.CutPrefix(strings.TrimLeft(text[span.End:], " \t\r\n"), ","); found {
				span.End = len(text) - len(after)
			} else if strings.HasSuffix(before, ",") {
				edits = append(edits, edit{node.File, syntax.Range{Start: len(before) - 1, End: span.End}, kept, subject})
				continue
			}
		}
		span.End = len(text) - len(strings.TrimLeft(text[span.End:], " \t"))
		if indent, first := indentOf(text, span.Start); first && span.End == lineEnd(text, span.End) {
			span.Start -= len(indent)
			span.End = len(text) - len(strings.TrimPrefix(strings.TrimPrefix(text[span.End:], "\r"), "\n"))
		}
		edits = append(edits, edit{node.File, span, kept, subject})
	}
	return edits
}

// commentsIn returns the comments between the brackets or braces of a value, each ending a line.
func commentsIn(value *syntax.Node) (comments string) {
	if value.Form != syntax.Inline || value.Kind != syntax.Table && value.Kind != syntax.Array {
		return ""
	}
	var inner []*syntax.Node
	for _, item := range value.Items {
		inner = append(inner, statements(item)...)
	}
	slices.SortFunc(inner, func(a, b *syntax.Node) int { return cmp.Compare(a.Entry.Start, b.Entry.Start) })
	from := value.Range.Start
	gap := func(to int) {
		for line := range strings.Lines(value.File.Text[from:to]) {
			if at := strings.IndexByte(line, '#'); at >= 0 {
				comments += line[at:]
			}
		}
	}
	for _, item := range inner {
		gap(item.Entry.Start)
		comments, from = comments+commentsIn(item), item.Entry.End
	}
	gap(value.Range.End)
	return comments
}

// inBraces reports whether a pair is written inside an inline table.
func inBraces(pair *syntax.Node) bool {
	table := pair.Parent
	for table.Form == syntax.Dotted {
		table = table.Parent
	}
	return table.Form == syntax.Inline
}

// add writes "key = value" in a table: after the member that is named, if it can, and otherwise last.
func add(table *syntax.Node, after, key, value string) []edit {
	file, eol := table.File, lineBreak(table.File)
	var anchor mention
	for _, member := range table.Items {
		for _, m := range mentions(member) {
			if m.statement.Form == syntax.Inline {
				anchor = m
			}
		}
		if member.Key == after && anchor.statement != nil {
			break
		}
	}
	pair := key + " = " + value
	switch {
	case anchor.statement != nil:
		return addAfter(anchor, key, value)
	case table.Form == syntax.Inline:
		return insert(file, table.Range.Start+1, " "+pair+" ")
	case table.Form == syntax.Header:
		return insert(file, lineEnd(file.Text, table.Range.End), eol+pair)
	}
	return addSection(file, table.Path(), pair)
}

// addAfter writes a pair after another of the same table, and in its manner.
func addAfter(anchor mention, key, value string) []edit {
	file, entry := anchor.statement.File, anchor.statement.Entry
	text, eol := file.Text, lineBreak(file)
	indent, first := indentOf(text, entry.Start)
	padding := 1
	if equals := strings.IndexByte(text[anchor.End:], '='); first && (equals > 1 || isAligned(anchor.statement)) {
		padding = max(1, anchor.End-anchor.Start+equals-len(key))
	}
	pair := text[entry.Start:anchor.Start] + key + strings.Repeat(" ", padding) + "= " + value
	end := lineEnd(text, entry.End)
	if !inBraces(anchor.statement) {
		return insert(file, end, eol+indent+pair)
	}
	return addItem(file, entry, pair)
}

// isAligned reports whether a pair's table pads its keys to line the equals signs up.
func isAligned(pair *syntax.Node) bool {
	return slices.ContainsFunc(pair.Parent.Items, func(member *syntax.Node) bool {
		return member.Form == syntax.Inline && strings.HasPrefix(member.File.Text[member.KeyRange.End:], "  ")
	})
}

// addItem writes an item between brackets or braces, after another and on a line of its own if that has one.
func addItem(file *syntax.File, after syntax.Range, item string) []edit {
	indent, first := indentOf(file.Text, after.Start)
	end := lineEnd(file.Text, after.End)
	rest, _, _ := strings.Cut(file.Text[after.End:end], "#")
	switch line := lineBreak(file) + indent + item; {
	case first && strings.TrimSpace(rest) == ",":
		return insert(file, end, line+",")
	case first && strings.TrimSpace(rest) == "":
		return slices.Concat(insert(file, after.End, ","), insert(file, end, line))
	}
	return insert(file, after.End, ", "+item)
}

// addString ends an inline array with a string.
func addString(array *syntax.Node, content string) []edit {
	if len(array.Items) == 0 {
		return insert(array.File, array.Range.Start+1, strconv.Quote(content))
	}
	return addItem(array.File, array.Items[len(array.Items)-1].Range, strconv.Quote(content))
}

// addSection ends a file with a table that has one pair.
func addSection(file *syntax.File, path, pair string) []edit {
	eol := lineBreak(file)
	end := len(strings.TrimRight(file.Text, "\r\n"))
	return insert(file, end, eol+eol+"["+path+"]"+eol+pair)
}

// indentOf returns the white space before an offset, and true, if nothing else precedes it on its line.
func indentOf(text string, at int) (indent string, first bool) {
	before := strings.TrimRight(text[:at], " \t")
	return text[len(before):at], before == "" || strings.HasSuffix(before, "\n")
}

// lineEnd returns the offset of the line break that follows at, or the end of the text.
func lineEnd(text string, at int) int {
	if length := strings.IndexAny(text[at:], "\r\n"); length >= 0 {
		return at + length
	}
	return len(text)
}

func lineBreak(file *syntax.File) string {
	end := lineEnd(file.Text, 0)
	if strings.HasPrefix(file.Text[end:], "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// specNode returns the string that gives an input its type.
func specNode(input *syntax.Node) *syntax.Node { return cmp.Or(input.Get("concept"), input) }
