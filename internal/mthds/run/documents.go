package run

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/docx"
	"github.com/pipelain/pipelain-mcp/internal/document/pdfread"
	"github.com/pipelain/pipelain-mcp/internal/document/webpage"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/picture"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	pdfType = "application/pdf"
	// A page is drawn for a model at visionDPI, and no image goes to one with more than visionSide pixels each way.
	visionDPI, visionSide = 150, 2576
	maxTextFile           = 32 << 20
)

var pdfEngine = sync.OnceValue(func() *pdfread.Engine {
	cache, _ := settings.FromProcess().MakeHome("cache", "pdfium") // it works without one
	return pdfread.NewEngine(cache)
})

// A source is an image or a document that has been read.
type source struct {
	*kind.File
	// address is empty unless it came from the web.
	address string
}

func readSource(ctx context.Context, host kind.Host, content *value.Content) (source, error) {
	file, err := readFile(ctx, host, content.Str("url"))
	if err != nil {
		return source{}, err
	}
	s := source{File: file}
	s.Name = cmp.Or(content.Str("filename"), file.Name)
	if address, err := url.Parse(content.Str("url")); err == nil && isWebURL(content.Str("url")) {
		// A link's password and query may be secrets.
		s.address = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
	}
	return s, nil
}

func (s source) String() string { return cmp.Or(s.address, s.Name, "The file") }

// problem names the file in what a package below document has found wrong with it.
func (s source) problem(err error) error {
	fault, ok := errors.AsType[*document.Error](err)
	if !ok {
		return err
	}
	code := spec.InputFileUnreadable
	switch fault.Fault {
	case document.ErrTooLarge:
		code = spec.InputTooLarge
	case document.ErrUnsupported:
		code = spec.InputFileTypeUnsupported
	}
	return spec.Problemf(code, "%s %s.", s, fault.Reason).With("file", s.String()).With("reason", string(fault.Fault)).Next("%s", fault.Advice)
}

func (s source) isPDF() bool { return pdfread.Is(s.Data) }

// images returns the file's pages, each no larger than a model takes. First admit may refuse their number.
func (s source) images(admit func(count int) error) (images []*picture.Picture, _ error) {
	count, pages, err := picture.Pages(s.Data)
	if err != nil {
		return nil, err
	} else if err := admit(count); err != nil {
		return nil, err
	}
	size := 0
	for page, err := range pages {
		if err == nil {
			page, err = page.Fit(visionSide)
		}
		if err != nil {
			return nil, err
		} else if size += len(page.Data); size > maxStoredBytes {
			return nil, document.Errorf(document.ErrTooLarge, "gives more than %d GiB of images", maxStoredBytes>>30).Next("Split the file.")
		}
		images = append(images, page)
	}
	return images, nil
}

// text returns the text of a file that is neither a PDF nor an image and, for a web page, its markup.
func (s source) text() (text, markup string, err error) {
	const formats = "Give a PDF, a .docx, an image, a web page or a text file."
	switch {
	case s.MediaType == docx.MediaType || docx.Is(s.Data):
		text, err = docx.Text(s.Data)
		return text, "", err
	case s.MediaType == "text/html" || s.MediaType == "application/xhtml+xml":
		page, err := webpage.Read(s.Data, "text/html; charset="+s.Charset, s.address)
		if err != nil {
			return "", "", err
		}
		return page.Markdown, page.HTML, nil
	case len(s.Data) > maxTextFile:
		return "", "", document.Errorf(document.ErrTooLarge, "is larger than %d MiB", maxTextFile>>20).Next("Split it into smaller files.")
	}
	text, err = textfile.Decode(s.Data)
	switch {
	case err != nil && strings.HasPrefix(s.MediaType, "text/"):
		return "", "", document.Errorf(document.ErrDamaged, "cannot be read: %v", err).Next("Save it as UTF-8.")
	case err != nil || strings.ContainsRune(text, 0):
		return "", "", document.Errorf(document.ErrUnsupported, "holds %s, which cannot be read as text", s.MediaType).Next(formats)
	case isBlank(text):
		return "", "", document.Errorf(document.ErrDamaged, "is empty").Next("Check that it is the right file, and that it was saved.")
	case s.MediaType == pdfType:
		return "", "", document.Errorf(document.ErrDamaged, "is named as a PDF, but is not one").Next("Download or export it again.")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "", nil
}
