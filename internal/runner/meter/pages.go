package meter

import (
	"bytes"
	"compress/zlib"
	"io"
)

const (
	// mostInflated bounds what is unpacked to count the pages of one PDF.
	mostInflated = 64 << 20
	// leastPageBytes is the size of a page that holds little but text.
	leastPageBytes = 4 << 10
)

// pagesOf counts a PDF's page objects, which an edited file has more of than
// pages. Starting PDFium for the exact number would cost far more than the call's
// other work. A file whose objects are encrypted is judged by its size.
func pagesOf(pdf []byte) int {
	pages, room := pageObjects(pdf), int64(mostInflated)
	for rest, found := pdf, true; found && room > 0; {
		if _, rest, found = bytes.Cut(rest, []byte("/ObjStm")); found {
			_, rest, _ = bytes.Cut(rest, []byte("stream"))
			if packed, err := zlib.NewReader(bytes.NewReader(bytes.TrimLeft(rest, "\r\n"))); err == nil {
				objects, _ := io.ReadAll(io.LimitReader(packed, room))
				pages, room = pages+pageObjects(objects), room-int64(len(objects))
			}
		}
	}
	if pages == 0 {
		return 1 + len(pdf)/leastPageBytes
	}
	return pages
}

// pageObjects counts "/Type /Page", but not "/Type /Pages".
func pageObjects(data []byte) (count int) {
	for after := range bytes.SplitSeq(data, []byte("/Type")) {
		rest, isPage := bytes.CutPrefix(bytes.TrimLeft(after, " \t\r\n"), []byte("/Page"))
		if isPage && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n/>")) {
			count++
		}
	}
	return count
}
