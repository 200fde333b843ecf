// Package pdfs makes PDFs for tests.
package pdfs

import (
	"bytes"
	"image"
	"image/png"
	"strconv"
	"testing"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/require"
)

// A Page draws one A4 page, in points from its top left corner.
type Page func(*fpdf.Fpdf)

// Make returns a PDF of the pages. A nil page is blank.
func Make(t testing.TB, pages ...Page) []byte {
	t.Helper()
	pdf := fpdf.New("P", "pt", "A4", "")
	pdf.SetFont("Helvetica", "", 10)
	for _, page := range pages {
		if pdf.AddPage(); page != nil {
			page(pdf)
		}
	}
	var file bytes.Buffer
	require.NoError(t, pdf.Output(&file))
	return file.Bytes()
}

// Text is a page of lines.
func Text(lines ...string) Page {
	return func(pdf *fpdf.Fpdf) {
		for i, line := range lines {
			pdf.Text(50, 60+12*float64(i), line)
		}
	}
}

// Scan is a page that is one image, with a stamp of real text unless that is empty.
func Scan(stamp string) Page {
	return func(pdf *fpdf.Fpdf) {
		Picture(60, 80, 0, 0, 595)(pdf)
		Text(stamp)(pdf)
	}
}

// Picture is a page with an image of width by height pixels, placed at x and y and drawn so many points wide.
func Picture(width, height int, x, y, points float64) Page {
	return func(pdf *fpdf.Fpdf) {
		name, options := strconv.Itoa(width)+"x"+strconv.Itoa(height), fpdf.ImageOptions{ImageType: "png"}
		pdf.RegisterImageOptionsReader(name, options, bytes.NewReader(PNG(width, height)))
		pdf.ImageOptions(name, x, y, points, 0, false, options, 0, "")
	}
}

// Locked is a page that makes its document need a password. With an empty one it is encrypted, and opens.
func Locked(password string) Page {
	return func(pdf *fpdf.Fpdf) {
		pdf.SetProtection(0, password, "owner")
		Text("Under lock")(pdf)
	}
}

// PNG returns an image whose top half is black and whose bottom half is grey.
func PNG(width, height int) []byte {
	drawn := image.NewGray(image.Rect(0, 0, width, height))
	for i := len(drawn.Pix) / 2; i < len(drawn.Pix); i++ {
		drawn.Pix[i] = 0x80
	}
	var file bytes.Buffer
	_ = png.Encode(&file, drawn) // a buffer does not fail
	return file.Bytes()
}
