package template

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// FromJSON converts a JSON document, keeping the order of keys and the difference between 2 and 2.0.
// An integer that does not fit in 64 bits becomes a Float.
func FromJSON(data []byte) (Value, error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil { // which also bounds the nesting
		return nil, err
	}
	return fromJSON(gjson.ParseBytes(data)), nil
}

func fromJSON(r gjson.Result) Value {
	switch {
	case r.IsObject():
		d := &Dict{}
		for key, v := range r.ForEach {
			d.Set(key.Str, fromJSON(v))
		}
		return d
	case r.IsArray():
		list := List{}
		for _, v := range r.ForEach {
			list = append(list, fromJSON(v))
		}
		return list
	case r.IsBool():
		return Bool(r.Bool())
	case r.Type == gjson.String:
		return String(r.Str)
	case r.Type == gjson.Null:
		return None{}
	}
	if n, err := strconv.ParseInt(r.Raw, 10, 64); err == nil {
		return Int(n)
	}
	return Float(r.Num)
}

// jsonWriter writes JSON as Jinja's tojson does: in ASCII, and safe inside HTML.
type jsonWriter struct {
	*state
	b        strings.Builder
	indent   string
	indented bool
}

func toJSONFilter(c call) Value {
	w := &jsonWriter{state: c.state, indented: c.given(0)}
	var ok bool
	if w.indent, ok = text(c.positional[0]); !ok {
		w.indent = c.repeatText(" ", c.int(0, 0))
	}
	w.value(c.sortKeys(c.self), 0)
	return Markup(w.b.String())
}

func (w *jsonWriter) value(v Value, level int) {
	switch v := v.(type) {
	case String, Markup:
		w.string(w.str(v))
	case *Dict:
		w.container("{}", v.Len(), level, func(i int) {
			key, ok := text(v.keys[i])
			if !ok {
				key = w.scalar(v.keys[i])
			}
			w.string(key)
			w.write(&w.b, ": ")
			w.value(v.values[i], level+1)
		})
	case List, Tuple:
		items, _ := elements(v)
		w.container("[]", len(items), level, func(i int) { w.value(items[i], level+1) })
	default:
		if group, ok := v.(*view); ok && group.kind == groupKind {
			w.value(w.sortKeys(List(group.items)), level)
			return
		}
		w.write(&w.b, w.scalar(v))
	}
}

func (w *jsonWriter) container(brackets string, n, level int, item func(i int)) {
	w.enter()
	defer w.leave()
	w.b.WriteByte(brackets[0])
	for i := range n {
		if i > 0 {
			w.b.WriteByte(',')
		}
		if w.indented {
			w.write(&w.b, "\n"+w.repeatText(w.indent, level+1))
		} else if i > 0 {
			w.b.WriteByte(' ')
		}
		item(i)
	}
	if w.indented && n > 0 {
		w.write(&w.b, "\n"+w.repeatText(w.indent, level))
	}
	w.b.WriteByte(brackets[1])
}

func (w *jsonWriter) scalar(v Value) string {
	switch v := v.(type) {
	case None:
		return "null"
	case Bool:
		return strconv.FormatBool(bool(v))
	case Int:
		return scalarRepr(v)
	case Float:
		if math.IsNaN(float64(v)) {
			return "NaN"
		}
		return strings.Replace(scalarRepr(v), "inf", "Infinity", 1)
	}
	w.need(v)
	panic(w.errorf("tojson cannot write %s: %s", aType(v), advice(v, "convert it with |string or |list first")))
}

func (w *jsonWriter) string(t string) {
	w.spendEach(len(t)+2, 2)
	w.b.WriteByte('"')
	for _, r := range t {
		switch i := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case i >= 0:
			w.b.Write([]byte{'\\', `"\bfnrt`[i]})
		case r < ' ' || r > '~' || strings.ContainsRune("<>&'", r):
			for _, unit := range utf16.AppendRune(nil, r) {
				w.spend(2 * costNode)
				fmt.Fprintf(&w.b, `\u%04x`, unit)
			}
		default:
			w.b.WriteRune(r)
		}
	}
	w.b.WriteByte('"')
}
