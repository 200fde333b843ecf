package picture_test

import (
	"bytes"
	"image"
	"image/jpeg"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/picture"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
)

func fit(t *testing.T, data []byte, side int) (*picture.Picture, error) {
	read, err := picture.Read(data)
	require.NoError(t, err)
	return read.Fit(side)
}

func TestOnlyALargeImageIsRedrawn(t *testing.T) {
	data := pdfs.PNG(900, 300)
	same, err := fit(t, data, 900)
	require.NoError(t, err)
	assert.Equal(t, data, same.Data)
	small, err := fit(t, data, 90)
	require.NoError(t, err)
	assert.Equal(t, []int{90, 30}, []int{small.Width, small.Height})
	_, err = fit(t, data[:100], 90)
	assert.ErrorIs(t, err, document.ErrDamaged)
}

func TestAPhotoIsTurnedAsItsCameraSays(t *testing.T) {
	marked := image.NewGray(image.Rect(0, 0, 32, 16))
	for i := range marked.Pix {
		if i%32 < 8 && i/32 < 8 {
			marked.Pix[i] = 0xff
		}
	}
	var plain bytes.Buffer
	require.NoError(t, jpeg.Encode(&plain, marked, nil))
	// Where the top left corner belongs, by Exif's definition of each orientation.
	for orientation, corner := range map[byte]image.Point{1: {0, 0}, 2: {31, 0}, 3: {31, 15}, 4: {0, 15}, 5: {0, 0}, 6: {15, 0}, 7: {15, 31}, 8: {0, 31}} {
		exif := append([]byte("\xff\xd8\xff\xe1\x00\x1eExif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), orientation, 0, 0)
		turned, err := fit(t, slices.Concat(exif, plain.Bytes()[2:]), 100)
		require.NoError(t, err)
		drawn, err := jpeg.Decode(bytes.NewReader(turned.Data))
		require.NoError(t, err)
		light, _, _, _ := drawn.At(corner.X, corner.Y).RGBA()
		assert.Greater(t, light, uint32(0xc000), "orientation %d", orientation)
		assert.Equal(t, orientation >= 5, turned.Height > turned.Width)
	}
}
