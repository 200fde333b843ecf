package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// upright is the Exif orientation of an image that needs no turning. The others go up to 8.
const upright = 1

// orientation returns how a camera has said that its JPEG is to be turned.
func orientation(data []byte) int {
	const orientationTag, entrySize = 0x0112, 12
	_, tiff, found := bytes.Cut(data[:min(len(data), 1<<16)], []byte("Exif\x00\x00"))
	if !found || len(tiff) < 8 || !bytes.HasPrefix(data, []byte("\xff\xd8")) {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := int64(order.Uint32(tiff[4:]))
	if start+2 > int64(len(tiff)) {
		return upright
	}
	entries := tiff[start+2:]
	for count := order.Uint16(tiff[start:]); count > 0 && len(entries) >= entrySize; count, entries = count-1, entries[entrySize:] {
		if value := int(order.Uint16(entries[8:])); order.Uint16(entries) == orientationTag && value >= upright && value <= 8 {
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
