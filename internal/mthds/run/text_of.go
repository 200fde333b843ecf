package run

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/kind"
)

// TextOf returns a document's text as PipeExtract reads it with no model: a PDF's page by page, and any other's whole.
func TextOf(ctx context.Context, file *kind.File) ([]string, error) {
	s := source{File: file}
	if !s.isPDF() {
		text, _, err := s.text()
		return []string{text}, s.problem(err)
	}
	doc, err := pdfEngine().Open(ctx, file.Data)
	if err != nil {
		return nil, s.problem(err)
	}
	defer doc.Close()
	pages := make([]string, doc.Pages())
	for i := range pages {
		if pages[i], _, err = doc.Text(ctx, i); err != nil {
			return nil, s.problem(err)
		}
	}
	return pages, nil
}
