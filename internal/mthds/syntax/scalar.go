package syntax

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Int returns the value of an Integer.
func (n *Node) Int() int64 {
	value, _ := strconv.ParseInt(n.Text, 0, 64) // Parse has checked it
	return value
}

// Float returns the value of a Float or an Integer.
func (n *Node) Float() float64 {
	if n.Kind == Integer {
		return float64(n.Int())
	}
	if strings.HasSuffix(n.Text, "nan") {
		return math.NaN()
	}
	value, _ := strconv.ParseFloat(strings.ReplaceAll(n.Text, "_", ""), 64) // too large is infinite
	return value
}

// Bool returns the value of a Bool.
func (n *Node) Bool() bool { return n.Text == "true" }

// ISO returns a Date, Time or DateTime in RFC 3339 form, seconds included.
func (n *Node) ISO() string {
	text := strings.ToUpper(strings.Replace(n.Text, " ", "T", 1))
	if n.Kind == Date {
		return text
	}
	if end := strings.IndexByte(text, ':') + 3; !strings.HasPrefix(text[end:], ":") {
		return text[:end] + ":00" + text[end:]
	}
	return text
}

// JSON returns the value with its keys in order. A float keeps its point, dates
// and times become strings, and inf and nan become null.
func (n *Node) JSON() json.RawMessage { return n.appendJSON(nil) }

func (n *Node) appendJSON(out []byte) []byte {
	switch n.Kind {
	case Table, Array:
		brackets := "[]"
		if n.Kind == Table {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			if n.Kind == Table {
				out = append(appendQuoted(out, item.Key), ':')
			}
			out = item.appendJSON(out)
		}
		return append(out, brackets[1])
	case String:
		return appendQuoted(out, n.Text)
	case Integer:
		return strconv.AppendInt(out, n.Int(), 10)
	case Float:
		number, err := json.Marshal(n.Float())
		if err != nil {
			return append(out, "null"...)
		}
		if !strings.ContainsAny(string(number), ".e") {
			number = append(number, ".0"...)
		}
		return append(out, number...)
	case Bool:
		return append(out, n.Text...)
	default:
		return appendQuoted(out, n.ISO())
	}
}

func appendQuoted(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always has a JSON form
	return append(out, quoted...)
}
