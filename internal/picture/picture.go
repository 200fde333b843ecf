// Package picture measures, shrinks and encodes images, in bounded memory.
package picture

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	_ "image/gif" // one of the formats that are read
	"image/jpeg"
	"image/png"
	"sync"

	_ "golang.org/x/image/bmp" // likewise
	"golang.org/x/image/draw"
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp" // likewise

	"github.com/pipelain/pipelain-mcp/internal/document"
)

const (
	// maxPixels bounds an image that has to be decoded.
	maxPixels = 90_000_000
	// maxBytes is the most that every provider takes for one image, once it is in base64.
	maxBytes = 3_700_000
	// maxLossless is the size past which a PNG gives way to a JPEG.
	maxLossless = 1 << 20
)

// A Picture is an image file.
type Picture struct {
	Data []byte
	// Format is "png", "jpeg", "gif" or "webp", which every model takes, or else "tiff" or "bmp".
	Format        string
	Width, Height int
}

// MediaType returns the type of the file, such as "image/png".
func (p *Picture) MediaType() string { return "image/" + p.Format }

// decoding lets one image at a time take up its full size in memory.
var decoding sync.Mutex

// Read reads only the header of an image file.
func Read(data []byte) (*Picture, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || config.Width < 1 || config.Height < 1 {
		return nil, unreadable()
	}
	limit := int64(maxPixels)
	if config.ColorModel == color.RGBA64Model || config.ColorModel == color.NRGBA64Model {
		limit /= 2
	}
	if int64(config.Width)*int64(config.Height) > limit {
		return nil, document.Errorf(document.ErrTooLarge, "is %d by %d pixels, and the limit is %d megapixels", config.Width, config.Height, limit/1e6).Next("Scale the image down.")
	}
	return &Picture{Data: data, Format: format, Width: config.Width, Height: config.Height}, nil
}

func unreadable() error {
	return document.Errorf(document.ErrUnsupported, "is not a PNG, JPEG, GIF, WebP, TIFF or BMP image of a kind that can be read").Next("Save it as PNG, JPEG or PDF.")
}

// Fit returns p itself if every model takes its format, and it is upright, light and at most side pixels each way. Otherwise it is [Picture.Redraw].
func (p *Picture) Fit(side int) (*Picture, error) {
	if p.fits(side, maxBytes) {
		return p, nil
	}
	return p.Redraw(side)
}

// Redraw returns an upright, opaque copy of at most side pixels each way, as a plain PNG or JPEG.
func (p *Picture) Redraw(side int) (*Picture, error) {
	return p.decoded(func(source image.Image) (*Picture, error) { return p.redraw(source, side) })
}

// Whole is [Picture.Fit] within limit bytes, which also makes sure that an image that fits is not damaged.
func (p *Picture) Whole(side, limit int) (*Picture, error) {
	return p.decoded(func(source image.Image) (*Picture, error) {
		if p.fits(side, limit) {
			return p, nil
		}
		for side = min(side, max(p.Width, p.Height)); side > 0; side = side * 2 / 3 {
			if drawn, err := p.redraw(source, side); err != nil || len(drawn.Data) <= limit {
				return drawn, err
			}
		}
		return nil, document.Errorf(document.ErrTooLarge, "does not fit in %d bytes", limit)
	})
}

func (p *Picture) fits(side, limit int) bool {
	return p.Format != "tiff" && p.Format != "bmp" && max(p.Width, p.Height) <= side && len(p.Data) <= limit && orientation(p.Data) == upright
}

func (p *Picture) decoded(use func(image.Image) (*Picture, error)) (*Picture, error) {
	decoding.Lock()
	defer decoding.Unlock()
	source, _, err := image.Decode(bytes.NewReader(p.Data))
	if _, ok := errors.AsType[tiff.UnsupportedError](err); ok {
		return nil, unreadable()
	} else if err != nil {
		return nil, document.Errorf(document.ErrDamaged, "is a damaged image (%v)", err).Next("Save or download it again.")
	}
	return use(source)
}

func (p *Picture) redraw(source image.Image, side int) (*Picture, error) {
	width, height := Within(p.Width, p.Height, side)
	// Bilinear sampling skips pixels past a factor of two, and the exact kernels need far more memory.
	if p.Width > 2*width {
		source = scale(source, 2*width, 2*height)
	}
	drawn := turn(scale(source, width, height), orientation(p.Data))
	if p.Format == "jpeg" {
		return encodeJPEG(drawn)
	}
	return Encode(drawn)
}

// Within scales a size down, if need be, until neither dimension is more than side.
func Within(width, height, side int) (int, int) {
	longest := max(width, height, side)
	return max(1, width*side/longest), max(1, height*side/longest)
}

// scale also lays the image on white.
func scale(source image.Image, width, height int) *image.RGBA {
	scaled := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(scaled, scaled.Rect, image.White, image.Point{}, draw.Src)
	draw.ApproxBiLinear.Scale(scaled, scaled.Rect, source, source.Bounds(), draw.Over, nil)
	return scaled
}

// Encode writes an opaque image as a PNG or, where that would be heavy, as a JPEG.
func Encode(source image.Image) (*Picture, error) {
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, source); err != nil {
		return nil, err
	}
	if file.Len() > maxLossless {
		return encodeJPEG(source)
	}
	return &Picture{Data: file.Bytes(), Format: "png", Width: source.Bounds().Dx(), Height: source.Bounds().Dy()}, nil
}

func encodeJPEG(source image.Image) (*Picture, error) {
	var file bytes.Buffer
	err := jpeg.Encode(&file, source, &jpeg.Options{Quality: 85})
	return &Picture{Data: file.Bytes(), Format: "jpeg", Width: source.Bounds().Dx(), Height: source.Bounds().Dy()}, err
}
