package capabilities

import (
	"fmt"
	"sort"
	"strings"

	"github.com/tidwall/gjson"
)

// A Cut says what part of a value was left out, as a path that reads it.
type Cut struct {
	Path string `json:"path"`
	// Omitted counts characters, items or members.
	Omitted int `json:"omitted"`
}

// shrink returns a JSON value within room bytes, and what it cut to get there.
// It keeps the value's structure, and whole items in preference to parts of many.
func shrink(value string, room int) (string, []Cut) {
	return shrinkAt(gjson.Parse(value), room, position{path: "$"})
}

func shrinkAt(value gjson.Result, room int, at position) (string, []Cut) {
	if len(value.Raw) <= room {
		return value.Raw, nil
	}
	switch {
	case value.Type == gjson.String:
		return shrinkText(value.Str, room, at)
	case value.IsArray():
		return shrinkList(value.Array(), room, at)
	case value.IsObject():
		return shrinkObject(value, room, at)
	}
	return value.Raw, nil
}

const (
	cutMark = `"…"`
	// leastRoom is the least in which a part of a value is worth showing.
	leastRoom = 40
)

func shrinkText(text string, room int, at position) (string, []Cut) {
	if whole := quote(text); len(whole) <= room {
		return whole, nil
	}
	runes := []rune(text)
	head := func(n int) string { return quote(string(runes[:n]) + "…") }
	kept := max(0, sort.Search(min(len(runes), room), func(n int) bool { return len(head(n)) > room })-1)
	return head(kept), []Cut{{Path: at.from(kept), Omitted: len(runes) - kept}}
}

func shrinkList(items []gjson.Result, room int, at position) (string, []Cut) {
	var kept []string
	var cuts []Cut
	room -= len("[]" + cutMark)
	for i, item := range items {
		text := item.Raw
		if len(text) >= room {
			if i > 0 || room < leastRoom {
				break
			}
			text, cuts = shrinkAt(item, room-1, at.item(0))
		}
		kept, room = append(kept, text), room-len(text)-1
	}
	if omitted := len(items) - len(kept); omitted > 0 {
		cuts = append(cuts, Cut{Path: at.from(len(kept)), Omitted: omitted})
		kept = append(kept, cutMark)
	}
	return arrayOf(kept), cuts
}

// shrinkObject shares the room evenly among the members that are too large, so
// that a long one does not push out the short ones after it.
func shrinkObject(value gjson.Result, room int, at position) (string, []Cut) {
	type entry struct {
		name  string
		value gjson.Result
	}
	var entries []entry
	omitted := 0
	room -= len("{}" + cutMark + ":" + cutMark)
	spare := room
	for key, member := range value.ForEach {
		overhead := len(quote(key.Str)) + len(":,")
		if spare -= overhead + min(len(member.Raw), leastRoom); spare < 0 {
			omitted++
			continue
		}
		entries, room = append(entries, entry{key.Str, member}), room-overhead
	}
	each := sort.Search(max(room, 0)+1, func(each int) bool {
		total := 0
		for _, e := range entries {
			total += min(len(e.value.Raw), each)
		}
		return total > room
	}) - 1

	var kept object
	var cuts []Cut
	for _, e := range entries {
		text, inner := shrinkAt(e.value, each, at.member(e.name))
		kept.add(e.name, text)
		cuts = append(cuts, inner...)
	}
	if omitted > 0 {
		kept.add("…", cutMark)
		cuts = append(cuts, Cut{Path: at.from(len(entries)), Omitted: omitted})
	}
	return kept.String(), cuts
}

// A position is a place in a value, written as a path. If the value there is a
// slice of another, offset is where the slice began. If it was gathered from
// every item of a list, each is the path that was followed in them.
type position struct {
	path   string
	offset int
	each   string
}

func (p position) member(name string) position {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) }) {
		return position{path: p.path + "[" + quote(name) + "]"}
	}
	return position{path: p.path + "." + name}
}

func (p position) item(i int) position {
	return position{path: fmt.Sprintf("%s[%d]%s", p.path, p.offset+i, p.each)}
}

// from is the path of everything here from the i-th character, item or member on.
func (p position) from(i int) string {
	if p.each != "" {
		return fmt.Sprintf("%s[%d:][*]%s", p.path, p.offset+i, p.each)
	}
	return fmt.Sprintf("%s[%d:]", p.path, p.offset+i)
}
