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
)

// TOML returns a file's table as a JSON object, with its keys in the order written
// and its dates and times as ISO 8601 strings.
func TOML(data []byte) ([]byte, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		fault := &Error{Detail: strings.TrimPrefix(err.Error(), "toml: ")}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			fault.Line, _ = located.Position()
		}
		return nil, fault
	}
	var out strings.Builder
	err = orderOf([]byte(text)).write(&out, table)
	return []byte(out.String()), err
}

// A keyOrder ranks the keys below one path by first appearance. The items of a list share one.
type keyOrder struct {
	rank     int
	children map[string]*keyOrder
}

func orderOf(document []byte) *keyOrder {
	root := &keyOrder{}
	table := root
	var parser unstable.Parser
	for parser.Reset(document); parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = root.descend(node.Key())
		default:
			table.note(node)
		}
	}
	return root
}

func (o *keyOrder) descend(key unstable.Iterator) *keyOrder {
	for key.Next() {
		o = o.child(string(key.Node().Data))
	}
	return o
}

func (o *keyOrder) child(name string) *keyOrder {
	if o.children == nil {
		o.children = map[string]*keyOrder{}
	}
	if o.children[name] == nil {
		o.children[name] = &keyOrder{rank: len(o.children)}
	}
	return o.children[name]
}

func (o *keyOrder) note(node *unstable.Node) {
	switch node.Kind {
	case unstable.KeyValue:
		o.descend(node.Key()).note(node.Value())
	case unstable.InlineTable, unstable.Array:
		for children := node.Children(); children.Next(); {
			o.note(children.Node())
		}
	}
}

func (o *keyOrder) write(out *strings.Builder, value any) error {
	var err error
	switch value := value.(type) {
	case map[string]any:
		out.WriteByte('{')
		for i, name := range slices.SortedFunc(maps.Keys(value), func(a, b string) int { return o.child(a).rank - o.child(b).rank }) {
			out.WriteString(comma(i) + quote(name) + ":")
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
		out.WriteString(quote(value.Format(time.RFC3339Nano)))
	default: // a string, or a local date or time
		out.WriteString(quote(fmt.Sprint(value)))
	}
	return err
}

func comma(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}
