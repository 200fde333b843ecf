package page

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/pipelain/pipelain-mcp/spec"
)

// SVG neither wraps nor clips text, so lengths are counted here, in the cells of a terminal.

func cellsOf(r rune) int {
	if r >= utf8.RuneSelf {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			return 2
		}
	}
	return 1
}

// fit returns the longest start of text that takes at most limit cells, and how many it takes.
func fit(text string, limit int) (head string, cells int) {
	for i, r := range text {
		if cells+cellsOf(r) > limit {
			return text[:i], cells
		}
		cells += cellsOf(r)
	}
	return text, cells
}

// clip shortens text to limit cells, marking a cut.
func clip(text string, limit int) string {
	if head, _ := fit(text, limit); len(head) == len(text) {
		return text
	}
	head, _ := fit(text, limit-1)
	return head + "…"
}

// twoLines wraps text into at most two lines of limit cells.
func twoLines(text string, limit int) (first, second string) {
	text = strings.TrimSpace(text)
	first, _ = fit(text, limit)
	if space := strings.LastIndexAny(first, " \n"); len(first) < len(text) && space > 0 {
		first = first[:space]
	}
	return first, clip(strings.TrimSpace(text[len(first):]), limit)
}

// shortName drops a ref's domain.
func shortName(ref string) string { return ref[strings.LastIndexByte(ref, '.')+1:] }

// typeOf spells a slot's type as an author would: Invoice, Page[], Text?.
func typeOf(slot spec.Slot) string {
	name := shortName(slot.TypeRef)
	switch {
	case slot.Multiplicity == spec.Variable:
		return name + "[]"
	case slot.Multiplicity == spec.Fixed:
		return name + "[" + strconv.Itoa(slot.ItemCount) + "]"
	case slot.Presence == spec.Optional:
		return name + "?"
	case slot.Presence == spec.Force:
		return name + "!"
	}
	return name
}

// labelOf is a slot's name and type, or whichever of them it has.
func labelOf(slot spec.Slot) string {
	if slot.Name == "" || slot.TypeRef == "" {
		return slot.Name + typeOf(slot)
	}
	return slot.Name + ": " + typeOf(slot)
}
