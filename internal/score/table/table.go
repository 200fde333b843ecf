// Package table lays a run's outputs out as sheets, and writes those as CSV, XLSX or JSON Lines.
package table

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Format is a way to write a table, and the extension of its files.
type Format string

// The formats.
const (
	CSV   Format = "csv"
	XLSX  Format = "xlsx"
	JSONL Format = "jsonl"
)

// A Table is what a run gave.
type Table struct {
	// Items has one result, with no Source, for a run that had no items.
	Items []spec.ItemResult
	// Inputs has an object for each item, whose members are shown beside its source; or is nil.
	Inputs []json.RawMessage
	// Output describes each item's output. It tells dates from texts.
	Output spec.Node
}

// A File is one of those that a table is written as.
type File struct {
	Name string
	Data []byte
}

const mainSheet = "results"

// Write returns the table's files, the main one first, and how many rows that has.
func (t Table) Write(format Format) (files []File, rows int, err error) {
	if format == JSONL {
		return t.lines()
	}
	sheets := t.sheets()
	if format == XLSX {
		data, err := workbook(sheets)
		return []File{{mainSheet + ".xlsx", data}}, len(sheets[0].rows), err
	}
	for i, sheet := range sheets {
		name := mainSheet
		if i > 0 {
			name += "-" + safeName(sheet.name)
		}
		files = append(files, File{name + ".csv", sheet.csv()})
	}
	return files, len(sheets[0].rows), nil
}

// list returns the rows of a run that had no items and gave a list.
func (t Table) list() (values []gjson.Result, ok bool) {
	if len(t.Items) != 1 || t.Items[0].Source != "" {
		return nil, false
	}
	output := gjson.ParseBytes(t.Items[0].Output)
	items := output.Get("items")
	return items.Array(), items.IsArray() && len(output.Map()) == 1 && t.Output.Kind != spec.NodeObject
}

func (t Table) lines() ([]File, int, error) {
	var rows []any
	if values, ok := t.list(); ok {
		for _, value := range values {
			rows = append(rows, json.RawMessage(value.Raw))
		}
	} else {
		for _, item := range t.Items {
			if item.Source == "" {
				rows = append(rows, item.Output)
				continue
			}
			rows = append(rows, struct {
				spec.ItemResult
				Error string `json:"error,omitempty"`
			}{item, errorOf(item)})
		}
	}
	data, err := jsonLines(rows)
	files := []File{{mainSheet + ".jsonl", data}}
	if first := t.Items[0]; err == nil && first.Source == "" && first.Flags != nil {
		data, err = jsonLines(first.Flags)
		files = append(files, File{mainSheet + "-flags.jsonl", data})
	}
	return files, len(rows), err
}

func jsonLines[T any](rows []T) ([]byte, error) {
	var out bytes.Buffer
	encoder := plainjson.NewEncoder(&out)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

func errorOf(item spec.ItemResult) string {
	if item.Problem == nil {
		return ""
	}
	return item.Problem.Detail
}

// safeName is fit for a file and for a sheet, whose name has at most 31 characters.
func safeName(name string) string {
	safe := []rune(strings.Map(func(r rune) rune {
		if r == '.' || spec.IsID(string(r)) {
			return r
		}
		return '_'
	}, name))
	return string(safe[max(0, len(safe)-27):])
}
