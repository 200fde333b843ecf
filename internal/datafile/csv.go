package datafile

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxRows is as many as a spreadsheet has.
const maxRows = 1 << 20

// CSV returns a table as a JSON array of objects with the given fields. The
// fields' names find the separator and the header row, and their kinds say how
// cells are read. Other columns are ignored, and so are empty rows.
func CSV(data []byte, fields []spec.Node) ([]byte, error) {
	rows, err := Rows(data, fields, maxRows)
	if err != nil {
		return nil, err
	} else if len(rows) > maxRows {
		return nil, errorf(rows[maxRows].Line, "there are more than %d rows; split them over several runs", maxRows)
	}
	items := make([]string, len(rows))
	for i, row := range rows {
		if items[i] = row.JSON; row.Err != nil {
			return nil, row.Err
		}
	}
	return []byte("[" + strings.Join(items, ",") + "]"), nil
}

// A Row is one value of a file of many, or the reason why it cannot be read.
type Row struct {
	Line int
	JSON string
	Err  error
}

// Rows is [CSV] with each row apart, so that a bad cell spoils only its own.
// It stops at one row more than most.
func Rows(data []byte, fields []spec.Node, most int) ([]Row, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	var best []*table
	for _, separator := range ",;\t|" {
		t := findHeader(text, separator, fields)
		if len(best) == 0 || t.matched > best[0].matched {
			best = []*table{t}
		} else if t.matched == best[0].matched {
			best = append(best, t)
		}
	}
	// Only a table of one known column fits several separators; the widest header tells which is meant.
	slices.SortStableFunc(best, func(a, b *table) int { return len(b.header.cells) - len(a.header.cells) })
	var firstErr error
	var flawed []Row
	for _, t := range best {
		if len(t.header.cells) < len(best[0].header.cells) {
			break
		}
		list, err := t.read(most)
		if len(list) > most || err == nil && !slices.ContainsFunc(list, func(r Row) bool { return r.Err != nil }) {
			return list, nil
		}
		if firstErr = cmp.Or(firstErr, err); firstErr == nil && flawed == nil {
			flawed = list
		}
	}
	if flawed != nil {
		return flawed, nil
	}
	return nil, firstErr
}

type row struct {
	line  int
	cells []string
}

// A table is a file read with one separator, as far as its header.
type table struct {
	text      string
	separator rune
	fields    []spec.Node
	header    row
	matched   int
	// bareQuotes lets a quote stand inside a cell that is not quoted, as in 5" pipe.
	bareQuotes bool
}

// titleRows is how far down the header may be.
const titleRows = 30

func findHeader(text string, separator rune, fields []spec.Node) *table {
	t := &table{text: text, separator: separator, fields: fields}
	reader := t.reader()
	for range titleRows {
		candidate, err := nextRow(reader)
		if errors.Is(err, io.EOF) {
			break
		}
		matched, columns := 0, columnsOf(candidate)
		for _, field := range fields {
			matched += min(1, len(columns[plainName(field.Name)]))
		}
		if matched > t.matched || t.header.line == 0 {
			t.header, t.matched = candidate, matched
		}
	}
	return t
}

