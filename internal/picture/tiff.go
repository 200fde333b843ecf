package picture

import (
	"bytes"
	"encoding/binary"
	"iter"
	"net/http"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// maxPages bounds the pages of a TIFF file.
const maxPages = 5000

// Sniff returns the media type that a file's first bytes tell. Unlike
// [http.DetectContentType], it knows TIFF, and takes no text that starts with "BM" for a bitmap.
func Sniff(data []byte) string {
	mediaType := http.DetectContentType(data)
	switch {
	case isTIFF(data):
		return "image/tiff"
	case mediaType == "image/bmp" && bytes.IndexByte(data[:min(len(data), 18)], 0) < 0: // a bitmap's header has zeros
		mediaType = http.DetectContentType(data[1:])
	}
	mediaType, _, _ = strings.Cut(mediaType, ";")
	return mediaType
}

func isTIFF(data []byte) bool {
	return len(data) >= 8 && (bytes.HasPrefix(data, []byte("II*\x00")) || bytes.HasPrefix(data, []byte("MM\x00*")))
}

// A directory lists the tags of one image, in a TIFF file or in a JPEG's Exif data.
type directory struct {
	tiff   []byte
	offset int64
}

const entrySize = 12

func firstDirectory(tiff []byte) directory { return directory{tiff: tiff}.linkedAt(4) }

func (d directory) order() binary.ByteOrder {
	if d.tiff[0] == 'I' {
		return binary.LittleEndian
	}
	return binary.BigEndian
}

// number reads two or four bytes, which past the file's end are zero.
func (d directory) number(at, size int64) int64 {
	switch {
	case at+size > int64(len(d.tiff)):
		return 0
	case size == 2:
		return int64(d.order().Uint16(d.tiff[at:]))
	}
	return int64(d.order().Uint32(d.tiff[at:]))
}

func (d directory) linkedAt(at int64) directory { return directory{d.tiff, d.number(at, 4)} }

func (d directory) end() int64 { return d.offset + 2 + entrySize*d.number(d.offset, 2) }

// tag returns the value of a tag that holds one small number, or zero.
func (d directory) tag(id int64) int {
	const short = 3
	for at, end := d.offset+2, min(d.end(), int64(len(d.tiff))); at < end; at += entrySize {
		if d.number(at, 2) == id && d.number(at+2, 2) == short {
			return int(d.number(at+8, 2))
		} else if d.number(at, 2) == id {
			return int(d.number(at+8, 4))
		}
	}
	return 0
}

// Pages returns how many pages an image file has, and each in turn. Only a TIFF has more than one.
// A page is valid until the next is read: keep what [Picture.Fit] makes of it.
func Pages(data []byte) (int, iter.Seq2[*Picture, error], error) {
	if !isTIFF(data) {
		return 1, func(yield func(*Picture, error) bool) { yield(Read(data)) }, nil
	}
	const subfileTag, thumbnail = 254, 1
	var pages []directory
	for d, seen := firstDirectory(data), 0; d.offset != 0; d, seen = d.linkedAt(d.end()), seen+1 {
		if seen == 2*maxPages || len(pages) == maxPages {
			return 0, nil, document.Errorf(document.ErrTooLarge, "has more than %d pages", maxPages).Next("Split it into smaller files.")
		} else if d.tag(subfileTag)&thumbnail == 0 {
			pages = append(pages, d)
		}
	}
	if len(pages) == 0 {
		return 0, nil, document.Errorf(document.ErrDamaged, "is a TIFF file with no page").Next("Save or download it again.")
	}
	return len(pages), func(yield func(*Picture, error) bool) {
		file := bytes.Clone(data)
		for _, page := range pages {
			page.order().PutUint32(file[4:], uint32(page.offset)) // the decoder reads only the first that the header names
			if !yield(Read(file)) {
				return
			}
		}
	}, nil
}
