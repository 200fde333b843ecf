package capabilities

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

// EveryInput stands, as a name in each, for the inputs that are not otherwise given.
const EveryInput = "*"

// A varying input takes another value in each item.
type varying struct {
	spec.Node
	path string
	// column is the name that holds its value in a row, if that is not its own.
	column string
	// listed are its values, where they are given in place of a path.
	listed []gjson.Result
}

// SplitEach parts a value of each into a path and, after a #, the name of a column.
func SplitEach(value string) (path, column string) {
	if at := strings.LastIndexByte(value, '#'); at >= 0 && hasRows(value[:at]) {
		return value[:at], value[at+1:]
	}
	return value, ""
}

func hasRows(path string) bool {
	return !isPattern(path) && (isTable(path) || slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path))))
}

func badEach(reason, format string, args ...any) *spec.Problem {
	return spec.InvalidArgument("each", reason, format, args...)
}

// findItems returns the files or the rows that each names.
func (p *preparer) findItems(ctx context.Context, each gjson.Result) ([]givenItem, error) {
	inputs, err := p.varying(each)
	if err != nil {
		return nil, err
	}
	first := inputs[0]
	if first.listed != nil {
		return listedItems(first)
	}
	if hasRows(first.path) {
		return p.rowItems(ctx, inputs)
	}
	if !isFile(element(first.Node)) && isWorkbook(first.path) {
		return nil, unreadWorkbook(badEach("wrong_extension", ""), first.path)
	}
	paths, err := inWorkspace(ctx, p.Workshop, func(workspace *bundle.Workspace) ([]string, error) {
		return workspace.FindInputs("each", first.path, maxItems)
	})
	items := make([]givenItem, len(paths))
	for i, path := range paths {
		value := objectOf(fromFile, quote(path))
		if isFile(element(first.Node)) {
			value = quote(path)
		}
		items[i] = givenItem{source: path, inputs: givenInputs{values: gjson.Parse(objectOf(first.Name, value))}}
	}
	return items, err
}

// listedItems returns an item for each value that is written out in each.
func listedItems(input varying) ([]givenItem, error) {
	if len(input.listed) > maxItems {
		return nil, badEach("too_many", "each.%s has more than %d items.", input.Name, maxItems).Next("Split them over several runs.")
	}
	items := make([]givenItem, len(input.listed))
	for i, value := range input.listed {
		item := &items[i]
		item.source, item.inputs = fmt.Sprintf("%s:%d", input.Name, i+1), givenInputs{values: gjson.Parse(objectOf(input.Name, value.Raw))}
		item.fault = item.scan(true)
		if item.fault == nil && isFile(element(input.Node)) && value.Str != "" && !isRemote(value.Str) && !dataurl.Is(value.Str) {
			item.source = value.Str
		}
	}
	return items, nil
}

// scan refuses an item that is nested too deep or, if it is to look for them, holds a secret.
func (item *givenItem) scan(forSecrets bool) error {
	var plain bytes.Buffer
	if !collectText(&plain, item.inputs.values, maxInputsDepth) {
		return badEach("too_deep", "%s is nested more than %d deep.", item.source, maxInputsDepth).Next("Flatten it.")
	} else if forSecrets {
		return scanInput(item.source, plain.Bytes())
	}
	return nil
}

// varying checks each against the pipe's inputs and those that are given for all items.
func (p *preparer) varying(each gjson.Result) (inputs []varying, err error) {
	fixed := keysOf(p.overridden())
	isFree := func(name string) bool { return !slices.Contains(fixed, name) && !memberOf(each, name).Exists() }
	for name, source := range each.ForEach {
		fed, err := p.fedBy(name.Str, source, isFree)
		if err != nil {
			return nil, err
		}
		if name.Str != EveryInput && slices.Contains(fixed, name.Str) {
			return nil, badEach("mutually_exclusive", "The input %q is given both in each and for all items.", name.Str).Next("Keep one of them.")
		}
		inputs = append(inputs, fed...)
	}
	if len(inputs) == 0 {
		return nil, badEach("empty", "each leaves no input to take the items.").Next(`Name one, as in {"doc": "invoices/*.pdf"}.`)
	}
	if len(inputs) > 1 && slices.ContainsFunc(inputs, func(v varying) bool { return v.path != inputs[0].path || !hasRows(v.path) }) {
		return nil, badEach("ambiguous", "Only one input can take a list or the files of a pattern, and each has %s and %s.", inputs[0].Name, inputs[1].Name).
			Next("Name one input and give the others for all items; or give each of them the same .csv file, with a column for each.")
	}
	for _, field := range p.fields {
		if field.Required && valueOf(field.Gating) && !slices.Contains(fixed, field.Name) && !slices.ContainsFunc(inputs, func(v varying) bool { return v.Name == field.Name }) {
			return nil, spec.InputProblem(spec.InputMissing, field.Name, "The input %q (%s) is missing.", field.Name, conceptSpec(field)).Next("Give it for all items, or in each.")
		}
	}
	return inputs, nil
}

