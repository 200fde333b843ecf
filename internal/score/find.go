package score

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

// A haystack is a text that is ready to be searched for values, however it spells them.
type haystack struct {
	text string
	// words is the text as [loosen] has it, and origins gives the offset in text of each of its bytes.
	words   string
	origins []int
	numbers func() map[float64]int
}

func newHaystack(text string) *haystack {
	h := &haystack{text: text}
	h.words, h.origins = loosen(text)
	h.numbers = sync.OnceValue(func() map[float64]int { return numbersIn(text) })
	return h
}

// loosen reduces a text to its words, in lower case and without accents, with one space before and after each.
func loosen(text string) (words string, origins []int) {
	out := []byte{' '}
	origins = []int{0}
	add := func(r rune, at int) {
		if r != ' ' || out[len(out)-1] != ' ' {
			for out = utf8.AppendRune(out, r); len(origins) < len(out); {
				origins = append(origins, at)
			}
		}
	}
	for at, whole := range text {
		parts := string(whole)
		if whole >= utf8.RuneSelf {
			parts = norm.NFKD.String(parts)
		}
		for _, r := range parts {
			switch {
			case r >= 0x300 && r <= 0x36f, r == '\u00ad': // accents, and a soft hyphen
			case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai), unicode.Is(unicode.Sc, r): // no spaces part these
				add(' ', at)
				add(r, at)
				add(' ', at)
			case r == 'T' && at > 0 && isDigit(text[at-1]) && at+3 < len(text) && text[at+3] == ':': // between a date and its time
				add(' ', at)
			case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
				add(unicode.ToLower(r), at)
			default:
				add(' ', at)
			}
		}
	}
	add(' ', len(text))
	return string(out), origins
}

// find returns the line on which a string, a date or a number first stands.
func (h *haystack) find(value gjson.Result) (quote string, found bool) {
	if value.Type == gjson.Number {
		at, found := h.numbers()[math.Abs(value.Num)]
		return h.quote(at, at), found
	}
	for _, spelling := range spellings(value.Str) {
		words, _ := loosen(spelling)
		if words == " " {
			at := strings.Index(h.text, strings.TrimSpace(spelling))
			return h.quote(max(at, 0), max(at, 0)), at >= 0
		}
		if at := strings.Index(h.words, words); at >= 0 {
			return h.quote(h.origins[at+1], h.origins[at+len(words)-2]), true
		}
	}
	return "", false
}

// quote returns the lines that hold two offsets, or as much of them as is near.
func (h *haystack) quote(from, to int) string {
	const around = 80
	start := max(strings.LastIndexByte(h.text[:from], '\n')+1, from-around)
	line, _, _ := strings.Cut(h.text[to:], "\n")
	end := min(to+len(line), min(to, from+4*around)+around)
	return strings.Join(strings.Fields(strings.ToValidUTF8(h.text[start:end], "")), " ")
}

// spellings adds to an ISO date the other ways to write it, with the day or the month first.
func spellings(text string) []string {
	all := []string{text}
	day, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	if err != nil || len(text) > len(time.DateOnly) && text[len(time.DateOnly)] != 'T' {
		return all
	}
	months := append(strings.Fields(monthNames[day.Month()-1]), day.Format("January"), day.Format("Jan"), day.Format("01"), day.Format("1"))
	days := []string{day.Format("02"), day.Format("2"), ordinal(day.Day())}
	for _, month := range months {
		for _, d := range days {
			for _, form := range []string{"%[1]s %[2]s %[3]d", "%[2]s %[1]s %[3]d", "%[3]d %[2]s %[1]s", "%[1]s of %[2]s %[3]d", "%[1]s de %[2]s de %[3]d", "%[1]s %[2]s %02[4]d", "%[2]s %[1]s %02[4]d", "%[3]d年%[2]s月%[1]s日"} {
				all = append(all, fmt.Sprintf(form, d, month, day.Year(), day.Year()%100))
			}
		}
	}
	return append(all, day.Format("20060102"))
}

// monthNames are the French, German, Spanish, Italian, Portuguese and Dutch ones, without accents.
var monthNames = [...]string{
	"janvier januar enero gennaio janeiro januari", "fevrier februar febrero febbraio fevereiro februari",
	"mars marz marzo marco maart", "avril abril aprile", "mai mayo maggio maio mei", "juin juni junio giugno junho",
	"juillet juli julio luglio julho", "aout agosto augustus", "sept septembre septiembre settembre setembro",
	"octobre oktober octubre ottobre outubro", "novembre noviembre novembro", "decembre dezember diciembre dicembre dezembro", //nolint:misspell // French
}

func ordinal(day int) string {
	if last := day % 10; last >= 1 && last <= 3 && day/10 != 1 {
		return strconv.Itoa(day) + [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(day) + "th"
}

var numberPatterns = sync.OnceValue(func() (p struct{ run, spaced, point, comma *regexp.Regexp }) {
	p.run = regexp.MustCompile(`\d+(?:[.,'’]\d+)*`)
	p.spaced = regexp.MustCompile(`\b\d{1,3}(?:[ \x{a0}\x{202f}]\d{3})+(?:[.,]\d+)?\b`)
	p.point = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:[,'’\s\x{a0}\x{202f}]\d{2,3})*[,'’\s\x{a0}\x{202f}]\d{3})(?:\.\d+)?$`)
	p.comma = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:[.\s\x{a0}\x{202f}]\d{3})+)(?:,\d+)?$`)
	return p
})

// numbersIn returns the first offset of each number that a text can be read to hold, without its sign.
// The parts of a date or a time are no numbers.
func numbersIn(text string) map[float64]int {
	patterns, found := numberPatterns(), map[float64]int{}
	for _, span := range append(patterns.run.FindAllStringIndex(text, -1), patterns.spaced.FindAllStringIndex(text, -1)...) {
		if joined(text, span[0], span[1]) {
			continue
		}
		written := text[span[0]:span[1]]
		for mark, pattern := range map[rune]*regexp.Regexp{'.': patterns.point, ',': patterns.comma} {
			number, err := strconv.ParseFloat(strings.Map(func(r rune) rune {
				if r == mark {
					return '.'
				} else if r < '0' || r > '9' {
					return -1
				}
				return r
			}, written), 64)
			if _, seen := found[number]; err == nil && !seen && pattern.MatchString(written) {
				found[number] = span[0]
			}
		}
	}
	return found
}

// joined reports whether digits are tied to others, as in a date or a time.
func joined(text string, start, end int) bool {
	ties := func(at, beyond int) bool {
		return beyond >= 0 && beyond < len(text) && strings.IndexByte("-/:", text[at]) >= 0 && isDigit(text[beyond])
	}
	return ties(start-1, start-2) || ties(end, end+1)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
