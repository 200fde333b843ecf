package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

const (
	// maxDepth is how deeply tables and arrays may nest.
	maxDepth       = 100
	tooDeepMessage = "Tables and arrays nest more than %d deep here: flatten them."
	// maxErrors ends the reading of a file that is plainly not TOML.
	maxErrors = 20
	// indexFrom is the size at which a table is worth a map.
	indexFrom = 16
)

// An Error is a mistake in a file's TOML.
type Error struct {
	Pos     Pos
	Message string
	// In is the table that was being read. It may lack members that the author wrote.
	In *Node
}

func (e *Error) Error() string {
	line, column := e.Pos.LineColumn()
	return fmt.Sprintf("%s:%d:%d: %s", e.Pos.File.Path, line, column, e.Message)
}

// Parse reads a document. After a mistake it goes on at the next table header,
// so the file always has a Root, which holds what could be read.
func Parse(path, text string) (*File, []*Error) {
	file := &File{Path: path, Text: text}
	file.Root = &Node{Kind: Table, Form: Implied, File: file}
	r := reader{file: file, data: []byte(text), table: file.Root}
	if err := textfile.CheckTOMLSize(text); err != nil {
		r.fail(0, "The file is too large to read, since %v: split it, or pass its data as an input.", err)
		return file, r.errors
	}
	for r.base < len(text) && len(r.errors) < maxErrors {
		r.readOn()
	}
	return file, r.errors
}

type reader struct {
	file   *File
	data   []byte
	parser unstable.Parser
	base   int   // where the parser's input begins
	done   int   // where the last good expression ends
	table  *Node // the one that the last header opened
	spare  []Node
	errors []*Error
}

// readOn reads from base to the next mistake, and moves base past it.
func (r *reader) readOn() {
	r.done = r.base
	r.parser.Reset(r.data[r.base:])
	for len(r.errors) < maxErrors && r.parser.NextExpression() {
		if expression := r.parser.Expression(); expression.Kind == unstable.KeyValue {
			r.done = r.pair(r.table, expression)
			r.table.Entry.End = r.done
		} else {
			r.header(expression)
		}
	}
	if failure, failed := errors.AsType[*unstable.ParserError](r.parser.Error()); failed {
		r.base = r.explain(failure.Message, r.rangeOf(r.parser.Range(failure.Highlight)).Start)
	} else {
		r.base = len(r.data)
	}
}

func (r *reader) fail(offset int, format string, args ...any) {
	r.errors = append(r.errors, &Error{Pos: Pos{r.file, offset}, Message: fmt.Sprintf(format, args...), In: r.table})
}

func (r *reader) rangeOf(raw unstable.Range) Range {
	start := r.base + int(raw.Offset)
	return Range{start, start + int(raw.Length)}
}

// textOf returns a key's or a string's content, sharing the file's text where it can.
func (r *reader) textOf(node *unstable.Node) string {
	span := r.rangeOf(node.Raw)
	raw := r.file.Text[span.Start:span.End]
	if strings.Contains(raw, "\r\n") {
		var again unstable.Parser // reads line ends as LF, while escapes keep their meaning
		again.Reset([]byte("k=" + strings.ReplaceAll(raw, "\r\n", "\n")))
		if again.NextExpression() {
			return string(again.Expression().Value().Data)
		}
	}
	if content := strings.TrimRight(raw, `"'`); len(content) >= len(node.Data) {
		if content = content[len(content)-len(node.Data):]; content == string(node.Data) {
			return content
		}
	}
	return string(node.Data)
}

func (r *reader) node(parent *Node, kind Kind, form Form) *Node {
	if len(r.spare) == 0 {
		r.spare = make([]Node, 64)
	}
	node := &r.spare[0]
	r.spare = r.spare[1:]
	node.Kind, node.Form, node.Parent, node.File, node.depth = kind, form, parent, r.file, parent.depth+1
	return node
}

func (r *reader) member(table *Node, key *unstable.Node, kind Kind, form Form) *Node {
	node := r.node(table, kind, form)
	node.Key, node.KeyRange = r.textOf(key), r.rangeOf(key.Raw)
	return node
}

func (n *Node) add(member *Node) *Node {
	n.Items = append(n.Items, member)
	if n.index != nil {
		n.index[member.Key] = member
	} else if n.Kind == Table && len(n.Items) == indexFrom {
		n.index = make(map[string]*Node, 2*indexFrom)
		for _, item := range n.Items {
			n.index[item.Key] = item
		}
	}
	return member
}

func (r *reader) defined(key *unstable.Node, first *Node) {
	line, _ := first.KeyPos().LineColumn()
	r.fail(r.rangeOf(key.Raw).Start, "%s is already defined on line %d: keep one of the two, or rename one.", first.Path(), line)
}

func (r *reader) tooDeep(parent *Node, offset int) bool {
	if parent.depth >= maxDepth {
		r.fail(offset, tooDeepMessage, maxDepth)
	}
	return parent.depth >= maxDepth
}

