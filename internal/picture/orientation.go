package picture

import (
	"bytes"
	"image"
)

// upright is the Exif orientation of an image that needs no turning. The others go up to 8.
const upright = 1

// orientation returns how a camera or a scanner has said that its JPEG or TIFF is to be turned.
func orientation(data []byte) int {
	const orientationTag = 0x0112
	if bytes.HasPrefix(data, []byte("\xff\xd8")) {
		_, data, _ = bytes.Cut(data[:min(len(data), 1<<16)], []byte("Exif\x00\x00"))
	}
	if isTIFF(data) {
		if value := firstDirectory(data).tag(orientationTag); value > upright && value <= 8 {
			return value
		}
	}
	return upright
}

func turn(source *image.RGBA, orientation int) *image.RGBA {
	if orientation == upright {
		return source
	}
	transposed := orientation >= 5
	mirrorX := orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8
	mirrorY := orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7
	width, height := source.Rect.Dx(), source.Rect.Dy()
	size := image.Pt(width, height)
	if transposed {
		size = image.Pt(height, width)
	}
	turned := image.NewRGBA(image.Rectangle{Max: size})
	for y := range height {
		for x := range width {
			to := image.Pt(x, y)
			if mirrorX {
				to.X = width - 1 - x
			}
			if mirrorY {
				to.Y = height - 1 - y
			}
			if transposed {
				to.X, to.Y = to.Y, to.X
			}
			turned.SetRGBA(to.X, to.Y, source.RGBAAt(x, y))
		}
	}
	return turned
}
