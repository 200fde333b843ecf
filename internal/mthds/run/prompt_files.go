package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/pdfread"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// maxPromptScans bounds the scanned pages of a file that go to a model as images.
const maxPromptScans = 20

// parts returns a file in a form that models take: images of a moderate size, a PDF, or text.
func (s source) parts() (parts []llm.Part, _ error) {
	switch {
	case isImage(s.File):
		images, err := s.images(func(count int) error {
			if count > maxPromptScans {
				return document.Errorf(document.ErrTooLarge, "has more than %d pages", maxPromptScans).Next("Read it with a PipeExtract first.")
			}
			return nil
		})
		for i, image := range images {
			if len(images) > 1 { // the prompt counts the file as one image
				parts = append(parts, llm.Part{Text: fmt.Sprintf("[Page %d of %d of %s]", i+1, len(images), s)})
			}
			part := imagePart(image)
			part.Image.Name, parts = s.Name, append(parts, part)
		}
		return parts, err
	case s.isPDF():
		return []llm.Part{{Document: &llm.File{Name: s.Name, MIME: pdfType, Data: s.Data}}}, nil
	}
	text, _, err := s.text()
	return []llm.Part{textPart(s.Name, text)}, err
}

func textPart(name, text string) llm.Part {
	return llm.Part{Document: &llm.File{Name: name, MIME: "text/plain", Data: []byte(text)}}
}

func isPDFPart(part llm.Part) bool { return part.Document != nil && part.Document.MIME == pdfType }

// readingPDFs returns a model that is given the text of a prompt's PDFs, where its server takes
// none. It is for one question, whose attempts come one after another.
func readingPDFs(model llm.Model, route deck.Route) llm.Model {
	asFiles := len(route.Targets) == 0 || route.Targets[0].ReadsPDF()
	var extracted []llm.Part
	return llm.ModelFunc(func(ctx context.Context, request llm.Request) (_ *llm.Response, err error) {
		parts := request.Messages[0].Parts
		if !slices.ContainsFunc(parts, isPDFPart) {
			return model.Generate(ctx, request)
		}
		if asFiles {
			if response, err := model.Generate(ctx, request); !errors.Is(err, llm.ErrUnsupported) {
				return response, err
			}
			asFiles = false
		}
		if extracted == nil {
			if extracted, err = withoutPDFs(ctx, parts); err != nil {
				return nil, err
			}
		}
		request.Messages = slices.Clone(request.Messages)
		request.Messages[0].Parts = extracted
		return model.Generate(ctx, request)
	})
}

func withoutPDFs(ctx context.Context, parts []llm.Part) (plain []llm.Part, _ error) {
	for _, part := range parts {
		if !isPDFPart(part) {
			plain = append(plain, part)
			continue
		}
		read, err := pdfParts(ctx, part.Document)
		if err != nil {
			return nil, source{File: &kind.File{Name: part.Document.Name}}.problem(err)
		}
		plain = append(plain, read...)
	}
	return plain, nil
}

// pdfParts returns a PDF's text, then an image of each page that has none.
func pdfParts(ctx context.Context, file *llm.File) ([]llm.Part, error) {
	doc, err := pdfEngine().Open(ctx, file.Data)
	if err != nil {
		return nil, err
	}
	defer doc.Close()
	var texts []string
	var scans []llm.Part
	for i := range doc.Pages() {
		text, layer, err := doc.Text(ctx, i)
		if err != nil {
			return nil, err
		}
		if layer != pdfread.Missing {
			texts = append(texts, withNote(text, layer))
			continue
		}
		if len(scans) == maxPromptScans {
			return nil, document.Errorf(document.ErrTooLarge, "has more than %d scanned pages, and this model takes no PDF", maxPromptScans).Next("Read it with a PipeExtract first.")
		}
		view, err := doc.View(ctx, i, visionDPI, visionSide)
		if err != nil {
			return nil, err
		}
		texts, scans = append(texts, fmt.Sprintf("[Page %d is a scan. Its image follows this document.]", i+1)), append(scans, imagePart(view))
	}
	return append([]llm.Part{textPart(file.Name, strings.Join(texts, "\n\n"))}, scans...), nil
}
