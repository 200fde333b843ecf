package value

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// JSON returns the content as the run API shows it: fields in order, nulls kept,
// 2.0 apart from 2, and a list as {"items": [...]}.
func (c *Content) JSON() json.RawMessage { return compactJSON(c) }

func compactJSON(v template.Value) json.RawMessage {
	return jsonStyle{zone: zoneInJSON}.append(make([]byte, 0, likelySize(v)), v, 0)
}

// likelySize is room for v as JSON in most cases, so that a large one is not copied as it grows.
func likelySize(v template.Value) (size int) {
	const nameAndMarks, escapedShare = 24, 32
	switch v := v.(type) {
	case template.String:
		size = len(v) + len(v)/escapedShare
	case *Content:
		return likelySize(template.List(v.values))
	case template.List:
		for _, item := range v {
			size += likelySize(item)
		}
	}
	return size + nameAndMarks
}

// A jsonStyle is a way to write JSON. The zero style is compact.
type jsonStyle struct {
	// indented puts each member on a line of its own.
	indented bool
	// spaced puts a space after each colon and, on one line, each comma.
	spaced bool
	// ascii escapes every other character.
	ascii     bool
	omitNulls bool
	zone      string
}

func (s jsonStyle) append(out []byte, v template.Value, depth int) []byte {
	switch v := v.(type) {
	case template.String:
		return s.appendString(out, string(v))
	case template.Bool:
		return strconv.AppendBool(out, bool(v))
	case template.Int:
		return strconv.AppendInt(out, int64(v), 10)
	case template.Float:
		if isFinite(v) {
			return append(out, template.FormatFloat(float64(v))...)
		}
	case template.List:
		out = append(out, '[')
		for i, item := range v {
			out = s.append(s.separate(out, i, depth+1), item, depth+1)
		}
		return s.close(out, ']', len(v), depth)
	}
	if all, ok := members(v); ok {
		return s.appendObject(out, all, depth)
	}
	if text, ok := iso(v, s.zone); ok {
		return s.appendString(out, text)
	}
	return append(out, "null"...)
}

func (s jsonStyle) appendObject(out []byte, all iter.Seq2[string, template.Value], depth int) []byte {
	out = append(out, '{')
	count := 0
	for name, v := range all {
		if s.omitNulls && isNone(v) {
			continue
		}
		out = append(s.appendString(s.separate(out, count, depth+1), name), ':')
		if s.spaced {
			out = append(out, ' ')
		}
		out = s.append(out, v, depth+1)
		count++
	}
	return s.close(out, '}', count, depth)
}

// separate writes what goes before the i-th member.
func (s jsonStyle) separate(out []byte, i, depth int) []byte {
	if i > 0 {
		out = append(out, ',')
	}
	switch {
	case s.indented:
		return append(append(out, '\n'), strings.Repeat("    ", depth)...)
	case s.spaced && i > 0:
		return append(out, ' ')
	}
	return out
}

func (s jsonStyle) close(out []byte, bracket byte, count, depth int) []byte {
	if count > 0 {
		out = s.separate(out, 0, depth)
	}
	return append(out, bracket)
}

func (s jsonStyle) appendString(out []byte, text string) []byte {
	const escaped, letters = "\"\\\n\r\t\b\f", `"\nrtbf`
	out = append(slices.Grow(out, len(text)+len(`""`)), '"')
	valid := !s.ascii && utf8.ValidString(text)
	for {
		plain := 0
		for ; plain < len(text); plain++ {
			if c := text[plain]; c < ' ' || c == '"' || c == '\\' || c > '~' && !valid {
				break
			}
		}
		r, size := utf8.DecodeRuneInString(text[plain:])
		out, text = append(out, text[:plain]...), text[plain+size:]
		switch {
		case size == 0:
			return append(out, '"')
		case r > '~' && !s.ascii:
			out = utf8.AppendRune(out, r)
		case strings.ContainsRune(escaped, r):
			out = append(out, '\\', letters[strings.IndexRune(escaped, r)])
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
}

func isFinite(f template.Float) bool { return !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) }

// object returns the dict of keys and values that alternate.
func object(pairs ...any) *template.Dict {
	dict := &template.Dict{}
	for i := 0; i < len(pairs); i += 2 {
		v, ok := pairs[i+1].(template.Value)
		if !ok {
			v = template.String(pairs[i+1].(string))
		}
		dict.Set(pairs[i].(string), v)
	}
	return dict
}
