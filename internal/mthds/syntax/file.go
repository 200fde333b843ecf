package syntax

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const block = 512

// A File is a TOML document.
type File struct {
	Path string
	// Text is the source that offsets count in.
	Text string
	Root *Node

	indexLines sync.Once
	lineStarts []int
	// blockRunes has the number of code points before each block of the text.
	indexBlocks sync.Once
	blockRunes  []int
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
	if start := starts[line-1]; p.Offset-start > block {
		return line, 1 + p.File.runesBefore(p.Offset) - p.File.runesBefore(start)
	}
	return line, 1 + runesIn(p.File.Text[starts[line-1]:p.Offset])
}

// runesBefore does not read the text from its start, since one long line may have thousands of findings.
func (f *File) runesBefore(offset int) int {
	f.indexBlocks.Do(func() {
		f.blockRunes = []int{0}
		for end := block; end <= len(f.Text); end += block {
			f.blockRunes = append(f.blockRunes, f.blockRunes[end/block-1]+runesIn(f.Text[end-block:end]))
		}
	})
	return f.blockRunes[offset/block] + runesIn(f.Text[offset-offset%block:offset])
}

// runesIn counts the code points that start in text, which may begin or end within one.
func runesIn(text string) (count int) {
	for i := range len(text) {
		if utf8.RuneStart(text[i]) {
			count++
		}
	}
	return count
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