// fedBy returns the inputs that one member of each feeds. [EveryInput] takes only those that are free.
func (p *preparer) fedBy(name string, source gjson.Result, isFree func(string) bool) (inputs []varying, err error) {
	var listed []gjson.Result
	if source.IsArray() && source.Get("0").Exists() {
		listed = source.Array()
	}
	if len(listed) == 0 && strings.TrimSpace(source.Str) == "" {
		return nil, badEach("wrong_type", "each.%s must be a pattern, a folder, a .csv or .jsonl file, or a list of values.", clip.Ellipsis(name, 100)).Next(`Write it like {"doc": "invoices/*.pdf"}.`)
	}
	path, column := SplitEach(source.Str)
	for _, field := range p.fields {
		canTake := field.Required || hasRows(path) && column == "" && contentKey(field) != ""
		if field.Name == name || name == EveryInput && isFree(field.Name) && canTake {
			inputs = append(inputs, varying{field, path, column, listed})
		}
	}
	if name == EveryInput {
		return inputs, nil
	}
	return inputs, p.checkNames(gjson.Parse(objectOf(name, "null")))
}

// spreads reports whether the input is a structure, whose fields are a row's columns.
func (v varying) spreads() bool {
	return element(v.Node).Kind == spec.NodeObject && nativeOf(element(v.Node)) == "" && v.column == ""
}

func (p *preparer) rowItems(ctx context.Context, inputs []varying) ([]givenItem, error) {
	path := inputs[0].path
	file, err := inWorkspace(ctx, p.Workshop, func(workspace *bundle.Workspace) (*bundle.Input, error) {
		return workspace.ReadInput("each", "", path, maxInputsFileBytes)
	})
	if err != nil {
		return nil, err
	}
	rows, err := readRows(file, inputs)
	switch {
	case err != nil:
		problem := badEach("unreadable", "%s cannot be read: %v.", path, err)
		if err = fileFault(problem, path, err); len(inputs) == 1 && !inputs[0].spreads() && strings.Contains(problem.Detail, "column") {
			err = problem.Next("Correct %s, or name the column to read: %[1]s#COLUMN.", path)
		}
		return nil, err
	case len(rows) == 0:
		return nil, badEach("empty", "%s has no rows.", path).Next("Add a row for each item.")
	case len(rows) > maxItems:
		return nil, badEach("too_many", "%s has more than %d rows.", path, maxItems).Next("Split them over several runs.")
	}
	// The scanner has seen a table as a model will, but not JSON with its escapes undone.
	scanned := isTable(path) || trust.In(p.Env).File(spec.NewFile(file.Path, file.Data).SHA256)
	items := make([]givenItem, len(rows))
	for i, row := range rows {
		item := &items[i]
		if item.source = fmt.Sprintf("%s:%d", path, row.Line); row.Err != nil {
			item.fault = fileFault(spec.Problemf(spec.InputInvalid, "%s cannot be read: %v.", path, row.Err).At(spec.Location{}), path, row.Err)
			continue
		}
		item.inputs = givenInputs{values: rowInputs(gjson.Parse(row.JSON), inputs), dir: filepath.Dir(file.Path)}
		item.fault = item.scan(!scanned && strings.Contains(row.JSON, `\`))
	}
	return items, nil
}

func readRows(file *bundle.Input, inputs []varying) ([]datafile.Row, error) {
	if !isTable(inputs[0].path) {
		return datafile.JSONLines(file.Data, maxItems)
	}
	var columns []spec.Node
	for _, input := range inputs {
		own := element(input.Node)
		own.Name, own.Required = cmp.Or(input.column, input.Name), input.Required
		if nativeOf(own) == "Date" {
			own.Kind = spec.NodeDate
		}
		wanted := []spec.Node{own}
		if input.spreads() {
			wanted = own.Fields
		}
		for _, column := range wanted {
			if _, seen := fieldNamed(columns, column.Name); contentKey(column) == "" && column.Required && input.spreads() {
				return nil, fmt.Errorf("a row cannot give %s.%s, which holds more than one value; use a .jsonl file", input.Name, column.Name)
			} else if !seen {
				columns = append(columns, column)
			}
		}
	}
	return datafile.Rows(file.Data, columns, maxItems)
}

// rowInputs gives each input the row's member of its name or else, if it is a structure or the only one, the row.
func rowInputs(row gjson.Result, inputs []varying) gjson.Result {
	var values object
	for _, input := range inputs {
		value := memberOf(row, cmp.Or(input.column, input.Name))
		isField := input.spreads() && (declares(element(input.Node), input.Name) || value.Type != gjson.JSON)
		switch {
		case value.Type != gjson.Null && !isField:
			values.add(input.Name, value.Raw)
		case input.spreads() && len(inputs) > 1:
			var own object
			for _, field := range element(input.Node).Fields {
				if member := memberOf(row, field.Name); member.Exists() {
					own.add(field.Name, member.Raw)
				}
			}
			values.add(input.Name, own.String())
		case (len(inputs) == 1 || !row.IsObject()) && input.column == "" && input.Required:
			values.add(input.Name, row.Raw)
		}
	}
	return gjson.Parse(values.String())
}
