// Package dataurl reads and writes data: URLs.
package dataurl

import (
	"encoding/base64"
	"errors"
	"mime"
	"net/url"
	"strings"
)

const scheme = "data:"

// Is reports whether text has the scheme of a data: URL.
func Is(text string) bool {
	return len(text) >= len(scheme) && strings.EqualFold(text[:len(scheme)], scheme)
}

// Encode returns the data: URL that holds data.
func Encode(mediaType string, data []byte) string {
	return scheme + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}

// Decode returns the bytes of a data: URL, and the media type that it declares, if any.
func Decode(text string) (data []byte, mediaType string, err error) {
	header, payload, found := strings.Cut(text, ",")
	if !found || !Is(header) {
		return nil, "", errors.New("it is not of the form data:TYPE;base64,DATA")
	}
	header, encoded := strings.CutSuffix(strings.ToLower(header[len(scheme):]), ";base64")
	mediaType, _, _ = mime.ParseMediaType(header)
	if payload, err = url.PathUnescape(payload); err != nil || !encoded {
		return []byte(payload), mediaType, err
	}
	data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(payload, "=\r\n"))
	return data, mediaType, err
}
