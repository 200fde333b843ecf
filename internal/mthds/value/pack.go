package value

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// In the packed form, scalars and dicts stand as themselves and every array starts with one of these tags.
const (
	tagList     template.String = "list"     // the items
	tagContent  template.String = "content"  // the concept, then the fields' values, or one dict if it is open
	tagContents template.String = "contents" // the concept, then the items
	tagDate     template.String = "date"     // the text
	tagTime     template.String = "time"     // the text
	tagDateTime template.String = "datetime" // the text
)

var errNotPacked = errors.New("not a packed value")

// Pack returns c in a form from which [Unpack] makes an equal content. Unlike
// [Content.JSON], it keeps the concept of every part.
func (c *Content) Pack() json.RawMessage { return compactJSON(pack(c)) }

// Unpack reads what [Content.Pack] wrote for a content of library.
func Unpack(library *ir.Library, packed json.RawMessage) (*Content, error) {
	v, err := template.FromJSON(packed)
	if err != nil {
		return nil, fmt.Errorf("unpack a value: %w", err)
	}
	u := unpacker{library: library}
	content, ok := u.unpack(v).(*Content)
	if !ok || u.broken {
		return nil, errNotPacked
	}
	return content, nil
}

func pack(v template.Value) template.Value {
	tagged := func(values []template.Value, head ...template.Value) template.List {
		for _, item := range values {
			head = append(head, pack(item))
		}
		return head
	}
	text, _ := iso(v, zoneInJSON)
	switch v := v.(type) {
	case template.List:
		return tagged(v, tagList)
	case *template.Dict:
		return mapMembers(v, pack)
	case *Content:
		ref := template.String(v.Concept.Ref())
		switch {
		case v.list:
			return tagged(v.values, tagContents, ref)
		case v.Concept.Open:
			return template.List{tagContent, ref, mapMembers(v, pack)}
		}
		return tagged(v.values, tagContent, ref)
	case template.Date:
		return template.List{tagDate, template.String(text)}
	case template.Time:
		return template.List{tagTime, template.String(text)}
	case template.DateTime:
		return template.List{tagDateTime, template.String(text)}
	}
	return v
}

func mapMembers(v template.Value, change func(template.Value) template.Value) *template.Dict {
	dict := &template.Dict{}
	all, _ := members(v)
	for name, inner := range all {
		dict.Set(name, change(inner))
	}
	return dict
}

type unpacker struct {
	library *ir.Library
	broken  bool
}

func (u *unpacker) unpack(v template.Value) template.Value {
	if dict, ok := v.(*template.Dict); ok {
		return mapMembers(dict, u.unpack)
	}
	list, ok := v.(template.List)
	if !ok || len(list) == 0 {
		return v
	}
	tag, _ := list[0].(template.String)
	rest := list[1:]
	for i, item := range rest {
		rest[i] = u.unpack(item)
	}
	if tag == tagList {
		return rest
	}
	if ok = len(rest) > 0; ok {
		switch text := scalarText(rest[0]); tag {
		case tagDate:
			v, ok = parseDate(text)
		case tagTime:
			v, ok = parseTime(text)
		case tagDateTime:
			v, ok = parseDateTime(text)
		default:
			v, ok = unpackContent(u.library.Concept(text), rest[1:], tag == tagContents)
		}
	}
	u.broken = u.broken || !ok
	return v
}

func unpackContent(concept *ir.Concept, values []template.Value, list bool) (*Content, bool) {
	switch {
	case concept == nil:
		return nil, false
	case concept.Open && !list && len(values) == 1:
		return openContent(concept, values[0])
	}
	return &Content{Concept: concept, values: values, list: list}, list || len(values) == len(concept.Fields)
}

// openContent gives an open concept all the members of v.
func openContent(concept *ir.Concept, v template.Value) (*Content, bool) {
	content := &Content{Concept: concept}
	all, ok := members(v)
	if ok {
		for name, inner := range all {
			content.add(name, inner)
		}
	}
	return content, ok
}
