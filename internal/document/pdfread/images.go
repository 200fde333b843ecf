package pdfread

import (
	"context"
	"crypto/sha256"
	"image"
	"math"
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/pipelain/pipelain-mcp/internal/picture"
)

const (
	// maxViewSide and maxImageSide are in pixels. Anything larger is scaled down.
	maxViewSide  = 5000
	maxImageSide = 2048
	// maxFormDepth is how deep in reused groups of objects an image is looked for.
	maxFormDepth = 8
	// maxKept bounds the images that a document remembers, in number and each in bytes.
	maxKept, maxKeptBytes = 64, 256 << 10
	pointsPerInch         = 72
)

// View draws a page at dpi or, if it would be longer than side pixels, at less. Zero is the largest side.
func (d *Document) View(ctx context.Context, index, dpi, side int) (view *picture.Picture, err error) {
	if side == 0 {
		side = maxViewSide
	}
	err = d.onPage(ctx, index, func(page requests.Page) { view = must(picture.Encode(d.draw(page, dpi, side))) })
	return view, err
}

func (d *Document) draw(page requests.Page, dpi, side int) *image.RGBA {
	size := must(d.pdfium.GetPageSize(&requests.GetPageSize{Page: page}))
	scale := min(float64(dpi)/pointsPerInch, float64(side)/max(size.Width, size.Height, 1))
	width, height := max(1, int(math.Round(size.Width*scale))), max(1, int(math.Round(size.Height*scale)))
	bitmap := must(d.pdfium.FPDFBitmap_Create(&requests.FPDFBitmap_Create{Width: width, Height: height})).Bitmap
	must(d.pdfium.FPDFBitmap_FillRect(&requests.FPDFBitmap_FillRect{Bitmap: bitmap, Width: width, Height: height, Color: 0xffffffff}))
	must(d.pdfium.FPDF_RenderPageBitmap(&requests.FPDF_RenderPageBitmap{Bitmap: bitmap, Page: page, SizeX: width, SizeY: height, Flags: enums.FPDF_RENDER_FLAG_ANNOT}))
	return d.take(bitmap)
}

// take copies out a bitmap of blue, green, red and alpha, laid on white, and frees it.
func (d *Document) take(bitmap references.FPDF_BITMAP) *image.RGBA {
	width := must(d.pdfium.FPDFBitmap_GetWidth(&requests.FPDFBitmap_GetWidth{Bitmap: bitmap})).Width
	pixels := must(d.pdfium.FPDFBitmap_GetBuffer(&requests.FPDFBitmap_GetBuffer{Bitmap: bitmap})).Buffer
	copied := image.NewRGBA(image.Rect(0, 0, width, len(pixels)/4/width))
	for i := 0; i < len(copied.Pix); i += 4 {
		alpha := uint(pixels[i+3])
		onWhite := func(channel byte) byte { return byte(0xff - uint(0xff-channel)*alpha/0xff) }
		copied.Pix[i], copied.Pix[i+1], copied.Pix[i+2], copied.Pix[i+3] = onWhite(pixels[i+2]), onWhite(pixels[i+1]), onWhite(pixels[i]), 0xff
	}
	must(d.pdfium.FPDFBitmap_Destroy(&requests.FPDFBitmap_Destroy{Bitmap: bitmap}))
	return copied
}

func (d *Document) isBlank(page requests.Page) bool {
	if must(d.pdfium.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})).Count == 0 {
		return true
	}
	if d.imageShare(page) > 0 {
		return false // also where the image cannot be drawn, which must not pass for a blank page
	}
	const glance = 400
	return !slices.ContainsFunc(d.draw(page, pointsPerInch, glance).Pix, func(channel byte) bool { return channel != 0xff })
}

