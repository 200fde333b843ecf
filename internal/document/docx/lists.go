package docx

import (
	"strconv"
	"strings"
)

const listLevels = 9

// A list is a scheme of numbering, and how far it has counted. The numbers are not in the
// document's text, and a contract refers to its clauses by them.
type list struct {
	levels [listLevels]*node
	counts [listLevels]int
}

// lists are a document's, by id.
type lists map[string]*list

func (a *archive) lists() (lists, error) {
	parts, err := a.parts("numbering")
	schemes, byID := lists{}, lists{}
	for _, p := range parts {
		for scheme := range p.root.all("w:abstractNum") {
			l := new(list)
			for level := range scheme.all("w:lvl") {
				l.levels[levelOf(level.attr("w:ilvl"))] = level
			}
			schemes[scheme.attr("w:abstractNumId")] = l
		}
		for use := range p.root.all("w:num") {
			l := schemes[use.child("w:abstractNumId").attr("w:val")]
			if l != nil && use.child("w:lvlOverride", "w:startOverride") != nil {
				l = &list{levels: l.levels} // it starts again, where others count on together
			}
			byID[use.attr("w:numId")] = l
		}
	}
	return byID, err
}

func levelOf(text string) int {
	level, _ := strconv.Atoi(text)
	return min(max(level, 0), listLevels-1)
}

// next counts a paragraph with these numbering properties, and returns what goes before its text.
func (all lists) next(properties *node) string {
	const maxPattern = 100
	l := all[properties.child("w:numId").attr("w:val")]
	if l == nil {
		return ""
	}
	level := levelOf(properties.child("w:ilvl").attr("w:val"))
	l.counts[level]++
	clear(l.counts[level+1:])
	marker := l.levels[level].child("w:lvlText").attr("w:val")
	if l.levels[level].child("w:numFmt").attr("w:val") == "bullet" || len(marker) > maxPattern {
		marker = "-"
	}
	for i := range level + 1 {
		marker = strings.ReplaceAll(marker, "%"+strconv.Itoa(i+1), l.number(i))
	}
	return strings.Repeat("  ", level) + marker + " "
}

func (l *list) number(level int) string {
	start, _ := strconv.Atoi(l.levels[level].child("w:start").attr("w:val"))
	n := start + max(l.counts[level], 1) - 1
	format, text := l.levels[level].child("w:numFmt").attr("w:val"), strconv.Itoa(n)
	switch {
	case n < 1 || n >= 100:
	case strings.HasSuffix(format, "Letter"):
		text = strings.Repeat(string(rune('a'+(n-1)%26)), 1+(n-1)/26)
	case strings.HasSuffix(format, "Roman"):
		text = strings.Split(",x,xx,xxx,xl,l,lx,lxx,lxxx,xc", ",")[n/10] + strings.Split(",i,ii,iii,iv,v,vi,vii,viii,ix", ",")[n%10]
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
