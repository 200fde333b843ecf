package pdfwrite

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/unicode/runenames"
)

// em is the size at which outlines are read.
const em = 1000

// FontFolders returns where this machine keeps its fonts.
func FontFolders() []string {
	home, _ := os.UserHomeDir()
	switch runtime.GOOS {
	case "darwin":
		return []string{filepath.Join(home, "Library", "Fonts"), "/Library/Fonts", "/System/Library/Fonts"}
	case "windows":
		return []string{filepath.Join(os.Getenv("LocalAppData"), `Microsoft\Windows\Fonts`), filepath.Join(os.Getenv("SystemRoot"), "Fonts")}
	}
	return []string{filepath.Join(home, ".local", "share", "fonts"), filepath.Join(home, ".fonts"), "/usr/local/share/fonts", "/usr/share/fonts"}
}

// A lender finds, among a machine's fonts, the characters that ours lack. A nil lender finds none.
type lender struct {
	// unopened are the font files still to be tried, the likeliest first.
	unopened []string
	files    []*os.File
	fonts    []*sfnt.Font
	glyphs   map[rune]*outline
}

// An outline is a character's shape at a size of [em], and its width at a size of one.
type outline struct {
	segments sfnt.Segments
	width    float64
}

func newLender(folders []string) *lender {
	l := &lender{glyphs: map[rune]*outline{}}
	for _, folder := range slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return !filepath.IsAbs(folder) }) {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error { // a folder that cannot be read has no fonts
			// macOS's last resort has a labelled box for every character.
			if slices.Contains([]string{".ttf", ".otf", ".ttc", ".otc"}, strings.ToLower(filepath.Ext(path))) && !strings.HasPrefix(filepath.Base(path), "LastResort") {
				l.unopened = append(l.unopened, path)
			}
			return nil
		})
	}
	slices.SortStableFunc(l.unopened, func(a, b string) int { return unlikeness(a) - unlikeness(b) })
	return l
}

// unlikeness is how far a font's name puts it from our plain one.
func unlikeness(path string) (count int) {
	for _, style := range []string{"bold", "black", "light", "thin", "italic", "oblique", "serif", "mono", "condensed", "math"} {
		count += strings.Count(strings.ToLower(filepath.Base(path)), style)
	}
	return count
}

func (l *lender) close() {
	for _, file := range l.files {
		file.Close()
	}
}

// standsAlone reports whether a character has one shape and runs left to right, whatever is beside it. Others need a browser.
func standsAlone(r rune) bool {
	return !unicode.IsMark(r) && unicode.In(r, unicode.Common, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Armenian, unicode.Georgian, unicode.Ethiopic,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Bopomofo)
}

// find returns a character's outline, or nil.
func (l *lender) find(r rune) *outline {
	if l == nil || !standsAlone(r) {
		return nil
	}
	found, known := l.glyphs[r]
	for i := 0; !known && found == nil && (i < len(l.fonts) || l.openNext()); i++ {
		found = outlineOf(l.fonts[i], r)
	}
	l.glyphs[r] = found
	return found
}

// openNext adds a font, unless none is left. Of a collection it takes the first.
func (l *lender) openNext() bool {
	for len(l.unopened) > 0 {
		file, err := os.Open(l.unopened[0])
		if l.unopened = l.unopened[1:]; err != nil {
			continue
		}
		if collection, err := sfnt.ParseCollectionReaderAt(file); err == nil {
			if first, err := collection.Font(0); err == nil {
				l.files, l.fonts = append(l.files, file), append(l.fonts, first)
				return true
			}
		}
		file.Close()
	}
	return false
}

func outlineOf(from *sfnt.Font, r rune) *outline {
	glyph, err := from.GlyphIndex(nil, r)
	if err != nil || glyph == 0 {
		return nil
	}
	segments, err := from.LoadGlyph(nil, glyph, fixed.I(em), nil)
	if err != nil || len(segments) == 0 { // an emoji in colour has no outline
		return nil
	}
	advance, _ := from.GlyphAdvance(nil, glyph, fixed.I(em), font.HintingNone)
	return &outline{segments, float64(advance.Round()) / em}
}

