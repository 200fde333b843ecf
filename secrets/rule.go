package secrets

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A rule recognises one format. All but its pattern is there so that
// ordinary text is turned away before the pattern has to be compiled.
type rule struct {
	kind    string
	pattern string
	// keywords say where to look, in any letter case.
	keywords []string
	// anchored means that a match starts at a keyword, and wordStart that it
	// starts a word too. Any other match lies within reach on either side.
	anchored, wordStart bool
	reach               int
	// One of runs, if there are any, is in every match.
	runs []run
	// suffixes, if there are any, are those of the files that the rule is for.
	suffixes []string

	// named marks a value that has no shape of its own, and is known by the name before it.
	named bool
	// group is the submatch that is the secret; 0 means the first that is not empty.
	group int
	// entropy is what a secret exceeds, in bits a character.
	entropy float64
	// allowSecret and allowMatch are patterns of false alarms.
	allowSecret, allowMatch string
}

// A run is so many ASCII characters of one class in a row.
type run struct {
	class  [2]uint64
	length int
	// within is how far from the start of an anchored match the run can end.
	within int
}

func (r run) in(text []byte) bool {
	// Looking backwards from where a run would end skips most of ordinary text.
	for start, known := 0, 0; start+r.length <= len(text); {
		i := start + r.length - 1
		for i >= known && text[i] < 0x80 && r.class[text[i]/64]&(1<<(text[i]%64)) != 0 {
			i--
		}
		if i < known {
			return true
		}
		start, known = i+1, start+r.length
	}
	return false
}

// expressions holds each pattern that has been needed, compiled.
var expressions sync.Map

func compiled(pattern string) *regexp.Regexp {
	expression, found := expressions.Load(pattern)
	if !found {
		expression, _ = expressions.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return expression.(*regexp.Regexp)
}

// search applies a rule to the keyword at an offset. It returns where the
// secrets are, and the offset before which its keywords need no other look.
func search(number int, name string, text []byte, at int) (secrets []int, searched int) {
	r := &rules[number]
	if r.wordStart && !startsWord(text, at) ||
		len(r.suffixes) > 0 && !slices.ContainsFunc(r.suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
		return nil, at
	}
	start, end, searched := at, at+r.reach, at+1
	if !r.anchored {
		start, end, searched = max(at-r.reach, 0), at+2*r.reach, at+r.reach
	}
	window := text[start:min(end, len(text))]
	if len(r.runs) > 0 && !slices.ContainsFunc(r.runs, func(run run) bool { return run.in(window[:min(run.within, len(window))]) }) {
		return nil, searched
	}
	for _, groups := range compiled(r.pattern).FindAllSubmatchIndex(window, -1) {
		if !r.anchored && (groups[0] == 0 && start > 0 || groups[1] == len(window) && end < len(text)) {
			continue // what the window's edge cut off may have been a longer word
		}
		from, to := r.secret(groups)
		if secret := window[from:to]; !r.allows(window[groups[0]:groups[1]], secret) && !inBase64(text[:start+from], secret) {
			secrets = append(secrets, start+from)
		}
		if r.anchored {
			searched = max(searched, start+to)
		}
	}
	return secrets, searched
}

func (r *rule) secret(groups []int) (from, to int) {
	for i := 2 * max(r.group, 1); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return groups[i], groups[i+1]
		}
	}
	return groups[0], groups[1]
}

func (r *rule) allows(match, secret []byte) bool {
	return r.entropy > 0 && entropy(secret) <= r.entropy ||
		isPlaceholder(string(secret), r.named) ||
		r.allowSecret != "" && compiled(r.allowSecret).Match(secret) ||
		r.allowMatch != "" && compiled(r.allowMatch).Match(match) ||
		compiled(allowAnySecret).Match(secret)
}

// startsWord also sees the boundary after an escape such as \n or %20.
func startsWord(text []byte, at int) bool {
	if at == 0 || !isAlphanumeric(text[at-1]) && text[at-1] != '_' {
		return true
	}
	return at >= 2 && text[at-2] == '\\' && strings.IndexByte("nrt", text[at-1]) >= 0 || at >= 3 && text[at-3] == '%'
}

// inBase64 reports whether secret only continues an embedded picture or the like, in which anything turns up.
func inBase64(before, secret []byte) bool {
	const evidence = 60
	foreign := func(r rune) bool { return r > 'z' || !isAlphanumeric(byte(r)) && !strings.ContainsRune("+/\r\n", r) }
	if len(before) < evidence || bytes.ContainsFunc(secret, foreign) {
		return false
	}
	before = before[len(before)-evidence:]
	capitals := 0
	for _, b := range before {
		if isUpper(b) {
			capitals++
		}
	}
	return !bytes.ContainsFunc(before, foreign) && bytes.Count(before, []byte("\n")) <= 1 && capitals > evidence/6
}

func entropy(text []byte) float64 {
	var counts [256]int
	for _, b := range text {
		counts[b]++
	}
	bits := 0.0
	for _, count := range counts {
		if share := float64(count) / float64(len(text)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
