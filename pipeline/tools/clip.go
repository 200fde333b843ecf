package tools

import (
	"fmt"

	"github.com/pipelain/pipelain-mcp/internal/clip"
)

// MaxResult is the most bytes that one of this module's tools shows a model in one call.
const MaxResult = 100_000

// Page returns up to [MaxResult] bytes of a text from an offset, and says where to go on if there is more.
func Page(text string, offset int) (string, error) {
	if offset < 0 || offset > len(text) {
		return "", fmt.Errorf("offset must be from 0 to %d", len(text))
	}
	page := clip.Bytes(text[offset:], MaxResult)
	if end := offset + len(page); end < len(text) {
		return fmt.Sprintf("%s\n[%d more bytes: call again with offset %d]", page, len(text)-end, end), nil
	}
	return page, nil
}

// Clip returns up to [MaxResult] bytes of a text, and says if there was more.
func Clip(text string) string {
	if start := clip.Bytes(text, MaxResult); len(start) < len(text) {
		return fmt.Sprintf("%s\n[%d more bytes are left out]", start, len(text)-len(start))
	}
	return text
}
