// Package picture makes an image safe to hand to a model: whole, of a common format, and not too large.
package picture

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	_ "image/gif" // registers the format
	"image/jpeg"
	"image/png"
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the format
)

const (
	// MaxEdge is the longest side that model APIs take in a request with many images.
	MaxEdge = 2000
	// maxPixels bounds decoding, at 8 bits a channel.
	maxPixels = 90_000_000
)

// The reasons why an image cannot be shown.
var (
	ErrFormat   = errors.New("it is not a whole PNG, JPEG, GIF or still WebP image")
	ErrTooLarge = errors.New("it is too large to scale down")
)

// A Picture is an encoded image.
type Picture struct {
	Data          []byte
	MediaType     string
	Width, Height int
	Scaled        bool
}

// decoding lets one image at a time be held as pixels, which bounds the process's memory.
var decoding sync.Mutex

// Fit returns the image in data, upright, and scaled down if it passes [MaxEdge] or maxBytes. Its type comes from its bytes.
func Fit(data []byte, maxBytes int) (Picture, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || config.Width < 1 || config.Height < 1 || format != "png" && format != "jpeg" && format != "gif" && format != "webp" {
		return Picture{}, ErrFormat
	}
	limit := maxPixels
	if config.ColorModel == color.RGBA64Model || config.ColorModel == color.NRGBA64Model {
		limit /= 2
	}
	if config.Width > limit/config.Height {
		return Picture{}, ErrTooLarge
	}
	decoding.Lock()
	defer decoding.Unlock()
	// Even one that fits is decoded: a damaged image makes a model's API refuse every later turn.
	source, _, err := image.Decode(bytes.NewReader(data))
	if err != nil || source.Bounds().Empty() {
		return Picture{}, ErrFormat
	}
	longest := max(config.Width, config.Height)
	if longest <= MaxEdge && len(data) <= maxBytes && IsUpright(data) {
		return Picture{Data: data, MediaType: "image/" + format, Width: config.Width, Height: config.Height}, nil
	}
	for edge := min(longest, MaxEdge); edge > 0; edge = edge * 2 / 3 {
		source = scale(source, edge)
		flat := image.NewRGBA(image.Rectangle{Max: source.Bounds().Size()})
		draw.Draw(flat, flat.Rect, source, source.Bounds().Min, draw.Src)
		shown := Turn(flat, data)
		if encoded, mediaType := encode(shown, format != "jpeg", maxBytes); encoded != nil {
			return Picture{encoded, mediaType, shown.Rect.Dx(), shown.Rect.Dy(), edge < longest}, nil
		}
	}
	return Picture{}, ErrTooLarge
}

// scale goes by way of twice the size, which averages thin lines in and needs far less memory than a wide kernel.
func scale(source image.Image, edge int) image.Image {
	for _, edge := range []int{2 * edge, edge} {
		size := source.Bounds().Size()
		if longest := max(size.X, size.Y); longest > edge {
			scaled := image.NewRGBA(image.Rect(0, 0, max(1, size.X*edge/longest), max(1, size.Y*edge/longest)))
			draw.ApproxBiLinear.Scale(scaled, scaled.Rect, source, source.Bounds(), draw.Src, nil)
			source = scaled
		}
	}
	return source
}

// encode returns nil if the image does not fit in maxBytes.
func encode(source image.Image, tryLossless bool, maxBytes int) (data []byte, mediaType string) {
	var encoded bytes.Buffer
	if tryLossless && (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, source) == nil && encoded.Len() <= maxBytes {
		return encoded.Bytes(), "image/png"
	}
	onWhite := image.NewRGBA(source.Bounds())
	draw.Draw(onWhite, onWhite.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(onWhite, onWhite.Rect, source, onWhite.Rect.Min, draw.Over)
	if encoded.Reset(); jpeg.Encode(&encoded, onWhite, &jpeg.Options{Quality: 85}) == nil && encoded.Len() <= maxBytes {
		return encoded.Bytes(), "image/jpeg"
	}
	return nil, ""
}
