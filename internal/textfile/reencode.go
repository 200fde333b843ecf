package textfile

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Reencode returns text with the encoding and byte order mark of original. It
// reports false if that encoding cannot give original back byte for byte.
func Reencode(original []byte, text string) ([]byte, bool) {
	decoded, err := Decode(original)
	if err != nil {
		return nil, false
	}
	for _, candidate := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if again, err := candidate.NewEncoder().Bytes([]byte(decoded)); err == nil && bytes.Equal(again, original) {
			data, err := candidate.NewEncoder().Bytes([]byte(text))
			return data, err == nil
		}
	}
	return nil, false
}
