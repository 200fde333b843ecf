package syntax

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

// PosInString returns the place in the file of an offset into a String's Text,
// allowing for quotes, escapes and trimmed line breaks.
func (n *Node) PosInString(offset int) Pos {
	raw := n.File.Text[n.Range.Start:n.Range.End]
	if n.Form != Inline {
		return Pos{n.File, min(offset, len(raw))} // a whole file; see Verbatim
	}
	known, found := n.File.stretches.Load(n)
	if !found {
		known, _ = n.File.stretches.LoadOrStore(n, stretchesOf(raw))
	}
	all := known.([]stretch)
	in := all[max(0, sort.Search(len(all), func(i int) bool { return all[i].decoded > offset })-1)]
	return Pos{n.File, n.Range.Start + min(in.start+max(0, offset-in.decoded), in.end)}
}

// A stretch is a part of a string that stands for itself: where it is as written, and where it starts once decoded.
type stretch struct{ start, end, decoded int }

func stretchesOf(raw string) (all []stretch) {
	at, end := 1, len(raw)-1
	if strings.HasPrefix(raw, `"""`) || strings.HasPrefix(raw, "'''") {
		at, end = 3+lineBreak(raw[3:]), len(raw)-3
	}
	open := stretch{start: at}
	for at < end {
		width, gives := 2, 1 // CRLF is read as LF
		if raw[0] == '"' && raw[at] == '\\' {
			width, gives = escape(raw[at:end])
		} else if raw[at] != '\r' {
			at++
			continue
		}
		open.end = at
		all = append(all, open)
		open, at = stretch{start: at + width, decoded: open.decoded + at - open.start + gives}, at+width
	}
	open.end = at
	return append(all, open)
}

// Verbatim returns a file that is not TOML as one String, so that places in it can be named.
func Verbatim(path, text string) *Node {
	file := &File{Path: path, Text: text}
	file.Root = &Node{Kind: String, Form: Implied, Text: text, File: file, Range: Range{End: len(text)}}
	return file.Root
}

func lineBreak(text string) int {
	switch {
	case strings.HasPrefix(text, "\r\n"):
		return 2
	case strings.HasPrefix(text, "\n"):
		return 1
	}
	return 0
}

// escape measures the valid escape that begins text, and the bytes that it stands for.
func escape(text string) (width, gives int) {
	switch text[1] {
	case ' ', '\t', '\r', '\n':
		return len(text) - len(strings.TrimLeft(text[1:], " \t\r\n")), 0
	case 'x':
		width = 4
	case 'u':
		width = 6
	case 'U':
		width = 10
	default:
		return 2, 1
	}
	code, _ := strconv.ParseUint(text[2:width], 16, 32)
	return width, utf8.RuneLen(rune(code))
}