// spell gives each emoji or other symbol that no font has by its name, as in "[rocket]".
func (l *lender) spell(text string, f *face) string {
	if l == nil {
		return text
	}
	var spelt strings.Builder
	for _, r := range text {
		switch {
		case r >= '\U0001F1E6' && r <= '\U0001F1FF': // two of these are a country's flag
			spelt.WriteRune(r - '\U0001F1E6' + 'A')
		case r >= '\U0001F3FB' && r <= '\U0001F3FF', r == '\u20E3': // a skin tone, or a key's frame around a digit
		case unicode.IsSymbol(r) && !f.has(r) && l.find(r) == nil:
			if twin := plainTwin(r); twin != r && l.find(twin) != nil {
				spelt.WriteRune(twin)
			} else {
				spelt.WriteString("[" + strings.ToLower(runenames.Name(r)) + "]")
			}
		default:
			spelt.WriteRune(r)
		}
	}
	return spelt.String()
}

// plainTwin returns the older character, which more fonts have, that means the same as an emoji.
func plainTwin(emoji rune) rune {
	switch emoji {
	case '✅':
		return '✔'
	case '❌':
		return '✘'
	case '⭐':
		return '★'
	}
	return emoji
}

// text sets a piece on a baseline, with outlines for the characters that its face lacks.
func (w *writer) text(p piece, x, baseline float64) {
	f := w.face(p.Style)
	for rest := p.Text; rest != ""; {
		own := rest
		if w.lender != nil {
			if at := strings.IndexFunc(rest, func(r rune) bool { return !f.has(r) }); at >= 0 {
				own = rest[:at]
			}
		}
		if own == "" {
			r, size := utf8.DecodeRuneInString(rest)
			w.trace(r, p, x, baseline)
			own = rest[:size]
		} else {
			w.pdf.Text(x, baseline, own)
		}
		for _, r := range own {
			x += p.size * w.advance(f, r)
		}
		rest = rest[len(own):]
	}
}

// trace draws a borrowed character. An unseen letter of its width carries its text, for searching and copying.
func (w *writer) trace(r rune, p piece, x, baseline float64) {
	const carrier = 'n'
	glyph := w.lender.find(r)
	var ops strings.Builder
	fmt.Fprintf(&ops, "q %.5f 0 0 %.5f %.2f %.2f cm ", p.size/em, -p.size/em, x, pageHeight-baseline)
	var at fixed.Point26_6
	for _, segment := range glyph.segments {
		points, operator := segment.Args[:1], "l "
		switch segment.Op {
		case sfnt.SegmentOpMoveTo:
			operator = "m "
		case sfnt.SegmentOpQuadTo: // PDF has only cubic curves
			control, end := segment.Args[0].Mul(fixed.I(2)), segment.Args[1]
			points, operator = []fixed.Point26_6{at.Add(control).Div(fixed.I(3)), end.Add(control).Div(fixed.I(3)), end}, "c "
		case sfnt.SegmentOpCubeTo:
			points, operator = segment.Args[:], "c "
		}
		for _, at = range points {
			fmt.Fprintf(&ops, "%d %d ", at.X.Round(), at.Y.Round())
		}
		ops.WriteString(operator)
	}
	paint := "f"
	if p.Bold {
		paint = fmt.Sprintf("%.3f %.3f %.3f RG 30 w 1 j B", float64(p.color.r)/255, float64(p.color.g)/255, float64(p.color.b)/255)
	}
	fmt.Fprintf(&ops, "%s Q q 3 Tr %.1f Tz /Span <</ActualText <FEFF", paint, 100*glyph.width/w.advance(w.face(p.Style), carrier))
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&ops, "%04X", unit)
	}
	w.pdf.RawWriteStr(ops.String() + ">>> BDC")
	w.pdf.Text(x, baseline, string(carrier))
	w.pdf.RawWriteStr("EMC Q")
}
