package secrets

import "sync"

// An index finds where any rule's keyword starts, in one pass over a text.
type index struct {
	// starts has a bit for the hash of each keyword's first three bytes.
	starts [1 << 16 / 64]uint64
	// first and keyword.next chain the keywords that share a hash of two bytes. They count from 1.
	first    [1 << 10]uint16
	keywords []keyword
}

type keyword struct {
	text       string
	rule, next uint16
}

// foldBits make letters lowercase. What they do to other bytes only causes false starts.
const foldBits = 0x202020

func hash(gram uint32) uint32 { return (gram&0xffffff | foldBits) * 0x9e3779b1 >> 16 }

func chain(a, b byte) uint32 { return hash(uint32(a)<<8|uint32(b)) >> 6 }

var keywordIndex = sync.OnceValue(func() *index {
	x := &index{keywords: make([]keyword, 0, 2*len(rules))}
	for i := range rules {
		for _, text := range rules[i].keywords {
			head := &x.first[chain(text[0], text[1])]
			x.keywords = append(x.keywords, keyword{text, uint16(i), *head})
			*head = uint16(len(x.keywords))
			low, high := byte('!'), byte('~')
			if len(text) > 2 {
				low, high = text[2], text[2]
			}
			for third := low; third <= high; third++ {
				h := hash(uint32(text[0])<<16 | uint32(text[1])<<8 | uint32(third))
				x.starts[h/64] |= 1 << (h % 64)
			}
		}
	}
	return x
})

// next returns the first offset from start at which a keyword may begin, or -1.
func (x *index) next(text []byte, start int) int {
	if len(text)-start < 3 {
		return -1
	}
	gram := uint32(text[start])<<8 | uint32(text[start+1])
	for i, b := range text[start+2:] {
		gram = gram<<8 | uint32(b)
		if h := hash(gram); x.starts[h/64]&(1<<(h%64)) != 0 {
			return start + i
		}
	}
	return -1
}

// scanText applies each rule where one of its keywords is. The file's name is lowercase.
func scanText(name string, text []byte) []Finding {
	x := keywordIndex()
	var matches []match
	var searched [len(rules)]int // how far each rule has looked, which keeps the whole linear
	for at := x.next(text, 0); at >= 0 && len(matches) < maxFindings; at = x.next(text, at+1) {
		for i := x.first[chain(text[at], text[at+1])]; i > 0; i = x.keywords[i-1].next {
			k := &x.keywords[i-1]
			if !hasPrefixFold(text[at:], k.text) || at < searched[k.rule] {
				continue
			}
			var offsets []int
			offsets, searched[k.rule] = search(int(k.rule), name, text, at)
			for _, offset := range offsets {
				matches = append(matches, match{offset, int(k.rule)})
			}
		}
	}
	return locate(text, matches)
}

func hasPrefixFold(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if text[i]|0x20 != prefix[i]|0x20 {
			return false
		}
	}
	return true
}
