package browser

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"
	"unicode/utf16"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// emptyBox matches where a browser's PDF shows glyph 0, and the character that it stands for if that is noted.
var emptyBox = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:/ActualText <FEFF([0-9A-F]+)> >> BDC\n[^\n<]*)?<(?:[0-9A-F]{4})*?0000(?:[0-9A-F]{4})*> Tj`)
})

// checkGlyphs refuses a PDF in which the browser has printed empty boxes, for want of a font.
func checkGlyphs(pdf []byte) error {
	const maxContent = 16 << 20
	lacking := ""
	for stream := range bytes.SplitSeq(pdf, []byte(">> stream\n")) {
		reader, err := zlib.NewReader(bytes.NewReader(stream))
		if err != nil {
			continue
		}
		content, _ := io.ReadAll(io.LimitReader(reader, maxContent)) // what could be read is enough
		if !bytes.Contains(content, []byte("0000> Tj")) && !bytes.Contains(content, []byte("<0000")) {
			continue
		}
		for _, match := range emptyBox().FindAllSubmatch(content, 100) {
			if len(match[1]) > 0 {
				return noFont(fmt.Sprintf("%q", fromHex(string(match[1]))))
			}
			lacking = "some characters"
		}
	}
	if lacking != "" {
		return noFont(lacking)
	}
	return nil
}

func noFont(what string) error {
	return document.Errorf(document.ErrUnsupported, "would show empty boxes, since no font on this machine has %s", what).
		Next("Install a font for that script, such as Noto Sans CJK or Noto Color Emoji, or keep it out of the text. A docx needs no font here.")
}

func fromHex(digits string) string {
	var units []uint16
	for ; len(digits) >= 4; digits = digits[4:] {
		unit, _ := strconv.ParseUint(digits[:4], 16, 16)
		units = append(units, uint16(unit))
	}
	return string(utf16.Decode(units))
}