// header opens the table that [a.b] or [[a.b]] names. If that cannot be done,
// the pairs under it go to a table that is no part of the document.
func (r *reader) header(expression *unstable.Node) {
	first, last := expression.Child(), expression.Child()
	for last.Next() != nil {
		last = last.Next()
	}
	brackets := 1
	if expression.Kind == unstable.ArrayTable {
		brackets = 2
	}
	text, end := r.file.Text, r.rangeOf(last.Raw).End
	span := Range{
		Start: strings.LastIndexByte(text[:r.rangeOf(first.Raw).Start], '[') + 1 - brackets,
		End:   end + strings.IndexByte(text[end:], ']') + brackets,
	}
	table := r.open(first, brackets == 2)
	if table == nil {
		table = r.node(r.file.Root, Table, Header)
	}
	table.Form, table.KeyRange, table.Range, table.Entry = Header, r.rangeOf(last.Raw), span, span
	r.table, r.done = table, span.End
}

func (r *reader) open(key *unstable.Node, appending bool) *Node {
	for table := r.file.Root; !r.tooDeep(table, r.rangeOf(key.Raw).Start); key = key.Next() {
		node, last := table.Get(r.textOf(key)), key.Next() == nil
		if node == nil && last && appending {
			node = table.add(r.member(table, key, Array, Header))
		} else if node == nil {
			node = table.add(r.member(table, key, Table, Implied))
		}
		switch {
		case node.Form == Inline, last && appending && node.Kind != Array, last && !appending && node.Form != Implied:
			r.defined(key, node)
			return nil
		case last && appending:
			return node.add(r.node(node, Table, Header))
		case last:
			return node
		case node.Kind == Array:
			table = node.Items[len(node.Items)-1]
		default:
			table = node
		}
	}
	return nil
}

// pair puts "a.b = value" in table, and returns where it ends.
func (r *reader) pair(table *Node, expression *unstable.Node) int {
	entry, key := r.rangeOf(expression.Raw), expression.Value().Next()
	for ; !r.tooDeep(table, entry.Start); key = key.Next() {
		node, last := table.Get(r.textOf(key)), key.Next() == nil
		switch {
		case node == nil && last:
			node = table.add(r.member(table, key, Table, Inline))
			node.Entry = entry
			equals := skipFiller(r.file.Text, node.KeyRange.End)
			r.value(node, expression.Value(), skipFiller(r.file.Text, equals+1))
			return entry.End
		case node == nil:
			table = table.add(r.member(table, key, Table, Dotted))
		case last || node.Form == Inline || node.Form == Header:
			r.defined(key, node)
			return entry.End
		default:
			node.Form, table = Dotted, node
		}
	}
	return entry.End
}

// value fills node from a value that begins at start.
func (r *reader) value(node *Node, value *unstable.Node, start int) {
	if value.Kind != unstable.Array && value.Kind != unstable.InlineTable {
		r.scalar(node, value)
		return
	}
	if value.Kind == unstable.Array {
		node.Kind = Array
	}
	end, mistakes := start+1, len(r.errors)
	for child := value.Child(); child != nil && len(r.errors) == mistakes && !r.tooDeep(node, start); child = child.Next() {
		if node.Kind == Table {
			end = r.pair(node, child)
			continue
		}
		item := node.add(r.node(node, Table, Inline))
		r.value(item, child, skipFiller(r.file.Text, end))
		item.Entry, end = item.Range, item.Range.End
	}
	node.Range = Range{start, min(skipFiller(r.file.Text, end)+1, len(r.data))}
}

func (r *reader) scalar(node *Node, value *unstable.Node) {
	node.Range = r.rangeOf(value.Raw)
	node.Text = r.file.Text[node.Range.Start:node.Range.End]
	switch value.Kind {
	case unstable.String:
		node.Kind, node.Text = String, r.textOf(value)
	case unstable.Bool:
		node.Kind = Bool
	case unstable.Float:
		node.Kind = Float
	case unstable.Integer:
		node.Kind = Integer
		if _, err := strconv.ParseInt(node.Text, 0, 64); err != nil {
			r.fail(node.Range.Start, "This integer does not fit in 64 bits: write it as a float or in quotes.")
		}
	default:
		r.moment(node, value.Kind)
	}
}

// moment checks a date or a time, whose digits the parser has only gathered.
func (r *reader) moment(node *Node, kind unstable.Kind) {
	var decoded struct{ K any }
	switch {
	case toml.Unmarshal([]byte("K="+node.Text), &decoded) != nil:
		node.Kind = String
		r.fail(node.Range.Start, "%s is not a date or a time: write it like 2026-01-31 or 09:30:00, or put it in quotes.", node.Text)
	case kind == unstable.LocalDate:
		node.Kind = Date
	case kind == unstable.LocalTime:
		node.Kind = Time
	default:
		node.Kind = DateTime
	}
}

// skipFiller moves past white space, commas and comments.
func skipFiller(text string, at int) int {
	for at < len(text) {
		switch text[at] {
		case ' ', '\t', '\r', '\n', ',':
			at++
		case '#':
			at = lineEnd(text, at)
		default:
			return at
		}
	}
	return at
}

// lineEnd returns the offset of the next line feed, or the end of the text.
func lineEnd(text string, at int) int {
	if length := strings.IndexByte(text[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(text)
}
