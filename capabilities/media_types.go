package capabilities

import (
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/picture"
)

// mediaTypes are those that bytes alone do not tell, and the usual extensions of the rest.
// The system's table is not used, since it differs from one machine to the next.
var mediaTypes = [...]struct{ extension, mediaType string }{
	{".pdf", "application/pdf"}, {".png", "image/png"}, {".jpg", "image/jpeg"}, {".gif", "image/gif"}, {".webp", "image/webp"},
	{".svg", "image/svg+xml"}, {".txt", "text/plain"}, {".md", "text/markdown"}, {".csv", "text/csv"}, {".html", "text/html"},
	{".json", "application/json"}, {".tiff", "image/tiff"}, {".bmp", "image/bmp"},
	{".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
	{".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
	{".pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"},
}

// mediaTypeOf believes the bytes of a picture or a PDF, and otherwise the name.
func mediaTypeOf(name string, data []byte) string {
	sniffed := picture.Sniff(data)
	if strings.HasPrefix(sniffed, "image/") || sniffed == "application/pdf" {
		return sniffed
	}
	for _, known := range mediaTypes {
		if strings.EqualFold(filepath.Ext(name), known.extension) {
			return known.mediaType
		}
	}
	return sniffed
}

// extensionOf returns the usual extension for a content type, or none.
func extensionOf(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	for _, known := range mediaTypes {
		if strings.EqualFold(known.mediaType, strings.TrimSpace(mediaType)) {
			return known.extension
		}
	}
	return ""
}
