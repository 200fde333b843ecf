package docx

import (
	"html"
	"slices"
	"strings"
)

// In a template, each w:t is rewritten to hold Jinja source: whole tags, and the text between them escaped
// as HTML. A statement that governs whole paragraphs or rows is lifted out, into a node of this name.
const lifted = "jinja"

// A tag is one {{ }}, {% %} or {# #}.
type tag struct {
	// source is plain Jinja.
	source string
	// scope is the element that the tag says it stands for, as "w:tr" for {%tr ... %}, or empty.
	scope string
	// depth is 1 for a statement that opens a block, and -1 for one that closes it.
	depth int
	// in is the w:t that holds it.
	in *node
}

func (t tag) prints() bool { return t.source[1] == '{' }

// nextTag returns the bounds of the first tag. One that is never closed runs to the end, for Jinja to refuse.
func nextTag(text string) (start, end int, found bool) {
	for i := 0; i+1 < len(text); i++ {
		if kind := strings.IndexByte("{%#", text[i+1]); text[i] == '{' && kind >= 0 {
			if length := strings.Index(text[i+2:], [...]string{"}}", "%}", "#}"}[kind]); length >= 0 {
				return i, i + length + 4, true
			}
			return i, len(text), true
		}
	}
	return 0, 0, false
}

func newTag(text string, in *node) tag {
	// Word curls quotes as they are typed. Inside straight ones they are text.
	if !strings.ContainsAny(text, `"'`) {
		text = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'").Replace(text)
	}
	t := tag{source: strings.ReplaceAll(text, "\u00a0", " "), in: in}
	prefix, rest, _ := strings.Cut(t.source[2:], " ")
	// In {{p }} or {{r | upper}}, the letter is a variable.
	if slices.Contains([]string{"p", "r", "tr", "tc"}, prefix) && strings.IndexAny(strings.TrimSpace(rest), "}|.[~+-*/") != 0 {
		t.source, t.scope = t.source[:2]+" "+rest, "w:"+prefix
	}
	if t.source[1] == '%' {
		switch keyword, _, _ := strings.Cut(strings.Trim(t.source, "{}%-+ "), " "); {
		case strings.HasPrefix(keyword, "end"):
			t.depth = -1
		case slices.Contains([]string{"for", "if", "macro", "call", "filter", "with", "raw"}, keyword), keyword == "set" && !strings.Contains(text, "="):
			t.depth = 1
		}
	}
	return t
}

// gather moves each of a paragraph's tags into the run where it starts, since Word cuts text
// into runs wherever it likes. It also reports whether there is anything but tags.
func gather(paragraph *node) (tags []tag, hasText bool) {
	texts := slices.Collect(paragraph.all("w:t", "w:p"))
	var joined strings.Builder
	var owners []int
	for i, t := range texts {
		joined.WriteString(t.ownText())
		owners = append(owners, slices.Repeat([]int{i}, joined.Len()-len(owners))...)
	}
	whole, sources := joined.String(), make([]strings.Builder, len(texts))
	for at := 0; at < len(whole); {
		start, end, found := nextTag(whole[at:])
		if start, end = at+start, at+end; !found {
			start, end = len(whole), len(whole)
		}
		hasText = hasText || strings.TrimSpace(whole[at:start]) != ""
		for ; at < start; at++ {
			sources[owners[at]].WriteString(html.EscapeString(whole[at : at+1]))
		}
		if at = end; found {
			tags = append(tags, newTag(whole[start:end], texts[owners[start]]))
			sources[owners[start]].WriteString(tags[len(tags)-1].source)
		}
	}
	for i, t := range texts {
		t.children = []*node{{text: sources[i].String()}}
	}
	return tags, hasText
}

// lift gathers the tags below n, and returns what takes n's place. A paragraph or a row that holds
// nothing but statements is replaced by them. A block that opens in one cell and closes in another takes in the row.
func lift(n *node) (nodes []*node, tags []tag, hasText bool) {
	if n.name == "w:tr" || n.name == "w:tc" {
		return liftCells(n)
	}
	_, hasText = liftChildren(n, &tags)
	if n.name != "w:p" {
		return []*node{n}, tags, hasText || n.name == "w:drawing" || n.name == "w:pict"
	}
	own, hasOwnText := gather(n)
	hasText = hasText || hasOwnText || slices.ContainsFunc(own, tag.prints)
	breaks := n.child("w:pPr", "w:sectPr") != nil || slices.ContainsFunc(slices.Collect(n.all("w:br")), func(br *node) bool { return br.attr("w:type") == "page" })
	if standsFor(n, own) || len(own) > 0 && len(tags) == 0 && !hasText && !breaks {
		return []*node{liftOut(own)}, own, false
	}
	return []*node{n}, own, hasText
}

// liftChildren also returns the tags of each child.
func liftChildren(n *node, all *[]tag) (each [][]tag, hasText bool) {
	var children []*node
	for _, child := range n.children {
		nodes, tags, childHasText := lift(child)
		children, each, *all, hasText = append(children, nodes...), append(each, tags), append(*all, tags...), hasText || childHasText
	}
	n.children = children
	return each, hasText
}

func liftCells(n *node) (nodes []*node, tags []tag, hasText bool) {
	cells, hasText := liftChildren(n, &tags)
	switch {
	case standsFor(n, tags) && (n.name == "w:tc" || !hasText || balance(tags) != 0), n.name == "w:tr" && len(tags) > 0 && !hasText && !isWhole(tags):
		return []*node{liftOut(tags)}, spent(tags), false
	case n.name == "w:tc" || balance(tags) != 0:
		return []*node{n}, tags, hasText
	}
	var opening, closing []tag
	for _, cell := range cells {
		if !slices.ContainsFunc(cell, func(t tag) bool { return t.scope == "w:tc" }) {
			opens, closes := unmatched(cell)
			opening, closing = append(opening, opens...), append(closing, closes...)
		}
	}
	return []*node{liftOut(opening), n, liftOut(closing)}, nil, hasText
}

// spent returns those tags of a lifted element that still matter to the one around it.
func spent(tags []tag) []tag {
	return slices.DeleteFunc(slices.Clone(tags), func(t tag) bool { return t.scope != "w:tc" })
}

func standsFor(n *node, tags []tag) bool {
	return slices.ContainsFunc(tags, func(t tag) bool { return t.scope == n.name && !t.prints() })
}

func balance(tags []tag) (depth int) {
	for _, t := range tags {
		depth += t.depth
	}
	return depth
}

// isWhole reports tags that open and close their own blocks.
func isWhole(tags []tag) bool {
	opens, closes := unmatched(tags)
	return len(opens)+len(closes) == 0 && slices.ContainsFunc(tags, func(t tag) bool { return t.depth != 0 })
}

func unmatched(tags []tag) (opens, closes []tag) {
	for _, t := range tags {
		switch {
		case t.depth > 0:
			opens = append(opens, t)
		case t.depth < 0 && len(opens) > 0:
			opens = opens[:len(opens)-1]
		case t.depth < 0:
			closes = append(closes, t)
		}
	}
	return opens, closes
}

// liftOut takes the statements among tags from where they are, and returns a node that holds them.
func liftOut(tags []tag) *node {
	holder := element(lifted).with(new(node))
	for i, t := range tags {
		if !t.prints() {
			t.in.children[0].text = strings.Replace(t.in.children[0].text, t.source, "", 1)
			holder.children[0].text += t.source
			tags[i].in = holder
		}
	}
	return holder
}
