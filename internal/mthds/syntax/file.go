package syntax

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A File is a TOML document.
type File struct {
	Path string
	// Text is the source that offsets count in.
	Text string
	Root *Node

	indexLines sync.Once
	lineStarts []int
	// stretches holds those of each string node that has been asked for a place.
	stretches sync.Map
}

// A Pos is a place in a file. The zero Pos is nowhere.
type Pos struct {
	File   *File
	Offset int
}

// LineColumn counts both from 1, the column in code points.
func (p Pos) LineColumn() (line, column int) {
	if p.File == nil {
		return 0, 0
	}
	starts := p.File.lines()
	line, _ = slices.BinarySearch(starts, p.Offset+1)
	return line, 1 + utf8.RuneCountInString(p.File.Text[starts[line-1]:p.Offset])
}

// Pos is the inverse of [Pos.LineColumn].
func (f *File) Pos(line, column int) Pos {
	starts := f.lines()
	offset := starts[min(max(line, 1), len(starts))-1]
	for ; column > 1 && offset < len(f.Text); column-- {
		_, width := utf8.DecodeRuneInString(f.Text[offset:])
		offset += width
	}
	return Pos{f, offset}
}

func (f *File) lines() []int {
	f.indexLines.Do(func() {
		offset := 0
		f.lineStarts = make([]int, 1, 1+strings.Count(f.Text, "\n"))
		for line := range strings.Lines(f.Text) {
			if offset += len(line); strings.HasSuffix(line, "\n") {
				f.lineStarts = append(f.lineStarts, offset)
			}
		}
	})
	return f.lineStarts
}
