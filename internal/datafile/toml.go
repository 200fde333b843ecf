package datafile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pipelain/pipelain-mcp/internal/textfile"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
)

// TOML returns a file's table as a JSON object, with its keys in the order written
// and its dates and times as ISO 8601 strings.
func TOML(data []byte) ([]byte, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	if err := textfile.CheckTOMLSize(text); err != nil {
		return nil, errorf(0, "%v; write so much data as JSON", err)
	}
	order, err := orderOf([]byte(text))
	if err != nil {
		return nil, err
	}
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		fault := &Error{Detail: strings.TrimPrefix(err.Error(), "toml: ")}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			fault.Line, fault.Detail = line, textfile.NameCharacter(fault.Detail, text, line, column)
		}
		return nil, fault
	}
	var out strings.Builder
	err = order.write(&out, table)
	return []byte(out.String()), err
}

// A keyOrder ranks the keys below one path by first appearance. The items of a list share one.
type keyOrder struct {
	rank     int
	depth    int
	children map[string]*keyOrder
}

const maxDepth = 100

// orderOf also bounds the nesting of dotted keys, which the decoder does not. It leaves syntax errors to the decoder.
func orderOf(document []byte) (*keyOrder, error) {
	root := &keyOrder{}
	table, shallow := root, true
	var parser unstable.Parser
	for parser.Reset(document); shallow && parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table, unstable.ArrayTable:
			table, shallow = root.descend(node.Key())
		default:
			shallow = table.note(node)
		}
	}
	// The parser has a limit too, far above ours.
	if !shallow || parser.Error() != nil && strings.Contains(parser.Error().Error(), "nested more than") {
		return nil, errorf(0, "its tables and arrays are nested more than %d deep", maxDepth)
	}
	return root, nil
}

func (o *keyOrder) descend(key unstable.Iterator) (_ *keyOrder, shallow bool) {
	for key.Next() && o.depth <= maxDepth {
		o = o.child(string(key.Node().Data))
	}
	return o, o.depth <= maxDepth
}

func (o *keyOrder) child(name string) *keyOrder {
	if o.children == nil {
		o.children = map[string]*keyOrder{}
	}
	if o.children[name] == nil {
		o.children[name] = &keyOrder{rank: len(o.children), depth: o.depth + 1}
	}
	return o.children[name]
}

func (o *keyOrder) note(node *unstable.Node) (shallow bool) {
	switch node.Kind {
	case unstable.KeyValue:
		below, shallow := o.descend(node.Key())
		return shallow && below.note(node.Value())
	case unstable.InlineTable, unstable.Array:
		for children := node.Children(); children.Next(); {
			if !o.note(children.Node()) {
				return false
			}
		}
	}
	return true
}

func (o *keyOrder) write(out *strings.Builder, value any) error {
	var err error
	switch value := value.(type) {
	case map[string]any:
		out.WriteByte('{')
		for i, name := range slices.SortedFunc(maps.Keys(value), func(a, b string) int { return o.child(a).rank - o.child(b).rank }) {
			out.WriteString(comma(i) + plainjson.Quote(name) + ":")
			err = errors.Join(err, o.child(name).write(out, value[name]))
		}
		out.WriteByte('}')
	case []any:
		out.WriteByte('[')
		for i, item := range value {
			out.WriteString(comma(i))
			err = errors.Join(err, o.write(out, item))
		}
		out.WriteByte(']')
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return errorf(0, "%v is not a number that a method can take", value)
		}
		text := strconv.FormatFloat(value, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		out.WriteString(text)
	case int64, bool:
		fmt.Fprint(out, value)
	case time.Time:
		out.WriteString(plainjson.Quote(value.Format(time.RFC3339Nano)))
	default: // a string, or a local date or time
		out.WriteString(plainjson.Quote(fmt.Sprint(value)))
	}
	return err
}

func comma(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}
