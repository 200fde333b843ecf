package value

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// tableURL returns the address of the CSV file that stands for a list of structures.
func tableURL(concept *ir.Concept, v template.Value) (string, bool) {
	if concept.Holds != "" || concept.Open || bareKind(concept) != "" {
		return "", false
	}
	wrapped := slices.Equal(memberNames(v), []string{"url"})
	if wrapped {
		v, _ = member(v, "url")
	}
	text, _ := v.(template.String)
	url := string(text)
	if strings.HasPrefix(url, spec.StorageScheme) {
		return url, !wrapped || concept.Field("url") == nil || isTableName(url)
	}
	return url, strings.HasPrefix(url, "data:text/csv") || isTableName(url)
}

func isTableName(url string) bool {
	path, _, _ := strings.Cut(strings.ToLower(url), "?")
	return strings.HasSuffix(path, ".csv") || strings.HasSuffix(path, ".tsv")
}

// table reads a CSV file as a list of objects, one for each row below the header.
func (r *inputReader) table(concept *ir.Concept, url string) (template.Value, error) {
	data, err := r.fetch(url)
	if err != nil {
		problem := spec.AsProblem(err)
		return nil, problem.With("input", r.input.Name).At(spec.Location{Input: r.input.Name})
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, r.unreadableTable(err)
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator(text), -1
	header, err := reader.Read()
	if err != nil {
		return nil, r.unreadableTable(err)
	}
	columns, err := r.columns(concept, header)
	if err != nil {
		return nil, err
	}
	rows := template.List{}
	for {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return rows, nil
		case err != nil:
			return nil, r.unreadableTable(err)
		case isBlank(cells):
			continue
		}
		line, _ := reader.FieldPos(0)
		if len(cells) > len(header) && !isBlank(cells[len(header):]) {
			return nil, r.problem(spec.InputInvalid, "Line %d of the CSV file for %q has %d cells, but its header has %d.", line, r.input.Name, len(cells), len(header)).
				Next("Put double quotes around each cell that holds a %q.", reader.Comma)
		}
		row := r.content(concept, rowObject(columns, cells), nil)
		if len(r.misfits) > 0 {
			return nil, r.problem(spec.InputInvalid, "Line %d of the CSV file for %q does not fit %s: %s.", line, r.input.Name, concept.Code, r.reasons()).
				With("field", r.misfits[0].at.String()).Next("Correct that line. Write numbers as 1234.5 and dates as 2026-01-31.")
		}
		rows = append(rows, row)
	}
}

// separator returns whichever of comma, semicolon and tab splits the header into most columns.
func separator(text string) rune {
	best, most := ',', 0
	for _, candidate := range ",;\t" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma = candidate
		if header, err := reader.Read(); err == nil && len(header) > most {
			best, most = candidate, len(header)
		}
	}
	return best
}

// columns returns the field that each column fills, or nil for one that fills none.
func (r *inputReader) columns(concept *ir.Concept, header []string) ([]*ir.Field, error) {
	columns := make([]*ir.Field, len(header))
	for i, title := range header {
		field := concept.Field(title)
		for _, candidate := range concept.Fields {
			if field == nil && foldName(candidate.Name) == foldName(title) {
				field = candidate
			}
		}
		if field != nil && slices.Contains(columns, field) {
			return nil, r.problem(spec.InputInvalid, "The CSV file for %q has two columns for %s.", r.input.Name, field.Name).Next("Remove or rename one of them.")
		}
		columns[i] = field
	}
	matched := slices.ContainsFunc(columns, func(field *ir.Field) bool { return field != nil })
	for _, field := range concept.Fields {
		if (field.Required || !matched) && !slices.Contains(columns, field) {
			return nil, r.problem(spec.InputInvalid, "The CSV file for %q has no column %s. Its first line is %s.", r.input.Name, field.Name, Excerpt(strings.Join(header, ", "))).
				With("field", field.Name).Next("Start the file with a line that names the columns: %s.", strings.Join(concept.FieldNames(), ","))
		}
	}
	return columns, nil
}

// rowObject leaves out an empty cell, unless its field must have a text.
func rowObject(columns []*ir.Field, cells []string) *template.Dict {
	row := &template.Dict{}
	for i, cell := range cells[:min(len(cells), len(columns))] {
		if field := columns[i]; field != nil && (strings.TrimSpace(cell) != "" || field.Required && field.Type.Kind == spec.ShapeText) {
			row.Set(field.Name, template.String(cell))
		}
	}
	return row
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func (r *inputReader) unreadableTable(err error) error {
	if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return r.problem(spec.InputFileUnreadable, "The CSV file for %q cannot be read: %v.", r.input.Name, err).
		With("file_type", "csv").With("reason", "malformed").Next("Save it as CSV in UTF-8, with a header line.")
}
