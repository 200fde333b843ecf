package pdfread

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/picture"
)

// The limits on one document.
const (
	maxPages    = 5000
	maxText     = 32 << 20
	maxPageTime = time.Minute
	maxTime     = 10 * time.Minute
)

const (
	splitAdvice = "Split it into smaller files."
	againAdvice = "Download or export it again."
)

// A Document is an open PDF, for one goroutine. Its pages count from 0.
type Document struct {
	pdfium pdfium.Pdfium
	ref    references.FPDF_DOCUMENT
	pages  int
	boxes  *boxReader
	// timeLeft and textLeft are what remains of the limits.
	timeLeft time.Duration
	textLeft int
	// drawn holds the small images, which often come again on every page.
	drawn map[imageKey]*picture.Picture
}

// Is reports whether data starts as a PDF does. Readers allow a few bytes before the header.
func Is(data []byte) bool {
	before, _, found := bytes.Cut(data[:min(len(data), 1024)], []byte("%PDF-"))
	return found && (len(bytes.TrimSpace(before)) == 0 || bytes.Contains(data, []byte("endobj")))
}

// Open opens a PDF, which must be closed. What is wrong with the file, here and in
// a document's methods, is a [*document.Error].
func (e *Engine) Open(ctx context.Context, data []byte) (*Document, error) {
	// PDFium would rebuild what it can of such a file, and give empty pages for the rest.
	if end := bytes.LastIndex(data, []byte("%%EOF")); end < 0 || bytes.Contains(data[end:], []byte(" obj")) {
		return nil, document.Errorf(document.ErrDamaged, "is cut short: the end of the PDF is missing").Next(againAdvice)
	}
	pool, err := e.pool()
	if err != nil {
		return nil, err
	}
	instance, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return nil, err
	}
	d := &Document{pdfium: instance, timeLeft: maxTime, textLeft: maxText, drawn: map[imageKey]*picture.Picture{}}
	if err := d.work(ctx, "its structure", func() { d.load(data) }); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Document) load(data []byte) {
	d.boxes = newBoxReader(d.pdfium)
	d.ref = must(d.pdfium.OpenDocument(&requests.OpenDocument{File: &data})).Document
	switch d.pages = must(d.pdfium.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: d.ref})).PageCount; {
	case d.pages == 0:
		fail(document.Errorf(document.ErrDamaged, "has no pages").Next(againAdvice))
	case d.pages > maxPages:
		fail(document.Errorf(document.ErrTooLarge, "has %d pages, and the limit is %d", d.pages, maxPages).Next(splitAdvice))
	}
}

// Pages returns the number of pages.
func (d *Document) Pages() int { return d.pages }

// Close frees the document. It may be called again.
func (d *Document) Close() {
	_ = d.pdfium.Kill() // dropping the instance's memory whole needs no more work from PDFium
}

// A failure carries an error from deep in a series of calls to PDFium up to [Document.work].
type failure struct{ error }

func fail(err error) { panic(failure{err}) }

func must[T any](result T, err error) T {
	if err != nil {
		fail(err)
	}
	return result
}

// work runs do, which may call [must], and stops PDFium if ctx ends or the time is up.
func (d *Document) work(ctx context.Context, part string, do func()) (err error) {
	started, allowed := time.Now(), min(d.timeLeft, maxPageTime)
	limited, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	killed := make(chan struct{})
	spare := context.AfterFunc(limited, func() {
		d.Close()
		close(killed)
	})
	defer func() {
		d.timeLeft -= time.Since(started)
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = explain(cause.error, part)
		default:
			panic(cause)
		}
		if spare() {
			return
		}
		<-killed
		switch {
		case ctx.Err() != nil:
			err = ctx.Err()
		case allowed < maxPageTime:
			err = document.Errorf(document.ErrTooLarge, "takes more than %.0f minutes to read", maxTime.Minutes()).Next(splitAdvice)
		default:
			err = document.Errorf(document.ErrTooLarge, "is too complex: %s takes more than %.0f seconds to read", part, maxPageTime.Seconds()).Next("Print it to a new PDF, or leave that part out.")
		}
	}()
	do()
	return nil
}

func explain(err error, part string) error {
	if _, explained := errors.AsType[*document.Error](err); explained {
		return err
	}
	if errors.Is(err, pdfiumerrors.ErrPassword) || errors.Is(err, pdfiumerrors.ErrSecurity) {
		return document.Errorf(document.ErrEncrypted, "is encrypted, and needs a password to open").Next("Open it with its password, and save or print a copy without one.")
	}
	return document.Errorf(document.ErrDamaged, "is a damaged PDF, or needs more than %d MiB of memory: %s cannot be read", maxMemory>>20, part).Next(againAdvice)
}

// onPage is [Document.work] on one page.
func (d *Document) onPage(ctx context.Context, index int, do func(requests.Page)) error {
	return d.work(ctx, fmt.Sprintf("page %d", index+1), func() {
		page := requests.Page{ByIndex: &requests.PageByIndex{Document: d.ref, Index: index}}
		// What was typed into a form, or stamped on the page, is not part of it until then.
		if must(d.pdfium.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})).Count > 0 {
			must(d.pdfium.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: page}))
		}
		do(page)
	})
}