// eachImage visits a page's images until visit returns false. Outer is the page's own object that is, or holds, the image.
func (d *Document) eachImage(page requests.Page, visit func(object, outer references.FPDF_PAGEOBJECT) bool) {
	var walk func(object, outer references.FPDF_PAGEOBJECT, depth int) bool
	walk = func(object, outer references.FPDF_PAGEOBJECT, depth int) bool {
		switch kind := must(d.pdfium.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})).Type; {
		case kind == enums.FPDF_PAGEOBJ_IMAGE:
			return visit(object, outer)
		case kind == enums.FPDF_PAGEOBJ_FORM && depth < maxFormDepth:
			for i := range must(d.pdfium.FPDFFormObj_CountObjects(&requests.FPDFFormObj_CountObjects{PageObject: object})).Count {
				if !walk(must(d.pdfium.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: object, Index: uint64(i)})).PageObject, outer, depth+1) {
					return false
				}
			}
		}
		return true
	}
	for i := range must(d.pdfium.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})).Count {
		if object := must(d.pdfium.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i})).PageObject; !walk(object, object, 0) {
			return
		}
	}
}

// imageShare estimates how much of a page its images cover.
func (d *Document) imageShare(page requests.Page) float64 {
	area := 0.0
	var counted references.FPDF_PAGEOBJECT
	d.eachImage(page, func(_, outer references.FPDF_PAGEOBJECT) bool {
		if outer != counted {
			box := must(d.pdfium.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: outer}))
			area, counted = area+float64((box.Right-box.Left)*(box.Top-box.Bottom)), outer
		}
		return true
	})
	size := must(d.pdfium.GetPageSize(&requests.GetPageSize{Page: page}))
	return area / max(1, size.Width*size.Height)
}

// Images returns the first count different images of a page that are at least leastSide pixels each way.
func (d *Document) Images(ctx context.Context, index, count, leastSide int) (images []*picture.Picture, err error) {
	if count <= 0 {
		return nil, nil
	}
	err = d.onPage(ctx, index, func(page requests.Page) {
		seen := map[imageKey]bool{}
		d.eachImage(page, func(object, _ references.FPDF_PAGEOBJECT) bool {
			size := must(d.pdfium.FPDFImageObj_GetImagePixelSize(&requests.FPDFImageObj_GetImagePixelSize{ImageObject: object}))
			if int(min(size.Width, size.Height)) < max(1, leastSide) {
				return true
			}
			stream, err := d.pdfium.FPDFImageObj_GetImageDataRaw(&requests.FPDFImageObj_GetImageDataRaw{ImageObject: object})
			if err != nil {
				return true // it has no data
			}
			if key := (imageKey{sha256.Sum256(stream.Data), int(size.Width), int(size.Height)}); !seen[key] {
				seen[key] = true
				if found := d.image(page, object, key, stream.Data); found != nil {
					images = append(images, found)
				}
			}
			return len(images) < count
		})
	})
	return images, err
}

type imageKey struct {
	digest        [sha256.Size]byte
	width, height int
}

// image returns nil for one that PDFium cannot draw, which is no reason to lose the page's text.
func (d *Document) image(page requests.Page, object references.FPDF_PAGEOBJECT, key imageKey, stream []byte) *picture.Picture {
	if photo, err := picture.Read(stream); err == nil && photo.Format == "jpeg" {
		photo.Data = slices.Clone(stream)
		return photo
	}
	if kept := d.drawn[key]; kept != nil {
		return kept
	}
	// Only a rendered bitmap has its mask applied, and it comes at the size that the matrix gives it.
	placed := must(d.pdfium.FPDFPageObj_GetMatrix(&requests.FPDFPageObj_GetMatrix{PageObject: object})).Matrix
	width, height := picture.Within(key.width, key.height, maxImageSide)
	full := structs.FPDF_FS_MATRIX{A: float32(width), D: float32(height)}
	must(d.pdfium.FPDFPageObj_SetMatrix(&requests.FPDFPageObj_SetMatrix{PageObject: object, Transform: full}))
	rendered, err := d.pdfium.FPDFImageObj_GetRenderedBitmap(&requests.FPDFImageObj_GetRenderedBitmap{Document: d.ref, Page: page, ImageObject: object})
	must(d.pdfium.FPDFPageObj_SetMatrix(&requests.FPDFPageObj_SetMatrix{PageObject: object, Transform: placed}))
	if err != nil {
		return nil
	}
	drawn := must(picture.Encode(d.take(rendered.Bitmap)))
	if len(d.drawn) < maxKept && len(drawn.Data) <= maxKeptBytes {
		d.drawn[key] = drawn
	}
	return drawn
}
