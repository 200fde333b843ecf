package table

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A cell is a JSON scalar, which is a date if its field is.
type cell struct {
	gjson.Result
	isDate bool
}

func text(s string) cell { return cell{Result: gjson.Result{Type: gjson.String, Str: s}} }

func number(n int) cell { return cell{Result: gjson.Parse(strconv.Itoa(n))} }

// A column is told from one of the same name by whether it is the table's own or the output's.
type column struct {
	name string
	own  bool
}

type sheet struct {
	name    string
	columns []column
	index   map[column]int
	rows    [][]cell
}

// An entry is a cell on its way to its column.
type entry struct {
	column
	cell
}

func own(name string, value cell) entry { return entry{column{name, true}, value} }

func (s *sheet) add(entries []entry) {
	var row []cell
	for _, e := range entries {
		at, known := s.index[e.column]
		if !known {
			at, s.index[e.column], s.columns = len(s.columns), len(s.columns), append(s.columns, e.column)
		}
		row = append(row, make([]cell, max(0, at+1-len(row)))...)
		row[at] = e.cell
	}
	s.rows = append(s.rows, row)
}

func (s *sheet) header() []cell {
	header := make([]cell, len(s.columns))
	for i, c := range s.columns {
		if _, clash := s.index[column{c.name, true}]; clash && !c.own {
			c.name = "output." + c.name
		}
		header[i] = text(c.name)
	}
	return header
}

// A layout gathers sheets, in the order in which they are first needed.
type layout struct {
	sheets []*sheet
	// reviewed is set if checks found anything.
	reviewed bool
}

func (l *layout) sheet(name string) *sheet {
	i := slices.IndexFunc(l.sheets[1:], func(s *sheet) bool { return s.name == name })
	if i < 0 {
		l.sheets = append(l.sheets, &sheet{name: name, index: map[column]int{}})
		return l.sheets[len(l.sheets)-1]
	}
	return l.sheets[1+i]
}

func (t Table) sheets() []*sheet {
	main := &sheet{name: mainSheet, index: map[column]int{}}
	l := &layout{sheets: []*sheet{main}}
	l.reviewed = slices.ContainsFunc(t.Items, func(item spec.ItemResult) bool { return len(item.Flags)+len(item.Evidence) > 0 })
	if values, ok := t.list(); ok {
		for i, value := range values {
			key := []entry{own("#", number(i+1))}
			main.add(l.flatten(slices.Clone(key), value, itemOf(t.Output), position{key: key}))
		}
	} else {
		for i, item := range t.Items {
			main.add(t.row(l, i, item))
		}
	}
	l.review(t.Items)
	return l.sheets
}

func (t Table) row(l *layout, i int, item spec.ItemResult) []entry {
	var key, row []entry
	if item.Source != "" {
		key = []entry{own("source", text(item.Source))}
		row = append(slices.Clone(key), own("status", text(string(item.Status))), own("error", text(errorOf(item))))
	}
	if l.reviewed {
		var flags []string
		for _, flag := range item.Flags {
			flags = append(flags, strings.TrimSuffix(flag.Check+": "+flag.Path, ": "))
		}
		row = append(row, own("flags", text(strings.Join(flags, "; "))))
	}
	if t.Inputs != nil && gjson.ParseBytes(t.Inputs[i]).IsObject() {
		for _, e := range l.flatten(nil, gjson.ParseBytes(t.Inputs[i]), spec.Node{}, position{column: "input", key: key, sheet: "input"}) {
			row = append(row, own(e.name, e.cell))
		}
	}
	output, node := gjson.ParseBytes(item.Output), t.Output
	if node.Kind == spec.NodeList {
		node.Name = "items"
		node = spec.Node{Fields: []spec.Node{node}}
	}
	if output.Type == gjson.Null {
		return row
	}
	return l.flatten(row, output, node, position{key: key})
}

// review gives flags and evidence a sheet each.
func (l *layout) review(items []spec.ItemResult) {
	row := func(item spec.ItemResult, entries ...entry) []entry {
		if item.Source == "" {
			return entries
		}
		return append([]entry{own("source", text(item.Source))}, entries...)
	}
	flags, evidence := &sheet{name: "flags", index: map[column]int{}}, &sheet{name: "evidence", index: map[column]int{}}
	for _, item := range items {
		for _, f := range item.Flags {
			flags.add(row(item, own("check", text(f.Check)), own("path", text(f.Path)), own("detail", text(f.Detail))))
		}
		for _, e := range item.Evidence {
			page := cell{}
			if e.Page > 0 {
				page = number(e.Page)
			}
			evidence.add(row(item, own("path", text(e.Path)), own("in", text(e.In)), own("page", page), own("quote", text(e.Quote))))
		}
	}
	l.sheets = append(l.sheets, slices.DeleteFunc([]*sheet{flags, evidence}, func(s *sheet) bool { return s.rows == nil })...)
}

// A position is where a value goes: its column, the sheet that it would have if it were a list, and the cells that name its row.
type position struct {
	column, sheet string
	key           []entry
}

func (p position) member(name string) position {
	p.column, p.sheet = strings.TrimPrefix(p.column+"."+name, "."), strings.TrimPrefix(p.sheet+"."+name, ".")
	return p
}

func itemOf(list spec.Node) spec.Node {
	if list.Item == nil {
		return spec.Node{}
	}
	return *list.Item
}

// flatten adds a value's scalars to a row, and its lists to their own sheets.
func (l *layout) flatten(row []entry, value gjson.Result, node spec.Node, at position) []entry {
	switch {
	case value.IsArray():
		name := cmp.Or(at.sheet, "items")
		for i, item := range value.Array() {
			key := append(slices.Clip(at.key), own(name+" #", number(i+1)))
			sheet, below := l.sheet(name), position{sheet: name, key: key}
			if item.IsArray() {
				below.sheet += ".items"
			}
			sheet.add(l.flatten(slices.Clone(key), item, itemOf(node), below))
		}
	case value.IsObject():
		for name, inner := range value.ForEach {
			var field spec.Node
			if i := slices.IndexFunc(node.Fields, func(f spec.Node) bool { return f.Name == name.Str }); i >= 0 {
				field = node.Fields[i]
			}
			row = l.flatten(row, inner, field, at.member(name.Str))
		}
	case value.Type == gjson.Null && node.Kind == spec.NodeObject:
		for _, field := range node.Fields {
			row = l.flatten(row, value, field, at.member(field.Name))
		}
	case value.Type != gjson.Null || node.Kind != spec.NodeList:
		row = append(row, entry{column{name: cmp.Or(at.column, "value")}, cell{value, node.Kind == spec.NodeDate}})
	}
	return row
}
