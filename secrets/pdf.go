package secrets

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"fmt"
	"io"
)

// maxPDFStream is the most that is unpacked from a stream that is no attachment. A page's drawing is far smaller.
const maxPDFStream = 16 << 20

func isPDF(data []byte) bool { return bytes.HasPrefix(data, []byte("%PDF-")) }

// scanPDF scans the strings that a PDF's pages draw, and its attachments. It
// decodes no font, so it reads only the text that is stored as its own characters.
func scanPDF(data []byte, budget *archiveBudget) []Finding {
	var content bytes.Buffer
	for number := 1; ; number++ {
		head, rest, found := bytes.Cut(data, []byte("stream"))
		if !found {
			break
		}
		var stream []byte
		stream, data, _ = bytes.Cut(rest, []byte("endstream"))
		dictionary := head[max(0, bytes.LastIndex(head, []byte(" obj"))):]
		if holdsNoText(dictionary) {
			continue
		}
		most, attached := min(budget.bytes, maxPDFStream), bytes.Contains(dictionary, []byte("/EmbeddedFile"))
		if attached {
			most = budget.bytes
		}
		content.Reset()
		if budget.parts == 0 {
			most = 0
		} else if budget.parts--; most > 0 {
			_, _ = content.ReadFrom(io.LimitReader(decoded(dictionary, stream), int64(most))) // what could be read is scanned
		}
		budget.bytes -= uint64(content.Len())
		text := content.Bytes()
		if attached && uint64(len(text)) == most {
			return []Finding{{Kind: Unscanned}}
		} else if !attached {
			text = drawnText(text)
		}
		if findings := scanText("", text); len(findings) > 0 {
			return []Finding{{Kind: findings[0].Kind, Part: fmt.Sprint("stream ", number)}}
		}
	}
	return nil
}

// holdsNoText recognises the stream of an image or of a font.
func holdsNoText(dictionary []byte) bool {
	has := func(name string) bool { return bytes.Contains(dictionary, []byte(name)) }
	return has("/Width") && has("/Height") || has("/Length1") || has("Type1C") || has("Type0C")
}

func decoded(dictionary, stream []byte) io.Reader {
	var reader io.Reader = bytes.NewReader(bytes.TrimLeft(stream, "\r\n"))
	if bytes.Contains(dictionary, []byte("/ASCII85Decode")) {
		encoded, _, _ := bytes.Cut(stream, []byte("~>"))
		reader = ascii85.NewDecoder(bytes.NewReader(encoded))
	}
	if bytes.Contains(dictionary, []byte("/FlateDecode")) {
		if inflated, err := zlib.NewReader(reader); err == nil {
			return inflated
		}
	}
	return reader
}

// drawnText returns a page's literal strings, one a line. Those of one array are
// joined, since kerning splits a word, unless the gap between them is as wide as a space.
func drawnText(content []byte) []byte {
	const digitsOfASpace = 3 // in thousandths of the font's size
	var text []byte
	depth, inArray, digits, inFraction := 0, false, 0, false
	for i := 0; i < len(content); i++ {
		switch c := content[i]; {
		case depth > 0 && c == '\\' && i+1 < len(content):
			i++
			text = append(text, content[i])
		case c == '(' && depth == 0:
			if !inArray || digits >= digitsOfASpace {
				text = append(text, '\n')
			}
			depth, digits, inFraction = 1, 0, false
		case c == ')' && depth == 1:
			depth = 0
		case depth > 0:
			switch c {
			case '(':
				depth++
			case ')':
				depth--
			}
			if c != 0 { // two-byte codes are often UTF-16
				text = append(text, c)
			}
		case c == '[' || c == ']':
			inArray, text = c == '[', append(text, '\n')
		case c == '.':
			inFraction = true
		case '0' <= c && c <= '9' && !inFraction:
			digits++
		}
	}
	return text
}