func (t *table) reader() *csv.Reader {
	reader := csv.NewReader(strings.NewReader(t.text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = t.separator, -1, t.separator != '\t'
	reader.LazyQuotes = t.bareQuotes
	return reader
}

// nextRow returns the next row that is not empty, without the empty cells at its end.
func nextRow(reader *csv.Reader) (row, error) {
	for {
		cells, err := reader.Read()
		if err != nil {
			return row{}, err
		}
		line, _ := reader.FieldPos(0)
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 {
			return row{line, cells}, nil
		}
	}
}

// plainName makes "Unit Price", "unit-price" and "unitPrice" the same.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(name))
}

// columnsOf returns the places of a header's cells, by their plain names.
func columnsOf(header row) map[string][]int {
	columns := map[string][]int{}
	for i, cell := range header.cells {
		name := plainName(cell)
		columns[name] = append(columns[name], i)
	}
	return columns
}

// A column is a field and the index of its cells.
type column struct {
	spec.Node
	index int
}

func (c column) cell(r row) string {
	if c.index < len(r.cells) {
		return r.cells[c.index]
	}
	return ""
}

func (t *table) columns() ([]column, error) {
	var columns []column
	var names []string
	wanted, places := map[string]bool{}, columnsOf(t.header)
	for _, field := range t.fields {
		names, wanted[plainName(field.Name)] = append(names, field.Name), true
	}
	if t.matched == 0 {
		return nil, errorf(t.header.line, "there is no header row; the first row must name the columns: %s", strings.Join(names, ", "))
	}
	unused := slices.DeleteFunc(slices.Clone(t.header.cells), func(name string) bool { return wanted[plainName(name)] })
	for _, field := range t.fields {
		found := places[plainName(field.Name)]
		if len(found) == 1 {
			columns = append(columns, column{field, found[0]})
			continue
		}
		switch near := nearest.Name(field.Name, unused); {
		case len(found) > 1:
			return nil, errorf(t.header.line, "%d columns are named %s; rename all but one", len(found), field.Name)
		case near != "" && field.Required:
			return nil, errorf(t.header.line, "there is no column %s; if %q is meant, rename it", field.Name, near)
		case near != "":
			return nil, errorf(t.header.line, "there is no column %s; if %q is meant, rename it, and otherwise add an empty column %[1]s", field.Name, near)
		case field.Required:
			return nil, errorf(t.header.line, "there is no column %s; the columns must include it", field.Name)
		}
	}
	return columns, nil
}

// rows returns those below the header, up to one more than most.
func (t *table) rows(most int) ([]row, error) {
	var rows []row
	sawBareQuote := false
	for reader := t.reader(); len(rows) <= most; {
		next, err := nextRow(reader)
		fault, malformed := errors.AsType[*csv.ParseError](err)
		switch {
		case malformed && fault.Line < t.header.line:
		case errors.Is(err, csv.ErrBareQuote):
			sawBareQuote = true
		case malformed:
			return nil, errorf(fault.StartLine, "a quoted cell is not closed; close it, and double any quote inside it")
		case err != nil && sawBareQuote:
			// Lazy reading is safe only now: it would let an unclosed quote swallow the rows after it.
			t.bareQuotes = true
			return t.rows(most)
		case err != nil:
			return rows, nil
		case next.line <= t.header.line || slices.Equal(next.cells, t.header.cells):
		case len(next.cells) > len(t.header.cells):
			return nil, errorf(next.line, "the row has %d cells and the header %d; put a cell that holds %q in quotes",
				len(next.cells), len(t.header.cells), t.separator)
		default:
			rows = append(rows, next)
		}
	}
	return rows, nil
}

func (t *table) read(most int) ([]Row, error) {
	columns, err := t.columns()
	if err != nil {
		return nil, err
	}
	rows, err := t.rows(most)
	if err != nil {
		return nil, err
	}
	readers := make([]cellReader, len(columns))
	for i, c := range columns {
		readers[i] = readerOf(c, columns, rows, t.separator)
	}
	if len(rows) > 1 && isTotal(rows, columns, readers) {
		return nil, errorf(rows[len(rows)-1].line, "this row adds up the others, and would be taken for one more item; delete it")
	}
	items := make([]Row, len(rows))
	for i, row := range rows {
		items[i].Line = row.line
		items[i].JSON, items[i].Err = row.object(columns, readers)
	}
	return items, nil
}

func (r row) object(columns []column, readers []cellReader) (string, error) {
	var members []string
	for i, c := range columns {
		cell := c.cell(r)
		if cell == "" && c.Required {
			return "", errorf(r.line, "%s is empty; fill it in, or delete the row", c.Name)
		} else if cell == "" {
			continue
		}
		value, err := readers[i](cell)
		if err != nil {
			return "", errorf(r.line, "%s is %.100q, %v", c.Name, cell, err)
		}
		members = append(members, plainjson.Quote(c.Name)+":"+value)
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

// isTotal reports whether the last row is labelled as a total and holds the sum of some column.
func isTotal(rows []row, columns []column, readers []cellReader) bool {
	last := rows[len(rows)-1]
	if !slices.ContainsFunc(last.cells, func(cell string) bool {
		return slices.Contains([]string{"total", "totals", "grandtotal", "subtotal", "sum"}, plainName(cell))
	}) {
		return false
	}
	for i, c := range columns {
		number := func(r row) float64 {
			text, _ := readers[i](c.cell(r)) // what is no number adds nothing
			value, _ := strconv.ParseFloat(text, 64)
			return value
		}
		sum := 0.0
		for _, r := range rows[:len(rows)-1] {
			sum += number(r)
		}
		if sum != 0 && math.Abs(sum-number(last)) < 0.01 {
			return true
		}
	}
	return false
}
